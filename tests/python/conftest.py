"""Tests of the Python package in the source tree. Each starts in an empty folder.

GPIPE names the program, and GPIPE_BUILD_DIR the build tree that has the library.
"""

import os
import shutil
import sys
import warnings
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[2] / "engine/python"
os.environ["GPIPE"] = os.path.abspath(shutil.which(os.environ.get("GPIPE", "gpipe")) or "gpipe")
BUILD = Path(os.environ.get("GPIPE_BUILD_DIR") or Path(os.environ["GPIPE"]).resolve().parent)
os.environ["GPIPE_LIBRARY"] = str(BUILD.resolve() / "libgpipe.so.1")
os.environ["PYTHONPATH"] = os.pathsep.join([str(PACKAGE), str(Path(__file__).resolve().parent)])
sys.path.insert(0, str(PACKAGE))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    import gpipe

    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings():
        warnings.simplefilter("error", gpipe.Warning)
        yield tmp_path
