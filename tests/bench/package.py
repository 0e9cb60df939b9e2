"""Calling the Python package on arrays."""

import os
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from setting import HERE, Setting

Array: TypeAlias = Any  # NumPy's or CuPy's; neither need be installed.
SOURCE = str(HERE.parents[1] / "engine/python")


def find(s: Setting) -> bool:
    """Takes the package in the source, unless one is installed, and the program's own library."""
    sys.path.append(SOURCE)
    if (beside := Path(s.gpipe).resolve().parent / "libgpipe.so.1").exists():
        os.environ.setdefault("GPIPE_LIBRARY", str(beside))
    return s.has("The Python package", "numpy", "gpipe")


def warm_seconds(work: Callable[[], object], times: int) -> float:
    seconds = []
    for _ in range(times + 1):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:])


def runner(
    nodes: Mapping[str, object],
    stack: Array,
    axes: str = "tyx",
    backend: str = "auto",
    out: Array = None,
    more: Mapping[str, object] | None = None,
) -> Callable[[], object]:
    """Gives the last node. `stack` is for the node `raw`, and `more` for other loads."""
    import gpipe

    graph = gpipe.Graph({"nodes": {"raw": {"op": "load", "path": "raw.tif"}, **nodes}})
    image = stack if stack.ndim == 2 else gpipe.Image(stack, axes)
    last = list(nodes)[-1]
    into = None if out is None else {last: out}
    return partial(graph.run, {"raw": image, **(more or {})}, [last], backend=backend, out=into)
