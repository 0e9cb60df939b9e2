"""Times the Python package on arrays, warm: a small run, and whole stacks that stay on the GPU.

This is a section of run.py, and also runs alone, with GPIPE naming the program.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import analyses
import package
from package import runner, warm_seconds
from results import ratio
from setting import Setting

import graphs

SMALL_SIDE = 64
FILTERS: dict[str, tuple[dict[str, object], str]] = {
    "blur 2": ({"op": "blur", "in": "raw", "sigma": 2}, "float32"),
    "tophat 31": ({"op": "tophat", "in": "raw", "size": 31}, "uint16"),
}


def on_the_gpu(s: Setting) -> None:
    import cupy
    import inputs
    import tifffile

    size = s.square(32, 2048)
    stack = cupy.asarray(tifffile.imread(s.make(size)))
    columns = ("Job", "gpipe", "Beside", "Its time", "Times that")
    table = s.section.table("gpu arrays", f"CuPy arrays of {size}: µs a page", *columns)
    alone = s.time_nodes(size, list(FILTERS), "--backend", "cuda")
    for name, (node, dtype) in FILTERS.items():
        work = runner({"it": node}, stack, out=cupy.empty(stack.shape, dtype))
        ours = 1e6 * warm_seconds(work, 20) / size.pages
        table.add(name, ours, "the node alone", alone.get(name), ratio(ours, alone.get(name)))
    source = inputs.movie(s.folder, size)
    work = runner(graphs.NUCLEI, cupy.asarray(tifffile.imread(source)))
    ours = 1e6 * warm_seconds(work, 5) / size.pages
    theirs = analyses.time_peer(s, "cuCIM", source).get("microseconds")
    table.add("nuclei, to a table", ours, "cuCIM", theirs, ratio(ours, theirs))


def arrays(s: Setting) -> None:
    if not package.find(s):
        return
    import numpy as np

    plane = np.random.default_rng(0).integers(0, 4096, (SMALL_SIDE, SMALL_SIDE), np.uint16)
    title = f"A repeated run of a blur on an array of {SMALL_SIDE}²"
    table = s.section.table("small arrays", title, "Back end", "µs")
    for backend in ["auto", *["cuda"] * s.has_gpu]:
        work = runner({"it": FILTERS["blur 2"][0]}, plane, backend=backend)
        table.add(backend, 1e6 * warm_seconds(work, 1000))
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
