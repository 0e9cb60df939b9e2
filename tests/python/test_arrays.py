"""Arrays in and out, and files."""

import pickle

import gpipe
import numpy as np
import pytest
import tifffile
from cases import COUNT, blobs, command, graph, same
from PIL import Image
from scipy import ndimage

WIDE = {"wide": {"op": "dilate", "in": "raw", "size": {"xy": 3, "z": 3}}}


def test_a_stack_gives_the_commands_images():
    stack = blobs(3, 2, 45, 70)
    tifffile.imwrite("raw.tif", stack, imagej=True, metadata={"axes": "TCYX"})
    saves = {f"{n}_": {"op": "save", "in": n, "path": f"{n}.tif"} for n in ("soft", "objects")}
    nodes = {n: node for n, node in COUNT.items() if n != "rows"}
    command({"raw": {"op": "load", "path": "raw.tif"}, **nodes, **saves})
    result = graph().run({"raw": gpipe.Image(stack.T, "xyct")}, ["soft", "objects"])
    same(result["soft"].T, tifffile.imread("soft.tif"))
    same(result["objects"].T, tifffile.imread("objects.tif").astype("u4"))


@pytest.mark.parametrize("dtype", "? u1 u2 u4 u8 i1 i2 i4 i8 f2 f4 f8 >u2 >f8".split())
def test_each_type_in_each_direction(dtype):
    whole = (blobs(5, 1100) // 40).astype(dtype)
    kept = {"?": "u1", "u1": "u1", "u2": "u2", ">u2": "u2"}.get(dtype, "f4")
    for view in (whole, whole[::-1, ::-1], whole.T, whole[:, ::3], whole[:, :1].repeat(2, 1)):
        same(graph({}).run({"raw": view}, ["raw"])["raw"], view.astype(kept))
        same(graph({}, kind="labels").run({"raw": view}, ["raw"])["raw"], view.astype("u4"))


@pytest.mark.parametrize("dtype", ["u2", "i4"])
def test_a_large_plane_is_moved_in_bands_and_in_tiles(dtype):
    plane = np.tile(blobs(101, 103), (15, 14)).astype(dtype)[::-1]
    g = graph({"wide": {"op": "dilate", "in": "raw", "size": 5}})
    want = ndimage.maximum_filter(plane, 5)
    for memory in (None, "2M"):
        np.testing.assert_array_equal(g.run({"raw": plane}, "wide", memory=memory)["wide"], want)


def test_the_load_replaces_what_the_image_says():
    image = gpipe.Image(blobs(), pixel_size=(2, 3), z_step=4, channels="DNA")
    kept = graph({}).run({"raw": image}, ["raw"]).image("raw")
    assert (kept.pixel_size, kept.z_step, kept.channels) == ((2, 3), 4, ("DNA",))
    replaced = graph({}, pixel_size="1um", z_step="none").run({"raw": image}, ["raw"]).image("raw")
    assert (replaced.pixel_size, replaced.z_step) == (1, None)
    assert repr(pickle.loads(pickle.dumps(replaced))) == repr(replaced)


def test_the_input_may_be_filled():
    stack = blobs(40, 200, 200)
    want = ndimage.maximum_filter(stack, 3)
    result = graph(WIDE).run({"raw": gpipe.Image(stack, "zyx")}, out={"wide": stack}, memory="2M")
    assert result["wide"] is stack
    same(stack, want)


def test_an_array_to_fill_has_the_new_axes_in_front():
    g, into = graph({"two": {"op": "merge", "in": ["raw", "raw"]}}), np.zeros((70, 45, 2), "u2").T
    result = g.run({"raw": blobs()}, out={"two": into})
    same(into, np.stack([blobs()] * 2))
    assert result.image("two").data.shape == (1, 1, 2, 45, 70)
    with pytest.raises(ValueError, match=r"shape \(2, 45, 70\), with the axes cyx"):
        g.run({"raw": blobs()}, out={"two": into[0]})


@pytest.mark.parametrize(
    "into",
    [
        np.lib.stride_tricks.as_strided(np.zeros(200, "u2"), (45, 70), (2, 2)),
        np.zeros((45, 70), ">u2"),
        np.zeros((45, 70), "u2").tolist(),
        np.zeros((1,) * 5 + (45, 70), "u2"),
        np.zeros((), "u2"),
    ],
)
def test_what_cannot_be_filled(into):
    with pytest.raises(ValueError, match="raw"):
        graph({}).run({"raw": blobs()}, out={"raw": into})
    assert not np.any(into)


@pytest.mark.parametrize(
    "array",
    [
        np.ma.masked_less(np.eye(3), 1),
        np.zeros((3, 3), "M8[s]"),
        np.zeros((3, 3), np.longdouble),
        np.zeros((3, 3), object),
        np.broadcast_to(np.uint8(0), (2**31, 2)),
        np.broadcast_to(np.uint8(0), (2**30, 2**30)),
        b"bytes",
        object(),
    ],
    ids=lambda array: type(array).__name__,
)
def test_what_is_no_image(array):
    with pytest.raises(ValueError, match="raw"):
        graph({}).run({"raw": array}, ["raw"])


def test_an_output_that_cannot_fit_is_refused():
    image = gpipe.Image(np.broadcast_to(np.uint8(0), (20_000, 20_000, 20_000)), "zyx")
    with pytest.raises(gpipe.RunError, match="raw: there is no memory .* save it"):
        graph({}).run({"raw": image}, ["raw"])


def test_an_array_that_has_changed_its_shape_is_refused():
    array = blobs(2, 3, 4)
    image = gpipe.Image(array, "cyx", channels=["a", "b"])
    array.resize((4, 3, 2))
    with pytest.raises(ValueError, match="no name"):
        graph({}).run({"raw": image}, ["raw"])


def test_a_copy_keeps_colours_and_labels():
    tifffile.imwrite("rgb.tif", (blobs(30, 40, 3) >> 4).astype("u1"), photometric="rgb")
    gpipe.write("$copy.tif", gpipe.read("rgb.tif"))
    with tifffile.TiffFile("$copy.tif") as copy:
        assert copy.pages[0].photometric == tifffile.PHOTOMETRIC.RGB
        same(copy.asarray(), tifffile.imread("rgb.tif"))
    labels = blobs(2, 30, 40).astype("u4") + 2**24
    gpipe.write("labels.ome.zarr", gpipe.Image(labels, "zyx"))
    same(gpipe.read("labels.ome.zarr", kind="labels", per="volume").data[0, :, 0], labels)


def test_a_colour_picture_and_labels_of_another_type():
    picture = (blobs(6, 8, 3) >> 4).astype("u1")
    for image in (gpipe.Image(picture, "yxc"), gpipe.Image(picture.T, "cxy", rgb=True)):
        gpipe.write("a.png", image)
        same(np.asarray(Image.open("a.png")), picture)
    assert gpipe.read("a.png").rgb and not gpipe.Image(picture, "yxc", rgb=False).rgb
    labels = np.array([[2**24 + 1, 0]])
    gpipe.write("a.ome.tif", labels, kind="labels")
    image = gpipe.read("a.ome.tif", kind="labels", pixel_size=0.25)
    same(np.asarray(image)[0, 0, 0], labels.astype("u4"))
    assert image.pixel_size == 0.25


def test_two_outputs_may_be_interleaved_but_not_overlap():
    g, both = graph({"wide": {"op": "dilate", "in": "raw", "size": 3}}), np.zeros((46, 70, 2), "u2")
    with pytest.raises(ValueError, match="share their memory"):
        g.run({"raw": blobs()}, out={"raw": both[1:, :, 0], "wide": both[:-1, :, 0]})
    g.run({"raw": blobs()}, out={"raw": both[1:, :, 0], "wide": both[1:, :, 1]})
    same(both[1:], np.dstack([blobs(), ndimage.maximum_filter(blobs(), 3)]))
