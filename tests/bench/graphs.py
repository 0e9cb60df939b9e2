"""The jobs as gpipe graphs, and whether two programs' results for them agree."""

import csv
import itertools
import json
import math
from pathlib import Path

from processes import Command
from setting import Setting

Nodes = dict[str, dict[str, object]]
CODECS = ("lzw", "deflate", "zstd")
BLUR: dict[str, object] = {"op": "blur", "in": "raw", "sigma": 2}
NUCLEI: Nodes = {
    "soft": {"op": "blur", "in": "raw", "sigma": 1},
    "flat": {"op": "tophat", "in": "soft", "radius": 40},
    "mask": {"op": "threshold", "in": "flat", "method": "li"},
    "solid": {"op": "fill_holes", "in": "mask"},
    "apart": {"op": "split", "in": "solid", "size": 11},
    "nuclei": {"op": "filter_objects", "in": "apart", "min_area": 30},
    "rows": {"op": "measure", "in": "nuclei", "intensity": ["raw"], "shape": True},
}
SAVE_ROWS: Nodes = {"out": {"op": "save", "in": "rows", "path": "$output"}}
JOBS: dict[str, Nodes] = {
    "filter": {
        "smooth": BLUR,
        "flat": {"op": "tophat", "in": "smooth", "size": 31},
        "slope": {"op": "gradient", "in": "flat"},
        "out": {"op": "save", "in": "slope", "path": "$output", "dtype": "uint16"},
    },
    "count": {
        "smooth": BLUR,
        "whole": {"op": "convert", "in": "smooth", "dtype": "uint16"},
        "mask": {"op": "threshold", "in": "whole", "method": "otsu", "per": "plane"},
        "objects": {"op": "label", "in": "mask"},
        "table": {"op": "measure", "in": "objects", "intensity": ["raw"]},
        "out": {"op": "save", "in": "table", "path": "$output"},
    },
    "project": {
        "top": {"op": "project", "in": "raw", "over": "z", "method": "max"},
        "out": {"op": "save", "in": "top", "path": "$output"},
    },
    "copy": {"out": {"op": "save", "in": "raw", "path": "$output"}},
    "nuclei": NUCLEI | SAVE_ROWS,
    "plate": {  # Its output is a folder.
        **NUCLEI,
        "picture": {"op": "overlay", "in": "raw", "outlines": "nuclei"},
        "out": {"op": "save", "in": "rows", "path": "${output}/rows.csv"},
        "pictures": {"op": "save", "in": "picture", "path": "${output}/{well}.png"},
    },
    "volume": {
        "soft": {"op": "blur", "in": "raw", "sigma": {"xy": 1.5, "z": 1}},
        "mask": {"op": "threshold", "in": "soft", "method": "otsu", "per": "volume"},
        "apart": {"op": "split", "in": "mask", "per": "volume", "size": {"xy": 11, "z": 5}},
        "nuclei": {"op": "filter_objects", "in": "apart", "min_area": 50},
        "rows": {"op": "measure", "in": "nuclei", "intensity": ["raw"]},
        **SAVE_ROWS,
    },
    "traces": {
        "baseline": {"op": "project", "in": "raw", "over": "t", "method": "mean"},
        "mask": {"op": "threshold", "in": "baseline", "method": "otsu"},
        "regions": {"op": "split", "in": "mask", "size": 11},
        "signal": {"op": "math", "expr": "(raw - baseline) / baseline"},
        "rows": {"op": "measure", "in": "regions", "intensity": ["signal"]},
        **SAVE_ROWS,
    },
    "background": {
        "level": {"op": "median", "in": "raw", "size": 31},
        "out": {"op": "save", "in": "level", "path": "$output"},
    },
    "objects": {
        "smooth": BLUR,
        "mask": {"op": "threshold", "in": "smooth", "method": "otsu"},
        "objects": {"op": "label", "in": "mask"},
        "rows": {"op": "measure", "in": "objects", "intensity": ["raw"]},
        **SAVE_ROWS,
    },
    **{
        codec: {"out": {"op": "save", "in": "raw", "path": "$output", "compression": codec}}
        for codec in CODECS
    },
}
FILTER_REACH = 8 + 2 * 15 + 1  # Nearer to a border, the programs' rules for it differ.
COUNTED_PAGES, COUNT_TOLERANCE = 3, 0.005


def write(graph: Path, job: str, **load: str) -> None:
    """Its parameters are `input` and `output`."""
    nodes = {"raw": {"op": "load", "path": "$input", **load}, **JOBS[job]}
    graph.write_text(json.dumps({"params": {"input": None, "output": None}, "nodes": nodes}))


def command(s: Setting, job: str, backend: str, source: Path, target: Path, **load: str) -> Command:
    graph = s.folder / f"{job}.yaml"
    write(graph, job, **load)
    paths = [f"input={source}", f"output={target}"]
    return [s.gpipe, "run", graph, *paths, "--backend", backend, "--quiet"]


def stack_excerpt(path: Path) -> list[float]:
    """Some rows of the first, middle and last page, away from the borders."""
    import peers

    pages = peers.open_pages(str(path))
    inner = pages[[0, len(pages) // 2, -1], FILTER_REACH:-FILTER_REACH, FILTER_REACH:-FILTER_REACH]
    return list(inner[:, :: max(inner.shape[1] // 64, 1)].ravel().tolist())


def table_excerpt(path: Path) -> list[float]:
    """For the first pages, the number of objects and the sum of each column that all sides have."""
    totals = []
    with path.open() as file:
        pages = itertools.groupby(csv.DictReader(file), lambda row: row["z"])
        for _, page in itertools.islice(pages, COUNTED_PAGES):
            rows = list(page)
            totals.append(float(len(rows)))
            for column in ("area", "centroid_x", "centroid_y", "raw_mean"):
                totals.append(sum(float(row[column]) for row in rows))
    return totals


class Agreement:
    """Compares each program's output with the first one's: a time counts only for the same work."""

    def __init__(self, s: Setting, job: str) -> None:
        self.setting, self.job = s, job
        self.first: tuple[str, list[float]] | None = None

    def check(self, program: str, output: Path) -> bool:
        is_table = output.suffix == ".csv"
        if not is_table and not self.setting.has("The comparison of outputs", "tifffile"):
            return True
        found = table_excerpt(output) if is_table else stack_excerpt(output)
        self.first = self.first or (program, found)
        other, expected = self.first
        relative, absolute = (COUNT_TOLERANCE, 0) if is_table else (0, 1)
        if len(found) != len(expected) or not any(found):
            self.setting.section.fail(f"{self.job}: {program}'s output is empty or of another size")
            return False
        for ours, theirs in zip(expected, found, strict=True):
            if not math.isclose(ours, theirs, rel_tol=relative, abs_tol=absolute):
                self.setting.section.fail(
                    f"{self.job}: {program} has {theirs} for {other}'s {ours}"
                )
                return False
        return True
