"""Tables in and out, and batches."""

import os
from pathlib import Path

import gpipe
import numpy as np
import pandas as pd
import pytest
import tifffile
from cases import COUNT, blobs, command, graph, same


def through(table):
    return graph({}, path="raw.csv").run({"raw": table}, ["raw"])["raw"]


def test_cells_come_back_as_they_were_meant():
    got = through(
        pd.DataFrame(
            {
                "label": [3, 1],
                "barcode": [2**62 + 1, 5],
                "code": ["007", "8"],
                "dose": ["0.5", ""],
                "drug": ["µ", None],
                "count": pd.array([1, None], "Int64"),
                "dead": [True, False],
            }
        )
    )
    same(got["label"], np.array([3, 1]))
    same(
        np.array([got["dose"], got["count"], got["dead"]]),
        np.array([[0.5, np.nan], [1, np.nan], [1, 0]]),
    )
    assert [list(got[name]) for name in ("barcode", "code", "drug")] == [
        [str(2**62 + 1), "5"],
        ["007", "8"],
        ["µ", ""],
    ]


def test_a_named_index_is_a_column():
    rows = pd.DataFrame({"t": [0, 0, 1], "well": ["1E3", "1E3", "2E4"], "v": [1, 3, 5]})
    got = through(rows.groupby(["t", "well"]).mean())
    assert {name: list(cells) for name, cells in got.items()} == {
        "t": [0, 1],
        "well": ["1E3", "2E4"],
        "v": [2, 5],
    }
    assert list(through(rows.set_index("t", drop=False))) == list(rows)


def test_a_long_table_and_an_empty_one():
    rows = {"x": np.arange(20_000) / 7, "k": np.repeat(np.array(["a", "b"], object), 10_000)}
    for name, column in through(rows).items():
        same(column, rows[name])
    assert {name: len(cells) for name, cells in through({"x": [], "y": []}).items()} == {
        "x": 0,
        "y": 0,
    }


@pytest.mark.parametrize(
    "table",
    [{}, {"x": 1}, {"x": [[1]]}, {"x": [1j]}, {"": [1]}, {"x": ["a\0b"]}, {1: [1], "1": [2]}],
)
def test_what_is_no_table(table):
    with pytest.raises(ValueError, match="raw"):
        through(table)


def test_a_table_fills_no_array():
    with pytest.raises(ValueError, match="rows: this is a table"):
        graph().run({"raw": blobs()}, out={"rows": np.zeros((2, 2))})


@pytest.fixture
def plate(monkeypatch):
    os.mkdir("tmp")
    monkeypatch.setenv("TMPDIR", os.path.abspath("tmp"))
    for seed, well in enumerate(["1", "2", "10"]):
        tifffile.imwrite(f"{well}.tif", blobs(seed=seed))
    Path("layout.csv").write_text("well,dose\n1,0.5\n2,0.5\n10,4\n")
    return COUNT | {
        "raw": {"op": "load", "path": "{well}.tif"},
        "layout": {"op": "load", "path": "layout.csv"},
        "dosed": {"op": "join", "in": ["rows", "layout"]},
        "doses": {"op": "summarize", "in": "dosed", "by": ["dose"], "columns": {"n": "count()"}},
    }


def test_a_batch_returns_the_commands_tables_and_leaves_no_file(plate):
    names, before = ["rows", "dosed", "doses"], sorted(os.listdir())
    layout = pd.read_csv("layout.csv")
    results = [graph(plate).run(bound, names) for bound in ({}, {"layout": layout})]
    assert sorted(os.listdir()) == before and os.listdir("tmp") == []
    command(plate | {f"{n}_": {"op": "save", "in": n, "path": f"out/{n}.csv"} for n in names})
    for name in names:
        want = pd.read_csv(f"out/{name}.csv", dtype={"well": str})
        for result in results:
            pd.testing.assert_frame_equal(pd.DataFrame(result[name]), want, check_dtype=False)


def test_a_failed_batch_names_the_data_set_and_leaves_no_file(plate):
    Path("2.tif").write_bytes(b"II*\0")
    with pytest.raises(gpipe.RunError, match="well=2"):
        graph(plate).run(outputs=["rows"])
    assert os.listdir("tmp") == []


def test_one_data_set_of_a_batch_may_be_bound(plate):
    g = gpipe.Graph({"wildcards": {"well": "[0-9]+"}, "nodes": plate})
    want = graph().run({"raw": blobs(seed=2)}, ["objects"])["objects"]
    same(g.run({"raw": "10.tif"}, ["objects"])["objects"][0, 0, 0], want)


def test_rows_made_with_an_array_are_not_resumed(plate):
    nodes = {
        "raw": plate["raw"],
        "dark": {"op": "load", "path": "dark/dark.tif"},
        "less": {"op": "math", "expr": "raw - dark"},
        "out": {"op": "save", "in": "less", "path": "out/{well}.tif"},
    }
    gpipe.write("dark/dark.tif", blobs() * 0)
    graph(nodes).run({"dark": blobs()})
    assert not tifffile.imread("out/1.tif").any()
    command(nodes, "--resume")
    same(tifffile.imread("out/1.tif"), blobs().astype("f4"))


def test_a_table_is_written_but_not_read():
    gpipe.write("t.csv", {"well": ["=1"], "n": [2]})
    assert Path("t.csv").read_bytes() == b"well,n\r\n'=1,2\r\n"
    with pytest.raises(ValueError, match="is a table"):
        gpipe.read("t.csv")
