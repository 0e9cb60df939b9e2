"""`shift` against SciPy, with its shifts from a CSV file."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from scipy import ndimage

MOVES = [(0, 0, 0), (0.25, -1.5, 2.75), (-1, 3, -2), (2.5, 0.5, -0.5), (0, -40, 1e12)]
MODES = {"nearest": "nearest", "constant": "grid-constant"}


def graph(image, lines, **load):
    tifffile.imwrite("in.tif", image, imagej=True, metadata={"axes": "TZCYX"})
    Path("moves.csv").write_text("\n".join(lines))
    nodes = {"raw": {"op": "load", "path": "in.tif", **load}}
    nodes["moves"] = {"op": "load", "path": "moves.csv"}
    for border in MODES:
        nodes[border] = {"op": "shift", "in": "raw", "table": "moves", "border": border}
        nodes[f"save_{border}"] = {"op": "save", "in": border, "path": f"{border}.tif"}
    Path("g.yaml").write_text(json.dumps({"nodes": nodes}))
    return "g.yaml"


def table(moves):
    rows = [",".join(map(str, (t, *move))) for t, move in enumerate(moves)]
    return ["t,shift_z,shift_y,shift_x", *reversed(rows)]


def noise(dtype):
    return np.random.default_rng(1).integers(1, 255, (len(MOVES), 4, 2, 9, 21)).astype(dtype)


def moved(image, moves, mode, order):
    pairs = zip(image, np.clip(moves, -99, 99), strict=True)
    return np.array([ndimage.shift(a, (z, 0, y, x), float, order, mode) for a, (z, y, x) in pairs])


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_an_image_is_interpolated(gpipe, dtype):
    image = noise(dtype)
    gpipe("run", graph(image, table(MOVES)), "--batch", 3)
    for border, mode in MODES.items():
        got = tifffile.imread(f"{border}.tif")
        assert got.dtype == "f4"
        np.testing.assert_allclose(got, moved(image, MOVES, mode, 1), atol=1e-4)


def test_labels_move_by_whole_pixels(gpipe):
    labels = noise("u2")
    gpipe("run", graph(labels, table(MOVES), kind="labels", per="volume"))
    for border, mode in MODES.items():
        got = tifffile.imread(f"{border}.tif").reshape(labels.shape)
        np.testing.assert_array_equal(got, moved(labels, np.rint(MOVES), mode, 0))


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (table(MOVES[:3]), "no row for t 3"),
        ([*table(MOVES), "2,0,0,0"], "several rows for t 2"),
        (table([*MOVES[:4], (0, "", 0)]), "no finite shift_y for t 4"),
        (["t,shift_y", "0,1"], "no column 'shift_x'"),
    ],
)
def test_each_frame_needs_one_whole_row(gpipe, lines, words):
    assert words in gpipe("run", graph(noise("u1"), lines), status=2).stderr
    assert not Path("nearest.tif").exists()


@pytest.mark.parametrize("frames, reads", [(4, 1), (17, 2)])
def test_a_long_movie_is_not_held_while_its_drift_is_found(gpipe, frames, reads):
    frame = np.random.default_rng(1).random((512, 512), "f4")
    tifffile.imwrite("in.tif", np.stack([frame] * frames), imagej=True, metadata={"axes": "TYX"})
    nodes = {
        "raw": {"op": "load", "path": "in.tif"},
        "moves": {"op": "drift", "in": "raw"},
        "steady": {"op": "shift", "in": "raw", "table": "moves"},
        "out": {"op": "save", "in": "steady", "path": "out.tif"},
    }
    Path("g.yaml").write_text(json.dumps({"nodes": nodes}))
    gpipe("run", "g.yaml", "--report", "report.json")
    assert json.loads(Path("report.json").read_text())["planes_read"] == reads * frames
    assert (tifffile.imread("out.tif") == frame).all()


@pytest.mark.parametrize(
    "before, says",
    [
        ({"op": "bin", "size": 2}, "in pixels of 1 um, and 'late' has pixels of 0.5 um"),
        ({"op": "select", "x": "8:"}, "measured on 4 frames and 'late' has 3"),
    ],
)
def test_shifts_that_were_measured_on_other_frames_get_a_warning(gpipe, before, says):
    frame = np.random.default_rng(1).random((64, 64), "f4")
    tifffile.imwrite("in.tif", np.stack([frame] * 4), imagej=True, metadata={"axes": "TYX"})
    nodes = {
        "raw": {"op": "load", "path": "in.tif", "pixel_size": "0.5um"},
        "other": {**before, "in": "raw"},
        "moves": {"op": "drift", "in": "other"},
        "late": {"op": "select", "in": "raw", "t": "0:" if before["op"] == "bin" else "1:"},
        "steady": {"op": "shift", "in": "late", "table": "moves"},
        "out": {"op": "save", "in": "steady", "path": "out.tif"},
    }
    Path("g.yaml").write_text(json.dumps({"nodes": nodes}))
    assert says in gpipe("run", "g.yaml", status=None).stderr
