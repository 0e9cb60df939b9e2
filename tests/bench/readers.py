"""What the modules of formats.py share: their planes, and timing a reader beside its peer."""

import csv
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from results import Table, ratio
from setting import HERE, THREADS, Setting

# The writers that make the tests' inputs make the benchmark's too.
sys.path.append(str(HERE.parent / "interop"))

SIDE, DISTINCT_PLANES = 1024, 4


def planes(size_bytes: int) -> list[np.ndarray]:
    """Noisy uint16 planes. Only the first DISTINCT_PLANES differ: the rest are the same objects."""
    y, x = np.ogrid[:SIDE, :SIDE]
    light = 200 + 3000 * np.clip(np.sin(x / 23) * np.sin(y / 31) - 0.5, 0, 1)
    distinct = list(
        np.random.default_rng(1).poisson(light, (DISTINCT_PLANES, SIDE, SIDE)).astype("u2")
    )
    return [distinct[i % DISTINCT_PLANES] for i in range(max(size_bytes // (2 * SIDE**2), 1))]


def total_of(stack: list[np.ndarray]) -> int:
    """The sum of what `planes` gives."""
    sums = [int(plane.sum()) for plane in stack[:DISTINCT_PLANES]]
    return sum(sums[i % DISTINCT_PLANES] for i in range(len(stack)))


def gpipe_seconds(s: Setting, what: str, path: Path, total: int) -> float | None:
    """From `load` to `stats`, whose sums must come to `total`."""
    graph, output = s.folder / "stats.yaml", s.folder / "stats.csv"
    nodes = {
        "raw": {"op": "load", "path": str(path)},
        "rows": {"op": "stats", "in": "raw"},
        "out": {"op": "save", "in": "rows", "path": str(output)},
    }
    graph.write_text(json.dumps({"nodes": nodes}))
    run = s.median_run(what, [s.gpipe, "run", graph, "--quiet", "--backend", "cpu"], output, s.runs)
    if not run:
        return None
    with output.open(newline="") as file:
        found = sum(int(row["sum"]) for row in csv.DictReader(file))
    if found != total:
        s.section.fail(f"{what}: gpipe's samples sum to {found}, not {total}")
        return None
    return run.seconds


def peer_seconds(s: Setting, what: str, read: Callable[[], np.ndarray], total: int) -> float | None:
    times = []
    for run in range(s.peer_runs):
        start = time.perf_counter()
        array = read()
        times.append(time.perf_counter() - start)
        if run == 0 and (found := int(array.sum(dtype="u8"))) != total:
            s.section.fail(f"{what}: the peer's samples sum to {found}, not {total}")
            return None
        del array
    return statistics.median(times)


def table(s: Setting, name: str, peer: str) -> Table:
    columns = ("Input", "MiB", "gpipe, MB/s", f"{peer}, MB/s", f"Times {peer}")
    return s.section.table(name.lower(), f"Reading {name} on {THREADS} threads", *columns)


def compare(
    s: Setting,
    rows: Table,
    what: str,
    path: Path,
    stack: list[np.ndarray],
    read: Callable[[], np.ndarray] | None,
) -> None:
    """Adds a row for a file that holds `stack`. `read` is the peer, or None if it is missing."""
    total, size = total_of(stack), sum(plane.nbytes for plane in stack)
    ours = gpipe_seconds(s, what, path, total)
    theirs = peer_seconds(s, what, read, total) if read else None
    gain = ratio(theirs, ours)
    rates = [ratio(size / 1e6, seconds) for seconds in (ours, theirs)]
    rows.add(what, size >> 20, *rates, gain)
