"""Writes Leica LIF and LOF files, for which PyPI has no writer."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

import numpy as np

# W and E are the wavelengths of emission and excitation, R is rotation and M the tile.
DIMENSIONS = {"X": 1, "Y": 2, "Z": 3, "T": 4, "W": 5, "R": 6, "E": 9, "M": 10}


@dataclass
class Image:
    name: str
    samples: np.ndarray
    axes: str  # Slowest first. C is channels, and S is blue, green and red.
    steps: dict[str, tuple[float, str]] = field(default_factory=dict)  # With their units.
    bits: int = 0
    luts: Sequence[str] = ()
    dyes: Sequence[str] = ()
    padding: int = 0  # Bytes after each row.
    held: int | None = None  # Bytes in its block, if it stopped early.
    extra: str = ""  # More XML, beside the description.
    children: Sequence["Image | Folder"] = ()


@dataclass
class Folder:
    name: str
    children: Sequence["Image | Folder"] = ()
    data: str = ""


def lay_out(image: Image) -> tuple[Any, dict[str, int]]:
    """The block's bytes, and the step of each axis in them."""
    samples, row_axis = image.samples, image.axes.index("X")
    rows = np.ascontiguousarray(samples).reshape(math.prod(samples.shape[:row_axis]), -1).view("u1")
    steps, step = {}, samples.itemsize
    for axis, size in zip(image.axes[::-1], samples.shape[::-1], strict=True):
        steps[axis], step = step, step * size + image.padding * (axis == "X")
    rows = np.pad(rows, [(0, 0), (0, image.padding)]) if image.padding else rows
    return rows.ravel()[: image.held].data, steps


def describe(image: Image, steps: dict[str, int]) -> str:
    sizes = dict(zip(image.axes, image.samples.shape, strict=True))
    channels, dimensions = "", ""
    for c, s in np.ndindex(sizes.get("C", 1), sizes.get("S", 1)):
        dye = (
            image.dyes
            and f"<ChannelProperty><Key>DyeName</Key><Value>{image.dyes[c]}</Value></ChannelProperty>"
        )
        channels += (
            f'<ChannelDescription DataType="{int(image.samples.dtype.kind == "f")}" '
            f'ChannelTag="{3 - s if "S" in sizes else 0}" '
            f'Resolution="{image.bits or 8 * image.samples.itemsize}" NameOfMeasuredQuantity="" '
            f'Min="0" Max="1" Unit="" LUTName="{image.luts[c] if image.luts else ""}" '
            f'IsLUTInverted="0" BytesInc="{c * steps.get("C", 0) + s * steps.get("S", 0)}" '
            f'BitInc="0">{dye or ""}</ChannelDescription>'
        )
    for axis in (axis for axis in image.axes[::-1] if axis in DIMENSIONS):
        step, unit = image.steps.get(axis, (0, ""))
        dimensions += (
            f'<DimensionDescription DimID="{DIMENSIONS[axis]}" NumberOfElements="{sizes[axis]}" '
            f'Origin="5e-7" Length="{step * (sizes[axis] - 1):e}" Unit="{unit}" BitInc="0" '
            f'BytesInc="{steps[axis]}"/>'
        )
    return (
        f"<Image><ImageDescription><Channels>{channels}</Channels><Dimensions>{dimensions}"
        f"</Dimensions></ImageDescription>{image.extra}</Image>"
    )


def element(item: Image | Folder, blocks: list[Any]) -> str:
    if isinstance(item, Image):
        block, steps = lay_out(item)
        data = describe(item, steps)
    else:
        block, data = b"", item.data
    memory = f'<Memory Size="{len(block)}" MemoryBlockID="MemBlock_{len(blocks)}"/>'
    blocks.append(block)
    children = "".join(element(child, blocks) for child in item.children)
    return f"<Element Name={quoteattr(item.name)}><Data>{data}</Data>{memory}<Children>{children}</Children></Element>"


def text_block(text: str, fields: bytes = b"") -> bytes:
    units = text.encode("utf-16-le")
    body = fields + struct.pack("<BI", 0x2A, len(units) // 2) + units
    return struct.pack("<II", 0x70, len(body)) + body


def header(body: str, version: int = 2) -> str:
    return f'<LMSDataContainerHeader Version="{version}">{body}</LMSDataContainerHeader>'


def write_lif(path: Any, *items: Image | Folder, version: int = 2) -> None:
    blocks: list[Any] = []
    xml = header(element(Folder("project", items), blocks), version)
    with Path(path).open("wb") as file:
        file.write(text_block(xml))
        for number, block in enumerate(blocks):
            length = struct.pack("<BI" if version == 1 else "<BQ", 0x2A, len(block))
            file.writelines([text_block(f"MemBlock_{number}", length), block])


def write_lof(path: Any, image: Image, bare: bool = False) -> None:
    """The XML of a `bare` file starts at the image's data."""
    blocks: list[Any] = []
    xml = header(element(image, blocks))
    if bare:
        xml = xml[xml.index("<Data>") : xml.index("<Memory")]
    fields = struct.pack("<BIBIBQ", 0x2A, 2, 0x2A, 1, 0x2A, len(blocks[0]))
    Path(path).write_bytes(text_block("LMS_Object_File") + fields + blocks[0] + text_block(xml))
