"""Leica files from lif_writer.py, which liffile must read alike."""

import os
from functools import partial
from pathlib import Path

import liffile
import numpy as np
import pytest
import test_czi
import tifffile
from lif_writer import Folder, Image, text_block, write_lif, write_lof
from test_reading import (  # noqa: F401 - the fixture applies by being here
    as_tzcyx,
    assert_same,
    in_empty_folder,
    info,
    load,
    noise,
    run,
)

warned = partial(test_czi.warned, path="a.lif")
refused = partial(test_czi.refused, path="a.lif")
SIZES = {"X": 7, "Y": 5, "Z": 4, "T": 3, "C": 2, "S": 3, "W": 3, "E": 2, "M": 2, "R": 2}
PHOTONS = '<SingleMoleculeDetection IsImage="true"/>'


def image(axes, dtype="u2", name="a", **more):
    return Image(name, noise([SIZES[axis] for axis in axes], dtype), axes, **more)


def edit(old, new):
    """Replaces the first of a text in the XML."""
    data = Path("a.lif").read_bytes()
    end = 8 + int.from_bytes(data[4:8], "little")
    xml = data[13:end].decode("utf-16-le")
    assert old in xml
    Path("a.lif").write_bytes(text_block(xml.replace(old, new, 1)) + data[end:])


@pytest.mark.parametrize(
    "axes, dtype, bits, version",
    [
        ("TZCYX", "u1", 8, 1),
        ("CZTYX", "u2", 12, 2),
        ("ZYCX", "u4", 32, 2),
        ("CYX", "f2", 16, 2),
        ("TYX", "f4", 32, 2),
        ("YCZX", "f8", 64, 2),
        ("CTX", "u2", 16, 2),
    ],
)
def test_any_order_of_dimensions_and_type_of_sample(axes, dtype, bits, version):
    made = image(axes, dtype, bits=bits)
    write_lif("a.lif", made, version=version)
    assert_same(load("a.lif"), as_tzcyx(made.samples, axes))
    assert_same(liffile.imread("a.lif"), made.samples)


@pytest.mark.parametrize(
    "axes, dtype, padding", [("YXS", "u1", 3), ("TYXS", "u2", 0), ("CYXS", "u1", 0)]
)
def test_colour_comes_red_first(axes, dtype, padding):
    made = image(axes, dtype, padding=padding)
    write_lif("a.lif", made)
    assert_same(load("a.lif"), as_tzcyx(made.samples[..., ::-1], axes))
    with liffile.LifFile("a.lif") as file:
        assert file.images[0].shape == made.samples.shape  # Only this makes it see the padding.
        assert_same(file.images[0].asarray(), made.samples[..., ::-1])
    assert info("a.lif")["rgb"] == ("C" not in axes)


def test_a_rectangle_of_large_padded_planes():
    made = Image("a", noise((2, 700, 1001)), "ZYX", padding=2)
    write_lif("a.lif", made)
    part = {"op": "select", "in": "raw", "z": 1, "y": "3:690", "x": "500:"}
    out = {"op": "save", "in": "part", "path": "part.tif"}
    run({"raw": {"op": "load", "path": "a.lif"}, "part": part, "out": out})
    assert_same(tifffile.imread("part.tif"), made.samples[1, 3:690, 500:])


def test_series_are_the_images_and_their_tiles_depth_first():
    child, last = image("YX", "u1", "child"), image("ZYX", name="µ <last>")
    tiles = image("TMCYX", name="tiles", children=[child])
    write_lif("a.lif", Folder("one", [Folder("empty"), Folder("two", [tiles])]), last)
    names = ["one/two/tiles"] * 2 + ["one/two/tiles/child", "µ <last>"]
    assert info("a.lif")["series_names"] == names
    with liffile.LifFile("a.lif") as file:
        assert [one.path for one in file.images] == names[1:]
    wants = [(tiles.samples[:, m], "TCYX") for m in (0, 1)] + [
        (child.samples, "YX"),
        (last.samples, "ZYX"),
    ]
    for series, want in enumerate(wants):
        assert_same(load("a.lif", series=series), as_tzcyx(*want))


def test_wavelengths_are_channels():
    made = image("EZWYX", steps={"W": (1e-8, "m"), "E": (-2.5e-8, "m")})
    write_lif("a.lif", made)
    assert_same(load("a.lif"), as_tzcyx(made.samples, "CZSYX"))
    assert info("a.lif")["channel_names"] == [
        f"{e} nm / {w} nm" for e in (500, 475) for w in (500, 510, 520)
    ]
    made = image("CWYX", steps={"W": (1e-8, "m")}, dyes=["Leica/FITC", ""])
    write_lif("a.lif", made)
    assert_same(load("a.lif"), as_tzcyx(made.samples, "SCYX"))
    assert info("a.lif")["channel_names"][:3] == ["FITC 500 nm", "channel 1 500 nm", "FITC 510 nm"]


def test_calibration_names_and_colours():
    steps = {"X": (1e-7, "m"), "Y": (2e-4, "mm"), "Z": (-3e-6, "m"), "T": (1.5, "s")}
    write_lif("a.lif", image("TZCYX", steps=steps, luts=["Cyan", "Gray"], dyes=["Leica/DAPI", "α"]))
    found = info("a.lif")
    keys = ("pixel_size_x_um", "pixel_size_y_um", "z_step_um", "frame_interval_s")
    assert [found[key] for key in keys] == pytest.approx([0.1, 0.2, 3, 1.5])
    assert (found["channel_names"], found["channel_colors"]) == (
        ["DAPI", "α"],
        ["#00ffff", "#ffffff"],
    )


def test_an_unknown_unit_gets_a_warning_unless_it_is_replaced():
    write_lif("a.lif", image("ZYX", steps={"Z": (2, "ell")}))
    warned("unknown unit 'ell'")
    assert info("a.lif")["z_step_um"] is None
    load("a.lif", z_step="1um")


def setting(*active):
    bands = "".join(f'<MultiBand Channel="{c}" DyeName="Leica/dye{c}"/>' for c in (1, 2))
    detectors = "".join(
        f'<Detector Channel="{c}" IsActive="{int(c in active)}"/>' for c in (1, 2, 100)
    )
    tag = "ATLConfocalSettingDefinition"
    return f"<{tag}><Spectro>{bands}</Spectro><DetectorList>{detectors}</DetectorList></{tag}>"


@pytest.mark.parametrize(
    "main, steps, names",
    [
        ((2, 100), "", ["dye2", ""]),
        ((1,), "", ["dye1", "dye2"]),
        ((1, 2), setting(2) + setting(1), ["dye2", "dye1"]),
    ],
    ids=["transmission", "bands", "sequential"],
)
def test_dyes_follow_the_detectors_that_were_on(main, steps, names):
    sequence = f"<LDM_Block_Sequential><LDM_Block_Sequential_List>{steps}</LDM_Block_Sequential_List></LDM_Block_Sequential>"
    extra = f'<Attachment Name="HardwareSetting">{setting(*main)}{sequence}</Attachment>'
    write_lif("a.lif", image("CYX", extra=extra))
    assert info("a.lif")["channel_names"] == names


@pytest.mark.parametrize("form", ["{0:x} ", '<TimeStamp HighInteger="{1}" LowInteger="{2}"/>'])
def test_without_a_length_of_time_the_stamps_give_the_interval(form):
    stamps = [2**57 - 99 + 25_000_000 * t + 1000 * c for t, c in np.ndindex(3, 2)]
    listed = "".join(form.format(stamp, *divmod(stamp, 2**32)) for stamp in stamps)
    write_lif("a.lif", image("TCYX", extra=f"<TimeStampList>{listed}</TimeStampList>"))
    assert info("a.lif")["frame_interval_s"] == pytest.approx(2.5)


def test_what_is_left_out_gets_a_warning():
    made = image("RYX")
    write_lif("a.lif", made)
    assert_same(warned("2 rotations")[0, 0], made.samples[:1])
    made = image("YX")
    write_lif("a.lif", Folder("flim", [made], PHOTONS))
    assert_same(warned("FLIM")[0, 0, 0], made.samples)
    write_lif("a.lif", Folder("flim", [], PHOTONS))
    refused("FLIM", "LAS X")


@pytest.mark.parametrize("bare", [False, True])
def test_a_lof_file_is_one_image(bare):
    made = image("ZCYX")
    write_lof("a.lof", made, bare)
    assert_same(load("a.lof")[0], made.samples)
    assert_same(liffile.imread("a.lof"), made.samples)
    os.truncate("a.lof", 200)
    refused("the file ends at byte 200", path="a.lof")


def test_files_that_only_accompany_others_are_named():
    Path("a.lifext").write_bytes(text_block('<LMSDataContainerEnhancedHeader Version="1"/>'))
    refused(".lif file; load that one", path="a.lifext")
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        Path("a.xlef").write_text('<?xml version="1.0"?><LMSDataContainerHeader/>', encoding)
        refused("load its .lof or .tif files", path="a.xlef")


@pytest.mark.parametrize("how", ["aborted", "truncated"])
def test_a_short_block_needs_incomplete(how):
    """The last frame has its first tile, and all but a byte of the second."""
    made = image("TMCYX")
    made.held = made.samples.nbytes - (how == "aborted")
    write_lif("a.lif", made)
    os.truncate("a.lif", os.path.getsize("a.lif") - (how == "truncated"))
    refused("image 'a'", "`incomplete: true`", series=0)
    for tile, frames in enumerate([3, 2]):
        got = warned(f"the first {frames} of 3 frames", series=tile, incomplete=True)
        assert_same(got[:, 0], made.samples[:frames, tile])


def test_a_bad_image_does_not_keep_the_others_from_being_read():
    good = image("YX")
    write_lif("a.lif", image("ZYX", held=100), image("YX", held=0), good)
    refused("Not one frame is whole", series=0, incomplete=True)
    refused("has no samples", series=1)
    assert_same(load("a.lif", series=2)[0, 0, 0], good.samples)


@pytest.mark.parametrize(
    "old, new, words",
    [
        ('Version="2"', 'Version="3"', "version 1 or 2"),
        ("</Channels>", "</Channel>", "XML is damaged"),
        ('"MemBlock_1"', '"MemBlock_9"', "its samples"),
        ('Resolution="16"', 'Resolution="8"', "differ in their type"),
        ('Resolution="16"', 'Resolution="99"', "unknown type"),
        ('BitInc="0"', 'BitInc="4"', "whole bytes"),
        ('BytesInc="14"', 'BytesInc="0"', "dimensions overlap"),
        ('BytesInc="70"', 'BytesInc="2"', "channels overlap"),
        ('BytesInc="14"', 'BytesInc="-14"', "lacks its number"),
        ('BytesInc="140"', f'BytesInc="{2**62}"', "too large"),
        ('NumberOfElements="7"', f'NumberOfElements="{2**40}"', "the limit is 16777216"),
        ('"10" NumberOfElements="2"', f'"10" NumberOfElements="{2**40}"', "images and tiles"),
    ],
)
def test_a_damaged_description_is_refused(old, new, words):
    write_lif("a.lif", image("MCYX"))
    edit(old, new)
    refused(words)
