"""Reading ND2 beside the `nd2` package."""

import itertools
from functools import partial
from pathlib import Path

import numpy as np
import readers
from setting import Setting

import nd2_writer as w  # isort: skip - `readers` has put it on the path

# Channels, compression, and the part of the size that is taken: the peer inflates slowly.
CASES = {
    "One channel": (1, w.UNCOMPRESSED, 1),
    "Two channels": (2, w.UNCOMPRESSED, 1),
    "Two channels, lossless": (2, w.LOSSLESS, 1 / 16),
}


def write(path: Path, stack: list[np.ndarray], samples: int, compression: int) -> None:
    count = len(stack) // samples
    starts = range(0, readers.DISTINCT_PLANES, samples)
    distinct = [np.dstack(stack[i : i + samples]) for i in starts]
    data = [w.stored(frame, compression) for frame in distinct]
    sizes = w.attributes(distinct[0], count, compression)
    shown = w.picture([w.plane(f"channel {i}") for i in range(samples)])
    frames = w.frame_chunks(itertools.islice(itertools.cycle(data), count))
    with path.open("wb") as file:
        w.write(file, itertools.chain(w.record_chunks(sizes, w.times(count), shown), frames))


def read(path: Path) -> np.ndarray:
    import nd2

    return np.asarray(nd2.imread(path))


def measure(s: Setting, size_bytes: int) -> None:
    rows, path = readers.table(s, "ND2", "nd2"), s.folder / "a.nd2"
    peer = partial(read, path) if s.has("nd2", "nd2") else None
    cycle_bytes = readers.DISTINCT_PLANES * 2 * readers.SIDE**2
    for what, (samples, compression, part) in CASES.items():
        stack = readers.planes(max(int(size_bytes * part / cycle_bytes), 1) * cycle_bytes)
        write(path, stack, samples, compression)
        readers.compare(s, rows, what, path, stack, peer)
        path.unlink()
