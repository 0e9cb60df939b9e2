"""Files that tifffile writes, as gpipe reads them. GPIPE names the program."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile

GPIPE = os.path.abspath(shutil.which(os.environ.get("GPIPE", "gpipe")) or "gpipe")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def noise(shape, dtype="uint16"):
    rng = np.random.default_rng(1)
    if np.dtype(dtype).kind == "f":
        return (rng.integers(-1000, 1000, shape) / 8).astype(dtype)
    limits = np.iinfo(dtype)
    return rng.integers(
        max(limits.min, -(2**24)), min(limits.max, 2**24), shape, endpoint=True
    ).astype(dtype)


def gpipe(*arguments):
    return subprocess.run([GPIPE, *arguments], capture_output=True, text=True, check=False)


def info(path):
    return json.loads(gpipe("info", path, "--json").stdout)


def copy(path, **parameters):
    nodes = {
        "raw": {"op": "load", "path": path, **parameters},
        "out": {"op": "save", "in": "raw", "path": "out.tif"},
    }
    Path("graph.yaml").write_text(json.dumps({"nodes": nodes}))
    return gpipe("run", "graph.yaml", "--quiet", "--backend", "cpu")


def load(path, **parameters):
    """The image as TZCYX. Reading it must give no warning."""
    done = copy(path, **parameters)
    assert (done.returncode, done.stderr) == (0, "")
    with tifffile.TiffFile("out.tif") as tif:
        series = tif.series[0]
        return as_tzcyx(series.asarray(), series.axes)


def as_tzcyx(array, axes):
    groups = [
        [axes.index(letter) for letter in group if letter in axes]
        for group in ("T", "ZQI", "CS", "Y", "X")
    ]
    shape = [int(np.prod([array.shape[i] for i in group])) for group in groups]
    return array.transpose([i for group in groups for i in group]).reshape(shape)


def assert_same(got, want):
    assert got.shape == want.shape
    np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize(
    "dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
)
@pytest.mark.parametrize("byteorder", "<>")
def test_sample_types_with_their_predictor(dtype, byteorder):
    array = noise((2, 37, 45, 2), dtype)
    predictor = dtype not in ("u8", "i8")
    tifffile.imwrite(
        "a.tif",
        array,
        byteorder=byteorder,
        compression="zlib",
        predictor=predictor,
        photometric="minisblack",
        planarconfig="contig",
        rowsperstrip=8,
    )
    assert_same(load("a.tif"), as_tzcyx(array, "ZYXS"))
    assert info("a.tif")["stored_dtype"] == array.dtype.name


@pytest.mark.parametrize("compression", [None, "zlib", "lzw", "zstd", "packbits", "lzma"])
@pytest.mark.parametrize(
    "chunks", [{"rowsperstrip": 7}, {"tile": (16, 32), "bigtiff": True}], ids=["strips", "tiles"]
)
def test_lossless_codecs(compression, chunks):
    array = noise((2, 3, 50, 70))
    tifffile.imwrite(
        "a.tif",
        array,
        compression=compression,
        photometric="rgb",
        planarconfig="separate",
        **chunks,
    )
    assert_same(load("a.tif"), as_tzcyx(array, "ZSYX"))


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "jpeg"},
        {"compression": "jpeg", "tile": (32, 32)},
        {"compression": "jpeg", "subsampling": (1, 1)},
        {"compression": "webp"},
    ],
    ids=str,
)
def test_picture_codecs(options):
    y, x = np.mgrid[:50, :70]
    tifffile.imwrite(
        "a.tif", np.stack([x + y, 2 * x, 200 - y], -1).astype("u1"), photometric="rgb", **options
    )
    np.testing.assert_allclose(
        load("a.tif").astype(int), as_tzcyx(tifffile.imread("a.tif"), "YXS"), atol=2
    )


@pytest.mark.parametrize(("width", "status"), [(8, 0), (4, 1)])
def test_a_jpeg_tile_may_end_with_the_page_but_no_sooner(width, status):
    tiles = [imagecodecs.jpeg8_encode(np.full((16, side), 100, "u1")) for side in (16, width)]
    tifffile.imwrite(
        "a.tif", iter(tiles), shape=(16, 24), dtype="u1", tile=(16, 16), compression="jpeg"
    )
    assert copy("a.tif").returncode == status
    assert status or (tifffile.imread("out.tif") == 100).all()


def test_one_bit_samples():
    array = noise((2, 21, 37), "u1") > 100
    tifffile.imwrite("a.tif", array)
    assert_same(load("a.tif"), as_tzcyx(array, "ZYX"))


def test_missing_tiles_are_zeros():
    tile = noise((16, 16))
    tifffile.imwrite(
        "a.tif", iter([tile, None]), shape=(16, 32), dtype="u2", tile=(16, 16), compression="zlib"
    )
    assert_same(load("a.tif")[0, 0, 0], np.hstack([tile, 0 * tile]))


@pytest.mark.parametrize("axes", ["TZCYX", "TCZYX", "ZTCYX", "ZCTYX", "CTZYX", "CZTYX"])
@pytest.mark.parametrize("path", ["a.tif", "a.ome.tif"])
def test_every_page_order(axes, path):
    array = noise((2, 3, 5, 6, 7))
    tifffile.imwrite(path, array, photometric="minisblack", metadata={"axes": axes})
    assert_same(load(path), as_tzcyx(array, axes))


@pytest.mark.parametrize(
    "options", [{"imagej": True}, {"imagej": True, "byteorder": ">"}, {}], ids=str
)
def test_one_directory(options):
    array = noise((2, 5, 6, 7))
    tifffile.imwrite(
        "a.tif",
        array,
        truncate=True,
        photometric="minisblack",
        metadata={"axes": "TZYX"},
        **options,
    )
    assert_same(load("a.tif"), as_tzcyx(array, "TZYX"))


def test_slices_that_tifffile_stored_as_colours():
    array = noise((3, 6, 7))
    tifffile.imwrite(
        "a.tif", array, photometric="rgb", planarconfig="separate", metadata={"axes": "ZYX"}
    )
    assert_same(load("a.tif"), as_tzcyx(array, "ZYX"))


@pytest.mark.parametrize(("path", "options"), [("a.tif", {"imagej": True}), ("a.ome.tif", {})])
def test_rgb_stacks(path, options):
    array = noise((2, 5, 6, 7, 3), "u1")
    tifffile.imwrite(path, array, photometric="rgb", metadata={"axes": "TZYXS"}, **options)
    assert_same(load(path), as_tzcyx(array, "TZYXS"))
    assert info(path)["rgb"]


@pytest.mark.parametrize("path", ["a.tif", "a.ome.tif"])
def test_series_with_pyramids(path):
    arrays = [noise((2, 64, 48)), noise((5, 32, 32), "u1")]
    with tifffile.TiffWriter(path) as tif:
        for array in arrays:
            tif.write(array, subifds=1, tile=(16, 16), metadata={"axes": "TYX"})
            tif.write(array[:, ::2, ::2], subfiletype=1, tile=(16, 16))
    for number, array in enumerate(arrays):
        assert_same(load(path, series=number), as_tzcyx(array, "TYX"))
    assert info(path)["series"] == 2
    assert "2 series" in copy(path).stderr


def test_a_truncated_series_before_another():
    first, second = noise((5, 6, 7)), noise((2, 6, 7), "u1")
    with tifffile.TiffWriter("b.tif") as tif:
        tif.write(first, truncate=True)
        tif.write(second)
    assert_same(load("b.tif", series=0), as_tzcyx(first, "ZYX"))
    assert_same(load("b.tif", series=1), as_tzcyx(second, "ZYX"))


def test_a_modulo_axis_stays_folded():
    array = noise((2, 5, 6, 7))
    tifffile.imwrite("a.ome.tif", array, metadata={"axes": "THYX"})
    assert_same(load("a.ome.tif"), array.reshape(10, 1, 1, 6, 7))


@pytest.mark.parametrize(
    ("path", "options"),
    [
        (
            "a.tif",
            {
                "imagej": True,
                "resolution": (1 / 250, 1 / 500),
                "metadata": {
                    "axes": "TZCYX",
                    "unit": "nm",
                    "spacing": 700,
                    "finterval": 1.5,
                    "Labels": ["DAPI", "Ca²⁺"] * 4,
                },
            },
        ),
        (
            "a.ome.tif",
            {
                "metadata": {
                    "axes": "TZCYX",
                    "PhysicalSizeX": 0.25,
                    "PhysicalSizeY": 500,
                    "PhysicalSizeYUnit": "nm",
                    "PhysicalSizeZ": 0.7,
                    "TimeIncrement": 1500,
                    "TimeIncrementUnit": "ms",
                    "Channel": {"Name": ["DAPI", "Ca²⁺"]},
                }
            },
        ),
    ],
)
def test_calibration_and_channel_names(path, options):
    tifffile.imwrite(path, noise((2, 2, 2, 6, 7)), **options)
    found = info(path)
    steps = [
        found[key]
        for key in ("pixel_size_x_um", "pixel_size_y_um", "z_step_um", "frame_interval_s")
    ]
    assert steps == pytest.approx([0.25, 0.5, 0.7, 1.5])
    assert found["channel_names"] == ["DAPI", "Ca²⁺"]


def test_files_join_along_time():
    array = noise((11, 2, 6, 7))
    for number, volume in enumerate(array):
        tifffile.imwrite(f"t{number}.tif", volume, imagej=True, metadata={"axes": "ZYX"})
    assert_same(load("t*.tif", axes="t"), as_tzcyx(array, "TZYX"))


@pytest.mark.parametrize(
    ("array", "options", "words"),
    [
        (np.ones((6, 7), "complex64"), {}, "complex64 samples are not supported"),
        (np.ones((16, 16, 16), "u1"), {"volumetric": True, "tile": (16, 16, 16)}, "ImageDepth"),
        (np.ones((32, 32), "u1"), {"compression": "jpeg2000"}, "jpeg 2000"),
    ],
    ids=["complex", "volumetric", "jpeg2000"],
)
def test_refusals_name_the_cause(array, options, words):
    tifffile.imwrite("a.tif", array, **options)
    done = copy("a.tif")
    assert done.returncode == 1
    assert "a.tif: page 1" in done.stderr and words in done.stderr
