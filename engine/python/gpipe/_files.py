"""Graphs of one `load`, and of one `load` and one `save`."""

import os
from typing import Any

from . import _tables
from ._graph import Graph
from ._image import Image


def read(path: str | os.PathLike[str], /, **parameters: Any) -> Image:
    """Reads an image of any format that gpipe knows. The parameters are those of `load`."""
    nodes = {"read": parameters | {"op": "load", "path": "$path"}}
    graph = Graph({"params": {"path": None}, "nodes": nodes}, path=os.fspath(path))
    return graph.run(outputs=["read"]).image("read")


def write(path: str | os.PathLike[str], image: Any, /, **parameters: Any) -> None:
    """Saves an `Image`, a 2-D array or a dict of columns, in the format that the ending names.

    The parameters are those of `save`. Samples of type uint32 are saved as labels.
    """
    load = {"op": "load", "path": "image.csv" if _tables.is_table(image) else "image.tif"}
    array = image._array if isinstance(image, Image) else image
    if str(getattr(array, "dtype", "")).endswith(("uint32", ">u4")):
        load |= {"kind": "labels", "per": "volume"}
    nodes = {"image": load, "write": parameters | {"op": "save", "in": "image", "path": "$path"}}
    Graph({"params": {"path": None}, "nodes": nodes}, path=os.fspath(path)).run({"image": image})
