"""usage: zarr_seeds.py FOLDER. Writes a seed for each kind of store that zarr.c should explore."""

import importlib
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numcodecs
import numpy as np
from zarr import codecs

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "interop"))
writer = importlib.import_module("zarr_writer")

SEPARATOR = b"\n--next file--\n"
PLANE = np.arange(12 * 14, dtype="u2").reshape(12, 14) // 5
STACK = np.stack([PLANE, PLANE * 0])


def pyramid(path: Path) -> None:
    units = {"t": "second", "y": "micrometer", "x": "nanometer"}
    levels = writer.multiscales("tcyx", [[2, 1, 0.5, 500], [2, 1, 1, 1000]], units)
    levels[0]["coordinateTransformations"] = [{"type": "translation", "translation": [0, 0, 1, 1]}]
    channels = [{"label": "DAPI", "color": "0000FF"}, {}]
    writer.group(path, 2, multiscales=levels, omero={"channels": channels})
    writer.array(path / "0", STACK[None], 2)
    writer.array(path / "1", STACK[None, :, ::2, ::2], 2)
    writer.labels(path, "cells", PLANE.astype("i4"), 2)


def converted(path: Path, listed: bool) -> None:
    writer.group(path, 3, **{"bioformats2raw.layout": 3})
    writer.image(path / "0", PLANE, 3)
    if listed:
        writer.group(path / "OME", 3, series=["0"])


def stores() -> Iterator[Callable[[Path], object]]:
    yield pyramid
    yield partial(converted, listed=False)
    yield partial(converted, listed=True)
    yield partial(writer.plate, fields={"A/1/0": PLANE, "A/1/1": PLANE}, version=2)
    yield partial(writer.array, data=STACK, version=2, order="F", compressors=None)
    yield partial(writer.array, data=STACK, version=3, dimension_names="zyx")
    for compressor in (None, numcodecs.Blosc("lz4"), numcodecs.Zlib(), numcodecs.GZip()):
        yield partial(
            writer.image, data=STACK, version=2, chunks=(2, 12, 8), compressors=compressor
        )
    for dtype in ("f2", "f4", "f8"):
        yield partial(writer.image, data=STACK.astype(dtype), version=3, fill_value=np.nan)
    blosc = codecs.BloscCodec(cname="zstd", shuffle="bitshuffle")
    transposed = [codecs.TransposeCodec(order=(2, 0, 1)), codecs.BytesCodec(endian="big")]
    layouts: list[tuple[Any, Any, Any]] = [
        ([codecs.BytesCodec()], [], "start"),
        ([codecs.BytesCodec(), blosc], [], "end"),
        ([*transposed, codecs.ZstdCodec(), codecs.GzipCodec()], [], "end"),
        ([codecs.BytesCodec(), codecs.Crc32cCodec()], [codecs.Crc32cCodec()], "end"),
    ]
    for inner, index, location in layouts:
        shards = codecs.ShardingCodec(
            chunk_shape=(1, 6, 14),
            codecs=inner,
            index_codecs=[codecs.BytesCodec(), *index],
            index_location=location,
        )
        yield partial(writer.image, data=STACK, version=3, serializer=shards, compressors=None)


def content(file: Path) -> bytes:
    if file.name.startswith(".z") or file.suffix == ".json":
        return json.dumps(json.loads(file.read_text()), separators=(",", ":")).encode()
    return file.read_bytes()


for number, write in enumerate(stores()):
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, "s"))
        files = sorted(file for file in Path(folder).rglob("*") if file.is_file())
        parts = [f"{file.relative_to(folder)}\n".encode() + content(file) for file in files]
        Path(sys.argv[1], f"seed-{number}").write_bytes(SEPARATOR.join(parts))
