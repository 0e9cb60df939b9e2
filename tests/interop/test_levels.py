"""The levels of TIFF pyramids, and the names of series. GPIPE names the program."""

import os
from pathlib import Path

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

FLAGGED, TILED = {"subfiletype": 1}, {"tile": (16, 16)}
BAND = (
    "<PerkinElmer-QPI-ImageDescription><ImageType>{}</ImageType></PerkinElmer-QPI-ImageDescription>"
)


def write(*parts, path="a.tif", **options):
    """Each part is an array and what is special about it. Pixels are 0.5 um."""
    common = {"photometric": "minisblack", "metadata": None}
    common |= {"resolution": (20000, 20000), "resolutionunit": "centimeter"}
    with tifffile.TiffWriter(path, **options) as tif:
        for array, own in parts:
            tif.write(array, **common | own)
    return path


def check(levels, factors, axes, **parameters):
    assert info("a.tif")["levels"] == [list(as_tzcyx(a, axes).shape[3:]) for a in levels]
    for i, (array, factor) in enumerate(zip(levels, factors, strict=True)):
        assert_same(load("a.tif", level=i, **parameters), as_tzcyx(array, axes))
        found = info("out.tif")
        assert [found["pixel_size_x_um"], found["pixel_size_y_um"]] == pytest.approx(
            0.5 * np.broadcast_to(factor, 2)
        )
    done = copy("a.tif", level=len(levels), **parameters)
    assert done.returncode == 2 and f"levels 0 to {len(levels) - 1}" in done.stderr


def test_subifds_of_each_ome_image():
    images = [[noise((2, 3, -(-side // f), 101 // f)) for f in (1, 2, 8)] for side in (67, 45)]
    parts = []
    for name, (full, half, eighth) in zip(("left <1>", "rechts µ"), images, strict=True):
        metadata = {"axes": "TCYX", "Name": name, "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
        parts += [(full, {"subifds": 2, "metadata": metadata, **TILED})]
        parts += [(eighth, FLAGGED), (half, {"compression": "zlib", **FLAGGED, **TILED})]
    write(*parts, ome=True, bigtiff=True)
    assert info("a.tif")["series_names"] == ["left <1>", "rechts µ"]
    check(images[0], (1, 2, 8), "TCYX", series=0)
    assert_same(load("a.tif", series=1, level=2), as_tzcyx(images[1][2], "TCYX"))


def test_images_of_one_name_go_by_their_stage_labels():
    images = "".join(
        f"<Image Name='run'><StageLabel Name='Pos{i}'/><Pixels SizeX='5' SizeY='6'/></Image>"
        for i in range(2)
    )
    write((noise((2, 6, 5)), {"description": f"<OME>{images}</OME>"}))
    assert info("a.tif")["series_names"] == ["Pos0", "Pos1"]


def test_jpeg_in_a_subifd():
    picture = np.full((64, 96, 3), (200, 90, 30), "u1")
    jpeg = {"photometric": "rgb", "compression": "jpeg", **TILED}
    write((picture, {"subifds": 1, **jpeg}), (255 - picture[::2, ::2], FLAGGED | jpeg))
    want = as_tzcyx(255 - picture[::2, ::2], "YXS")
    np.testing.assert_allclose(load("a.tif", level=1).astype(int), want, atol=2)


@pytest.mark.parametrize(
    ("full", "smaller", "axes"),
    [
        ({}, FLAGGED, "ZYX"),
        (TILED, TILED, "ZYX"),
        ({"metadata": {"axes": "TYX"}}, FLAGGED, "TYX"),
        ({"description": "ImageJ=\nimages=2\nchannels=2\nunit=cm\n"}, {}, "CYX"),
    ],
    ids=["flagged", "tiled", "tifffile", "bfconvert"],
)
def test_levels_after_the_pages(full, smaller, axes):
    levels = [noise((2, *size)) for size in ((100, 151), (33, 50), (13, 20))]
    write((levels[0], full), *((array, smaller) for array in levels[1:]))
    check(levels, (1, 3, (151 / 20, 100 / 13)), axes)


def test_levels_after_each_page():
    levels = [noise((3, 40 // f, 60 // f)) for f in (1, 2)]
    write(*((levels[i][z], FLAGGED if i else {}) for z in range(3) for i in range(2)))
    check(levels, (1, 2), "ZYX")


@pytest.mark.parametrize("form", ["svs", "qptiff"])
def test_a_thumbnail_or_a_label_is_no_level(form):
    def page(array, kind, layout):
        text = "Aperio Image Library|MPP = 0.5" if form == "svs" else BAND.format(kind)
        return array, {"description": text, "photometric": "rgb", **layout}

    full, quarter, thumbnail, label = (noise((96 // f, 128 // f, 3), "u1") for f in (1, 4, 8, 2))
    write(
        page(full, "FullResolution", TILED),
        page(thumbnail, "Thumbnail", {}),
        page(quarter, "ReducedResolution", TILED if form == "svs" else FLAGGED),
        page(label, "Label", FLAGGED),
    )
    check([full, quarter], (1, 4), "YXS")


def test_other_series_and_single_thumbnails_are_no_levels():
    write((noise((40, 60)), {}), (noise((20, 30)), {}))
    assert (info("a.tif")["levels"], info("a.tif")["series"]) == ([[40, 60]], 2)
    write((noise((2, 40, 60)), {}), (noise((20, 30)), FLAGGED))
    assert info("a.tif")["levels"] == [[40, 60]]


def test_joined_files_each_give_their_level():
    halves = noise((2, 10, 12))
    for i, half in enumerate(halves):
        write((noise((20, 24)), {"subifds": 1}), (half, FLAGGED), path=f"z{i}.tif")
    assert_same(load("z*.tif", level=1), as_tzcyx(halves, "ZYX"))
    write((noise((20, 24)), {}), path="z2.tif")
    done = copy("z*.tif", level=1)
    assert done.returncode == 2 and "z2.tif: there is no level 1" in done.stderr


def test_a_missing_or_truncated_level():
    full, half = noise((40, 60)), noise((20, 30))
    write((full, {"subifds": 1}), (half, FLAGGED), (full, {}))
    done = copy("a.tif", level=1)
    assert done.returncode == 1 and "a.tif: page 2: level 1: " in done.stderr
    write((full, {"subifds": 1}), (half, FLAGGED))
    os.truncate("a.tif", Path("a.tif").stat().st_size - 99)
    done = copy("a.tif", level=1)
    assert done.returncode == 1 and "truncated" in done.stderr
    done = copy("a.tif")
    assert done.returncode == 0 and "cannot read the smaller levels" in done.stderr
    assert_same(tifffile.imread("out.tif"), full)
