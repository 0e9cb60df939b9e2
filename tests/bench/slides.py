"""Times the nuclei analysis of a slide and of a volume, in one piece and within a budget.

Both runs must write the same table. The inputs are uncompressed Zarr arrays, whose chunks are hard
links to a few. This is a section of run.py, and also runs alone, with GPIPE naming the program.
"""

import argparse
import hashlib
import itertools
import json
import math
import os
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from processes import Run
from results import ratio
from setting import Setting

import graphs

if TYPE_CHECKING:
    from numpy.typing import NDArray

CHUNK = 1024
SHAPES = {"slide": (1, 32768, 32768), "volume": (500, 2048, 2048), "huge": (1, 100_000, 80_000)}
QUICK_SHAPES = {"slide": SHAPES["slide"], "volume": (200, 2048, 2048)}
TINY_SHAPES = {"slide": (1, 2048, 2048), "volume": (20, 512, 512)}


def texture(deep: bool, path: Path | None) -> "NDArray[Any]":
    """Pages of nuclei, synthetic unless a file is given: a Z stack if `deep`, and otherwise one."""
    import textures
    import tifffile

    if not path:
        return textures.volume(CHUNK) if deep else textures.plane(CHUNK)[None]
    pages: NDArray[Any] = tifffile.imread(path)
    pages = pages.reshape(-1, *pages.shape[-2:])
    return pages if deep else pages[[len(pages) // 2]]


def write_store(store: Path, shape: tuple[int, int, int], pages: "NDArray[Any]") -> None:
    """The pages, mirrored over and over along each axis."""
    import numpy as np

    wanting = [(0, 0), *((0, max(CHUNK - side, 0)) for side in pages.shape[1:])]
    pages = np.pad(pages.astype("<u2"), wanting, "symmetric")[:, :CHUNK, :CHUNK]
    store.mkdir()
    array = {"zarr_format": 2, "shape": shape, "chunks": (1, CHUNK, CHUNK), "dtype": "<u2"}
    array |= {"compressor": None, "filters": None, "fill_value": 0, "order": "C"}
    (store / ".zarray").write_text(json.dumps(array))
    made: dict[tuple[int, int, int], Path] = {}
    counts = [shape[0], *(math.ceil(side / CHUNK) for side in shape[1:])]
    for z, y, x in itertools.product(*map(range, counts)):
        path, turn = store / f"{z}.{y}.{x}", z % (2 * len(pages))
        key = min(turn, 2 * len(pages) - 1 - turn), 1 - 2 * (y % 2), 1 - 2 * (x % 2)
        if key in made:
            os.link(made[key], path)
        else:
            made.setdefault(key, path).write_bytes(pages[key[0], :: key[1], :: key[2]].tobytes())


def analyse(s: Setting, store: Path, job: str, *options: str) -> tuple[Run | None, bytes]:
    output = s.folder / "rows.csv"
    command = graphs.command(s, job, s.backends[0], store, output, axes="z")
    run = s.median_run(store.name, [*command, *options], output, 1, watched=True)
    if not run:
        return None, b""
    with output.open("rb") as file:
        return run, hashlib.file_digest(file, "sha256").digest()


def slides(s: Setting, names: list[str] | None = None, files: list[Path] | None = None) -> None:
    if not s.has("Slides", "numpy", "tifffile"):
        return
    shapes = s.sized(SHAPES, quick=QUICK_SHAPES, tiny=TINY_SHAPES)
    budget = "32M" if s.tiny else "2G"
    table = s.section.table(
        "slides",
        f"The nuclei analysis on {s.backends[0]}, in one piece and with --memory {budget}",
        *("Image", "Whole, s", "In tiles, s", "Peak resident MiB", "Times whole"),
    )
    for name in names or shapes:
        shape, store = shapes[name], s.folder / f"{name}.zarr"
        deep = shape[0] > 1
        write_store(store, shape, texture(deep, files[deep] if files else None))
        job = "volume" if deep else "nuclei"
        whole, wanted = analyse(s, store, job) if name != "huge" else (None, b"")
        tiled, found = analyse(s, store, job, "--memory", budget)
        if whole and tiled and found != wanted:
            s.section.fail(f"{name}: the table differs in tiles")
        seconds = [run.seconds if run else None for run in (whole, tiled)]
        times, peak = ratio(seconds[1], seconds[0]), tiled.peak_bytes >> 20 if tiled else None
        sizes = " × ".join(f"{side:,}" for side in shape if side > 1)
        if name == "huge":  # It is never run in one piece.
            table.add(sizes, "", seconds[1], peak, "")
        else:
            table.add(sizes, *seconds, peak, times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"of {', '.join(SHAPES)} (default: all)")
    add("--gpu", action="store_true", help="time the GPU instead of the CPU")
    add("--tiny", action="store_true", help="tiny sizes, to test the benchmark")
    add("--textures", type=Path, nargs=2, metavar=("PLANE", "STACK"), help="default: synthetic")
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(TINY_SHAPES if arguments.tiny else SHAPES):
        parser.error(f"there is no image '{name}'")
    with tempfile.TemporaryDirectory() as folder:
        setting = Setting.on_cpu(os.environ.get("GPIPE", "gpipe"), Path(folder), 1)
        setting.has_gpu, setting.tiny = arguments.gpu, arguments.tiny
        slides(setting, arguments.names, arguments.textures)
    return int(bool(setting.section.failures))


if __name__ == "__main__":
    sys.exit(main())
