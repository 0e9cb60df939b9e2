"""A GPU that is there but cannot be used, or only slowly, is explained. The emulator plays it."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import tifffile

OUT_OF_MEMORY, DEVICE_UNAVAILABLE, NO_DEVICE, NO_BINARY_FOR_GPU = 2, 46, 100, 209
PIXELS = np.arange(2 * 16 * 16, dtype="u2").reshape(2, 16, 16)
GRAPH = """
nodes:
  raw:   {op: load, path: a.tif}
  twice: {op: math, expr: 2 * raw}
  out:   {op: save, in: twice, path: out.tif}
"""

each_fault = pytest.mark.parametrize(
    ("call", "result", "words"),
    [
        ("cuModuleLoadData", NO_BINARY_FOR_GPU, "--with-cuda-arch"),
        ("cuDevicePrimaryCtxRetain", DEVICE_UNAVAILABLE, "could not start on the GPU"),
        ("cuInit", DEVICE_UNAVAILABLE, "could not start"),
    ],
)


@pytest.fixture(autouse=True)
def emulator(build_tree, monkeypatch):
    folder = build_tree / "tests/emulator"
    if not (folder / "libcuda.so.1").exists():
        pytest.skip("needs the emulator, which `make check` builds along with CUDA")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder), prepend=os.pathsep)


@pytest.fixture
def refuse(monkeypatch):
    def refuse_call(call, result):
        monkeypatch.setenv("GPIPE_EMULATOR_REFUSE", call)
        monkeypatch.setenv("GPIPE_EMULATOR_RESULT", str(result))

    return refuse_call


@pytest.fixture
def run(gpipe, scratch):
    """Runs a job that `auto` wants a GPU for, and returns its back end and its warnings."""
    tifffile.imwrite("a.tif", PIXELS)
    os.truncate("a.tif", 4 << 30)  # `auto` goes by the file's size; the rest is a hole
    Path("g.yaml").write_text(GRAPH)

    def run_graph(*options):
        said = gpipe("run", "g.yaml", "--threads=1", "--report=report.json", *options).stderr
        np.testing.assert_array_equal(tifffile.imread("out.tif"), 2 * PIXELS)
        report = json.loads(Path("report.json").read_text())
        assert all(warning in said for warning in report["warnings"])
        return report["backend"], report["warnings"]

    return run_graph


def test_a_sound_gpu_is_taken_without_a_word(gpipe, run):
    assert run() == ("cuda", [])
    assert "cannot be used" not in gpipe("devices").stdout


def test_a_store_is_weighed_by_its_image(gpipe):
    tifffile.imwrite("a.tif", PIXELS[0])
    Path("g.yaml").write_text(GRAPH.replace("out.tif", "a.zarr"))
    gpipe("run", "g.yaml")
    Path("g.yaml").write_text(GRAPH.replace("a.tif", "a.zarr"))
    array = json.loads(Path("a.zarr/0/.zarray").read_text())
    for side, backend in ((16, "cpu"), (16_000, "cuda")):
        array["shape"][-2:] = side, side
        Path("a.zarr/0/.zarray").write_text(json.dumps(array))
        plan = gpipe("plan", "g.yaml", "--threads=1", "--json").stdout
        assert json.loads(plan)["backend"] == backend


def test_a_driver_without_a_gpu_is_no_cause_for_a_warning(run, refuse):
    refuse("cuInit", NO_DEVICE)
    assert run() == ("cpu", [])


@each_fault
def test_auto_says_why_it_goes_on_without_the_gpu(run, refuse, call, result, words):
    refuse(call, result)
    backend, (warning,) = run()
    assert backend == "cpu" and "without the GPU" in warning and words in warning


def test_auto_says_that_the_chosen_gpu_is_missing(run):
    backend, (warning,) = run("--device=3")
    assert backend == "cpu" and "no GPU 3" in warning


@pytest.mark.parametrize(("size", "backend"), [(3, "cpu"), (31, "cuda")])
def test_auto_weighs_what_the_nodes_cost(gpipe, scratch, size, backend):
    tifffile.imwrite("a.tif", PIXELS)
    os.truncate("a.tif", 64 << 20)
    Path("g.yaml").write_text(
        GRAPH.replace("math, expr: 2 * raw", f"median, in: raw, size: {size}")
    )
    gpipe("run", "g.yaml", "--threads=1", "--report=report.json")
    assert json.loads(Path("report.json").read_text())["backend"] == backend


@each_fault
def test_devices_says_why(gpipe, refuse, call, result, words):
    refuse(call, result)
    assert words in gpipe("devices").stdout


def test_memory_that_cannot_be_pinned_is_one_warning(run, refuse):
    refuse("cuMemHostRegister", OUT_OF_MEMORY)
    backend, (warning,) = run("--backend=cuda", "--batch=1")
    assert backend == "cuda" and "pin host memory" in warning and "slower" in warning
    assert "free the GPU" not in warning
