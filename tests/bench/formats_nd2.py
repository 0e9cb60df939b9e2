"""Nikon ND2, beside the `nd2` package."""

import functools
import itertools
from pathlib import Path

import numpy as np
import readers
from setting import Setting

import nd2_writer as w  # isort: skip (readers makes it findable)

CASES = {
    "One channel": (1, w.UNCOMPRESSED, 1),
    "Two channels": (2, w.UNCOMPRESSED, 1),
    "Two channels, lossless": (2, w.LOSSLESS, 8),  # a part of the size, as the peer is slow
}


def write(path: Path, stack: list[np.ndarray], samples: int, compression: int) -> None:
    count = len(stack) // samples
    distinct = [
        np.dstack(stack[i : i + samples]) for i in range(0, readers.DISTINCT_PLANES, samples)
    ]
    data = [w.stored(frame, compression) for frame in distinct]
    sizes = w.attributes(distinct[0], count, compression)
    shown = w.picture([w.plane(f"channel {i}") for i in range(samples)])
    with path.open("wb") as file:
        frames = w.frame_chunks(data[i % len(data)] for i in range(count))
        w.write(file, itertools.chain(w.record_chunks(sizes, w.times(count), shown), frames))


def read(path: Path) -> np.ndarray:
    import nd2

    return np.asarray(nd2.imread(path))


def measure(s: Setting, size_bytes: int) -> None:
    rows, path = readers.table(s, "ND2", "nd2"), s.folder / "stack.nd2"
    peer = functools.partial(read, path) if s.has("formats_nd2.py", "nd2") else None
    least_bytes = readers.DISTINCT_PLANES * 2 * readers.SIDE**2
    for what, (samples, compression, divisor) in CASES.items():
        stack = readers.planes(max(size_bytes // divisor // least_bytes, 1) * least_bytes)
        write(path, stack, samples, compression)
        readers.compare(s, rows, what, path, stack, peer)
    path.unlink()
