"""Reading CZI beside czifile: a plain stack, a stack in zstd, and a mosaic of overlapping tiles."""

import importlib
import math
from functools import partial

import numpy as np
import readers
from czi_writer import RAW, ZSTD1, Subblock, encode, write_czi
from setting import THREADS, Setting

OVERLAP, TILES_ACROSS = 100, 4


def read(path: str) -> np.ndarray:
    import czifile

    # The releases for Python 3.12 and later have another interface.
    with czifile.CziFile(path) as file:
        threads = "maxworkers" if hasattr(file, "scenes") else "max_workers"
        return np.asarray(file.asarray(**{threads: THREADS}))


def stack(planes: list[np.ndarray], compression: int) -> list[Subblock]:
    coded = [encode(plane, compression) for plane in planes[: readers.DISTINCT_PLANES]]
    return [
        Subblock(plane, {"Z": z}, compression, data=coded[z % len(coded)])
        for z, plane in enumerate(planes)
    ]


def mosaic(size_bytes: int) -> tuple[list[Subblock], list[np.ndarray]]:
    """Also gives the planes that it shows. Tiles agree where they overlap, as czifile's threads
    paint them in no order."""
    side, step = readers.SIDE, readers.SIDE - OVERLAP
    whole = np.pad(readers.planes(0)[0], (0, (TILES_ACROSS - 1) * step), "wrap")
    places = [{"Y": y * step, "X": x * step} for y, x in np.ndindex(TILES_ACROSS, TILES_ACROSS)]
    tiles = [whole[at["Y"] :, at["X"] :][:side, :side] for at in places]
    coded = [encode(tile, RAW) for tile in tiles]
    slices = math.ceil(size_bytes / whole.nbytes)
    subblocks = [
        Subblock(tiles[m], places[m] | {"Z": z, "M": m}, data=coded[m])
        for z, m in np.ndindex(slices, len(tiles))
    ]
    return subblocks, [whole] * slices


def measure(s: Setting, size_bytes: int) -> None:
    rows, path = readers.table(s, "CZI", "czifile"), s.folder / "a.czi"
    peer = partial(read, str(path)) if s.has("czifile", "czifile") else None

    def compare(what: str, subblocks: list[Subblock], shown: list[np.ndarray]) -> None:
        write_czi(path, subblocks)
        readers.compare(s, rows, what, path, shown, peer)
        path.unlink()

    planes = readers.planes(size_bytes)
    compare("Stack", stack(planes, RAW), planes)
    compare("Mosaic", *mosaic(size_bytes))
    if s.has("CZI with zstd", "imagecodecs"):
        if peer and not hasattr(importlib.import_module("czifile"), "CziScenes"):
            s.section.note("This czifile does not read zstd; those for Python 3.12 and later do.")
            peer = None
        compare("Stack, zstd", stack(planes, ZSTD1), planes)
