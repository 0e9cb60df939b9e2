"""What the tests of tables share: writing graphs and CSV files, and reading results."""

import csv
import json
from pathlib import Path

import numpy as np

DIGITS = 1e-11  # The relative error that 12 significant digits stay within.


def write_table(path, **columns):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])


def read_table(path="out.csv"):
    """The columns, as lists of text."""
    with open(path, newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert len(set(header)) == len(header) and all(len(row) == len(header) for row in rows)
    return {name: [row[i] for row in rows] for i, name in enumerate(header)}


def assert_numbers(cells, expected):
    found = [float(cell or "nan") for cell in cells]
    assert len(found) == len(expected)
    np.testing.assert_allclose(found, expected, rtol=DIGITS)


def graph(text):
    Path("g.yaml").write_text(text, encoding="utf-8")
    return "g.yaml"


def chain(*steps, source="in.csv"):
    """A graph that takes `source` through the nodes in turn, and saves out.csv."""
    nodes = {"rows": {"op": "load", "path": source}}
    for number, step in enumerate([*steps, {"op": "save", "path": "out.csv"}], 1):
        nodes[f"step{number}"] = {"in": list(nodes)[-1], **step}
    return graph(json.dumps({"nodes": nodes}, ensure_ascii=False))


def assert_says(done, *parts):
    assert all(part in done.stderr for part in parts), done.stderr
