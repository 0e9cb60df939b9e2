"""One run of a graph."""

import itertools
import os
import sys
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import _arrays, _tables
from ._errors import GraphError, RunError, Warning
from ._image import Image, check_axes
from ._library import IMAGE_BYTES, INVALID, RUNNING, CImage, encode, library
from ._result import Result

# Between two waits Python handles Ctrl-C.
_WAIT_SECONDS = 0.05
_IMAGES = (np.ndarray, Image)


def _warn(message: str) -> None:
    """At the line that called into this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, Warning, stacklevel=level)


class Run:
    """Holds all that the library may touch until it is closed, which stops the work."""

    handle = None

    def __init__(self, graph: int | None, out: Mapping[str, Any]) -> None:
        self.held: list[object] = []
        self.axes: str | None = None  # of the first array
        self.out = out
        self.targets = {node: _arrays.as_target(array, node) for node, array in out.items()}
        for (one, a), (other, b) in itertools.combinations(self.targets.items(), 2):
            if isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and np.shares_memory(a, b):
                raise ValueError(f"the arrays to fill for {one!r} and {other!r} share their memory")
        self.free = library.gpipe_run_free
        self.handle = library.gpipe_run_new(graph)

    def close(self) -> None:
        handle, self.handle = self.handle, None
        if handle:
            self.free(handle)

    __del__ = close

    def set(self, option: bytes, value: object) -> None:
        library.gpipe_set(self.handle, option, encode(str(value), option.decode()))

    def bind(self, node: str, given: Any) -> None:
        name = encode(node, "a node's id")
        if isinstance(given, _IMAGES):
            self._bind_image(node, name, given)
        elif isinstance(given, str | os.PathLike):
            library.gpipe_bind_path(self.handle, name, encode(given, f"{node}: the path"))
        elif _tables.is_table(given):
            _tables.bind(self.handle, node, given, self.held)
        else:
            self._bind_image(node, name, given)

    def _bind_image(self, node: str, name: bytes, given: Any) -> None:
        if isinstance(given, Image):
            array, axes = given._array, given._axes
        else:
            array = _arrays.as_array(given, node)
            axes = check_axes(None, len(array.shape), f"{node}: the array")
        for target in self.targets.values():
            on_host = isinstance(array, np.ndarray) and isinstance(target, np.ndarray)
            if on_host and np.may_share_memory(array, target):
                array = array.copy()
        image = _arrays.describe(array, axes, node, self.held)
        if isinstance(given, Image):
            given._annotate(image)
        self.axes = self.axes or axes
        library.gpipe_bind_image(self.handle, name, image)

    def want(self, node: str) -> None:
        into = None
        if node in self.targets:
            into = _arrays.describe(self.targets[node], self.axes or _arrays.AXES, node, self.held)
        library.gpipe_want(self.handle, encode(node, "a node's id"), into)

    def finish(self, progress: Callable[[float], object] | None) -> None:
        if progress is not None:
            progress(0.0)
        while (status := library.gpipe_wait(self.handle, _WAIT_SECONDS)) == RUNNING:
            if progress is not None:
                progress(library.gpipe_progress(self.handle))
        index = 0
        while (message := library.gpipe_warning(self.handle, index)) is not None:
            _warn(message.decode())
            index += 1
        if status:
            kind = GraphError if status == INVALID else RunError
            raise kind((library.gpipe_error(self.handle) or b"the run was forked").decode())
        if progress is not None:
            progress(1.0)

    def take(self, node: str, result: Result) -> None:
        name, image = node.encode(), CImage(IMAGE_BYTES)
        if not library.gpipe_take_image(self.handle, name, image):
            result._values[node] = _tables.take(self.handle, name)
            return
        axes = _arrays.axes_of_output(image.shape[:], self.axes or _arrays.AXES)
        array = self.targets[node] if node in self.targets else _arrays.adopt(image, axes)
        result._values[node] = self.out.get(node, array)
        result._images[node] = Image._of_output(array, axes, image)
