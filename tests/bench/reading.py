"""Times reading: many pages, and compressed stacks beside tifffile on the same threads.

Every gpipe time is that of a whole process, which also reduces each plane to its maximum and saves
that. tifffile is timed inside this process, on reading alone. Each is the best of three.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import tifffile

SIDE = 2048
DISTINCT_PAGES = 4


def best_time(action: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def gpipe_time(gpipe: str, path: Path, threads: int, maxima: np.ndarray) -> float:
    graph, result = path.with_name("graph.yaml"), path.with_name("maxima.tif")
    nodes = {
        "raw": {"op": "load", "path": str(path)},
        "top": {"op": "project", "in": "raw", "over": "xy", "method": "max"},
        "out": {"op": "save", "in": "top", "path": str(result)},
    }
    graph.write_text(json.dumps({"nodes": nodes}))
    command = [gpipe, "run", str(graph), "--quiet", "--backend", "cpu", "--threads", str(threads)]
    seconds = best_time(partial(subprocess.run, command, check=True))
    np.testing.assert_array_equal(tifffile.imread(result).ravel(), maxima)
    return seconds


def many_pages(gpipe: str, folder: Path, threads: int, counts: list[int]) -> None:
    print("| Pages of 32 × 32 | info, s | run, s | run, µs a page |\n| --- | --- | --- | --- |")
    path = folder / "pages.tif"
    for pages in counts:
        values = (np.arange(pages) % 65521).astype("u2")
        tifffile.imwrite(path, values.repeat(32 * 32).reshape(pages, 32, 32), metadata=None)
        info = best_time(
            partial(subprocess.run, [gpipe, "info", str(path)], check=True, capture_output=True)
        )
        run = gpipe_time(gpipe, path, threads, values)
        print(f"| {pages:,} | {info:.3f} | {run:.3f} | {run / pages * 1e6:.1f} |")


def compressed(gpipe: str, folder: Path, threads: int, pages: int) -> None:
    print(
        f"\n| {pages} × {SIDE} × {SIDE} uint16, {threads} threads | gpipe, MB/s | tifffile, MB/s | Ratio |"
    )
    print("| --- | --- | --- | --- |")
    y, x = np.ogrid[:SIDE, :SIDE]
    light = 200 + 3000 * np.clip(np.sin(x / 23) * np.sin(y / 31) - 0.5, 0, 1)
    distinct = np.random.default_rng(1).poisson(light, (DISTINCT_PAGES, SIDE, SIDE)).astype("u2")
    stack = distinct[np.arange(pages) % DISTINCT_PAGES]
    path = folder / "compressed.tif"
    codecs: dict[str, dict[str, object]] = {
        "deflate": {"compression": "zlib", "compressionargs": {"level": 1}},
        "deflate, predictor": {
            "compression": "zlib",
            "compressionargs": {"level": 1},
            "predictor": True,
        },
        "lzw": {"compression": "lzw"},
        "lzw, predictor": {"compression": "lzw", "predictor": True},
    }
    for name, options in codecs.items():
        if options["compression"] == "lzw" and not importlib.util.find_spec("imagecodecs"):
            print(f"| {name} | not run | needs imagecodecs | not run |")
            continue
        tifffile.imwrite(path, stack, photometric="minisblack", maxworkers=threads, **options)
        ours = gpipe_time(gpipe, path, threads, stack.max(axis=(1, 2)))
        theirs = best_time(partial(tifffile.imread, path, maxworkers=threads))
        print(
            f"| {name} | {stack.nbytes / ours / 1e6:.0f} | {stack.nbytes / theirs / 1e6:.0f} | {theirs / ours:.2f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gpipe")
    parser.add_argument("folder", type=Path, help="for temporary files, under 1 GB")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument(
        "--pages", type=int, help="of the compressed stacks (default: 3 a thread, from 8 to 64)"
    )
    parser.add_argument("--tiny", action="store_true", help="few pages, to test the benchmark")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        counts = [100, 300] if arguments.tiny else [10_000, 30_000, 100_000]
        many_pages(arguments.gpipe, Path(folder), arguments.threads, counts)
        pages = arguments.pages or (1 if arguments.tiny else min(max(3 * arguments.threads, 8), 64))
        compressed(arguments.gpipe, Path(folder), arguments.threads, pages)


if __name__ == "__main__":
    main()
