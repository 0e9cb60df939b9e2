"""Files with the slips and oddities of other programs give the values that were meant."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from test_reading import (  # noqa: F401 - the fixture applies by being here
    assert_same,
    copy,
    gpipe,
    in_empty_folder,
    info,
    load,
    noise,
    run,
)


def write_pages(path, pages, description=None, **options):
    with tifffile.TiffWriter(path) as tif:
        for k, page in enumerate(pages):
            tif.write(page, description=None if k else description, metadata=None, **options)


def write_ome(pages, attributes, body):
    height, width = pages.shape[1:]
    xml = (
        '<OME><Image><Pixels DimensionOrder="XYCZT" Type="uint16" '
        f'SizeX="{width}" SizeY="{height}" {attributes}>{body}</Pixels></Image></OME>'
    )
    write_pages("a.tif", pages, xml.encode())


def rows_of(node, **nodes):
    run(nodes | {"rows": node, "out": {"op": "save", "in": "rows", "path": "out.csv"}})
    with open("out.csv", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_white_for_zero_inverts_no_value(dtype):
    pages = noise((1, 8, 10), dtype)
    write_pages("a.tif", pages, "ImageJ=1.53t\nmin=0.0\nmax=255.0\n", photometric="miniswhite")
    assert_same(load("a.tif")[0, 0], pages)


@pytest.mark.parametrize("orientation", [2, 3, 4, 6])
@pytest.mark.parametrize(
    "layout", [{}, {"compression": "zlib"}, {"compression": "lzma", "tile": (16, 16)}]
)
def test_no_orientation_is_applied(orientation, layout):
    pages = noise((1, 32, 48))
    write_pages("a.tif", pages, extratags=[(274, "H", 1, orientation, False)], **layout)
    assert_same(load("a.tif")[0, 0], pages)


def test_parts_of_a_recording_that_each_count_the_whole():
    pages = noise((7, 4, 5))
    for name, part in ("p1.tif", pages[:4]), ("p2.tif", pages[4:]):
        write_pages(name, part, "ImageJ=1.53t\nimages=7\nframes=7\n")
    assert "p2.tif" in copy("p2.tif").stderr
    assert copy("p*.tif", axes="t").returncode == 0
    assert_same(tifffile.imread("out.tif"), pages)


@pytest.mark.parametrize(
    ("key", "unit", "field", "value"),
    [
        ("PhysicalSizeX", "&#956;m", "pixel_size_x_um", 2),
        ("PhysicalSizeX", "&#181;m", "pixel_size_x_um", 2),
        ("PhysicalSizeX", "pt", "pixel_size_x_um", 2 * 25400 / 72),
        ("TimeIncrement", "ks", "frame_interval_s", 2e3),
        ("TimeIncrement", "fs", "frame_interval_s", 2e-15),
    ],
)
def test_rare_units_of_ome(key, unit, field, value):
    write_ome(noise((2, 4, 5)), f'SizeT="2" {key}="2" {key}Unit="{unit}"', "<TiffData/>")
    assert info("a.tif")[field] == pytest.approx(value, rel=1e-6, abs=0)


def test_more_channel_elements_than_channels():
    pages = noise((4, 4, 5))
    write_ome(pages, 'SizeZ="4" SizeC="1"', '<Channel SamplesPerPixel="1"/>' * 3 + "<TiffData/>")
    assert_same(load("a.tif")[0, :, 0], pages)


def test_planes_beyond_the_stated_channels_do_not_vanish_in_silence():
    body = "".join(f'<TiffData FirstC="{c}" IFD="{c}" PlaneCount="1"/>' for c in range(2))
    write_ome(noise((2, 4, 5)), 'SizeC="1"', body)
    assert "a.tif" in copy("a.tif").stderr


def test_an_element_within_a_channel_does_not_name_it():
    body = "".join(f'<Channel Name="{n}"><Filter Name="f"/></Channel>' for n in ("TGF-β", "b"))
    write_ome(noise((2, 4, 5)), 'SizeC="2"', body + "<TiffData/>")
    assert info("a.tif")["channel_names"] == ["TGF-β", "b"]


def test_plain_labels_take_the_calibration_of_the_image():
    square = np.pad(np.ones((4, 4), "uint8"), 2)
    tifffile.imwrite("labels.tif", square)
    tifffile.imwrite("raw.tif", square, imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    (row,) = rows_of(
        {"op": "measure", "in": "objects", "intensity": ["raw"]},
        objects={"op": "load", "path": "labels.tif", "kind": "labels"},
        raw={"op": "load", "path": "raw.tif"},
    )
    assert float(row["area_um2"]) == 4


def test_resuming_sees_a_corrected_pixel_size():
    tifffile.imwrite("a.tif", np.ones((4, 4), "uint8"))
    for um in (1, 2):
        nodes = {
            "objects": {"op": "load", "path": "{n}.tif", "kind": "labels", "pixel_size": f"{um}um"},
            "rows": {"op": "measure", "in": "objects"},
            "out": {"op": "save", "in": "rows", "path": "out.csv"},
        }
        Path("graph.yaml").write_text(json.dumps({"nodes": nodes}))
        assert gpipe("run", "graph.yaml", "--resume").returncode == 0
        assert np.genfromtxt("out.csv", delimiter=",", names=True)["area_um2"] == 16 * um**2


@pytest.mark.parametrize(
    ("method", "scale", "hot_pixel"),
    [("otsu", 1e-12, None), ("otsu", 1e-30, None), ("li", 1, 65535)],
)
def test_a_threshold_parts_two_levels_of_floats(method, scale, hot_pixel):
    bright = np.pad(np.ones((200, 200), bool), 156)
    levels = scale * (np.random.default_rng(1).normal(10, 1, bright.shape) + 20 * bright)
    if hot_pixel:
        levels[256, 256] = hot_pixel
    tifffile.imwrite("a.tif", levels.astype("float32"))
    run(
        {
            "raw": {"op": "load", "path": "a.tif"},
            "mask": {"op": "threshold", "in": "raw", "method": method},
            "out": {"op": "save", "in": "mask", "path": "out.tif"},
        }
    )
    assert np.count_nonzero((tifffile.imread("out.tif") > 0) != bright) <= 1
