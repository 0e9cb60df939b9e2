"""--sweep: a run for each setting, each in a folder of its own."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from tabular import assert_says, graph, read_table

SHIFTED = """
params: {input: a.tif, add: 0, range: [0, 1], output: out/b.tif}
nodes:
  raw:  {op: load, path: $input}
  more: {op: math, expr: raw + $add}
  byte: {op: convert, in: more, dtype: uint8, range: $range}
  rows: {op: stats, in: more, statistics: [mean]}
  out1: {op: save, in: byte, path: $output}
  out2: {op: save, in: rows, path: rows.csv}
"""


@pytest.fixture(autouse=True)
def inputs(scratch):
    for level, name in enumerate(["a.tif", "in/A1.tif", "in/A2.tif"]):
        Path(name).parent.mkdir(exist_ok=True)
        tifffile.imwrite(name, np.full((4, 5), level, "u1"))
    graph(SHIFTED)


def written():
    found = (path for path in Path().rglob("*") if path.is_file() and ".gpipe" not in path.parts)
    return sorted({*map(str, found)} - {"a.tif", "in/A1.tif", "in/A2.tif", "g.yaml"})


def test_every_combination_runs_and_a_value_may_be_a_list(gpipe):
    gpipe("run", "g.yaml", "--sweep", "add=1,2.0", "--sweep", "range=[0,255],[0,51]")
    assert len(written()) == 8
    for add in ("1", "2.0"):
        for top, gain in ((255, 1), (51, 5)):
            folder = f"add={add},range=[0,{top}]"
            assert tifffile.imread(f"out/{folder}/b.tif")[0, 0] == float(add) * gain
            assert float(read_table(f"{folder}/rows.csv")["mean"][0]) == float(add)


@pytest.mark.parametrize(
    "output, expected",
    [
        ("{well}.tif", "add=1/A1.tif"),
        ("out/{well}/b.tif", "out/A1/add=1/b.tif"),
        ("{{x}}/{well}_{{y}}.tif", "{x}/add=1/A1_{y}.tif"),
    ],
)
def test_the_folder_comes_just_before_the_name(gpipe, output, expected):
    gpipe("run", "g.yaml", "input=in/{well}.tif", f"output={output}", "--sweep", "add=1")
    assert expected in written()
    assert read_table("add=1/rows.csv")["well"] == ["A1", "A2"]


def test_a_value_with_a_star_is_taken_literally_in_the_folder(gpipe):
    gpipe("run", "g.yaml", "--sweep", "input=in/*.tif,a.tif")
    assert read_table("input=in%2F*.tif/rows.csv")["mean"] == ["1", "2"]


def test_reports_and_dumps_go_into_the_folders_too(gpipe):
    gpipe("run", "g.yaml", "--sweep", "add=1,2", "--report", "r/r.json", "--dump", "more")
    for add in "12":
        report = json.loads(Path(f"r/add={add}/r.json").read_text())
        assert report["parameters"]["add"] == add
        assert f"dump/add={add}/more.tif" in report["outputs"]


def test_a_graph_from_a_pipe_is_read_once(gpipe):
    out, into = os.pipe()
    os.write(into, SHIFTED.encode())
    os.close(into)
    gpipe("run", f"/dev/fd/{out}", "--sweep", "add=1,2", pass_fds=[out])
    assert len(written()) == 4


@pytest.mark.parametrize(
    "words, status, says",
    [
        (["add=1,x"], 2, ["add=x: ", "must be a number"]),
        (["add=1,"], 2, ["empty value"]),
        (["add=1,1"], 2, ["comes twice"]),
        (["input=a/b,a%2Fb"], 2, ["comes twice"]),
        (["=1"], 2, ["like sigma=1,2,3"]),
        (["add=1", "add=2"], 2, ["given twice"]),
        (["add=1", "--sweep", "add=2"], 2, ["given twice"]),
        (["add=" + "0" * 300], 2, ["too long"]),
        (["add=" + ",".join(map(str, range(1001)))], 2, ["more than 1000"]),
        (["input=a.tif,absent.tif"], 1, ["input=absent.tif: ", "cannot be opened"]),
        (["input=in/{well}.tif"], 2, ["put {well} in the path"]),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_wrong_setting_stops_all_of_them(gpipe, words, status, says):
    assert_says(gpipe("run", "g.yaml", "--sweep", *words, status=status), *says)
    assert not written()


@pytest.mark.parametrize("keep_going", [False, True])
def test_a_damaged_file_stops_the_later_settings_unless_told_to_go_on(gpipe, keep_going):
    Path("in/A2.tif").write_bytes(b"II*\0")
    words = ["input=in/{well}.tif", "output=out/{well}.tif", "--sweep", "add=1,2", "--threads=1"]
    done = gpipe("run", "g.yaml", *words, *["--keep-going"] * keep_going, status=1)
    assert_says(done, "add=1: well=A2: ")
    assert "out/add=1/A1.tif" in written()
    assert ("out/add=2/A1.tif" in written()) == keep_going


def test_each_setting_is_resumed_by_itself(gpipe):
    words = ["run", "g.yaml", "input=in/{well}.tif", "output=out/{well}/b.tif", "--resume"]
    gpipe(*words, "--sweep", "add=1,2")
    done = gpipe(*words, "--sweep", "add=2,3")
    assert_says(done, "add=2: 2 data sets: 0 done, 2 up", "add=3: 2 data sets: 2 done")
    assert read_table("add=2/rows.csv")["mean"] == ["3", "4"]


def test_labels_cannot_be_added_to_an_image_outside_the_settings_folder(gpipe):
    text = """
    params: {least: 0}
    nodes:
      raw:  {op: load, path: a.tif}
      mask: {op: threshold, in: raw, value: $least}
      dots: {op: label, in: mask}
      out:  {op: save, in: dots, path: a.zarr/labels/dots}
    """
    done = gpipe("run", graph(text), "--sweep", "least=0,1", status=2)
    assert_says(done, "node 'out'", "--sweep", "save the image too")
