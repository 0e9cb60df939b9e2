"""Tables that lead back into images: `paint`, and the `table` of `filter_objects`."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from tabular import assert_numbers, assert_says, graph, read_table, write_table

OBJECTS = """
nodes:
  raw:     {op: load, path: raw.tif}
  objects: {op: label, in: raw}
  rows:    {op: measure, in: objects, intensity: [raw]}
"""
BOTH_WAYS = """
  bright:  {op: filter_rows, in: rows, where: raw_mean > 500}
  painted: {op: paint, in: objects, table: bright, value: raw_mean / 3}
  kept:    {op: filter_objects, in: objects, table: bright}
  a:       {op: save, in: painted, path: painted.tif}
  b:       {op: save, in: kept, path: kept.tif}
"""
FROM_FILES = """
nodes:
  objects: {op: load, path: labels.tif, kind: labels}
  scores:  {op: load, path: scores.csv}
  painted: {op: paint, in: objects, table: scores, value: score}
  out:     {op: save, in: painted, path: painted.tif}
"""


def write_image(path, image, axes="TYX"):
    tifffile.imwrite(path, image, ome=True, photometric="minisblack", metadata={"axes": axes})


def dots(counts, side, path="raw.tif"):
    """Frames with that many single pixels, each of its own brightness, and their labels."""
    random = np.random.default_rng(counts)
    raw = np.zeros((len(counts), side, side), "u2")
    for frame, count in zip(raw, counts, strict=True):
        frame[::2, ::2].flat[:count] = random.integers(1, 1000, count)
    write_image(path, raw)
    return raw, (raw > 0).reshape(len(raw), -1).cumsum(1).reshape(raw.shape) * (raw > 0)


def assert_image(path, expected):
    np.testing.assert_array_equal(tifffile.imread(path).squeeze(), np.squeeze(expected))


def assert_both_ways(raw, labels):
    assert_image("painted.tif", np.where((raw > 0) & (raw <= 500), np.nan, raw / 3).astype("f4"))
    assert_image("kept.tif", labels * (raw > 500))


@pytest.mark.parametrize("counts", [[0], [5], [7, 0, 3], [4, 10_000, 4300]], ids=str)
def test_each_object_meets_the_row_of_its_own_frame(gpipe, counts):
    """The look-up of a frame grows once it has over 2,048 rows."""
    raw, labels = dots(counts, 200)
    assert gpipe("run", graph(OBJECTS + BOTH_WAYS), "--quiet").stderr == ""
    assert tifffile.imread("painted.tif").dtype == "f4"
    assert_both_ways(raw, labels)


def test_labels_that_do_not_fit_between_the_parts_are_made_again(gpipe):
    raw, labels = dots([50] * 40, 128)
    planes = {}
    for memory in ("1G", "4M"):
        options = [f"--memory={memory}", "--backend=cpu", "--report=report.json"]
        gpipe("run", graph(OBJECTS + BOTH_WAYS), *options)
        assert_both_ways(raw, labels)
        planes[memory] = json.loads(Path("report.json").read_text())["planes_read"]
    assert planes["4M"] > planes["1G"]


@pytest.mark.parametrize("threads", [1, 3])
def test_data_sets_with_look_ups_of_different_sizes(gpipe, threads):
    made = {
        well: dots([count, 2], 140, f"{well}.tiff")
        for well, count in enumerate([3, 4900, 0, 2049, 2048, 5])
    }
    nodes = """
  painted: {op: paint, in: objects, table: rows, value: raw_mean + well}
  out:     {op: save, in: painted, path: "out/{well}.tif"}
"""
    gpipe("run", graph(OBJECTS.replace("raw.tif", '"{well}.tiff"') + nodes), f"--threads={threads}")
    for well, (raw, _) in made.items():
        assert_image(f"out/{well}.tif", (raw + well) * (raw > 0))


def test_a_saved_pool_leads_back_in_a_second_graph(gpipe):
    raws = {
        well: dots([count, 3], 8, f"{well}.tiff")[0] for well, count in [("A01", 4), ("B02", 9)]
    }
    objects = OBJECTS.replace("raw.tif", '"{well}.tiff"')
    pool = "  pool: {op: derive, in: rows, by: [], columns: {d: raw_mean - min(raw_mean)}}\n"
    paint = """
  painted: {op: paint, in: objects, table: pool, value: d}
  out:     {op: save, in: painted, path: "out/{well}.tif"}
"""
    assert_says(gpipe("check", graph(objects + pool + paint), status=2), "pools", "second graph")
    gpipe("run", graph(objects + pool + "  out: {op: save, in: pool, path: pool.csv}"))
    gpipe("run", graph(objects + "  pool: {op: load, path: pool.csv}" + paint))
    least = min(raw[raw > 0].min() for raw in raws.values())
    for well, raw in raws.items():
        assert_image(f"out/{well}.tif", np.where(raw > 0, raw - float(least), 0))


@pytest.mark.parametrize("per", ["plane", "volume"])
def test_z_is_a_key_only_of_labels_made_per_plane(gpipe, per):
    raw = np.zeros((3, 4, 6), "u2")
    raw[:, 1, 1], raw[1:, 2:4, 4] = 1, 1
    write_image("raw.tif", raw, "ZYX")
    nodes = """
  painted: {op: paint, in: objects, table: rows, value: area}
  out:     {op: save, in: painted, path: painted.tif}
"""
    gpipe("run", graph(OBJECTS.replace("in: raw}", f"in: raw, per: {per}}}") + nodes))
    areas = np.zeros(6)
    areas[[1, 4]] = [1, 2] if per == "plane" else [3, 4]
    assert_image("painted.tif", raw * areas)


def test_a_table_with_no_frames_serves_all_and_labels_may_be_any_number(gpipe):
    labels = np.array([[[0, 7, 2**32 - 1, 4103]], [[4103, 0, 8, 7]]], "u4")
    write_image("labels.tif", labels)
    numbers = ["007", 2**32 - 1, 4103, 0, -1, 8.5, ""]
    write_table("scores.csv", label=numbers, score=[1.5, 2, -3, 9, 9, 9, 9])
    gpipe("run", graph(FROM_FILES))
    assert_image("painted.tif", [[[0, 1.5, 2, -3]], [[-3, 0, np.nan, 1.5]]])


@pytest.mark.parametrize(
    ("columns", "parts"),
    [
        ({"label": [1, "01"], "score": [1, 2]}, ["several rows", "label 1"]),
        ({"id": [1], "score": [1]}, ["no column 'label'; it has id and score"]),
        ({"label": [1], "score": ["high"]}, ["'score'", "'high'", "no number"]),
    ],
)
def test_tables_that_cannot_be_painted(gpipe, columns, parts):
    write_image("labels.tif", np.ones((1, 2, 2), "u2"))
    write_table("scores.csv", **columns)
    assert_says(gpipe("run", graph(FROM_FILES), status=2), *parts)
    assert not Path("painted.tif").exists()


def test_kept_objects_keep_their_numbers_and_so_still_join(gpipe):
    raw, _ = dots([30, 20], 16)
    nodes = """
  bright: {op: filter_rows, in: rows, where: raw_mean > 500}
  kept:   {op: filter_objects, in: objects, table: bright}
  again:  {op: measure, in: kept, intensity: [raw]}
  both:   {op: join, in: [again, rows]}
  out:    {op: save, in: both, path: out.csv}
"""
    assert gpipe("run", graph(OBJECTS + nodes), "--quiet").stderr == ""
    assert_numbers(read_table()["raw_mean"], raw[raw > 500])
    assert_numbers(read_table()["rows_raw_mean"], raw[raw > 500])

    renumbered = OBJECTS + nodes.replace("table: bright", "table: bright, renumber: true")
    assert_says(gpipe("check", graph(renumbered), status=2), "'kept'", "'objects'", "renumber")
    gpipe("run", graph(renumbered.replace("[again, rows]", "[again, rows], by: [label]")))
    numbers = [n + 1 for frame in raw for n in range((frame > 500).sum())]
    assert_numbers(read_table()["label"], numbers)


@pytest.mark.parametrize("node", ["paint, value: area", "filter_objects"])
def test_labels_that_were_numbered_apart_get_a_warning(gpipe, node):
    dots([3], 8)
    nodes = f"""
  large: {{op: filter_objects, in: objects, min_area: 2}}
  image: {{op: {node}, in: large, table: rows}}
  out:   {{op: save, in: image, path: out.tif}}
"""
    assert_says(gpipe("run", graph(OBJECTS + nodes)), "warning", "'objects'", "'large'")
    same = nodes.replace("min_area: 2", "min_area: 2, renumber: false")
    assert gpipe("run", graph(OBJECTS + same), "--quiet").stderr == ""


def test_a_data_set_that_a_loaded_table_lacks_gets_a_warning(gpipe):
    for well in ("B10", "B11"):
        dots([2], 8, f"{well}.tif")
    write_table("scores.csv", well=["B-10", "B11"], label=[1, 1], score=[5, 6])
    text = FROM_FILES.replace("labels.tif", '"{well}.tif"').replace("painted.tif", '"o/{well}.tif"')
    (warning,) = gpipe("run", graph(text), "--quiet").stderr.splitlines()
    assert "well=B10" in warning and "'scores' has no row for this data set" in warning
