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

from processes import Run
from results import at_most, ratio
from setting import Setting

CHUNK, TIMES_WHOLE = 1024, 2.5
SHAPES = {"slide": (1, 32768, 32768), "volume": (500, 2048, 2048), "huge": (1, 100_000, 80_000)}
TINY_SHAPES = {"slide": (1, 2048, 2048), "volume": (20, 512, 512)}

FLAT = """
  soft: {op: blur, in: raw, sigma: 1}
  flat: {op: tophat, in: soft, radius: 40}
  mask: {op: threshold, in: flat, method: li}
  solid: {op: fill_holes, in: mask}
  apart: {op: split, in: solid, size: 11}
  cells: {op: filter_objects, in: apart, min_area: 30}
  rows: {op: measure, in: cells, intensity: [raw], shape: true}
"""
DEEP = """
  soft: {op: blur, in: raw, sigma: {xy: 1.5, z: 1}}
  mask: {op: threshold, in: soft, method: otsu, per: volume}
  apart: {op: split, in: mask, per: volume, size: {xy: 11, z: 5}}
  cells: {op: filter_objects, in: apart, min_area: 50}
  rows: {op: measure, in: cells, intensity: [raw]}
"""
ENDS = """
params: {input: null, output: null}
nodes:
  raw: {op: load, path: $input, axes: z}
  out: {op: save, in: rows, path: $output}"""


def write_store(store: Path, shape: tuple[int, int, int], texture: Path) -> None:
    """The texture, mirrored over and over along each axis."""
    import numpy as np
    import tifffile

    pages = tifffile.imread(texture).astype("<u2")
    pages = pages.reshape(-1, *pages.shape[-2:])
    pages = pages if shape[0] > 1 else pages[[len(pages) // 2]]
    wanting = [(0, 0), *((0, max(CHUNK - side, 0)) for side in pages.shape[1:])]
    pages = np.pad(pages, wanting, "symmetric")[:, :CHUNK, :CHUNK]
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


def analyse(s: Setting, store: Path, nodes: str, *options: str) -> tuple[Run | None, bytes]:
    graph, output = s.folder / "graph.yaml", s.folder / "rows.csv"
    graph.write_text(ENDS + nodes)
    command = [s.gpipe, "run", str(graph), f"input={store}", f"output={output}", *options]
    run = s.median_run(store.name, [*command, "--backend", s.backends[0]], output, 1, watched=True)
    if not run:
        return None, b""
    with output.open("rb") as file:
        return run, hashlib.file_digest(file, "sha256").digest()


def slides(s: Setting, names: list[str] | None = None, textures: list[Path] | None = None) -> None:
    if not s.has("Slides", "numpy", "tifffile"):
        return
    if not textures:
        textures = [s.folder / "texture.tif"] * 2
        s.run("making a texture", [s.gpipe, "sample", textures[0], "--size", CHUNK])
    shapes, budget = (TINY_SHAPES, "32M") if s.tiny else (SHAPES, "2G")
    table = s.section.table(
        "slides",
        f"The nuclei analysis on {s.backends[0]}, in one piece and with --memory {budget}",
        *("Image", "Whole, s", "In tiles, s", "Peak resident MiB", "Times whole", "Target"),
    )
    for name in names or shapes:
        shape, store = shapes[name], s.folder / f"{name}.zarr"
        write_store(store, shape, textures[shape[0] > 1])
        nodes = DEEP if shape[0] > 1 else FLAT
        whole, wanted = analyse(s, store, nodes) if name != "huge" else (None, b"")
        tiled, found = analyse(s, store, nodes, "--memory", budget)
        if whole and tiled and found != wanted:
            s.section.fail(f"{name}: the table differs in tiles")
        seconds = [run.seconds if run else None for run in (whole, tiled)]
        times, peak = ratio(seconds[1], seconds[0]), tiled.peak_bytes >> 20 if tiled else None
        sizes = " × ".join(f"{side:,}" for side in shape if side > 1)
        table.add(sizes, *seconds, peak, times, at_most(times, TIMES_WHOLE))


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
