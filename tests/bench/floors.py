"""What the machine needs for a job's reading and writing alone, in seconds."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setting import THREADS

CHUNK_BYTES = 8 << 20


def writing(path: Path, size: int) -> float:
    """One thread fills one preallocated file; more threads only wait for the file's lock."""
    chunk = memoryview(os.urandom(CHUNK_BYTES))
    start = time.perf_counter()
    with path.open("wb", buffering=0) as file:
        os.posix_fallocate(file.fileno(), 0, size)
        written = 0
        while written < size:
            written += file.write(chunk[: size - written])
    seconds = time.perf_counter() - start
    path.unlink()
    return seconds


def reading(path: Path) -> float:
    """All threads read a cached file, each into a buffer of its own."""
    buffers = [bytearray(b"\1") * CHUNK_BYTES for _ in range(THREADS)]
    size = path.stat().st_size
    with path.open("rb") as file, ThreadPoolExecutor(THREADS) as pool:

        def share(thread: int) -> int:
            offsets = range(thread * CHUNK_BYTES, size, THREADS * CHUNK_BYTES)
            return sum(os.preadv(file.fileno(), [buffers[thread]], offset) for offset in offsets)

        start = time.perf_counter()
        if sum(pool.map(share, range(THREADS))) != size:
            raise OSError(f"{path} was not read whole")
        return time.perf_counter() - start
