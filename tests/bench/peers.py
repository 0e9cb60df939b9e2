"""What the peers' scripts share. They are timed as whole processes, so this imports little."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

Array = NDArray[Any]
Action = Callable[[], object]
MASK_LEVEL = 1500  # As in stack.c.
SLOW_SECONDS = 0.05
SHIFT = (2.3, -4.6)  # In pixels along Y and X.


def open_pages(path: str) -> Array:
    pages = np.asarray(tifffile.memmap(path, mode="r"))
    return pages.reshape(-1, *pages.shape[-2:])


def in_groups(pages: Array, pixels: int) -> list[Array]:
    count = max(pixels // pages[0].size, 1)
    return [pages[first : first + count] for first in range(0, len(pages), count)]


def disk(radius: int) -> Array:
    offsets = np.arange(-radius, radius + 1)
    return np.asarray(np.add.outer(offsets**2, offsets**2) <= radius**2, np.uint8)


def labels_of(page: Array) -> Array:
    """As in stack.c."""
    from scipy import ndimage

    return np.asarray(ndimage.label(page > MASK_LEVEL, np.ones((3, 3)))[0], np.uint32)


def colours_of(pages: Array) -> Array:
    """A bright-field picture of each page, with red, green and blue along a last axis."""
    return np.stack([255 - (pages >> bits).astype(np.uint8) for bits in (5, 4, 6)], axis=-1)


@contextmanager
def carrying_on(name: str) -> Iterator[None]:
    """Prints an error where Setting.figures finds it, so that the other cases still run."""
    try:
        yield
    except Exception as error:
        print(f"! {name}: {type(error).__name__}: {' '.join(str(error).split())[:300]}", flush=True)


def print_times(operations: Mapping[str, Sequence[Action]], pages: int, wait: Action) -> None:
    """Prints the median µs a page of each way to do each operation; a first call does not count."""

    def seconds(action: Action) -> float:
        start = time.perf_counter()
        action()
        wait()
        return time.perf_counter() - start

    for name, ways in operations.items():
        for way in ways:
            with carrying_on(name):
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
