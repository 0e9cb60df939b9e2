"""Times calls of the Python package on CuPy arrays, for counterparts.py: calls.py STACK"""

import sys
from collections.abc import Callable

import cupy as cp
import numpy as np
import package
import peers
from peers import Action, Array

LOAD_LABELS = {"raw": {"op": "load", "path": "objects.tif", "kind": "labels"}}
LOAD_TABLE = {"rows": {"op": "load", "path": "rows.csv"}}


def cases(host: Array) -> dict[str, Callable[[], Action]]:
    """Each makes its call only when asked, so that one at a time holds memory."""
    stack = cp.asarray(host)
    host_labels = peers.labels_of(host[0])
    labels = cp.asarray(np.stack([np.roll(host_labels, t, 1) for t in range(len(host))]))
    t, label = np.indices((len(host), host_labels.max())).reshape(2, -1)
    objects = {"t": t, "label": label + 1, "score": label / 2}
    every_other = {name: column[::2] for name, column in objects.items()}
    dy, dx = (np.full(len(host), pixels) for pixels in peers.SHIFT)
    moves = {"t": np.arange(len(host)), "shift_y": dy, "shift_x": dx}

    def call(
        node: dict[str, object], dtype: str, source: Array = stack, rows: object = None
    ) -> Action:
        nodes = {**(LOAD_LABELS if source is labels else {}), **(LOAD_TABLE if rows else {})}
        out = cp.empty(source.shape, dtype) if dtype else None
        tables = {"rows": rows} if rows else {}
        return package.runner({**nodes, "it": {"in": "raw", **node}}, source, out=out, more=tables)

    def stains() -> Action:
        colours = cp.asarray(peers.colours_of(host).transpose(0, 3, 1, 2).copy())
        nodes = {"it": {"op": "separate_stains", "in": "raw", "stains": "hed"}}
        return package.runner(nodes, colours, "tcyx", out=cp.empty(colours.shape, "f4"))

    def best() -> Action:
        import gpipe

        scores = {"score": gpipe.Image(cp.asarray((host // 16).astype(np.uint8)), "tyx")}
        nodes = {
            "score": {"op": "load", "path": "score.tif"},
            "it": {"op": "project", "in": "raw", "over": "t", "method": "best", "score": "score"},
        }
        return package.runner(nodes, stack, out=cp.empty((1, *host.shape[1:]), "u2"), more=scores)

    window = {"xy": 1, "t": 5}
    return {
        "separate_stains": stains,
        "project best": best,
        "median 5 along T": lambda: call({"op": "median", "size": window}, "u2"),
        "mean 5 along T": lambda: call({"op": "mean", "size": window}, "f4"),
        "drift": lambda: call({"op": "drift"}, ""),
        "shift": lambda: call({"op": "shift", "table": "rows"}, "f4", rows=moves),
        "paint": lambda: call(
            {"op": "paint", "table": "rows", "value": "score"}, "f4", labels, objects
        ),
        "filter_objects table": lambda: call(
            {"op": "filter_objects", "table": "rows"}, "u4", labels, every_other
        ),
        "track": lambda: call({"op": "track"}, "u4", labels),
    }


def main(source: str) -> None:
    sys.path.append(package.SOURCE)
    host = peers.open_pages(source)
    for name, make in cases(host).items():
        with peers.carrying_on(name):
            peers.print_times({name: [make()]}, len(host), cp.cuda.Device().synchronize)


if __name__ == "__main__":
    main(*sys.argv[1:])
