"""The manual's graphs and commands run, and its links lead somewhere.

Each page starts in a folder with sample.tif and graphs/, and its blocks are taken in order:

    yaml, starting with `# NAME.yaml`   is written to that file
    other yaml that has `nodes:`        is run as a graph
    sh                                  is run by `sh -e`
    console                             is what cannot run in a test, or shows output
"""

import json
import os
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]
PAGES = [TOP / "README.md", *sorted(TOP.glob("docs/*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def sample(gpipe, tmp_path_factory):
    path = tmp_path_factory.mktemp("sample") / "sample.tif"
    gpipe("sample", path, "--channels", 2)
    return path


@pytest.fixture
def reader(gpipe, sample, tmp_path_factory, monkeypatch):
    """The folder and the PATH of someone who has run the demo and installed gpipe."""
    shutil.copyfile(sample, "sample.tif")
    for graph in TOP.glob("graphs/**/*.*"):
        copy = graph.relative_to(TOP)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(graph.read_bytes())
    programs = tmp_path_factory.mktemp("bin")
    for link in (programs / "gpipe", Path("gpipe")):
        link.symlink_to(gpipe.path)
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_graphs_and_commands_run(gpipe, reader, page):
    for language, indented in BLOCK.findall(page.read_text(encoding="utf-8")):
        text = textwrap.dedent(indented)
        assert language not in ("bash", "shell", "yml"), "fence it as sh, console or yaml"
        named = re.match(r"# (\S+\.yaml)\b", text)
        if language == "yaml" and named:
            Path(named[1]).write_text(text, encoding="utf-8")
        elif language == "yaml" and re.search(r"^nodes:", text, re.M):
            Path("example.yaml").write_text(text, encoding="utf-8")
            done = gpipe("run", "example.yaml", status=None)
            assert done.returncode == 0, text + done.stderr
        elif language == "sh":
            done = subprocess.run(
                ["sh", "-ec", text], stdin=subprocess.DEVNULL, capture_output=True, timeout=600
            )
            assert done.returncode == 0, text + done.stderr.decode()


@each_page
def test_relative_links_lead_somewhere(page):
    for link in re.findall(r"\]\(([^):\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def keys_in(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_in, value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def test_every_json_key_is_explained(gpipe, reader):
    plan = json.loads(gpipe("plan", "graphs/nuclei.yaml", "--json", "--memory=2M").stdout)
    gpipe("run", "graphs/nuclei.yaml", "--report", "report.json")
    report = json.loads(Path("report.json").read_text(encoding="utf-8"))
    report["parameters"] = None  # the graph's own names
    pages = prose(TOP / "docs/cli.md") + prose(TOP / "docs/internal-formats.md")
    explained = set(re.findall(r"`(\w+)`", pages))
    assert keys_in([plan, report]) - explained == set()
