"""`exclude` on `load` leaves files out of joins and batches, by their whole names."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import tifffile

NAMES = ["a1.tif", "a1_thumb.tif", "a2.tif", "b3.tif"]


@pytest.fixture(autouse=True)
def files(scratch):
    """Each holds its position in NAMES. The thumbnail would not join the others."""
    Path("thumbs").mkdir()
    for value, name in enumerate(NAMES):
        side = 2 if "thumb" in name else 4
        tifffile.imwrite(f"thumbs/{name}", np.full((side, side), value, "u2"))


def graph(path, exclude):
    nodes = {
        "raw": {"op": "load", "path": path, "exclude": exclude},
        "rows": {"op": "stats", "in": "raw"},
        "out": {"op": "save", "in": "rows", "path": "all.csv"},
    }
    Path("g.yaml").write_text(json.dumps({"nodes": nodes}))
    return "g.yaml"


def loaded():
    with open("all.csv", newline="") as file:
        return [NAMES[int(row["mean"])] for row in csv.DictReader(file)]


@pytest.mark.parametrize("path", ["thumbs/*.tif", "thumbs/{well}.tif"])
@pytest.mark.parametrize(
    ("exclude", "left"),
    [
        ("*thumb*", ["a1.tif", "a2.tif", "b3.tif"]),  # the folder's name does not count
        (["*_thumb.tif", "[bc]?.tif"], ["a1.tif", "a2.tif"]),
        (["a1_thumb.tif", "a1", "A2.tif"], ["a1.tif", "a2.tif", "b3.tif"]),
    ],
)
def test_what_is_left_is_loaded_and_check_counts_the_rest(gpipe, path, exclude, left):
    assert gpipe("run", graph(path, exclude), "--quiet").stderr == ""
    assert loaded() == left
    assert f"\n{len(NAMES) - len(left)} file" in gpipe("check", "g.yaml").stdout


def test_resuming_follows_what_is_left_out(gpipe):
    gpipe("run", graph("thumbs/{row}*.tif", "*thumb*"))
    gpipe("run", graph("thumbs/{row}*.tif", "a1*"), "--resume")
    assert loaded() == ["a2.tif", "b3.tif"]


@pytest.mark.parametrize("path", ["thumbs/*.tif", "thumbs/{well}.tif", "thumbs/a2.tif"])
def test_leaving_out_every_file_is_an_error(gpipe, path):
    assert "leaves out every file" in gpipe("run", graph(path, "*.tif"), status=1).stderr


def test_a_pattern_with_a_folder_is_refused(gpipe):
    assert "no '/'" in gpipe("run", graph("thumbs/*.tif", "thumbs/a1*"), status=2).stderr
