"""Writes CZI files, with the variants that pylibCZIrw cannot make. Only codecs need imagecodecs."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

PIXEL_TYPES = {
    ("u1", 1): 0,
    ("u2", 1): 1,
    ("f4", 1): 2,
    ("u1", 3): 3,
    ("u2", 3): 4,
    ("f4", 3): 8,
    ("u1", 4): 9,
    ("c8", 1): 10,
    ("i4", 1): 12,
    ("f8", 1): 13,
}
RAW, JPEG_XR, ZSTD0, ZSTD1 = 0, 4, 5, 6
HEADER_BYTES = 544


@dataclass
class Subblock:
    pixels: np.ndarray  # YX, or YXS with red first.
    at: dict[str, int] = field(default_factory=dict)  # By the letters of the axes.
    compression: int = RAW
    covers: tuple[int, int] | None = None  # Height and width, if it is stored scaled.
    deep: tuple[str, int] | None = None  # An axis, and how many planes the rows make up.
    pyramid: int = 0
    part: int = 0
    tags: str = ""
    data: bytes | None = None  # In place of the encoded pixels.


def encode(pixels: np.ndarray, compression: int) -> bytes:
    if compression == JPEG_XR:
        import imagecodecs

        return bytes(imagecodecs.jpegxr_encode(pixels))
    stored = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]] if pixels.ndim == 3 else pixels
    data = stored.tobytes()
    if compression not in (ZSTD0, ZSTD1):
        return data
    import imagecodecs

    split = compression == ZSTD1 and pixels.itemsize == 2
    header = b"\3\1\1" if split else b"\1" * (compression == ZSTD1)
    return header + bytes(imagecodecs.zstd_encode(data[::2] + data[1::2] if split else data, 1))


def entry(subblock: Subblock, position: int) -> bytes:
    pixels = subblock.pixels
    deep_axis, depth = subblock.deep or ("C", 1)
    stored = {"X": pixels.shape[1], "Y": pixels.shape[0] // depth, deep_axis: depth}
    sizes = stored | dict(zip("YX", subblock.covers or (), strict=False))
    axes = [
        struct.pack(
            "<4siifi", a.encode(), subblock.at.get(a, 0), sizes.get(a, 1), 0, stored.get(a, 1)
        )
        for a in stored | subblock.at
    ]
    code = PIXEL_TYPES[pixels.dtype.str[1:], pixels[0, 0].size]
    fields = code, position, subblock.part, subblock.compression, subblock.pyramid, len(axes)
    return struct.pack("<2siqiiB5xi", b"DV", *fields) + b"".join(axes)


def segment(name: bytes, *parts: bytes) -> list[bytes]:
    used = sum(map(len, parts))
    return [struct.pack("<16sqq", name, used + -used % 32, used), *parts, bytes(-used % 32)]


def directory(subblocks: Sequence[Subblock], positions: Sequence[int]) -> list[bytes]:
    entries = b"".join(map(entry, subblocks, positions))
    return segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(subblocks)), entries)


def document(image: str = "", **metres: float) -> str:
    """`image` goes into Information/Image."""
    items = "".join(f'<Distance Id="{a}"><Value>{m}</Value></Distance>' for a, m in metres.items())
    return (
        f"<ImageDocument><Metadata><Information><Image>{image}</Image></Information>"
        f"<Scaling><Items>{items}</Items></Scaling></Metadata></ImageDocument>"
    )


def write_czi(
    path: Any,
    subblocks: Sequence[Subblock],
    xml: str = document(),
    stamps: Sequence[float] = (),
    directory_first: bool = False,
    listed: int | None = None,
    pending: bool = False,
    part: int = 0,
) -> list[int]:
    """Gives the subblocks' positions. The directory has the first `listed`; with 0 there is none."""
    with Path(path).open("wb") as file:

        def add(parts: list[bytes]) -> int:
            position = file.tell()
            file.writelines(parts)
            return position

        def add_metadata() -> int:
            return add(segment(b"ZISRAWMETADATA", struct.pack("<i252x", len(text)), text))

        text, positions, attachments = xml.encode(), [], 0
        file.seek(HEADER_BYTES)
        if directory_first:
            listing, metadata = add(directory(subblocks, [0] * len(subblocks))), add_metadata()
        for subblock in subblocks:
            data, tags = subblock.data, subblock.tags.encode()
            data = encode(subblock.pixels, subblock.compression) if data is None else data
            head = struct.pack("<iiq", len(tags), 0, len(data)) + entry(subblock, file.tell())
            positions.append(add(segment(b"ZISRAWSUBBLOCK", head.ljust(256, b"\0"), tags, data)))
        if stamps:
            data = struct.pack(f"<ii{len(stamps)}d", 8 + 8 * len(stamps), len(stamps), *stamps)
            named = struct.pack("<2s10xq20x8s80s", b"A1", file.tell(), b"CZTIMS", b"TimeStamps")
            add(segment(b"ZISRAWATTACH", struct.pack("<i12x128s112x", len(data), named), data))
            attachments = add(segment(b"ZISRAWATTDIR", struct.pack("<i252x", 1), named))
        if directory_first:
            file.seek(listing)
        else:
            metadata = add_metadata()
        listing = add(directory(subblocks[:listed], positions)) if listed != 0 else 0
        file.seek(0)
        fields = part, listing, metadata, 0xFFFF * pending, attachments
        add(segment(b"ZISRAWFILE", struct.pack("<ii40xiqqiq432x", 1, 0, *fields)))
    return positions
