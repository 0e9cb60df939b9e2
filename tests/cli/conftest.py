"""Tests of gpipe as a user meets it. Each starts in an empty folder.

GPIPE names the program, and GPIPE_BUILD_DIR its build tree.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest


class Program:
    """Call it to run gpipe and check its exit status."""

    def __init__(self, path):
        self.path = path

    def __call__(self, *arguments, status=0, **options):
        """`status=None` accepts any. Further options are those of subprocess.run."""
        done = subprocess.run(
            [self.path, *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=600,
            **options,
        )
        assert status is None or done.returncode == status, done.stderr
        return done

    def start(self, *arguments, **options):
        options = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen([self.path, *map(str, arguments)], **options)


def pytest_configure():
    found = shutil.which(os.environ.get("GPIPE", "gpipe"))
    if not found:
        raise pytest.UsageError("set GPIPE to the program under test")
    os.environ["GPIPE"] = os.path.abspath(found)


@pytest.fixture(scope="session")
def gpipe():
    return Program(os.environ["GPIPE"])


@pytest.fixture(scope="session")
def source():
    """The top of the source tree, which tests must not change."""
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def build_tree(gpipe):
    folder = Path(os.environ.get("GPIPE_BUILD_DIR") or Path(gpipe.path).resolve().parent)
    if not (folder / "config.status").exists():
        pytest.skip("needs GPIPE_BUILD_DIR")
    return folder


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path
