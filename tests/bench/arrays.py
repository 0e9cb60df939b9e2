"""Times the Python package on arrays, warm: a small run, and whole stacks that stay on the GPU.

This is a section of run.py, and also runs alone, with GPIPE naming the program. It takes the
package in the source and the library beside the program, unless one is installed.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from results import at_most, ratio
from setting import HERE, Setting

Array: TypeAlias = Any  # NumPy's or CuPy's; neither need be installed.
SMALL_SIDE, SMALL_MICROSECONDS, TIMES_NODE = 64, 200, 1.3
FILTERS = {
    "blur 2": ({"op": "blur", "in": "raw", "sigma": 2}, "float32"),
    "tophat 31": ({"op": "tophat", "in": "raw", "size": 31}, "uint16"),
}
NUCLEI = {
    "soft": {"op": "blur", "in": "raw", "sigma": 1},
    "flat": {"op": "tophat", "in": "soft", "radius": 40},
    "mask": {"op": "threshold", "in": "flat", "method": "li", "per": "plane"},
    "solid": {"op": "fill_holes", "in": "mask"},
    "apart": {"op": "split", "in": "solid", "size": 11},
    "nuclei": {"op": "filter_objects", "in": "apart", "min_area": 30},
    "it": {"op": "measure", "in": "nuclei", "intensity": ["raw"]},
}
PEER_PAGES = 2


def warm_seconds(work: Callable[[], object], times: int) -> float:
    seconds = []
    for _ in range(times + 1):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:])


def runner(
    nodes: dict[str, Any], stack: Array, backend: str = "auto", out: Array = None
) -> Callable[[], object]:
    import gpipe

    graph = gpipe.Graph({"nodes": {"raw": {"op": "load", "path": "raw.tif"}, **nodes}})
    image = stack if stack.ndim == 2 else gpipe.Image(stack, "tyx")
    into = None if out is None else {"it": out}
    return partial(graph.run, {"raw": image}, ["it"], backend=backend, out=into)


def cucim_page(page: Array) -> None:
    """It has no watershed, and takes a box for the top-hat."""
    from cucim.skimage import filters, measure
    from cupyx.scipy import ndimage

    flat = ndimage.white_tophat(filters.gaussian(page.astype("float32"), sigma=1), 81)
    labels = measure.label(ndimage.binary_fill_holes(flat > filters.threshold_li(flat)))
    wanted = ["area", "centroid", "intensity_mean", "intensity_max"]
    for column in measure.regionprops_table(labels, page, wanted).values():
        column.get()


def on_the_gpu(s: Setting) -> None:
    import cupy
    import tifffile

    size = s.square(32, 2048)
    stack = cupy.asarray(tifffile.imread(s.make(size)))
    columns = ("Job", "gpipe", "Beside", "Its time", "Times that", "Target")
    table = s.section.table("gpu arrays", f"CuPy arrays of {size}: µs a page", *columns)
    alone = s.time_nodes(size, list(FILTERS), "--backend", "cuda")
    for name, (node, dtype) in FILTERS.items():
        work = runner({"it": node}, stack, out=cupy.empty(stack.shape, dtype))
        ours = 1e6 * warm_seconds(work, 20) / size.pages
        times = ratio(ours, alone.get(name))
        table.add(name, ours, "the node", alone.get(name), times, at_most(times, TIMES_NODE))
    ours, theirs = 1e6 * warm_seconds(runner(NUCLEI, stack), 5) / size.pages, None
    print(f"nuclei: {ours:.0f} µs a page", flush=True)
    if s.has("cuCIM", "cucim"):
        theirs = 1e6 * warm_seconds(partial(cucim_page, stack[0]), PEER_PAGES)
    times = ratio(ours, theirs)
    table.add("nuclei, to a table", ours, "cuCIM", theirs, times, at_most(times, 1 / 20))


def arrays(s: Setting) -> None:
    sys.path.append(str(HERE.parents[1] / "engine/python"))
    if (beside := Path(s.gpipe).resolve().parent / "libgpipe.so.1").exists():
        os.environ.setdefault("GPIPE_LIBRARY", str(beside))
    if not s.has("The Python package", "numpy", "gpipe"):
        return
    import numpy as np

    plane = np.random.default_rng(0).integers(0, 4096, (SMALL_SIDE, SMALL_SIDE), np.uint16)
    title = f"A repeated run of a blur on an array of {SMALL_SIDE}²"
    table = s.section.table("small arrays", title, "Back end", "µs", "Target")
    for backend in ["auto", *["cuda"] * s.has_gpu]:
        work = runner({"it": FILTERS["blur 2"][0]}, plane, backend=backend)
        micro = 1e6 * warm_seconds(work, 1000)
        table.add(backend, micro, at_most(micro, SMALL_MICROSECONDS))
    if s.has_gpu and s.has("CuPy", "cupy", "tifffile"):
        on_the_gpu(s)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", help="the program built from nodes.c; times the GPU too")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        setting = Setting.on_cpu(os.environ.get("GPIPE", "gpipe"), Path(folder), 1)
        setting.has_gpu, setting.nodes = bool(arguments.nodes), arguments.nodes
        arrays(setting)
    return int(bool(setting.section.failures))


if __name__ == "__main__":
    sys.exit(main())
