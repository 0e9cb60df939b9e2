"""The benchmark's analyses, at tiny sizes, and the page that it prints."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

# Runs gpipe, but fails at medians and spoils any table that `auto` writes.
UNRELIABLE = """#!/bin/sh
case "$*" in *background.yaml*) exit 1 ;; esac
"$GPIPE" "$@" || exit
case "$*" in *"--backend auto"*) echo more >>"${4#output=}" ;; esac
"""


@pytest.fixture
def bench(source, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")

    def run(*arguments, status=0):
        command = [sys.executable, source / "tests/bench/run.py", *arguments]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    return run


def analyses():
    section = json.loads(Path("bench.json").read_text(encoding="utf-8"))["analyses"]
    rows = {
        table["key"]: [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]
        for table in section["tables"]
    }
    return rows, section["failures"]


def test_workloads_are_timed_and_printed(gpipe, bench):
    names = ["plate", "volume", "movie", "slide", "zstd"]
    programs = ["--gpipe", gpipe.path, "--released", gpipe.path]
    bench("analyses", "--tiny", "--workloads", ",".join(names), *programs)
    rows, failures = analyses()
    assert failures == []
    assert [row["Workload"] for row in rows["released"]] == names
    for row in rows["analyses"]:
        assert row["auto took"] == "cpu"
        assert row["Times the faster"] == pytest.approx(row["auto"] / row["cpu"])
    assert rows["analyses"][-1]["Reads on cpu"] == 1
    assert 0.6 < rows["compressing"][0]["Share of the size"] < 0.75, "not a camera's noise"

    page = bench("--markdown", "bench.json")
    assert page.startswith("# Measurements\n")
    assert "\n## Whole analyses\n" in page
    assert "\n| Workload | Input | cpu | auto | " in page
    assert "\n| volume | 4 × 37 × 64 × 64 | " in page


def test_a_failure_is_reported_and_the_rest_still_runs(bench):
    program = Path("unreliable").resolve()
    program.write_text(UNRELIABLE)
    program.chmod(0o755)
    bench("analyses", "--tiny", "--workloads", "median,movie", "--gpipe", program, status=1)
    rows, failures = analyses()
    assert [failure.partition(": ")[0] for failure in failures[:2]] == [
        "median on cpu",
        "median on auto",
    ]
    assert failures[2:] == ["movie: rows.csv differs between cpu and auto"]
    assert [row["cpu"] is None for row in rows["analyses"]] == [True, False]
