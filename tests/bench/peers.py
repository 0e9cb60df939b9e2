"""What the peers' scripts share. They are timed as whole processes, so this imports little."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

Array = NDArray[Any]
Action = Callable[[], object]
MASK_LEVEL = 1500  # As in stack.c.
SLOW_SECONDS = 0.05


def open_pages(path: str) -> Array:
    pages = np.asarray(tifffile.memmap(path, mode="r"))
    return pages.reshape(-1, *pages.shape[-2:])


def in_groups(pages: Array, pixels: int) -> list[Array]:
    count = max(pixels // pages[0].size, 1)
    return [pages[first : first + count] for first in range(0, len(pages), count)]


def disk(radius: int) -> Array:
    offsets = np.arange(-radius, radius + 1)
    return np.asarray(np.add.outer(offsets**2, offsets**2) <= radius**2, np.uint8)


def print_times(operations: Mapping[str, Sequence[Action]], pages: int, wait: Action) -> None:
    """Prints the median µs a page of each way to do each operation; a first call does not count."""

    def seconds(action: Action) -> float:
        start = time.perf_counter()
        action()
        wait()
        return time.perf_counter() - start

    for name, ways in operations.items():
        for way in ways:
            seconds(way)
            times = [seconds(way) for _ in range(3)]
            if min(times) < SLOW_SECONDS:
                times += [seconds(way) for _ in range(4)]
            print(f"{name}\t{np.median(times) / pages * 1e6:.3f}", flush=True)


def write_stack(path: str, groups: Iterable[Array], shape: tuple[int, ...]) -> None:
    pages = (page for group in groups for page in group)
    tifffile.imwrite(path, pages, shape=shape, dtype="u2", bigtiff=True, photometric="minisblack")


def write_objects(path: str, tables: Iterable[Array]) -> None:
    with open(path, "w") as file:
        file.write("z,area,centroid_x,centroid_y,raw_mean\n")
        for z, table in enumerate(tables):
            file.write(f"{z},%d,%.7g,%.7g,%.7g\n" * len(table) % tuple(table.ravel().tolist()))
