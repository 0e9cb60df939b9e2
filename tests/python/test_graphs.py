"""Graphs from files and dicts, their parameters, and what is said of their faults."""

import pickle
import re
from pathlib import Path

import gpipe
import numpy as np
import pytest
from cases import COUNT, blobs, graph, same
from scipy import ndimage

WIDE = """
params: {size: 3}
nodes:
  raw:  {op: load, path: raw.tif}
  wide: {op: dilate, in: raw, size: $size}
"""


@pytest.mark.parametrize(
    ("given", "size"), [(5, 5), (np.int8(7), 7), ("5", 5), ({"x": 5, "y": np.array(3)}, (3, 5))]
)
def test_a_parameter_may_have_another_form_than_its_default(given, size):
    Path("g.yaml").write_text(WIDE)
    g = pickle.loads(pickle.dumps(gpipe.Graph("g.yaml", size=given)))
    same(g.run({"raw": blobs()}, ["wide"])["wide"], ndimage.maximum_filter(blobs(), size))


def test_a_kernel_may_be_an_array():
    kernel = np.array([[0, 1, 0], [0, 0, 0], [0, 1, 0]])
    got = graph({"sum": {"op": "convolve", "in": "raw", "kernel": kernel}}).run(
        {"raw": blobs()}, "sum"
    )
    same(got["sum"], ndimage.convolve(blobs().astype("f4"), kernel))


@pytest.mark.parametrize("name", ["null", "a: b", 'q"\\', "\N{MICROSCOPE} µ", "x #y", "1e3"])
def test_text_in_a_dict_stays_text(name):
    assert graph({}, channels=[name]).run({"raw": blobs()}, ["raw"]).image("raw").channels == (
        name,
    )


def test_a_fault_in_a_file_has_its_line():
    Path("g.yaml").write_text(WIDE.replace("size: $", "sise: $"))
    with pytest.raises(gpipe.GraphError, match=r"g\.yaml:5:31: wide: .*'sise'"):
        gpipe.Graph("g.yaml")


@pytest.mark.parametrize("sigma", [-1, "wide", "1um", [], None, {"q": 1}, {1, 2}, float("nan")])
def test_a_fault_in_a_dict_has_its_node_and_parameter(sigma):
    with pytest.raises(gpipe.GraphError) as caught:
        graph({"soft": COUNT["soft"] | {"sigma": sigma}}).run({"raw": blobs()}, ["soft"])
    said = str(caught.value)
    assert "soft" in said and "sigma" in said and not re.search(r":\d+:", said)


def test_a_dict_without_end_is_refused():
    loop, wide = [], [0]
    loop.append(loop)
    for _ in range(25):
        wide = [wide, wide]
    for kernel in (loop, wide, np.broadcast_to(0, (10**6, 10**6))):
        with pytest.raises(gpipe.GraphError, match="nests|KiB"):
            graph({"sum": {"op": "convolve", "in": "raw", "kernel": kernel}})


@pytest.mark.parametrize(
    ("source", "error", "words"),
    [
        ("absent.yaml", gpipe.RunError, "absent.yaml"),
        (".", gpipe.RunError, "directory"),
        (WIDE, gpipe.GraphError, "path or a dict"),
        (3, TypeError, "path or a dict"),
        ({}, gpipe.GraphError, "nodes"),
    ],
)
def test_what_is_no_graph(source, error, words):
    with pytest.raises(error, match=words):
        gpipe.Graph(source)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"outputs": ["row"]}, "did you mean 'rows'"),
        ({"outputs": ["out"]}, "is a save node"),
        ({"outputs": []}, "empty"),
        ({"inputs": {"soft": "a.tif"}}, "the loads are: raw"),
        ({"inputs": {"raw": {"x": [1]}}}, "given a table"),
        ({"inputs": {"raw": "a.csv"}}, "given a table"),
        ({"threads": 0}, "threads takes"),
        ({"threads": 1.5}, "threads takes"),
        ({"memory": "much"}, "memory takes"),
        ({"device": -1}, "device takes"),
    ],
)
def test_a_wrong_call(arguments, words):
    g = graph(COUNT | {"out": {"op": "save", "in": "rows", "path": "out.csv"}})
    with pytest.raises(gpipe.GraphError, match=words):
        g.run(**arguments)


def test_unused_nodes_are_warned_of_at_the_callers_line_in_each_run_that_saves():
    g = graph(COUNT | {"out": {"op": "save", "in": "objects", "path": "out.tif"}})
    g.run({"raw": blobs()}, ["soft"])
    for _ in range(2):
        with pytest.warns(gpipe.Warning, match="rows: it reaches no save") as caught:
            g.run({"raw": blobs()})
        assert [warning.filename for warning in caught] == [__file__]
