"""Stores that zarr-python writes, as gpipe reads them. GPIPE names the program."""

import csv
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from test_reading import assert_same, copy, gpipe, in_empty_folder, info, load, noise  # noqa: F401

zarr = pytest.importorskip("zarr")
numcodecs = pytest.importorskip("numcodecs")
writer = pytest.importorskip("zarr_writer")
codecs = zarr.codecs

STACK = noise((2, 3, 5, 21, 30))  # TCZYX
PLANE = STACK[0, 0, 0]
STEPS = ("pixel_size_x_um", "pixel_size_y_um", "z_step_um", "frame_interval_s")
both_versions = pytest.mark.parametrize("version", [2, 3])


def loaded(data):
    """What `load` gives for the last axes of TCZYX."""
    return data.reshape((1,) * (5 - data.ndim) + data.shape).swapaxes(1, 2)


def edit(path, change):
    document = json.loads(Path(path).read_text())
    change(document)
    Path(path).write_text(json.dumps(document))


def refused(path, *words, status=1, **parameters):
    done = copy(path, **parameters)
    assert done.returncode == status, done.stderr
    assert all(word in done.stderr for word in (path, *words)), done.stderr


def run(*options, **nodes):
    Path("graph.yaml").write_text(json.dumps({"nodes": nodes}))
    done = gpipe("run", "graph.yaml", "--backend", "cpu", *options)
    assert done.returncode == 0, done.stderr


def sums(path, *options, select=None, **parameters):
    """The sum of each data set's one plane, by its wildcards' values."""
    run(
        *options,
        raw={"op": "load", "path": path, **parameters},
        part={"op": "select", "in": "raw", **(select or {"t": 0})},
        rows={"op": "stats", "in": "part"},
        out={"op": "save", "in": "rows", "path": "sums.csv"},
    )
    with open("sums.csv", newline="") as file:
        header, *rows = csv.reader(file)
    return {"/".join(row[: header.index("t")]): int(row[header.index("sum")]) for row in rows}


def shards(inner=(), index=None, **options):
    index = [codecs.BytesCodec(), codecs.Crc32cCodec()] if index is None else index
    return {
        "chunks": (2, 2, 4, 16, 16),
        "compressors": None,
        "serializer": codecs.ShardingCodec(
            chunk_shape=(1, 2, 2, 8, 16),
            codecs=inner or [codecs.BytesCodec()],
            index_codecs=index,
            **options,
        ),
    }


# Pixels

BIG = codecs.BytesCodec(endian="big")
TURN = codecs.TransposeCodec(order=(4, 0, 3, 1, 2))
NESTED = {"name": "v2", "separator": "/"}
ENCODINGS = {
    "raw": (2, {"compressors": None}),
    "raw-fortran": (2, {"compressors": None, "order": "F"}),
    "blosc-lz4": (2, {"compressors": numcodecs.Blosc("lz4"), "chunk_key_encoding": NESTED}),
    "blosc-zlib": (2, {"compressors": numcodecs.Blosc("zlib", shuffle=2), "order": "F"}),
    "zlib": (2, {"compressors": numcodecs.Zlib()}),
    "gzip": (2, {"compressors": numcodecs.GZip(), "chunks": (1, 1, 1, 21, 30)}),
    "zstd": (2, {"compressors": numcodecs.Zstd(), "chunks": (3, 4, 6, 40, 40)}),
    "dotted-keys": (3, {"chunk_key_encoding": {"name": "default", "separator": "."}}),
    "old-keys": (3, {"chunk_key_encoding": NESTED, "compressors": codecs.Crc32cCodec()}),
    "turned-twice": (3, {"filters": [TURN, TURN], "serializer": BIG}),
    "chain": (3, {"compressors": [codecs.Crc32cCodec(), codecs.GzipCodec(), codecs.BloscCodec()]}),
    "shards-raw": (3, shards(index=[BIG], index_location="start")),
    "shards-turned": (3, shards([TURN, BIG, codecs.ZstdCodec(), codecs.Crc32cCodec()])),
    "shards-blosc": (3, shards([codecs.BytesCodec(), codecs.BloscCodec(shuffle="bitshuffle")])),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_encodings_with_absent_chunks(encoding):
    version, options = ENCODINGS[encoding]
    data = STACK.copy()
    data[..., 8:, 16:] = 777
    options = {"chunks": (2, 2, 4, 16, 16), "fill_value": 777, **options}
    writer.image("a.zarr", data, version, **options)
    assert_same(load("a.zarr"), loaded(data))
    part = {"t": 1, "z": 4, "c": 1, "y": "3:19", "x": "5:"}
    assert sums("a.zarr", select=part) == {"": data[1, 1, 4, 3:19, 5:].sum()}


@pytest.mark.filterwarnings("ignore:Combining a `sharding_indexed`")
def test_a_transposition_before_the_shards():
    options = shards() | {"chunks": (4, 4, 4, 16, 16), "filters": [TURN]}
    options["serializer"] = codecs.ShardingCodec(chunk_shape=(4, 2, 4, 1, 2))
    writer.image("a.zarr", STACK[:, :, :3, :7, :9], 3, **options)
    assert_same(load("a.zarr"), loaded(STACK[:, :, :3, :7, :9]))


def test_a_part_of_a_chunk_with_many_blosc_blocks():
    data = noise((4, 300, 301)) // 64
    blosc = codecs.BloscCodec(cname="zstd", typesize=4, blocksize=4096)
    writer.image("a.zarr", data, 3, compressors=blosc)
    part = {"z": 2, "y": "7:250", "x": "2:299"}
    assert sums("a.zarr", select=part) == {"": data[2, 7:250, 2:299].sum()}


@pytest.mark.parametrize(
    ("version", "dtype", "fill"),
    [
        (2, "?", True),
        (2, ">i2", -300),
        (2, ">f2", 2.0**-20),
        (2, "<u8", 2**64 - 1),
        (2, ">f8", -np.inf),
        (3, "i1", -128),
        (3, "u4", 2**24),
        (3, "i8", -(2**63)),
        (3, "f2", -1000.5),
        (3, "f4", np.nan),
    ],
)
def test_types_and_fill_values(version, dtype, fill):
    data = (PLANE % 100).astype(dtype)
    data[16:] = fill
    made = writer.image("a.zarr", data, version, chunks=(16, 30), fill_value=fill)
    assert made.nchunks_initialized == 1
    assert copy("a.zarr").returncode == 0
    assert_same(tifffile.imread("out.tif"), data.astype("f4"))


def test_a_fill_value_in_hexadecimal():
    writer.image("a.zarr", np.zeros((2, 2), "f4"), 3)
    edit("a.zarr/0/zarr.json", lambda array: array.update(fill_value="0x3fc00000"))
    assert (load("a.zarr") == 1.5).all()


def test_numbers_that_are_no_json():
    channel = {"label": 'a "NaN" \\', "window": {"min": -np.inf, "max": np.inf, "end": np.nan}}
    pyramid = writer.multiscales("yx", [[1, 1]])
    writer.group("a.zarr", 2, multiscales=pyramid, omero={"channels": [channel]})
    writer.array("a.zarr/0", PLANE * 0, 2)
    edit("a.zarr/0/.zarray", lambda array: array.update(fill_value="7"))
    assert "-Infinity," in Path("a.zarr/.zattrs").read_text()
    assert info("a.zarr")["channel_names"] == [channel["label"]]
    assert (load("a.zarr") == 7).all()


def test_only_the_needed_chunks_are_read():
    writer.image("a.zarr", STACK[0, 0], 3, chunks=(1, 21, 30), shards=(2, 21, 30))
    for shard in ("a.zarr/0/c/0/0/0", "a.zarr/0/c/2/0/0"):
        os.truncate(shard, 0)
    with open("a.zarr/0/c/1/0/0", "r+b") as shard:
        shard.write(b"the first chunk")
    assert sums("a.zarr", select={"z": 3}) == {"": STACK[0, 0, 3].sum()}


# Axes, levels and channels


@both_versions
def test_levels_calibration_and_channels(version):
    units = {"t": "minute", "z": "millimeter", "y": "nanometer", "x": "micrometer"}
    pyramid = writer.multiscales("tczyx", [[2, 1, 3, 100, 1], [2, 1, 3, 200, 2]], units)
    pyramid[0]["coordinateTransformations"] = [{"type": "scale", "scale": [1, 1, 1, 2, 0.25]}]
    channels = [{"label": "DAPI", "color": "0000FF"}, {"label": "µ", "color": "#00ff7f"}, {}]
    writer.group("a.zarr", version, multiscales=pyramid, omero={"channels": channels})
    writer.array("a.zarr/0", STACK, version)
    writer.array("a.zarr/1", STACK[..., ::2, ::2], version)
    found = info("a.zarr")
    assert [found[key] for key in STEPS] == pytest.approx([0.25, 0.2, 3000, 120])
    assert found["levels"] == [[21, 30], [11, 15]]
    assert found["channel_names"] == ["DAPI", "µ", ""]
    assert found["channel_colors"][:2] == ["#0000ff", "#00ff7f"]
    assert_same(load("a.zarr", level=1), loaded(STACK[..., ::2, ::2]))
    assert [info("out.tif")[key] for key in STEPS] == pytest.approx([0.5, 0.4, 3000, 120])
    refused("a.zarr", "level", status=2, level=2)
    refused("a.zarr/1", "part of the image", "`level`")


def test_axes_in_another_order_and_of_other_kinds():
    axes = [{"name": "angle"}, "x", {"name": "row", "type": "space", "unit": "cubit"}, "c"]
    writer.image("a.zarr", STACK[0], 2, axes, chunks=(2, 2, 8, 8))
    warnings = copy("a.zarr").stderr
    assert "'angle'" in warnings
    assert "'cubit'" in warnings
    assert_same(tifffile.imread("out.tif"), STACK[0, 0].T)


def test_versions_before_04():
    writer.array("a.zarr/0", STACK, 2, chunks=(1, 2, 5, 16, 30), chunk_key_encoding=NESTED)
    edit("a.zarr/0/.zarray", lambda array: array.pop("dimension_separator"))
    writer.group("a.zarr", 2, multiscales=[{"version": "0.2", "datasets": [{"path": "0"}]}])
    assert_same(load("a.zarr"), loaded(STACK))
    named = {"version": "0.3", "axes": list("tzcyx"), "datasets": [{"path": 0}]}
    writer.group("a.zarr", 2, multiscales=[named])
    assert_same(load("a.zarr"), STACK)


def test_arrays_without_ome_metadata():
    writer.array("plane", PLANE[None], 2)
    assert_same(load("plane"), loaded(PLANE))
    writer.array("named", STACK[0], 3, dimension_names="czyx")
    assert_same(load("named"), loaded(STACK[0]))
    writer.array("unnamed", STACK[0], 3)
    refused("unnamed", "3 x 5 x 21 x 30", "`axes`")
    assert_same(load("unnamed", axes="cz", sizes={"c": 3}), loaded(STACK[0]))


# Series, wildcards and joins

FIELDS = {name: PLANE // (2 + n) for n, name in enumerate(["B/2/0", "B/2/1", "A/10/0", "A/2/0"])}


@both_versions
def test_a_plate(version):
    writer.plate("p.zarr", FIELDS, version)
    writer.labels("p.zarr/B/2/0", "cells", PLANE % 3, version)
    writer.array("p.zarr/B/2/table", PLANE, version)
    names = ["B/2/0", "B/2/0/labels/cells", "B/2/1", "A/10/0", "A/2/0"]
    assert info("p.zarr")["series_names"] == names
    assert info("p.zarr/B/2")["series_names"] == ["0", "0/labels/cells", "1"]
    want = [FIELDS.get(name, PLANE % 3).sum() for name in names]
    assert list(sums("p.zarr", series="{s}").values()) == want
    assert sums("p.zarr/{row}/{column}/{field}") == {k: v.sum() for k, v in FIELDS.items()}
    assert sums("p.zarr/B/2/0/labels/{name}") == {"cells": want[1]}
    assert "labels 'B/2/0/labels/cells'" in copy("p.zarr", series=1).stderr
    assert len(sums("p.zarr/{row}/{column}/*", select={"z": 0})) == 3
    refused("p.zarr/A/*", "no image matches")
    writer.group("p.zarr/A/2/0", version)
    assert "p.zarr/A/2/0: this Zarr group is no" in copy("p.zarr/A/2/*").stderr
    shutil.rmtree("p.zarr/A/2")
    refused("p.zarr", "A/2", "well is missing", series=0)
    shutil.rmtree("p.zarr/B/2/1")
    sums("p.zarr/{row}/{column}/{field}")
    said = gpipe("check", "graph.yaml").stderr
    assert "p.zarr/A/2 is listed" in said and "p.zarr/B/2/1 is listed" in said


@both_versions
def test_the_layout_of_bioformats2raw(version):
    writer.group("a.zarr", version, **{"bioformats2raw.layout": 3})
    for number in range(2):
        writer.image(f"a.zarr/{number}", PLANE // (1 + number), version)
    assert info("a.zarr")["series_names"] == ["0", "1"]
    writer.group("a.zarr/OME", version, series=["1", "0"])
    assert_same(load("a.zarr", series=0), loaded(PLANE // 2))
    assert list(sums("a.zarr/{n}")) == ["0", "1"]


def test_stores_as_a_batch_and_joined():
    for n in (1, 2, 10):
        writer.image(f"data/s{n}.zarr", PLANE // n, 2 + n % 2)
    Path("data/notes").mkdir()
    want = {f"s{n}": (PLANE // n).sum() for n in (1, 2, 10)}
    assert sums("data/{name}.zarr") == sums("data/{name}.zarr/") == want
    assert list(sums("data/{name}")) == [f"{name}.zarr" for name in want]
    stack = np.stack([PLANE // n for n in (1, 2, 10)])
    assert_same(load("data/*.zarr", axes="t"), stack[:, None, None])
    Path("data/s2.zarr/.zattrs").write_text("{")
    assert "s2.zarr: .zattrs" in copy("data/*.zarr").stderr


# Resuming


def redone(path, **parameters):
    """The data sets whose outputs `--resume` writes."""
    before = {file: file.stat().st_ino for file in Path("out").glob("*.tif")}
    run(
        "--resume",
        raw={"op": "load", "path": path, **parameters},
        part={"op": "select", "in": "raw", "z": "1:3"},
        out={"op": "save", "in": "part", "path": "out/{n}.tif"},
    )
    return sorted(f.stem for f in Path("out").glob("*.tif") if before.get(f) != f.stat().st_ino)


@both_versions
def test_resume_notices_what_was_read(version):
    data = STACK[0, 0].copy()
    data[2] = 0
    a, b = (writer.image(f"{n}.zarr", data, version, chunks=(1, 21, 30)) for n in "ab")
    assert redone("{n}.zarr") == ["a", "b"]
    writer.labels("a.zarr", "cells", PLANE % 3, version)
    b[3] = 5
    assert redone("{n}.zarr") == []
    a[1, 5, 5] += 1
    assert redone("{n}.zarr") == ["a"]
    b[2] = 5  # in a chunk that was absent
    assert redone("{n}.zarr") == ["b"]
    a[1] = 0  # which removes the chunk
    writer.group("b.zarr", version, multiscales=writer.multiscales("zyx", [[2, 2, 2]]))
    assert redone("{n}.zarr") == ["a", "b"]
    assert redone("{n}.zarr") == []


def test_resume_notices_renumbered_series():
    writer.plate("p.zarr", dict.fromkeys(FIELDS, STACK[0, 0]), 2)
    assert redone("p.zarr", series="{n}") == list("0123")
    writer.labels("p.zarr/B/2/1", "cells", STACK[0, 0] % 3, 2)
    assert redone("p.zarr", series="{n}") == list("234")


def test_resume_notices_a_store_that_is_shared_or_joined():
    made = [writer.image(f"{n}_{z}.zarr", PLANE, 2) for n in "ab" for z in range(3)]
    assert redone("{n}_*.zarr") == ["a", "b"]
    made[4][5, 5] += 1
    assert redone("{n}_*.zarr") == ["b"]
    nodes = {
        "raw": {"op": "load", "path": "{n}_0.zarr"},
        "dark": {"op": "load", "path": "a_1.zarr"},
        "flat": {"op": "math", "expr": "raw - dark"},
        "out": {"op": "save", "in": "flat", "path": "flat/{n}.tif"},
    }
    run(**nodes)
    made[1][...] = 0
    run("--resume", **nodes)
    for n in "ab":
        assert_same(load(f"flat/{n}.tif"), loaded(PLANE))


# Bad input


@pytest.mark.parametrize(
    "encoding", ["raw", "blosc-lz4", "zlib", "zstd", "old-keys", "shards-blosc"]
)
def test_a_short_chunk_is_named(encoding):
    version, options = ENCODINGS[encoding]
    writer.image("a.zarr", STACK[:1, :1, :1, :16, :16], version, **options)
    (chunk,) = (file for file in Path("a.zarr/0").rglob("*0") if file.is_file())
    for length in (chunk.stat().st_size - 1, 0):
        os.truncate(chunk, length)
        refused("a.zarr", str(chunk.relative_to("a.zarr")), "truncated or damaged")


def test_a_shard_whose_index_points_outside():
    writer.image("a.zarr", STACK, 3, **ENCODINGS["shards-raw"][1])
    with open("a.zarr/0/c/0/0/0/1/1", "r+b") as shard:
        shard.write((2**64 - 8).to_bytes(8, "big"))
    refused("a.zarr", "0/c/0/0/0/1/1", "outside the shard")


def test_chunks_that_only_seem_absent():
    writer.image("a.zarr", PLANE, 2)
    edit("a.zarr/0/.zarray", lambda array: array.update(dimension_separator="/"))
    refused("a.zarr", "names like '0.0'")
    writer.image("a.zarr", PLANE, 2)
    os.rename("a.zarr/0/0.0", "content")
    os.symlink("../../content", "a.zarr/0/0.0")
    assert_same(load("a.zarr"), loaded(PLANE))
    os.unlink("content")
    refused("a.zarr", "0/0.0", "link")
    shutil.rmtree("a.zarr/0")
    refused("a.zarr", "missing")


def grid(*chunk):
    return {"name": "regular", "configuration": {"chunk_shape": chunk}}


@pytest.mark.parametrize(
    ("version", "change", "word"),
    [
        (2, {"compressor": {"id": "bz2"}}, "'bz2'"),
        (2, {"filters": [{"id": "delta"}]}, "'delta'"),
        (2, {"dtype": "<c8"}, "'<c8'"),
        (2, {"fill_value": 65536}, "fill value"),
        (2, {"shape": [21, 2**40]}, "sizes are whole numbers"),
        (2, {"shape": [21, 2**30]}, "limit"),
        (2, {"shape": [1, 21, 30], "chunks": [1, 21, 30]}, "2 axes"),
        (3, {"chunk_grid": grid(2**30, 2**30)}, "limit of 2 GiB"),
        (3, {"chunk_grid": {"name": "rectilinear"}}, "'rectilinear'"),
        (3, {"codecs": ["bytes", "novel"]}, "'novel'"),
        (3, {"storage_transformers": [{"name": "novel"}]}, "'novel'"),
        (3, {"novel": {}}, "'novel'"),
    ],
)
def test_what_is_not_read_is_named(version, change, word):
    writer.image("a.zarr", PLANE, version)
    edit(f"a.zarr/0/{'.zarray' if version == 2 else 'zarr.json'}", lambda a: a.update(change))
    refused("a.zarr", word)


@pytest.mark.parametrize("path", ["../b.zarr/0", "0/../../b.zarr/0", "{here}/b.zarr/0", "link/0"])
def test_no_path_leads_out_of_the_store(path):
    path = path.format(here=Path.cwd())
    for name in "ab":
        writer.image(f"{name}.zarr", PLANE, 2)
    os.symlink("../b.zarr", "a.zarr/link")
    word = "leads out of the store" if "link" in path else "no folder within its group"
    for ome in (
        {"multiscales": [{"axes": ["y", "x"], "datasets": [{"path": path}]}]},
        {"plate": {"wells": [{"path": path}]}},
        {"well": {"images": [{"path": path}]}},
        {"labels": [path]},
    ):
        Path("a.zarr/.zattrs").write_text(json.dumps(ome))
        refused("a.zarr", word)


def test_what_is_mistaken_for_a_store():
    writer.image("a.zarr", PLANE, 3)
    refused("a.zarr/zarr.json", "give the image's folder")
    shutil.make_archive("a.zarr", "zip", "a.zarr")
    refused("a.zarr.zip", "unzip")
    refused("file://a.zarr", "URLs are not read")
    writer.group("a.zarr", 3, multiscales=[{"coordinateSystems": [], "datasets": []}])
    refused("a.zarr", "coordinate systems", "0.4 or 0.5")
    writer.group("a.zarr", 3)
    refused("a.zarr", "no OME-Zarr image")
