"""Tables on their way to the library and back."""

import ctypes
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays
from ._library import COLUMN_BYTES, CColumn, encode, library

Table = dict[str, NDArray[Any]]

# These index arrays.
_INTEGER_COLUMNS = {"t", "z", "c", "label"}


def is_table(given: object) -> bool:
    """A dict of columns, or a pandas DataFrame."""
    return isinstance(given, Mapping) or (hasattr(given, "columns") and hasattr(given, "items"))


def _text(cell: Any, what: str) -> bytes:
    if isinstance(cell, str | bytes):
        return encode(cell, what)
    is_missing = cell is None or type(cell).__name__ in ("NAType", "NaTType") or cell != cell
    return b"" if is_missing else encode(str(int(cell) if isinstance(cell, bool) else cell), what)


def _is_exact_as_double(cells: NDArray[Any]) -> bool:
    if cells.dtype.kind in "iu" and len(cells):
        return -(2**53) <= int(cells.min()) and int(cells.max()) <= 2**53
    return cells.dtype.kind in "biuf"


def _columns_of(table: Any) -> list[tuple[object, Any]]:
    """A DataFrame's named index, as `groupby` leaves one, holds keys that a join needs."""
    names = getattr(getattr(table, "index", None), "names", ())
    keys = [name for name in names if name is not None and name not in table]
    return [*((name, table.index.get_level_values(name)) for name in keys), *table.items()]


def bind(run: int | None, node: str, table: Any, held: list[object]) -> None:
    columns = _columns_of(table)
    if not columns:
        raise ValueError(f"{node}: the table has no columns")
    for name, given in columns:
        what = f"{node}: the column {name!r}"
        cells = np.asarray(given)
        if cells.ndim != 1 or cells.dtype.kind in "cV":
            raise ValueError(f"{what} must be a list or a 1-D array, of real numbers or of text")
        if isinstance(given, np.ma.MaskedArray):
            cells = np.array(given.tolist(), object)
        column = CColumn(COLUMN_BYTES, encode(str(name), what), len(cells))
        if _is_exact_as_double(cells):
            numbers = np.array(cells, np.float64)
            column.numbers = numbers.ctypes.data
            held.append(numbers)
        else:
            listed = cells if cells.dtype.kind in "mM" else cells.tolist()
            texts = (ctypes.c_char_p * len(cells))(*[_text(cell, what) for cell in listed])
            column.texts = ctypes.addressof(texts)
            held.append(texts)
        library.gpipe_bind_column(run, encode(node, "a node's id"), column)


def _texts(column: CColumn) -> NDArray[Any]:
    cells = np.empty(column.rows, np.uintp)
    ctypes.memmove(cells.ctypes.data, column.texts, cells.nbytes)
    addresses, places = np.unique(cells, return_inverse=True)
    texts = [ctypes.string_at(at).decode(errors="surrogateescape") for at in addresses.tolist()]
    return np.array(texts, object)[places]


def _as_integers(cells: NDArray[np.float64]) -> NDArray[Any]:
    """Only if all are whole."""
    if not -(2**53) < cells.min(initial=0) <= cells.max(initial=0) < 2**53:
        return cells
    integers = cells.astype(np.int64)
    return integers if np.array_equal(integers, cells) else cells


def take(run: int | None, node: bytes) -> Table:
    table: Table = {}
    column = CColumn(COLUMN_BYTES)
    while library.gpipe_get_column(run, node, len(table), column):
        name = column.name.decode(errors="surrogateescape")
        if column.texts:
            table[name] = _texts(column)
            continue
        address = library.gpipe_take_numbers(run, node, len(table))
        numbers = _arrays.own(address, (column.rows,), np.dtype(np.float64))
        table[name] = _as_integers(numbers) if name in _INTEGER_COLUMNS else numbers
    return table
