"""Graphs of one `load`, and of one `load` and one `save`."""

import numbers
import os
from typing import Any

from . import _tables
from ._graph import Graph
from ._image import Image

_UNITS = {"pixel_size": "um", "z_step": "um", "frame_interval": "s"}


def read(path: str | os.PathLike[str], /, **parameters: Any) -> Image:
    """Reads an image of any format that gpipe knows.

    The parameters are those of `load`. A calibration may also be a number, as for `Image`.
    """
    for name, unit in _UNITS.items():
        if isinstance(parameters.get(name), numbers.Real):
            parameters[name] = f"{parameters[name]}{unit}"
    nodes = {"read": parameters | {"op": "load", "path": "$path"}}
    graph = Graph({"params": {"path": None}, "nodes": nodes}, path=os.fspath(path))
    return graph.run(outputs=["read"]).image("read")


def write(path: str | os.PathLike[str], image: Any, /, **parameters: Any) -> None:
    """Saves an `Image`, a 2-D array or a dict of columns, in the format that the ending names.

    The parameters are those of `save`, and the `kind` and `per` of `load`. Samples of type uint32
    are saved as labels unless `kind` says otherwise.
    """
    load = {"op": "load", "path": "image.csv" if _tables.is_table(image) else "image.tif"}
    array = image._array if isinstance(image, Image) else image
    is_uint32 = str(getattr(array, "dtype", "")).endswith(("uint32", ">u4"))
    if parameters.get("kind", "labels" if is_uint32 else None) == "labels":
        load |= {"kind": "labels", "per": "volume"}
    load |= {name: parameters.pop(name) for name in ("kind", "per") if name in parameters}
    nodes = {"image": load, "write": parameters | {"op": "save", "in": "image", "path": "$path"}}
    Graph({"params": {"path": None}, "nodes": nodes}, path=os.fspath(path)).run({"image": image})
