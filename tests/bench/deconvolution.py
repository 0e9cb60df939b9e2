"""Times an iteration of Richardson-Lucy, beside CuPy and SciPy.

gpipe's time is the difference between a long and a short run, with reflected borders. The peers
are at their best: their data and the PSF's spectrum are in memory, and their borders wrap round.
This is a section of run.py, and also runs alone, with GPIPE naming the program.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

from results import Cell, ratio
from setting import THREADS, Setting

Array: TypeAlias = Any  # NumPy's or CuPy's; neither need be installed.
Shape = tuple[int, ...]
SHAPES: list[Shape] = [(128, 1024, 1024), (101, 769, 1031)]  # The second has prime sides.
PSF_SIDE, TINY_SHRINK = 31, 8
SHORT_RUN = 1
TIMED_ITERATIONS = {"cuda": 400, "cpu": 5, "CuPy": 10, "SciPy": 1}
GRAPH = """nodes:
  raw:   {{op: load, path: '{folder}/volume.tif', axes: z}}
  bead:  {{op: load, path: '{folder}/psf.tif', axes: z}}
  sharp: {{op: deconvolve, in: raw, psf: bead, iterations: {iterations}}}
  sums:  {{op: project, in: sharp, over: z, method: sum}}
  out:   {{op: save, in: sums, path: '{output}'}}
"""


def make_inputs(folder: Path, shape: Shape, psf_side: int) -> tuple[Array, Array]:
    """Noise with bright points. The slices are overlapping parts of one, which is quick to make."""
    import numpy as np
    import tifffile

    rng = np.random.default_rng(0)
    depth, height, width = shape
    field = rng.integers(100, 400, (height + depth, width), np.uint16)
    field[rng.random(field.shape) < 0.001] = 20000
    volume = np.stack([field[z : z + height] for z in range(depth)])
    squares = ((np.indices((psf_side,) * 3) - psf_side // 2) ** 2).sum(axis=0)
    psf = (1 / (1 + squares) ** 2).astype(np.float32)
    for name, image in (("volume", volume), ("psf", psf)):
        tifffile.imwrite(folder / f"{name}.tif", image, photometric="minisblack", metadata=None)
    return volume, psf / psf.sum()


def run_seconds(s: Setting, backend: str, iterations: int) -> float | None:
    graph, report = s.folder / "graph.yaml", s.folder / "report.json"
    output = s.folder / f"{backend}{iterations}.tif"
    output.unlink(missing_ok=True)
    graph.write_text(GRAPH.format(folder=s.folder, iterations=iterations, output=output))
    command = [s.gpipe, "run", str(graph), "--backend", backend, "--report", str(report)]
    if s.run(f"deconvolving on {backend}", command).problem:
        return None
    return float(json.loads(report.read_text())["seconds"])


def gpipe_ms(s: Setting, backend: str) -> float | None:
    extra = TIMED_ITERATIONS[backend]
    short = run_seconds(s, backend, SHORT_RUN)
    long = run_seconds(s, backend, SHORT_RUN + extra)
    return None if short is None or long is None else 1e3 * (long - short) / extra


def peer_iteration(
    xp: ModuleType, fft: ModuleType, volume: Array, psf: Array
) -> Callable[[], None]:
    """Pads only as far as the next size that transforms quickly."""
    import scipy.fft

    shape = [scipy.fft.next_fast_len(side, real=True) for side in volume.shape]
    image = xp.zeros(shape, "f4")
    image[tuple(map(slice, volume.shape))] = xp.asarray(volume)
    spectrum = fft.rfftn(xp.asarray(psf), shape)
    flipped, estimate = spectrum.conj(), xp.full(shape, 0.5, "f4")

    def convolved(samples: Array, factors: Array) -> Array:
        bins = fft.rfftn(samples)
        bins *= factors
        return fft.irfftn(bins, shape)

    def iterate() -> None:
        blurred = convolved(estimate, spectrum)
        xp.divide(image, blurred, out=blurred)
        xp.multiply(estimate, convolved(blurred, flipped), out=estimate)

    return iterate


def mean_ms(iterate: Callable[[], None], count: int, wait: Callable[[], None]) -> float:
    wait()
    start = time.perf_counter()
    for _ in range(count):
        iterate()
    wait()
    return 1e3 * (time.perf_counter() - start) / count


def cupy_ms(volume: Array, psf: Array) -> float:
    import cupy

    iterate = peer_iteration(cupy, cupy.fft, volume, psf)
    iterate()  # Compiles its kernels and plans its transforms.
    return mean_ms(iterate, TIMED_ITERATIONS["CuPy"], cupy.cuda.Device().synchronize)


def scipy_ms(volume: Array, psf: Array) -> float:
    import numpy
    import scipy.fft

    with scipy.fft.set_workers(THREADS):
        iterate = peer_iteration(numpy, scipy.fft, volume, psf)
        return mean_ms(iterate, TIMED_ITERATIONS["SciPy"], lambda: None)


def compare_back_ends(s: Setting) -> None:
    import tifffile

    gpu, cpu = (tifffile.imread(s.folder / f"{name}{SHORT_RUN}.tif") for name in ("cuda", "cpu"))
    if gpu.tobytes() != cpu.tobytes():
        s.section.fail("the GPU and the CPU deconvolve to different bits")


def deconvolution(s: Setting) -> None:
    if not s.has("deconvolution.py", "numpy", "scipy", "tifffile"):
        return
    shrink = TINY_SHRINK if s.tiny else 1
    psf_side = PSF_SIDE // shrink
    title = f"An iteration with a PSF of {psf_side}³, on {THREADS} threads"
    columns = ["Volume", "Back end", "gpipe, ms", "ps a voxel", "Peer", "Peer, ms", "Times as fast"]
    table = s.section.table("deconvolution", title, *columns)
    shapes = s.sized(SHAPES, quick=SHAPES[:1], tiny=SHAPES)
    for shape in (tuple(side // shrink for side in whole) for whole in shapes):
        volume, psf = make_inputs(s.folder, shape, psf_side)
        own = {backend: gpipe_ms(s, backend) for backend in s.backends}
        if own.get("cuda") and own["cpu"]:
            compare_back_ends(s)
        for backend, ms in own.items():
            peer, measure = ("CuPy", cupy_ms) if backend == "cuda" else ("SciPy", scipy_ms)
            theirs = measure(volume, psf) if s.has(peer, peer.lower()) else None
            figures: list[Cell] = [ms, ratio(ms, volume.size / 1e9), peer, theirs]
            table.add(" × ".join(map(str, shape)), backend, *figures, ratio(theirs, ms))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="time the GPU too")
    parser.add_argument("--tiny", action="store_true", help="tiny sizes, to test the benchmark")
    parser.add_argument("--folder", type=Path, help="for the inputs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        setting = Setting.on_cpu(os.environ.get("GPIPE", "gpipe"), Path(folder).resolve(), 1)
        setting.has_gpu, setting.tiny = arguments.gpu, arguments.tiny
        deconvolution(setting)
    return int(bool(setting.section.failures))


if __name__ == "__main__":
    sys.exit(main())
