"""Writes a starting corpus for metadata.c: a small file of each dialect and codec.

usage: metadata_seeds.py FOLDER
"""

import io
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile

SEPARATOR = b"\n--next file--\n"
STACK = np.arange(2 * 2 * 3 * 4, dtype="u1").reshape(2, 2, 3, 4)
NAMED_IMAGE = "<Image Name=''><StageLabel Name='a'/><Pixels SizeX='8' SizeY='8' SizeZ='2'/></Image>"


def saved(array: np.ndarray, **options: object) -> bytes:
    stream = io.BytesIO()
    tifffile.imwrite(stream, array, **{"photometric": "minisblack", **options})
    return stream.getvalue()


def described(description: str) -> bytes:
    return saved(STACK, description=description, metadata=None)


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)


def counted(text: bytes) -> bytes:
    return words(len(text)) + text


def by_hand(records: bytes, tags: list[tuple[int, int, int, int]], pages: int) -> bytes:
    """Records from byte 8 on, pixels from byte 512, and directories 100 bytes apart from 600."""
    data = (b"II*\0" + words(600) + records).ljust(512, b"\0") + STACK.tobytes()
    for page in range(pages):
        entries = [
            (256, 4, 1, 4),
            (257, 4, 1, 3),
            (258, 4, 1, 8),
            (273, 4, 1, 512 + 12 * page),
            (279, 4, 1, 12),
            *tags,
        ]
        data = data.ljust(600 + 100 * page, b"\0") + struct.pack("<H", len(entries))
        data += b"".join(struct.pack("<HHII", *entry) for entry in entries)
        data += words(700 + 100 * page if page + 1 < pages else 0)
    return data


def codecs() -> Iterator[bytes]:
    picture = np.arange(20 * 24 * 3, dtype="u1").reshape(20, 24, 3)
    for compression in (None, "zlib", "lzw", "zstd", "packbits", "lzma", "jpeg", "webp"):
        yield saved(picture, photometric="rgb", compression=compression, rowsperstrip=16)
        yield saved(
            picture, photometric="rgb", compression=compression, tile=(16, 16), bigtiff=True
        )
    for dtype in ("i1", "u2", "i4", "f2", "f4", "f8"):
        yield saved(
            STACK.astype(dtype),
            byteorder=">",
            planarconfig="separate",
            compression="zlib",
            predictor=True,
        )
        yield saved(STACK.astype(dtype), rowsperstrip=1, metadata=None)
    yield saved(STACK > 9)


def descriptions() -> Iterator[bytes]:
    metadata = {
        "axes": "ZCYX",
        "unit": "\\u00B5m",
        "spacing": 2,
        "tunit": "ms",
        "Labels": ["a", "b"] * 2,
    }
    for truncate in (False, True):
        yield saved(STACK, imagej=True, truncate=truncate, resolution=(2, 2), metadata=metadata)
        yield saved(STACK, truncate=truncate, metadata=metadata)
    ramps = [np.outer(top, np.arange(256)).astype("u1") for top in ([0, 0, 1], [1, 1, 0])]
    yield saved(STACK, imagej=True, metadata={"axes": "ZCYX", "LUTs": ramps})
    yield saved(STACK[0, 0], imagej=True, photometric="palette", colormap=ramps[0] * np.uint16(257))
    yield saved(STACK.astype("u2"), description="ImageJ=1\ncf=0\nc0=-32768\nc1=1\n", metadata=None)
    yield saved(STACK, metadata={"axes": "TYXC"})
    yield saved(STACK, metadata={"axes": "YXZS"}, photometric="rgb", compression="zlib")
    yield described("ImageJ=\nimages=6\nchannels=2\nframes=3\nunit=?m\nspacing=0,5\n")
    yield described(
        "SCIFIO=1\naxes=X,Y,Z,Time\nscales=1,1,2,3\nunits=um,um,nm,s\nslices=2\nframes=2\n"
    )
    yield described(
        "<PerkinElmer-QPI-ImageDescription><ImageType>FullResolution</ImageType><Name>a</Name>"
        "<Biomarker>b</Biomarker><Color>0,9,255</Color></PerkinElmer-QPI-ImageDescription>"
    )
    yield described(
        "state.acq.numberOfChannelsSave=2\rstate.acq.numberOfZSlices=2\rstate.acq.numberOfFrames=1\r"
        "state.acq.numAvgFramesSave=1\rstate.acq.frameRate=8\r"
    )
    yield described(
        "Frame Tag = 1\nscanimage.SI4.channelsSave = 1\nscanimage.SI4.stackNumSlices = 2\n"
        "scanimage.SI4.fastZEnable = 1\nscanimage.SI4.fastZNumDiscardFrames = 1\n"
    )
    yield described("shape=(4,3,4)")
    yield described("Aperio Image Library|AppMag = 20|MPP = 0.5")
    properties = {
        "spatial-calibration-x": 1,
        "spatial-calibration-units": "um",
        "z-position": 2,
        "acquisition-time-local": "20240101 10:00:00.5",
        "_IllumSetting_": "a",
    }
    yield described(
        "<MetaData>"
        + "".join(f"<prop id='{k}' value='{v}'/>" for k, v in properties.items())
        + "</MetaData>"
    )


def ome_sets() -> Iterator[bytes]:
    yield saved(
        STACK,
        ome=True,
        metadata={"axes": "TCYX", "PhysicalSizeX": 1, "Plane": {"DeltaT": [0, 1, 2, 3]}},
    )
    runs = "".join(
        f"<TiffData FirstT='{t}' IFD='0' PlaneCount='4'><UUID FileName='{name}'>u{t}</UUID></TiffData>"
        for t, name in enumerate(["a_MMStack.tif", "a_MMStack_1.tif"])
    )
    image = (
        "<Image><Pixels DimensionOrder='XYCZT' SizeX='4' SizeY='3' SizeC='2' SizeZ='2' SizeT='2'>"
        f"<Channel Name='a' Color='-256'/><Channel Name='b'/>{runs}</Pixels></Image>"
    )
    parts = [
        described(f"<OME UUID='u{t}'><BinaryOnly MetadataFile='a.ome' UUID='u'/></OME>")
        for t in range(2)
    ]
    yield SEPARATOR.join([described(f"<OME UUID='u0'>{image}{image}</OME>"), parts[1]])
    yield SEPARATOR.join([*parts, b"", f"<OME UUID='u'>{image}</OME>".encode()])


def records() -> Iterator[bytes]:
    planes = b"".join(words(1, 2, 2455000, i, 0, 0) for i in range(4))
    yield by_hand(
        words(3, 1, 4, 40, 5, 40, 6, 48, 1, 2) + counted(b"um\0\0") + planes,
        [(33628, 4, 4, 8), (33629, 5, 4, 56)],
        1,
    )

    lsm = bytearray(272)
    for at, value in {4: 272, 16: 1, 24: 2, 88: 6, 108: 280, 132: 310, 264: 2}.items():
        lsm[at : at + 4] = words(value)
    yield by_hand(
        bytes(lsm) + words(0, 1, 1, 0, 24, 0) + counted(b"a\0") + words(24, 2),
        [(34412, 1, 272, 8)],
        4,
    )

    dimensions = b"".join(
        struct.pack("<16si2d64s", name, size, 0, 0.5, b"um")
        for name, size in ((b"X", 4), (b"Y", 3), (b"Ch", 2), (b"XY", 2))
    )
    header = (bytes(284) + dimensions).ljust(1284, b"\0")
    yield saved(STACK, metadata=None, extratags=[(34361, "B", len(header), header, True)])

    summary = words(2355492) + counted(
        b'{"PixelSize_um": 1, "ChNames": ["a", "b"], "ChColors": [-256, 9], "z-step_um": "2"}'
    )
    head = (words(54773648, 208, 0, 0, 0, 0) + summary).ljust(200, b"\0") + words(3453623, 4)
    yield SEPARATOR.join(
        by_hand(head + b"".join(words(i % 2, i // 2, t, 0, 600 + 100 * i) for i in range(4)), [], 4)
        for t in range(2)
    )

    index = b"".join(
        counted(b'{"time": %d, "channel": "%d", "row": 0}' % divmod(i, 2))
        + counted(b"a_MMStack.tif")
        + words(512 + 12 * i, *[0] * 7)
        for i in range(4)
    )
    yield SEPARATOR.join([by_hand(words(483729, 3, 3) + summary, [], 4), b"", index])

    text = b"SI.hChannels.channelSave = [1;2]\nSI.hStackManager.framesPerSlice = 1\n"
    scanimage = bytearray(saved(STACK, bigtiff=True, metadata=None))
    directory = scanimage[16 : 24 + 20 * scanimage[16] + 8]
    scanimage[8:16] = struct.pack("<Q", len(scanimage))
    scanimage[16 : 32 + len(text)] = words(117637889, 3, len(text), 0) + text
    yield bytes(scanimage + directory)


def jpeg_2000() -> Iterator[bytes]:
    picture = np.arange(20 * 24 * 3, dtype="u1").reshape(20, 24, 3)
    for code, form in ((33003, "j2k"), (33005, "j2k"), (34712, "jp2")):
        arguments = {"codecformat": form, "mct": code != 33003}
        options = {"compression": code, "compressionargs": arguments, "metadata": None}
        yield saved(picture, photometric="rgb", tile=(16, 16), **options)
        yield saved(picture[..., 0].astype("i2"), rowsperstrip=16, **options)


def pyramids() -> Iterator[bytes]:
    band = "<PerkinElmer-QPI-ImageDescription><ImageType>{}</ImageType></PerkinElmer-QPI-ImageDescription>"
    tiled = {"tile": (16, 16), "compression": "zlib"}
    flagged = {"subfiletype": 1}
    for full, smaller in (
        ({"subifds": 2}, flagged),
        ({"subifds": 2, "description": f"<OME>{NAMED_IMAGE}</OME>"}, flagged),
        ({}, flagged),
        (tiled, tiled),
        ({"description": "Aperio|MPP = 0.5", **tiled}, tiled),
        ({"description": "ImageJ=\nimages=2\nchannels=2\n"}, {}),
        (
            {"description": band.format("FullResolution")},
            {"description": band.format("ReducedResolution")},
        ),
    ):
        stream = io.BytesIO()
        with tifffile.TiffWriter(stream) as tif:
            for side in (8, 4, 2):
                options = {"metadata": None, **(full if side == 8 else smaller)}
                tif.write(np.ones((2, side, side), "u1"), photometric="minisblack", **options)
        yield stream.getvalue()


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    plain = [*codecs(), *jpeg_2000(), *descriptions(), *ome_sets(), *records()]
    for number, seed in enumerate([*plain, *pyramids()]):
        # A length that is a multiple of 420 asks for the default options, but for level 1 if it
        # leaves 10 when divided by 11.
        length = len(seed) + 4 * len(SEPARATOR)
        padding = -length % 420
        while ((length + padding) % 11 == 10) != (number >= len(plain)):
            padding += 420
        (folder / f"seed-{number:02}").write_bytes(seed + 4 * SEPARATOR + bytes(padding))


if __name__ == "__main__":
    main()
