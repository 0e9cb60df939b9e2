"""Writes ND2 files of versions 2 and 3. test_nd2.py holds them against the `nd2` package.

Metadata is given as Python values: a dict is a record, and a list a list.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO
from xml.sax.saxutils import quoteattr

import numpy as np

Record = dict[str, Any]
Chunk = tuple[str, bytes]
MAP_END = b"ND2 CHUNK MAP SIGNATURE 0000001!"
LOSSLESS, LOSSY, UNCOMPRESSED = range(3)


@dataclass
class Deflated:
    """A record whose members are stored compressed."""

    members: Record


def members_of(value: Record | list[Any]) -> list[tuple[str, Any]]:
    return list(value.items()) if isinstance(value, dict) else [("", item) for item in value]


def deflate(data: bytes) -> bytes:
    return b"L\1\0\0" + struct.pack("<Q", len(data)) + zlib.compress(data)


def binary(name: str, value: Any) -> bytes:
    def head(kind: int) -> bytes:
        return bytes([kind, len(name) + 1]) + (name + "\0").encode("utf-16-le")

    if isinstance(value, bool):
        return head(1) + bytes([value])
    if isinstance(value, int):
        return head(2 if value < 0 else 3) + struct.pack("<i" if value < 0 else "<I", value)
    if isinstance(value, float):
        return head(6) + struct.pack("<d", value)
    if isinstance(value, str):
        return head(8) + (value + "\0").encode("utf-16-le")
    if isinstance(value, bytes):
        return head(9) + struct.pack("<Q", len(value)) + value
    if isinstance(value, Deflated):
        parts = [deflate(b"".join(binary(*member) for member in value.members.items()))]
    else:
        parts = [binary(*member) for member in members_of(value)]
    body = b"".join(parts)
    sizes = struct.pack("<IQ", len(parts), len(head(11)) + 12 + len(body))
    return head(11) + sizes + body + bytes(8 * len(parts))


def xml(name: str, value: Any) -> str:
    name = name or "no_name"
    if isinstance(value, bytes):
        value = {f"_{i:02}": bool(flag) for i, flag in enumerate(value)}
    if name == "uLoopPars":
        value = [value]
    if isinstance(value, (dict, list)):
        inside = "".join(xml(*member) for member in members_of(value))
        return f'<{name} runtype="CLxListVariant">{inside}</{name}>'
    kind = {bool: "bool", int: "lx_int32", float: "double", str: "CLxStringW"}[type(value)]
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return f'<{name} runtype="{kind}" value={quoteattr(text)}/>'


def loop(kind: int, parameters: Record, inner: Iterable[Record] = (), **more: Any) -> Record:
    branches = list(inner)
    nested = {"ppNextLevelEx": branches} if branches else {}
    return {
        "eType": kind,
        "uLoopPars": parameters,
        "uiNextLevelCount": len(branches),
        **nested,
        **more,
    }


def period(count: int, ms: float) -> Record:
    return {"uiCount": count, "dStart": 0.0, "dPeriod": float(ms), "dDuration": 0.0}


def times(count: int, *inner: Record, ms: float = 0) -> Record:
    return loop(1, period(count, ms), inner)


def phases(periods: list[Record], valid: bytes, *inner: Record, **more: Any) -> Record:
    count = sum(phase["uiCount"] for phase in periods)
    listed = {"uiPeriodCount": len(periods), "pPeriod": periods, "pPeriodValid": valid}
    return loop(8, {"uiCount": count, **listed, **more}, inner)


def slices(count: int, *inner: Record, um: float = 0.5, **more: Any) -> Record:
    return loop(4, {"uiCount": count, "dZStep": float(um), **more}, inner)


def positions(names: list[str], *inner: Record, version: int = 3, **more: Any) -> Record:
    points: Record = {"Points": [{"dPosX": 1.0, "dPosName": name} for name in names]}
    if version == 2:
        points = {f"dPos{axis}": {f"_{i:05}": 1.0 for i in range(len(names))} for axis in "XYZ"}
        points["pPosName"] = {f"_{i:05}": name for i, name in enumerate(names)}
    return loop(2, {"uiCount": len(names), **points}, inner, **more)


def channels(*inner: Record) -> Record:
    return loop(6, {"uiCount": 2}, inner)


def plane(name: str, bgr: int = 0xFFFFFF, samples: int = 1) -> Record:
    return {"uiCompCount": samples, "sDescription": name, "uiColor": bgr}


def picture(planes: list[Record], key: str = "sPlaneNew", **more: Any) -> Record:
    listed = {"uiCount": len(planes), key: {f"a{i}": item for i, item in enumerate(planes)}}
    return {"bCalibrated": True, "dCalibration": 0.25, "sPicturePlanes": listed, **more}


def attributes(frame: np.ndarray, count: int, compression: int = UNCOMPRESSED) -> Record:
    """`frame` is Y, X and samples."""
    height, width, samples = frame.shape
    return {
        "uiWidth": width,
        "uiWidthBytes": -(-frame[0].nbytes // 4) * 4,
        "uiHeight": height,
        "uiComp": samples,
        "uiBpcInMemory": 8 * frame.itemsize,
        "uiBpcSignificant": 8 * frame.itemsize,
        "uiSequenceCount": count,
        "eCompression": compression,
        "ePixelType": "iuf".index(frame.dtype.kind),
    }


def stored(frame: np.ndarray, compression: int = UNCOMPRESSED) -> bytes:
    rows = np.ascontiguousarray(frame).reshape(len(frame), -1).view("u1")
    data = np.pad(rows, [(0, 0), (0, -rows.shape[1] % 4)], constant_values=0xEE).tobytes()
    return zlib.compress(data, 1) if compression == LOSSLESS else data


def frame_chunks(frames: Iterable[bytes], step_ms: float = 100) -> Iterator[Chunk]:
    for number, data in enumerate(frames):
        yield f"ImageDataSeq|{number}!", struct.pack("<d", 7 + number * step_ms) + data


def record_chunks(
    sizes: Record, experiment: Record | None, shown: Record | None, version: int = 3
) -> Iterator[Chunk]:
    for name, kind, record in (
        ("ImageAttributes{}!", "SLxImageAttributes", sizes),
        ("ImageMetadata{}!", "SLxExperiment", experiment),
        ("ImageMetadataSeq{}|0!", "SLxPictureMetadata", shown),
    ):
        if record and version == 2:
            text = f'<?xml version="1.0" encoding="UTF-8"?><variant version="1.0">{xml("", record)}</variant>'
            yield name.format(""), text.encode()
        elif record:
            yield name.format("LV"), binary(kind, record)


def write(file: BinaryIO, chunks: Iterable[Chunk], version: int = 3, alignment: int = 4096) -> None:
    """As NIS-Elements does, it aligns each chunk, and a frame's samples."""

    def put(name: bytes, data: bytes) -> int:
        start = file.tell()
        header = struct.pack("<IIQ", 0x0ABECEDA, len(name), len(data))
        file.writelines([header, name, data])
        return start

    def align() -> None:
        file.write(bytes(-file.tell() % alignment))

    put(b"ND2 FILE SIGNATURE CHUNK NAME01!", f"Ver{version}.0".encode().ljust(64, b"\0"))
    entries = []
    for name, data in chunks:
        align()
        start = put(name.encode().ljust(max(alignment - 24, 32), b"\0"), data)
        entries.append(name.encode() + struct.pack("<QQ", start, len(data)))
    align()
    put(
        b"ND2 FILEMAP SIGNATURE NAME 0001!",
        b"".join(entries) + MAP_END + struct.pack("<Q", file.tell()),
    )
