"""Arrays on a GPU give what they give on the host."""

import warnings

import gpipe
import numpy as np
import pytest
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
