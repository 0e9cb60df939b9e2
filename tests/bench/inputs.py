"""Uncompressed TIFF files of the synthetic nuclei. Each function gives the path for `load`."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import textures
import tifffile
from setting import THREADS, Stack
from textures import Array

EXPOSURES, STEP_PIXELS = 4, 3
TILE_SIDE, SLIDE_PERIOD = 512, 2048


@cache
def exposures(side: int) -> list[Array]:
    return [textures.plane(side, seed) for seed in range(EXPOSURES)]


def frame(side: int, t: int) -> Array:
    """The field moves sideways, so that a frame differs from those around it."""
    return np.roll(exposures(side)[t % EXPOSURES], STEP_PIXELS * t, axis=1)


def write(
    path: Path, pieces: Iterable[Array], shape: tuple[int, ...], tile: int | None = None
) -> Path:
    """The pieces are pages, or else tiles of that side."""
    axes = {2: "YX", 3: "TYX", 4: "TZYX"}[len(shape)]
    layout = {"shape": shape, "dtype": "u2", "tile": tile and (tile, tile), "bigtiff": True}
    tifffile.imwrite(
        path, iter(pieces), photometric="minisblack", metadata={"axes": axes}, **layout
    )
    return path


def movie(folder: Path, size: Stack) -> Path:
    frames = (frame(size.width, t) for t in range(size.pages))
    return write(folder / "movie.tif", frames, (size.pages, size.height, size.width))


def plate(folder: Path, size: Stack) -> Path:
    def write_well(number: int) -> Path:
        image = frame(size.width, number)
        return write(folder / f"w{number}.tif", [image], image.shape)

    exposures(size.width)  # Once, and not in every thread.
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(write_well, range(size.pages)))
    return folder / "{well}.tif"


def volumes(folder: Path, size: Stack, frames: int) -> Path:
    """Each of `size`: the texture, mirrored along Z over and over."""
    slices = textures.volume(size.width)
    there_and_back = [*slices, *slices[::-1]]
    pages = [there_and_back[z % len(there_and_back)] for z in range(size.pages)]
    return write(folder / "volumes.tif", pages * frames, (frames, size.pages, *pages[0].shape))


def slide(folder: Path, size: Stack) -> Path:
    """Its sides are multiples of TILE_SIDE."""
    field = textures.plane(min(SLIDE_PERIOD, size.width))
    starts = [start % SLIDE_PERIOD for start in range(0, size.width, TILE_SIDE)]
    tiles = (field[y : y + TILE_SIDE, x : x + TILE_SIDE] for y in starts for x in starts)
    return write(folder / "slide.tif", tiles, (size.height, size.width), TILE_SIDE)
