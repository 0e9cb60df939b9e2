"""The command line's answers, and its advice on common slips."""

import json
import os
import subprocess
from pathlib import Path

import pytest

GPIPE = Path(os.environ["GPIPE"]).resolve()
GRAPH = """
params: {input: a.tif, output: out, axes: zc, c: 2}
nodes:
  raw: {op: load, path: $input, axes: $axes, sizes: {c: $c}}
  mask: {op: threshold, in: raw, method: otsu, per: volume}
  out: {op: save, in: mask, path: $output/mask.tif}
"""


def gpipe(*words, status=0):
    done = subprocess.run([GPIPE, *words], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gpipe("sample", "a.tif", "--pages", "3", "--size", "64", "--channels", "2")
    Path("g.yaml").write_text(GRAPH)


def load_and_save(load):
    Path("g.yaml").write_text(
        f"nodes: {{a: {{op: load, {load}}}, b: {{op: save, in: a, path: out/b.tif}}}}"
    )
    messages = gpipe("run", "g.yaml", "--quiet").stderr
    found = json.loads(gpipe("info", "out/b.tif", "--json").stdout)
    return messages, [found["size_" + axis] for axis in "tzc"]


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("g.yaml", "gpipe run g.yaml"),
        ("rnu g.yaml", "did you mean 'run'"),
        ("run", "gpipe run GRAPH"),
        ("run g.yaml a.tif", "input=cells.tif"),
        ("run g.yaml --input a.tif", "input=VALUE"),
        ("run g.yaml --treads 2", "did you mean '--threads'"),
        ("run g.yaml --threads 0", "from 1 to"),
        ("run g.yaml --threads --quiet", "needs a value"),
        ("run g.yaml --memory 1,5G", "512M"),
        ("run g.yaml --shard 3/3", "N - 1"),
        ("run g.yaml --report a.tif", "also an input"),
        ("run g.yaml --report out/mask.tif", "also written"),
        ("check g.yaml output=", "root folder"),
    ],
)
def test_a_slip_gets_advice(words, advice):
    assert advice in gpipe(*words.split(), status=2).stderr
    assert not Path("out").exists()


def test_axes_that_mix_channels_are_pointed_out():
    messages, sizes = load_and_save("path: a.tif, axes: t")
    assert "2 channels" in messages and sizes == [6, 1, 1]
    assert load_and_save("path: a.tif, axes: tc, sizes: {c: 2}") == ("", [3, 1, 2])


def test_a_star_that_matches_one_file_still_joins():
    assert load_and_save("path: 'a*.tif', axes: t") == ("", [1, 3, 2])


def test_the_report_and_the_trace():
    gpipe("run", "g.yaml", "--report", "r.json", "--trace", "t.json", "--dump", "raw")
    report = json.loads(Path("r.json").read_text())
    assert report["inputs"] == ["a.tif"]
    assert report["outputs"] == ["dump/raw.tif", "out/mask.tif"]
    assert report["parameters"]["axes"] == "zc"
    assert [(t["node"], t["c"], t["z"]) for t in report["thresholds"]] == [
        ("mask", 0, None),
        ("mask", 1, None),
    ]
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    assert {"reading", "computing", "writing"} <= {event["name"] for event in events}


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
def test_a_plan_needs_no_gpu_and_shows_its_passes(backend):
    plan = json.loads(gpipe("plan", "g.yaml", "--json", "--backend", backend).stdout)
    assert plan["backend"] == backend and len(plan["passes"]) > 1
    assert 0 < plan["live_bytes"] <= plan["arena_bytes"] <= plan["unshared_bytes"]
    assert "Pass 2 of" in gpipe("plan", "g.yaml", "--backend", backend).stdout
    assert "-> store" in gpipe("plan", "g.yaml", "--dot", "--backend", backend).stdout


def test_cuda_never_falls_back_and_says_why():
    reason = gpipe("devices").stdout.partition("No usable GPU: ")[2].strip()
    if reason:
        assert reason in gpipe("run", "g.yaml", "--backend", "cuda", status=1).stderr
    else:
        done = gpipe("run", "g.yaml", "--backend", "cuda", "--device", "999", status=1)
        assert "no GPU 999" in done.stderr
    assert not Path("out").exists()


def test_a_dumped_table_does_not_replace_a_saved_one():
    Path("g.yaml").write_text(
        "nodes: {a: {op: load, path: a.tif}, planes: {op: stats, in: a},"
        " volumes: {op: stats, in: a, per: volume},"
        " out: {op: save, in: volumes, path: dump/planes.csv}}"
    )
    assert "also written by" in gpipe("run", "g.yaml", "--dump", "planes", status=2).stderr


@pytest.mark.parametrize("option", ["--report", "--trace"])
def test_a_report_that_cannot_be_written_stops_the_run_before_it_starts(option):
    Path("taken").mkdir()
    assert "cannot write taken" in gpipe("run", "g.yaml", option, "taken", status=1).stderr
    assert not Path("out/mask.tif").exists()


def test_keep_going_outside_a_batch_leaves_the_status_of_a_wrong_graph():
    Path("g.yaml").write_text(GRAPH.replace(", per: volume", ""))
    assert "per" in gpipe("run", "g.yaml", "--keep-going", status=2).stderr
