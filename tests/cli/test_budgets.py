"""What a run does follows from its graph, its files and its budget, and not from its threads."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile

BLUR = """
nodes:
  raw:  {op: load, path: "in/{well}.tif"}
  soft: {op: blur, in: raw, sigma: {xy: 1, z: 2}}
  out:  {op: save, in: soft, path: "out/{well}.tif"}
"""
WARNINGS = """
nodes:
  raw:   {op: load, path: "in/{well}.tif"}
  dark:  {op: load, path: dark.tif}
  small: {op: convert, in: dark, dtype: uint8}
  top:   {op: project, in: raw, over: t}
  net:   {op: math, expr: top - small}
  out:   {op: save, in: net, path: "out/{well}.tif", dtype: uint8}
"""


@pytest.fixture(autouse=True)
def stacks(scratch):
    os.mkdir("in")
    for k in range(4):
        pages = np.random.default_rng(k).integers(0, 4000, (40, 128, 128), "u2")
        tifffile.imwrite(f"in/{k}.tif", pages, photometric="minisblack")
    tifffile.imwrite("dark.tif", pages[0])


def report(gpipe, graph, *options):
    Path("g.yaml").write_text(graph)
    gpipe("run", "g.yaml", "--backend=cpu", "--report=report.json", *options)
    return json.loads(Path("report.json").read_text())


@pytest.mark.parametrize("memory", ["800K", "2M", "1G"])
@pytest.mark.parametrize("threads", [1, 4, 7])
def test_each_plane_is_read_once_and_the_plan_says_how(gpipe, memory, threads):
    options = [f"--memory={memory}", f"--threads={threads}"]
    done = report(gpipe, BLUR, *options)
    plan = json.loads(gpipe("plan", "g.yaml", "--json", "--backend=cpu", *options).stdout)
    assert done["planes_read"] == 4 * plan["planes_read"] == 160
    assert (done["arena_bytes"], done["host_bytes"]) == (plan["arena_bytes"], plan["host_bytes"])


def test_warnings_are_the_same_for_any_threads(gpipe):
    found = [report(gpipe, WARNINGS, f"--threads={threads}")["warnings"] for threads in (1, 3, 4)]
    assert found[0] == found[1] == found[2]
    of_one_data_set = [warning for warning in found[0] if warning.startswith("well=")]
    assert len(of_one_data_set) == 4 and len(found[0]) == 6


def test_a_long_table_is_collected_in_little_memory(gpipe):
    if any(name in Path(gpipe.path).read_bytes() for name in (b"__asan_init", b"__tsan_init")):
        pytest.skip("a sanitizer has memory of its own")
    dots = np.zeros((32, 512, 512), "u1")
    dots[:, ::2, ::2] = 1
    tifffile.imwrite("in/dots.tiff", dots, photometric="minisblack")
    Path("g.yaml").write_text("""
nodes:
  raw:     {op: load, path: "in/{well}.tiff"}
  objects: {op: label, in: raw}
  rows:    {op: measure, in: objects, intensity: [raw, objects]}
  out:     {op: save, in: rows, path: all.csv}
""")
    # Through a small process, since a child starts with its parent's peak.
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [gpipe.path, "run", "g.yaml", "--backend=cpu", "--threads=2", "--memory=16M"]
    for more in [], ["--resume"]:
        kib = int(subprocess.check_output([sys.executable, "-c", script, *command, *more]))
        assert kib < 64 << 10 and os.path.getsize("all.csv") > 128 << 20


def test_outputs_grow_in_step_with_the_number_of_saves(gpipe):
    tifffile.imwrite("dot.tif", np.ones((1, 1), "u1"))
    sizes = []
    for count in (200, 400):
        saves = [f"  s{k}: {{op: save, in: raw, path: {count}/{k}.tif}}\n" for k in range(count)]
        Path("g.yaml").write_text("".join(["nodes:\n  raw: {op: load, path: dot.tif}\n", *saves]))
        gpipe("run", "g.yaml")
        sizes.append(sum(path.stat().st_size for path in Path(str(count)).iterdir()))
    assert sizes[1] < 2.1 * sizes[0]
    with tifffile.TiffFile("400/7.tif") as file:
        Path("again.yaml").write_text(file.imagej_metadata["Info"].split("\n", 1)[1])
    assert "400/7.tif" in gpipe("check", "again.yaml").stdout
