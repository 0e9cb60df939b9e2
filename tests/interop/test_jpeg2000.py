"""JPEG 2000 in TIFF. GPIPE names the program, which must have been built with OpenJPEG."""

import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from test_reading import (  # noqa: F401 - the fixture applies by being here
    as_tzcyx,
    assert_same,
    copy,
    in_empty_folder,
    info,
    load,
    noise,
)

TO_RGB = np.array([[1, 0, 1.402], [1, -0.344136, -0.714136], [1, 1.772, 0]])


def encode(array, **options):
    return imagecodecs.jpeg2k_encode(array, **{"codecformat": "j2k", "reversible": True} | options)


def write_tile(stream, shape, dtype="u1", compression=34712, **options):
    """A page that is one tile of 32 x 32."""
    options = {"photometric": "rgb" if len(shape) == 3 else "minisblack"} | options
    tifffile.imwrite(
        "a.tif",
        iter([stream]),
        shape=shape,
        dtype=dtype,
        tile=(32, 32),
        compression=compression,
        **options,
    )
    return "a.tif"


def rgb_of(ycbcr):
    return as_tzcyx(np.clip((ycbcr - [0, 128, 128]) @ TO_RGB.T, 0, 255), "YXS")


@pytest.mark.parametrize(
    "layout", [{"tile": (16, 32)}, {"rowsperstrip": 16}], ids=["tiles", "strips"]
)
@pytest.mark.parametrize(
    ("dtype", "axes", "compression", "form"),
    [
        ("u1", "ZYX", 34712, "jp2"),
        ("u2", "ZYX", 33003, "j2k"),
        ("i2", "ZYX", 33004, "j2k"),
        ("u1", "YXS", 33005, "j2k"),
        ("u2", "YXS", 34712, "jp2"),
        ("u1", "SYX", 33003, "j2k"),
    ],
)
def test_lossless(dtype, axes, compression, form, layout):
    array = noise([{"Y": 37, "X": 45}.get(axis, 3) for axis in axes], dtype)
    tifffile.imwrite(
        "a.tif",
        array,
        byteorder=">" if dtype == "u1" else "<",
        photometric="rgb" if "S" in axes else "minisblack",
        planarconfig="separate" if axes == "SYX" else None,
        compression=compression,
        compressionargs={"reversible": True, "codecformat": form},
        **layout,
    )
    assert_same(load("a.tif"), as_tzcyx(array, axes))


def test_twelve_bits_in_a_tile_that_ends_with_the_page():
    array = noise((20, 30)) >> 4
    write_tile(encode(array, bitspersample=12), array.shape, "u2")
    with tifffile.TiffFile("a.tif", mode="r+") as tif:
        tif.pages.first.tags["BitsPerSample"].overwrite(12)
    assert_same(load("a.tif"), as_tzcyx(array, "YX"))


def test_33003_is_ycbcr_unless_the_stream_tells_otherwise():
    array = noise((32, 32, 3), "u1")
    got = load(write_tile(encode(array, mct=False), array.shape, compression=33003))
    np.testing.assert_allclose(got, rgb_of(array), rtol=0, atol=0.501)
    assert info("a.tif")["rgb"]
    got = load(write_tile(encode(array, mct=True), array.shape, compression=33003))
    assert_same(got, as_tzcyx(array, "YXS"))
    by_bioformats = encode(array, mct=False).replace(b"Created by OpenJPEG", b"Created by: JJ2000 ")
    assert_same(load(write_tile(by_bioformats, array.shape, compression=33003)), got)


def subsampled(planes, across, down):
    """One code stream from three. With one resolution and one layer, each is a single packet."""
    streams = [encode(plane, resolutions=1) for plane in planes]
    head = streams[0][: streams[0].index(b"\xff\x90")]
    packets = b"".join(stream[stream.index(b"\xff\x93") + 2 : -2] for stream in streams)
    components = struct.pack(">H9B", 3, 7, 1, 1, 7, across, down, 7, across, down)
    sizes = struct.pack(">H", 47) + head[6:40] + components
    tile = struct.pack(">HHHIBBH", 0xFF90, 10, 0, 14 + len(packets), 0, 1, 0xFF93)
    return head[:4] + sizes + head[45:] + tile + packets + b"\xff\xd9"


@pytest.mark.parametrize(("across", "down"), [(2, 1), (2, 2)])
def test_subsampled_chroma(across, down):
    luma, blue, red = noise((3, 32, 32), "u1")
    chroma = [np.ascontiguousarray(plane[::down, ::across]) for plane in (blue, red)]
    stream = subsampled([luma, *chroma], across, down)
    full = np.dstack([luma, *(plane.repeat(down, 0).repeat(across, 1) for plane in chroma)])
    got = load(write_tile(stream, (29, 31, 3), compression=33003))
    np.testing.assert_allclose(got, rgb_of(full[:29, :31]), rtol=0, atol=0.501)


@pytest.mark.parametrize(
    "stream",
    [
        encode(noise((32, 32), "u1"))[:-200],
        encode(noise((32, 20), "u1")),
        encode(noise((33, 32), "u1")),
        encode(noise((32, 32, 3), "u1")),
        encode(noise((32, 32), "u2") >> 4),
    ],
    ids=["truncated", "narrow", "tall", "colour", "deep"],
)
def test_a_tile_that_does_not_fit_is_refused(stream):
    done = copy(write_tile(stream, (32, 32)))
    assert done.returncode == 1 and "a.tif: page 1: tile 1: cannot be decoded" in done.stderr
    assert not Path("out.tif").exists()
