import ctypes
import functools
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import _yaml
from ._errors import GraphError, RunError
from ._library import encode, library
from ._result import Result
from ._run import Run


def _read(path: str | os.PathLike[str]) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(_yaml.MOST_BYTES + 1)
    except OSError as error:
        name = os.fspath(path)
        if "\n" in name:
            raise GraphError(
                "a graph is a file's path or a dict; write this text to a file"
            ) from None
        raise RunError(f"{name!r}: cannot read the graph: {error.strerror}") from None


def _assignment(name: str, value: object) -> bytes:
    if not name.isidentifier():
        raise GraphError(f"{name!r} cannot name a parameter")
    text = _yaml.scalar(value)
    return encode(f"{name}: {_yaml.dump(value, name)}" if text is None else f"{name}={text}", name)


class Graph:
    """A graph file, or a dict of the same form, with values for its `params`.

    It is read and checked once, and never changes. It can be pickled, and run from many threads.
    """

    __slots__ = ("__weakref__", "_free", "_handle", "_parts")

    def __init__(
        self, source: str | os.PathLike[str] | Mapping[str, Any], /, **params: Any
    ) -> None:
        assignments = tuple(_assignment(name, value) for name, value in params.items())
        if isinstance(source, Mapping):
            self._open(None, _yaml.dump(source, "the graph").encode(), assignments)
        elif isinstance(source, str | os.PathLike):
            self._open(encode(source, "the graph's path"), _read(source), assignments)
        else:
            raise TypeError(f"a graph is a file's path or a dict, not {type(source).__name__}")

    def _open(self, path: bytes | None, text: bytes, assignments: tuple[bytes, ...]) -> None:
        if hasattr(self, "_handle"):
            raise TypeError("a graph cannot be changed; make another")
        self._parts = path, text, assignments
        listed = (ctypes.c_char_p * (len(assignments) + 1))(*assignments)
        self._free = library.gpipe_graph_free
        self._handle = library.gpipe_graph_new(path, text, len(text), listed)
        if error := library.gpipe_graph_error(self._handle):
            raise GraphError(error.decode())

    def __del__(self) -> None:
        if hasattr(self, "_handle"):
            handle, self._handle = self._handle, None
            self._free(handle)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, self._parts

    def __repr__(self) -> str:
        path, _, assignments = self._parts
        parts = [os.fsdecode(part) for part in (path or b"from a dict", *assignments)]
        return f"<gpipe.Graph {', '.join(parts)}>"

    def run(
        self,
        inputs: Mapping[str, Any] | None = None,
        outputs: Iterable[str] | None = None,
        *,
        out: Mapping[str, Any] | None = None,
        backend: str = "auto",
        device: int | None = None,
        threads: int | None = None,
        memory: int | str | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> Result:
        """Runs the graph.

        inputs: by the id of a `load`, what it reads in place of its path: another path, an
            `Image`, a 2-D array, or a dict of columns.
        outputs: the nodes to return, with the axes of the first array among the inputs. Without
            them and `out`, the graph's `save` nodes run.
        out: by node, arrays to fill, on the host or a GPU.
        backend, device, threads, memory: as the command's options. `memory` may be in bytes.
        progress: called now and then, on this thread, with the fraction that is done.

        Raises GraphError, RunError, or ValueError for a bad array.
        """
        for name, given in (("inputs", inputs), ("out", out)):
            if given is not None and not isinstance(given, (dict, Mapping)):
                raise TypeError(f"{name} must be a dict by node, such as {{'raw': array}}")
        listed = () if outputs is None else (outputs,) if isinstance(outputs, str) else outputs
        wanted = dict.fromkeys([*listed, *(out or ())])
        if outputs is not None and not wanted:
            raise GraphError("`outputs` is empty; name a node, or leave it out to run the saves")
        run, result = Run(self._handle, out or {}), Result()
        try:
            if backend != "auto":
                run.set(b"backend", backend)
            for option, value in ((b"device", device), (b"threads", threads), (b"memory", memory)):
                if value is not None:
                    run.set(option, value)
            for node, given in (inputs or {}).items():
                run.bind(node, given)
            for node in wanted:
                run.want(node)
            run.finish(progress)
            for node in wanted:
                run.take(node, result)
        finally:
            run.close()
        return result


@functools.lru_cache(maxsize=8)
def _unpickle(path: bytes | None, text: bytes, assignments: tuple[bytes, ...]) -> Graph:
    """A worker that gets a graph with each task finds the plans of the last. Stored pickles name
    this function and its module."""
    graph = Graph.__new__(Graph)
    graph._open(path, text, assignments)
    return graph
