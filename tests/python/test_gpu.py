"""Arrays on a GPU give what they give on the host."""

import ctypes
import json
import os
import subprocess
import warnings

import gpipe
import numpy as np
import pytest
import yaml
from cases import apart, blobs, graph, same
from gpu import EMULATOR, OnGpu, driver

pytestmark = pytest.mark.skipif(not driver, reason="needs a GPU, or the emulator")

VIEWS = {
    "whole": lambda a: a,
    "inner": lambda a: a[1:, :, 2:-2, 3:-1],
    "steps": lambda a: a[::2, :, ::3, ::2],
    "backwards": lambda a: a[::-1, ::-1, ::-1, ::-1],
    "turned": lambda a: a.transpose(1, 0, 3, 2),
}


def outcome(g, array):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return g.run({"raw": array}, ["raw"])["raw"].tobytes(), [str(w.message) for w in caught]
        except gpipe.GraphError as error:
            return "no label" in str(error)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("backend", ["auto", "cpu"])
def test_any_view_in_and_out(view, dtype, backend):
    stack, g = (blobs(3, 2, 37, 48) >> 4).astype(dtype), graph()
    want = g.run({"raw": gpipe.Image(view(stack), "tcyx")}, ["raw", "objects", "rows"])
    out = {"raw": OnGpu(0 * stack, view), "objects": OnGpu(np.zeros(stack.shape, "u4"), view)}
    image = gpipe.Image(OnGpu(stack, view), "tcyx")
    got = g.run({"raw": image}, ["rows"], out=out, backend=backend)
    same(got["rows"]["raw_mean"], want["rows"]["raw_mean"])
    for name, array in out.items():
        whole = np.zeros(stack.shape, array.dtype)
        view(whole)[...] = want[name]
        same(array.get(), whole)


@pytest.mark.parametrize("kind", ["image", "labels"])
@pytest.mark.parametrize("dtype", "u1 u2 u4 u8 i1 i2 i4 i8 f2 f4 f8".split())
def test_types_convert_warn_and_fail_as_on_the_host(dtype, kind):
    g, plain = (
        graph({}, kind=kind, **{"per": "plane"} if kind == "labels" else {}),
        blobs(2, 2, 3, 5) // 40,
    )
    limits = np.finfo(dtype) if "f" in dtype else np.iinfo(dtype)
    odd = (
        [0.1, np.inf, np.nan, limits.smallest_subnormal, -0.0]
        if "f" in dtype
        else [limits.max // 2 + 1]
    )
    for value in [7, limits.min, limits.max, *odd]:
        stack = plain.astype(dtype)
        stack[-1, -1, -1, -1] = value
        want = outcome(g, gpipe.Image(stack, "zcyx"))
        assert want and outcome(g, gpipe.Image(OnGpu(stack), "zcyx")) == want, value


def test_every_half_float():
    halves = np.arange(2**16, dtype="u2").view("f2").reshape(256, 256)
    same(graph({}).run({"raw": OnGpu(halves)}, ["raw"])["raw"], halves.astype("f4"))


def test_tiles_reach_both_arrays():
    plane, g = blobs(500, 600), graph()
    out = OnGpu(np.zeros(plane.shape, "f4"))
    g.run({"raw": OnGpu(plane)}, out={"soft": out}, memory="1200K")
    same(out.get(), g.run({"raw": plane}, ["soft"])["soft"])


def test_the_input_cannot_be_filled():
    plane = OnGpu(blobs())
    with pytest.raises(ValueError, match="memory of the input 'raw'"):
        graph({}).run({"raw": plane}, out={"raw": plane})
    with pytest.raises(ValueError, match="also that of"):
        graph({"wide": {"op": "dilate", "in": "raw", "size": 3}}).run(
            {"raw": blobs()}, out={"raw": plane, "wide": plane}
        )


@pytest.mark.skipif(not EMULATOR.exists(), reason="needs the emulator")
def test_no_plane_crosses_the_bus():
    """Rows of this width are padded on the GPU, so a plane could cross only by the call refused."""
    said = apart(
        """
        from gpu import OnGpu
        out = OnGpu(np.zeros((45, 70), "u4"))
        graph().run({"raw": OnGpu(blobs())}, out={"objects": out})
        print(out.get().max())
        try:
            graph().run({"raw": blobs()}, out={"objects": out})
        except gpipe.RunError as error:
            print(error)""",
        GPIPE_EMULATOR_REFUSE="cuMemcpy2DAsync",
        GPIPE_EMULATOR_RESULT="1",
    )
    count, error = said.split("\n")
    assert int(count) == graph().run({"raw": blobs()}, ["objects"])["objects"].max()
    assert "copy planes" in error


def examples():
    """Of the nodes that make an image of one image, one mask or one set of labels."""
    program = os.environ["GPIPE"]
    schema = json.loads(subprocess.check_output([program, "nodes", "--schema"]))
    for case in schema["definitions"]["node"]["allOf"]:
        name = case["if"]["properties"]["op"]["const"]
        said = subprocess.check_output([program, "nodes", name], text=True)
        node = yaml.safe_load(said.split("\nExample\n")[1])
        if node.get("in") in ("raw", "gray", "mask", "objects") and name not in NO_IMAGES:
            yield pytest.param(node, id=name)


NO_IMAGES = {
    "colocalize",
    "deconvolve",
    "drift",
    "measure",
    "paint",
    "save",
    "separate_stains",
    "shift",
    "stats",
}
WIDER = [
    {"op": "blur", "in": "raw", "sigma": {"xy": 9, "t": 1}},
    {"op": "tophat", "in": "raw", "size": 31},
    {"op": "median", "in": "raw", "size": 15},
    {"op": "mean", "in": "raw", "size": 45},
    {"op": "math", "expr": "raw / 2"},
]


@pytest.mark.parametrize("dtype", ["u2", "f4"])
@pytest.mark.parametrize("node", [*examples(), *WIDER])
def test_kernels_keep_within_the_arrays_that_they_work_in(node, dtype):
    """These are laid out as the arena is, and on the emulator they end where a page does."""
    stack = blobs(4, 32, 64).astype(dtype)
    objects = (stack > 2000) * np.arange(1, 65, dtype="u4")
    inputs = {"raw": stack, "gray": stack, "mask": (stack > 2000).view("u1"), "objects": objects}
    loads = {name: {"op": "load", "path": "a.tif"} for name in inputs}
    loads["objects"]["kind"] = "labels"
    if node["op"] == "select":
        node = {"op": "select", "in": "raw", "t": "1:"}
    g = graph(loads | {"it": node})
    on_gpu = {name: OnGpu(array) for name, array in inputs.items()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        want = g.run({n: gpipe.Image(a, "tyx") for n, a in inputs.items()}, ["it"])["it"]
        for _ in range(3):  # with other arrays each time, and in the end on this thread
            out = OnGpu(np.ones(want.shape, want.dtype))
            g.run({n: gpipe.Image(a, "tyx") for n, a in on_gpu.items()}, out={"it": out})
            same(out.get(), want)
    for name, array in on_gpu.items():
        same(array.get(), inputs[name])


def test_slabs_of_one_run_are_worked_in_or_copied():
    stack, g = blobs(7, 128, 256), graph()
    want = g.run({"raw": gpipe.Image(stack, "tyx")}, ["soft", "mask"])
    for memory in ("900K", "3M"):
        out = {name: OnGpu(0 * want[name]) for name in want}
        g.run({"raw": gpipe.Image(OnGpu(stack), "tyx")}, out=out, memory=memory)
        for name, array in out.items():
            same(array.get(), want[name])


def test_the_callers_thread_keeps_its_context():
    g, plane, before, after = graph({}), blobs(4, 4), ctypes.c_void_p(), ctypes.c_void_p()
    driver.cuCtxGetCurrent(ctypes.byref(before))
    driver.cuCtxSetCurrent(None)
    for _ in range(20):
        same(g.run({"raw": plane}, ["raw"], backend="cuda")["raw"], plane)
    del g
    driver.cuCtxGetCurrent(ctypes.byref(after))
    driver.cuCtxSetCurrent(before)
    assert before.value and not after.value


@pytest.mark.skipif(not EMULATOR.exists(), reason="needs the emulator")
def test_only_a_plain_layout_is_worked_in():
    """A launch that works in an array has no use for its recording."""
    said = apart(
        """
        from gpu import OnGpu
        for width in (64, 70):
            try:
                out = OnGpu(np.zeros((45, width), "f4"))
                graph().run({"raw": OnGpu(blobs(45, width))}, out={"soft": out})
                print("worked in")
            except gpipe.RunError:
                print("copied")""",
        GPIPE_EMULATOR_REFUSE="cuGraphLaunch",
    )
    assert said.split("\n") == ["worked in", "copied"]


@pytest.mark.skipif(not EMULATOR.exists(), reason="needs the emulator")
def test_a_gpu_that_failed_to_start_is_tried_again():
    said = apart(
        """
        import gpu
        for _ in range(2):
            try:
                print(graph().run({"raw": blobs()}, ["soft"], backend="cuda")["soft"].shape)
            except gpipe.RunError as error:
                print(error)""",
        GPIPE_EMULATOR_FAIL="8",
    )
    first, second = said.split("\n")
    assert "CUDA could not" in first and second == "(45, 70)"
