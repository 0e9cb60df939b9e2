"""Times drift and shift beside a plain copy and OpenCV, and how they and track grow with frames.

The shifts must be the planted ones. This is a section of run.py, and also runs alone, with GPIPE
naming the program.
"""

import argparse
import csv
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from processes import Run
from results import ratio
from setting import THREADS, Setting

if TYPE_CHECKING:
    from numpy.typing import NDArray

FRAMES, TINY_FRAMES, SIDE = 8192, 40, 512
VIEWS, MOST_SHIFT, TOLERANCE = 16, 12, 0.1  # The movie goes round these views.
PEER_FRAMES = 32 * THREADS

START = """
params: {input: null, output: null}
nodes:
  raw: {op: load, path: $input, axes: t}
"""
GRAPHS = {
    "copy.tif": "  out: {op: save, in: raw, path: $output, dtype: float32}",
    "drift.csv": """
  moves: {op: drift, in: raw}
  out: {op: save, in: moves, path: $output}""",
    "steady.tif": """
  moves: {op: drift, in: raw}
  steady: {op: shift, in: raw, table: moves}
  out: {op: save, in: steady, path: $output}""",
    "track.csv": """
  mask: {op: threshold, in: raw, value: 2600}
  objects: {op: label, in: mask}
  tracks: {op: track, in: objects, distance: 20, gap: 2}
  rows: {op: stats, in: tracks, statistics: [count]}
  out: {op: save, in: rows, path: $output}""",
}


def make_views() -> tuple["NDArray[Any]", "NDArray[Any]"]:
    """Noisy views of a larger texture, and the shifts that move them onto the first."""
    import numpy as np

    rng, side = np.random.default_rng(1), SIDE + 128
    fy, fx = np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side)
    spectrum = np.fft.rfft2(rng.normal(size=(side, side))) * np.exp(-(fy**2 + fx**2) / 0.004)
    shifts = rng.uniform(-MOST_SHIFT, MOST_SHIFT, (VIEWS, 2))
    shifts[0] = 0
    turned = (np.exp(2j * np.pi * fy * y) * np.exp(2j * np.pi * fx * x) for y, x in shifts)
    views = np.array([np.fft.irfft2(spectrum * turn)[:SIDE, :SIDE] for turn in turned])
    counts = 2000 + 400 * views / views.std() + 40 * rng.standard_normal(views.shape, np.float32)
    return counts.clip(0).astype(np.uint16), shifts


def write_movie(path: Path, views: "NDArray[Any]", frames: int) -> None:
    import tifffile

    pages = (views[t % VIEWS] for t in range(frames))
    shape = (frames, SIDE, SIDE)
    options: dict[str, Any] = {"bigtiff": True, "photometric": "minisblack", "metadata": None}
    tifffile.imwrite(path, pages, shape=shape, dtype=views.dtype, **options)


def opencv_seconds(views: "NDArray[Any]", frames: int, output: Path | None) -> float:
    """For one frame, with a frame for each thread. It reads memory, and may write raw samples."""
    import cv2
    import numpy as np

    cv2.setNumThreads(1)
    first = views[0].astype(np.float32)

    def steady(t: int) -> None:
        frame = views[t % VIEWS].astype(np.float32)
        (x, y), _ = cv2.phaseCorrelate(first, frame)
        move = np.array([[1, 0, -x], [0, 1, -y]])
        moved = cv2.warpAffine(frame, move, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
        if output:
            os.pwrite(file.fileno(), moved.data, t * moved.nbytes)

    with open(output or os.devnull, "wb") as file, ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(steady, range(THREADS)))
        start = time.perf_counter()
        list(pool.map(steady, range(frames)))
        return (time.perf_counter() - start) / frames


def worst_miss(path: Path, shifts: "NDArray[Any]") -> float:
    with path.open(newline="") as file:
        return max(
            abs(float(row[column]) - float(planted))
            for t, row in enumerate(csv.DictReader(file))
            for column, planted in zip(("shift_y", "shift_x"), shifts[t % VIEWS], strict=True)
        )


def registration(s: Setting, frames: int | None = None) -> None:
    if not s.has("Registration", "numpy", "tifffile"):
        return
    frames = frames or s.sized(FRAMES, quick=FRAMES // 2, tiny=TINY_FRAMES)
    views, shifts = make_views()

    def timed(job: str, backend: str, count: int) -> Run | None:
        graph, movie, output = (s.folder / name for name in ("job.yaml", f"{count}.tif", job))
        if not movie.exists():
            write_movie(movie, views, count)
        graph.write_text(START + GRAPHS[job])
        settings = [f"input={movie}", f"output={output}"]
        command = [s.gpipe, "run", str(graph), *settings, "--backend", backend, "--quiet"]
        run = s.median_run(f"{job} on {backend}", command, output, s.runs, watched=True)
        if run and job == "drift.csv" and (miss := worst_miss(output, shifts)) > TOLERANCE:
            s.section.fail(f"on {backend}, a shift is {miss:.2f} pixels off the planted one")
        output.unlink(missing_ok=True)
        return run

    def seconds(run: Run | None) -> float | None:
        return run.seconds if run else None

    table = s.section.table(
        "registration",
        f"`drift`, `shift` and saving {frames:,} frames of {SIDE}²",
        *("Back end", "Seconds", "`drift` alone", "Beside", "Its seconds", "Times that"),
    )
    whole = {}
    for backend in s.backends:
        alone = timed("drift.csv", backend, frames)
        whole[backend] = timed("steady.tif", backend, frames)
        ours, others = seconds(whole[backend]), {}
        if backend == "cuda":
            others["a copy to `float32`"] = seconds(timed("copy.tif", backend, frames))
        elif s.has("OpenCV", "cv2"):
            share = min(frames, PEER_FRAMES)
            s.section.note(f"OpenCV's times are scaled from {share} frames.")
            for name, output in ("saving", s.folder / "peer.raw"), ("in memory", None):
                others[f"OpenCV, {name}"] = frames * opencv_seconds(views, share, output)
        for beside, theirs in (others or {"OpenCV": None}).items():
            table.add(backend, ours, seconds(alone), beside, theirs, ratio(ours, theirs))

    table = s.section.table(
        "growth",
        "Ten times the frames, on the CPU",
        *("Job", "Frames", "Seconds", "Times a tenth's", "Peak resident MiB", "A tenth's MiB"),
    )
    tenth = max(frames // 10, 10)
    for name, job, count, many in (
        ("`drift` and `shift`", "steady.tif", frames, whole["cpu"]),
        ("`label` and `track`", "track.csv", tenth, timed("track.csv", "cpu", tenth)),
    ):
        few = timed(job, "cpu", count // 10)
        peaks = [run.peak_bytes / 2**20 or None if run else None for run in (many, few)]
        table.add(name, count, seconds(many), ratio(seconds(many), seconds(few)), *peaks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=FRAMES, help=f"default: {FRAMES:,}")
    parser.add_argument("--runs", type=int, default=1, help="of each job (default: 1)")
    parser.add_argument("--gpu", action="store_true", help="time the GPU too")
    parser.add_argument("--folder", type=Path, help="for the files, of 1.6 MiB a frame")
    arguments = parser.parse_args()
    if arguments.frames < TINY_FRAMES or arguments.runs < 1:
        parser.error(f"--frames must be at least {TINY_FRAMES}, and --runs at least 1")
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        setting = Setting.on_cpu(os.environ.get("GPIPE", "gpipe"), Path(folder), arguments.runs)
        setting.has_gpu = arguments.gpu
        registration(setting, arguments.frames)
    return int(bool(setting.section.failures))


if __name__ == "__main__":
    sys.exit(main())
