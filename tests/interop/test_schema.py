"""The JSON Schema, judged by the jsonschema package, agrees with gpipe about graphs."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import jsonschema
import pytest
import yaml

GPIPE = os.path.abspath(shutil.which(os.environ.get("GPIPE", "gpipe")) or "gpipe")
ROOT = Path(__file__).resolve().parents[2]
GRAPH = """
params: {n: 3, how: sobel}
nodes:
  raw: {op: load, path: sample.tif}
  it: %s
  out: {op: save, in: it, path: out.tif}
"""


def gpipe(*args, cwd=None):
    return subprocess.run([GPIPE, *args], cwd=cwd, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(gpipe("nodes", "--schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("schema")
    assert gpipe("sample", "sample.tif", "--pages", "4", "--size", "64", cwd=path).returncode == 0
    return path


def verdicts(validator, folder, text):
    """Whether the schema accepts a graph, and the status that gpipe gives it."""
    (folder / "g.yaml").write_text(text, encoding="utf-8")
    return validator.is_valid(yaml.safe_load(text)), gpipe("check", "g.yaml", cwd=folder).returncode


def test_the_example_graphs_are_valid(validator):
    graphs = sorted((ROOT / "graphs").glob("*.yaml"))
    assert graphs
    for graph in graphs:
        validator.validate(yaml.safe_load(graph.read_text(encoding="utf-8")))


def test_every_node_is_described_and_its_example_is_valid(validator):
    names = re.findall(r"^  (\w+)", gpipe("nodes").stdout, re.MULTILINE)
    cases = validator.schema["definitions"]["node"]["allOf"]
    assert sorted(names) == [case["if"]["properties"]["op"]["const"] for case in cases]
    assert all(p["description"] for case in cases for p in case["then"]["properties"].values())
    for name in names:
        example = gpipe("nodes", name).stdout.split("\nExample\n")[1]
        validator.validate({"nodes": {"it": yaml.safe_load(example)}})


@pytest.mark.parametrize(
    "node",
    [
        "{op: blur, in: raw, sigma: 1e-1}",
        "{op: blur, in: raw, sigma: {xy: $n, z: 0.5}, border: mirror}",
        "{op: blur, in: raw, sigma: 0.5 µm}",
        "{op: gradient, in: raw, method: $how}",
        "{op: dilate, in: raw, size: '${n}'}",
        "{op: convolve, in: raw, kernel: [[1, $n, 1]]}",
        "{op: select, in: raw, z: [2, 0], y: '7:', x: 3}",
        "{op: project, in: raw, over: [z, xy]}",
        "{op: merge, in: [raw, raw]}",
        "{op: math, expr: raw * $n}",
        "{op: threshold, in: raw, value: 100, invert: true}",
        "{op: load, path: sample.tif, series: 0, axes: tz, sizes: {z: 2}}",
        "{op: composite, in: raw, colors: green, range: [0, $n]}",
        "{op: composite, in: raw, colors: ['#00ff8A'], range: [[0, 1e3]]}",
        "{op: overlay, in: raw, outlines: [raw, raw], colors: [red, gray], numbers: false}",
    ],
)
def test_both_accept(validator, folder, node):
    assert verdicts(validator, folder, GRAPH % node) == (True, 0)


@pytest.mark.parametrize(
    "node",
    [
        "blur",
        "{in: raw}",
        "{op: blurr, in: raw, sigma: 1}",
        "{op: blur, sigma: 1}",
        "{op: blur, in: raw, sigam: 1}",
        "{op: blur, in: raw, sigma: -1}",
        "{op: blur, in: raw, sigma: 2cm}",
        "{op: blur, in: raw, sigma: {c: 1}}",
        "{op: blur, in: raw, sigma: 1, border: wrap}",
        "{op: blur, in: [raw], sigma: 1}",
        "{op: median, in: raw, size: 4}",
        "{op: dilate, in: raw, radius: 1.5}",
        "{op: convolve, in: raw, kernel: [1, 2, 1]}",
        "{op: select, in: raw, z: -1}",
        "{op: project, in: raw, over: q}",
        "{op: threshold, in: raw, value: 1, invert: 2}",
        "{op: composite, in: raw, colors: teal}",
        "{op: composite, in: raw, colors: ['#00ff0']}",
        "{op: composite, in: raw, range: [0, 1, 2]}",
        "{op: overlay, in: raw, outlines: []}",
    ],
)
def test_both_refuse_a_node(validator, folder, node):
    assert verdicts(validator, folder, GRAPH % node) == (False, 2)


@pytest.mark.parametrize(
    ("old", "new"),
    [("params", "parms"), ("params", "version: 2\nparams"), ("out:", "2nd:"), ("how", "h-w")],
)
def test_both_refuse_a_structure(validator, folder, old, new):
    text = GRAPH % "{op: blur, in: raw, sigma: 1}"
    assert verdicts(validator, folder, text) == (True, 0)
    assert verdicts(validator, folder, text.replace(old, new)) == (False, 2)
