"""Python values as the text of a graph file."""

import numbers
import os
import re
from collections.abc import Iterator, Mapping

import numpy as np

from ._errors import GraphError

MOST_BYTES = 256 << 10  # of a graph file
_MOST_DEPTH = 32

# JSON will not do: it spells characters past U+FFFF as pairs, which YAML refuses.
_NEEDS_ESCAPE = re.compile(r'[^ -~]|["\\]')


def _escape(match: re.Match[str]) -> str:
    return f"\\U{ord(match[0]):08x}"


def scalar(value: object) -> str | None:
    """As it would be typed on the command line; None unless it is text, a path or a number."""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        return str(value if isinstance(value, np.floating) else float(value))
    return None


def _pieces(value: object, place: tuple[str, ...]) -> Iterator[str]:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if len(place) > _MOST_DEPTH:
        raise GraphError(f"{': '.join(place[:3])}: this nests more than {_MOST_DEPTH} deep")
    if (text := scalar(value)) is not None:
        is_text = isinstance(value, str | bytes | os.PathLike)
        yield f'"{_NEEDS_ESCAPE.sub(_escape, text)}"' if is_text else text
    elif value is None:
        yield "null"
    elif isinstance(value, Mapping):
        yield "{"
        for i, (key, item) in enumerate(value.items()):
            yield ", " * bool(i)
            yield from _pieces(key, place)
            yield ": "
            yield from _pieces(item, (*place, str(key)))
        yield "}"
    elif isinstance(value, list | tuple | range | np.ndarray):
        yield "["
        for i, item in enumerate(value):
            yield ", " * bool(i)
            yield from _pieces(item, (*place, str(i)))
        yield "]"
    else:
        raise GraphError(
            f"{': '.join(place)}: a graph holds text, numbers, lists and dicts, not a "
            f"{type(value).__name__}"
        )


def dump(value: object, name: str) -> str:
    pieces, length = [], 0
    for piece in _pieces(value, (name,)):
        pieces.append(piece)
        if (length := length + len(piece)) > MOST_BYTES:
            raise GraphError(
                f"{name}: this is over {MOST_BYTES >> 10} KiB as text; give images and tables to "
                "`run`, for a `load` node"
            )
    return "".join(pieces)
