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
        (np.ones((32, 32), "u1"), {"compression": "png"}, "compression 34933 (png)"),
    ],
    ids=["complex", "volumetric", "png"],
)
def test_refusals_name_the_cause(array, options, words):
    tifffile.imwrite("a.tif", array, **options)
    done = copy("a.tif")
    assert done.returncode == 1
    assert "a.tif: page 1" in done.stderr and words in done.stderr


def run(nodes):
    Path("graph.yaml").write_text(json.dumps({"nodes": nodes}))
    done = gpipe("run", "graph.yaml", "--quiet", "--backend", "cpu")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"tile": (16, 16)}])
@pytest.mark.parametrize("axes", ["YXC", "ZYXC", "TYXZ", "YZXC", "YXZS"])
def test_an_axis_after_x(axes, options):
    sizes = {"T": 2, "Z": 6, "C": 5, "S": 3, "Y": 9, "X": 40}
    array = noise([sizes[axis] for axis in axes])
    photometric = "rgb" if "S" in axes else "minisblack"
    tifffile.imwrite("a.tif", array, photometric=photometric, metadata={"axes": axes}, **options)
    assert_same(load("a.tif"), as_tzcyx(array, axes))


@pytest.mark.parametrize(
    ("parameters", "changed"),
    [
        ({"pixel_size": "250 nm"}, {"pixel_size_x_um": 0.25, "pixel_size_y_um": 0.25}),
        ({"pixel_size": {"y": "1µm", "x": "2mm"}}, {"pixel_size_x_um": 2000, "pixel_size_y_um": 1}),
        ({"pixel_size": "none"}, {"pixel_size_x_um": None, "pixel_size_y_um": None}),
        (
            {"z_step": "none", "frame_interval": "2.5min"},
            {"z_step_um": None, "frame_interval_s": 150},
        ),
        ({"z_step": "3um", "frame_interval": "40ms"}, {"z_step_um": 3, "frame_interval_s": 0.04}),
        ({"channels": [488, "none"]}, {"channel_names": ["488", "none"]}),
        ({"channels": "none"}, {"channel_names": None}),
    ],
)
def test_load_replaces_only_what_it_names(parameters, changed):
    metadata = {
        "axes": "TZCYX",
        "unit": "um",
        "spacing": 2,
        "finterval": 3,
        "Labels": ["a", "b"] * 4,
    }
    tifffile.imwrite(
        "a.tif", noise((2, 2, 2, 3, 5)), imagej=True, resolution=(2, 4), metadata=metadata
    )
    load("a.tif", **parameters)
    assert info("out.tif") == info("a.tif") | changed | {"files": ["out.tif"]}


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("pixel_size", 0.5, "with its unit"),
        ("pixel_size", "1,5um", "not a comma"),
        ("pixel_size", {"x": "1um"}, "just x and y"),
        ("z_step", "0um", "over 0"),
        ("frame_interval", "5um", "a time"),
        ("channels", ["a", "b"], "it has 1 channel,"),
    ],
)
def test_load_refuses_what_does_not_fit(key, value, words):
    tifffile.imwrite("a.tif", noise((3, 5)))
    done = copy("a.tif", **{key: value})
    assert done.returncode == 2 and key in done.stderr and words in done.stderr


def test_colours_follow_their_channels():
    ramp = np.arange(256)
    luts = [np.outer(top, ramp).astype("uint8") for top in ([0, 0, 1], [1, 0, 1], [0, 1, 1])]
    luts[1] = luts[1][:, ::-1].copy()  # inverted, so no one colour
    tifffile.imwrite("a.tif", noise((3, 4, 5)), imagej=True, metadata={"axes": "CYX", "LUTs": luts})
    tifffile.imwrite("b.tif", noise((4, 5)))
    assert info("a.tif")["channel_colors"] == ["#0000ff", None, "#00ffff"]
    assert info("b.tif")["channel_colors"] is None
    run(
        {
            "a": {"op": "load", "path": "a.tif"},
            "b": {"op": "load", "path": "b.tif"},
            "some": {"op": "select", "in": "a", "c": [2, 0]},
            "sum": {"op": "math", "expr": "b + some"},
            "all": {"op": "merge", "in": ["b", "sum"]},
            "flat": {"op": "project", "in": "all", "over": "c"},
            "out": {"op": "save", "in": "all", "path": "all.ome.tif"},
            "also": {"op": "save", "in": "flat", "path": "flat.ome.tif"},
        }
    )
    assert info("all.ome.tif")["channel_colors"] == [None, "#00ffff", "#0000ff"]
    assert info("flat.ome.tif")["channel_colors"] is None


def test_overlay_keeps_the_colours_of_opaque_rgba_only():
    rgb = noise((16, 16, 3), "uint8")
    fourth = {"opaque": np.full((16, 16), 255, "uint8"), "data": noise((16, 16), "uint8")}
    tifffile.imwrite("rgb.tif", rgb)
    tifffile.imwrite("none.tif", np.zeros((16, 16), "uint8"))
    for name, plane in fourth.items():
        tifffile.imwrite(f"{name}.tif", np.dstack([rgb, plane]), photometric="rgb")
    pictures = {}
    for name in ("rgb", *fourth):
        run(
            {
                "raw": {"op": "load", "path": f"{name}.tif"},
                "objects": {"op": "load", "path": "none.tif", "kind": "labels"},
                "picture": {"op": "overlay", "in": "raw", "outlines": "objects"},
                "out": {"op": "save", "in": "picture", "path": "out.tif"},
            }
        )
        pictures[name] = tifffile.imread("out.tif")
    assert_same(pictures["opaque"], pictures["rgb"])
    assert_same(pictures["data"][..., 0], pictures["data"][..., 1])


def bytes_read_by_children():
    """The kernel adds a child's count to its parent's when the child has ended."""
    return int(Path("/proc/self/io").read_text().split()[1])


@pytest.mark.parametrize("path", ["a.tif", "a.ome.tif"])
def test_a_batch_over_series_reads_in_step_with_their_number(path):
    costs = []
    for count in (100, 400):
        with tifffile.TiffWriter(path) as tif:
            for number in range(count):
                tif.write(np.full((8, 8), number, "uint16"))
        before = bytes_read_by_children()
        run(
            {
                "raw": {"op": "load", "path": path, "series": "{s}"},
                "rows": {"op": "stats", "in": "raw"},
                "out": {"op": "save", "in": "rows", "path": f"{count}.csv"},
            }
        )
        costs.append(bytes_read_by_children() - before)
        rows = np.genfromtxt(f"{count}.csv", delimiter=",", names=True)
        assert rows["mean"].tolist() == rows["s"].tolist() == list(range(count))
    assert costs[1] < 6 * costs[0]
