"""zarr-python and the validator yaozarrs judge the OME-Zarr that gpipe writes."""

import json
import os
import warnings
from pathlib import Path

import pytest
from test_writing import NAMES, STEPS, folder, gpipe, halved, resave, source  # noqa: F401

np = pytest.importorskip("numpy")
tifffile = pytest.importorskip("tifffile")
zarr = pytest.importorskip("zarr")

both_versions = pytest.mark.parametrize("ngff", [0.4, 0.5])


def run(**nodes):
    Path("graph.yaml").write_text(json.dumps({"nodes": nodes}))
    return gpipe("run", "graph.yaml", "--quiet", "--backend", "cpu").stderr


def ome(path):
    attributes = zarr.open_group(path, mode="r").attrs.asdict()
    return attributes.get("ome", attributes)


def arrays(path):
    datasets = ome(path)["multiscales"][0]["datasets"]
    return [zarr.open_array(f"{path}/{level['path']}", mode="r") for level in datasets]


def transformations(path):
    return [d["coordinateTransformations"] for d in ome(path)["multiscales"][0]["datasets"]]


def validate(path):
    yaozarrs = pytest.importorskip("yaozarrs")
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        yaozarrs.validate_zarr_store(path)


@both_versions
@pytest.mark.parametrize(
    ("dtype", "compression", "chunk"),
    [
        ("uint8", "none", 16),
        ("uint16", "zstd", 15),
        ("int16", "lz4", 16),
        ("uint32", "zstd", 16),
        ("float32", "lz4", 64),
    ],
)
def test_levels_are_rounded_means(ngff, dtype, compression, chunk):
    want = source((2, 1, 2, 19, 37), dtype).swapaxes(1, 2)
    options = {"ngff": ngff, "dtype": dtype, "compression": compression, "chunk": chunk}
    assert resave("in.ome.tif", "out.zarr", **options) == ""
    levels = arrays("out.zarr")
    assert [max(a.shape[3:]) <= chunk for a in levels] == [False] * (len(levels) - 1) + [True]
    for level in levels:
        assert level.chunks == (1, 1, 1, *(min(chunk, n) for n in want.shape[3:]))
        assert bool(level.shards) == (ngff == 0.5)
        assert (compression in repr(level.compressors)) == bool(level.compressors)
        assert bool(level.compressors) == (compression != "none")
        np.testing.assert_array_equal(level[:], want, strict=True)
        want = halved(want)


@pytest.mark.parametrize("axes", ["ZYX", "TYX"])
def test_shards_span_planes_and_end_within_the_array(axes):
    """A shard has at most 32 chunks a side and 1,024 in all."""
    a = np.random.default_rng(1).integers(0, 256, (7, 23, 133), "u1")
    tifffile.imwrite("in.tif", a, imagej=True, metadata={"axes": axes})
    for compression in ("none", "lz4"):
        resave("in.tif", "out.zarr", ngff=0.5, chunk=4, pyramid=False, compression=compression)
        (array,) = arrays("out.zarr")
        assert array.shards == (5, 24, 128)
        assert array.metadata.dimension_names == tuple(axes.lower())
        np.testing.assert_array_equal(array[:], a)


@both_versions
def test_metadata_of_an_image_with_labels(ngff):
    a = source((2, 2, 2, 20, 40), "uint16")
    run(
        raw={"op": "load", "path": "in.ome.tif"},
        one={"op": "select", "in": "raw", "c": 0},
        mask={"op": "threshold", "in": "one", "value": 40000},
        cells={"op": "label", "in": "mask"},
        a_first={"op": "save", "in": "cells", "path": "./out.zarr/labels/cells"},
        image={"op": "save", "in": "raw", "path": "out.zarr/", "ngff": ngff, "chunk": 32},
        z_last={"op": "save", "in": "mask", "path": "out.zarr/labels/µ"},
    )
    validate("out.zarr")
    axes = ome("out.zarr")["multiscales"][0]["axes"]
    assert [(axis["name"], axis.get("unit")) for axis in axes] == [
        ("t", "second"),
        ("c", None),
        *((name, "micrometer") for name in "zyx"),
    ]
    x, y, z, t = STEPS.values()
    assert transformations("out.zarr") == [
        [{"type": "scale", "scale": [t, 1, z, y, x]}],
        [
            {"type": "scale", "scale": [t, 1, z, 2 * y, 2 * x]},
            {"type": "translation", "translation": [0, 0, 0, y / 2, x / 2]},
        ],
    ]
    channels = ome("out.zarr")["omero"]["channels"]
    assert [(c["label"], c["color"]) for c in channels] == [
        (NAMES[0], "00FF00"),
        (NAMES[1], "FF00FF"),
    ]
    assert "in.ome.tif" in zarr.open_group("out.zarr", mode="r").attrs["gpipe"]
    assert sorted(ome("out.zarr/labels")["labels"]) == ["cells", "µ"]
    for name in ("cells", "µ"):
        full, half = (level[:] for level in arrays(f"out.zarr/labels/{name}"))
        np.testing.assert_array_equal(full > 0, a[:, :, :1].swapaxes(1, 2) > 40000)
        np.testing.assert_array_equal(half, full[..., ::2, ::2])
        assert transformations(f"out.zarr/labels/{name}") == transformations("out.zarr")


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_labels_of_another_type_get_no_means(dtype):
    a = np.random.default_rng(1).integers(0, 999, (20, 30), "u2")
    tifffile.imwrite("in.tif", a)
    options = {"op": "save", "in": "ids", "dtype": dtype, "chunk": 16, "pyramid": True}
    run(
        ids={"op": "load", "path": "in.tif", "kind": "labels"},
        store=options | {"path": "out.zarr"},
        tiff=options | {"path": "out.ome.tif"},
    )
    for half in (arrays("out.zarr")[1][:], tifffile.imread("out.ome.tif", level=1)):
        np.testing.assert_array_equal(half, a[::2, ::2].astype(dtype), strict=True)


def test_the_window_shows_the_image():
    rng = np.random.default_rng(1)
    a = rng.uniform(100, 900, (5, 300, 400)).astype("f4")
    a[0, ::50, ::50] = 60000  # hot pixels
    a[1, :100] = np.nan
    a[2], a[3], a[4] = 7, np.nan, 0
    a[4, 100:104, 100:104] = 50
    tifffile.imwrite("in.tif", a, imagej=True, metadata={"axes": "CYX"})
    found = []
    for chunk in (1024, 33):
        resave("in.tif", "out.zarr", chunk=chunk, pyramid=False)
        found.append([c["window"] for c in ome("out.zarr")["omero"]["channels"]])
    assert found[0] == found[1]
    ends = [end for window in found[0] for end in (window["start"], window["end"])]
    assert ends == pytest.approx([100, 900, 100, 900, 0, 7, 0, 1, 0, 50], rel=0.02)


def foreign_image(path, ngff, a):
    """Levels that are rounded down and shrink Z too, in nanometres, with an offset."""
    group = zarr.create_group(path, zarr_format=3 if ngff == 0.5 else 2)
    named = {"dimension_names": list("zyx")} if ngff == 0.5 else {}
    datasets = []
    for i, data in enumerate([a, a[:-1:2, :-1:4, :-1:4]]):
        group.create_array(f"s{i}", data=data, chunks=(2, 8, 12), **named)
        steps = [
            {"type": "scale", "scale": [500 * 2**i, 100 * 4**i, 100 * 4**i]},
            {"type": "translation", "translation": [0, 7000, 9000]},
        ]
        datasets.append({"path": f"s{i}", "coordinateTransformations": steps})
    axes = [{"name": name, "type": "space", "unit": "nanometer"} for name in "zyx"]
    pyramid = {"name": "a", "axes": axes, "datasets": datasets}
    group.attrs.update(
        {"ome": {"version": "0.5", "multiscales": [pyramid]}}
        if ngff == 0.5
        else {"multiscales": [pyramid | {"version": "0.4"}]}
    )


@both_versions
def test_labels_lie_on_another_programs_image(ngff):
    a = np.random.default_rng(1).integers(0, 200, (5, 21, 33), "u2")
    foreign_image("in.zarr", ngff, a)
    raw = {"op": "load", "path": "in.zarr", "series": 0}
    assert run(raw=raw, out={"op": "save", "in": "raw", "path": "in.zarr/labels/a"}) == ""
    zarr.open_group("in.zarr/labels").attrs["note"] = "kept"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        zarr.consolidate_metadata("in.zarr")
        said = run(raw=raw, out={"op": "save", "in": "raw", "path": "in.zarr/labels/b"})
        assert "consolidate_metadata" in said
        zarr.consolidate_metadata("in.zarr")
    validate("in.zarr")
    assert ome("in.zarr/labels")["labels"] == ["a", "b"]
    assert zarr.open_group("in.zarr/labels").attrs["note"] == "kept"
    assert not [name for name in os.listdir("in.zarr") if name[0] == "." and name[1] != "z"]
    assert transformations("in.zarr/labels/b") == transformations("in.zarr")
    for labels, image in zip(arrays("in.zarr/labels/b"), arrays("in.zarr"), strict=True):
        np.testing.assert_array_equal(labels[:], image[:], strict=True)
    assert arrays("in.zarr/labels/b")[0].chunks == (1, 8, 12)
