"""The benchmark's work done with OpenCV.

peer_opencv.py operations STACK THREADS
peer_opencv.py filter|count STACK OUTPUT
peer_opencv.py files FOLDER OUTPUT_FOLDER
"""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
import peers
from peers import Action, Array

Task = TypeVar("Task")
Result = TypeVar("Result")
NEAREST = cv2.BORDER_REPLICATE
TASK_PIXELS = 2**21


def box(size: int) -> Array:
    return np.ones((size, size), np.uint8)


class Workspace(threading.local):
    """A thread's planes, kept from page to page: fresh ones would cost a fault every 4 KiB."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.a, self.b, self.c = (np.empty(shape, np.float32) for _ in range(3))
        self.words, self.bytes = np.empty(shape, np.uint16), np.empty(shape, np.uint8)
        self.labels = np.empty(shape, np.int32)

    def blur(self, page: Array, sigma: int) -> Array:
        np.copyto(self.a, page)
        cv2.GaussianBlur(self.a, (8 * sigma + 1,) * 2, sigma, self.b, borderType=NEAREST)
        return self.b

    def gradient(self, page: Array, size: int, scale: float) -> Array:
        cv2.Sobel(page, cv2.CV_32F, 1, 0, self.a, size, scale, borderType=NEAREST)
        cv2.Sobel(page, cv2.CV_32F, 0, 1, self.b, size, scale, borderType=NEAREST)
        cv2.magnitude(self.a, self.b, self.c)
        return self.c

    def otsu(self, page: Array) -> Array:
        cv2.threshold(page, 0, 255, cv2.THRESH_OTSU, self.words)
        np.copyto(self.bytes, self.words, casting="unsafe")
        return self.bytes

    def filter(self, page: Array, out: Array) -> None:
        cv2.morphologyEx(self.blur(page, 2), cv2.MORPH_TOPHAT, box(31), self.c)
        np.copyto(out, np.rint(self.gradient(self.c, 1, 0.5), out=self.c), casting="unsafe")

    def count(self, page: Array) -> Array:
        np.copyto(self.words, np.rint(self.blur(page, 2), out=self.b), casting="unsafe")
        mask = self.otsu(self.words)
        _, _, stats, centroids = cv2.connectedComponentsWithStats(mask, self.labels)
        inside, areas = np.flatnonzero(mask > 0), stats[1:, cv2.CC_STAT_AREA]
        sums = np.bincount(self.labels.ravel()[inside], page.ravel()[inside])[1:]
        return np.column_stack([areas, centroids[1:], sums / areas])


def operations(source: str, threads: str) -> None:
    cv2.setNumThreads(int(threads))
    page = peers.open_pages(source)[0].copy()
    w = Workspace(page.shape)
    low, mask = (page // 16).astype(np.uint8), (page > peers.MASK_LEVEL).astype(np.uint8) * 255
    kernel, disk = np.array([[1, 2, 1], [2, -12, 2], [1, 2, 1]], np.float32), peers.disk(15)
    framed = np.pad(mask, 1)
    half = np.empty((page.shape[0] // 2, page.shape[1] // 2), np.float32)

    def blurs(sigma: int) -> list[Action]:
        taps = cv2.getGaussianKernel(8 * sigma + 1, sigma, cv2.CV_32F)
        return [
            lambda: w.blur(page, sigma),
            lambda: cv2.sepFilter2D(page, cv2.CV_32F, taps, taps, w.a, borderType=NEAREST),
        ]

    def floats() -> Array:
        np.copyto(w.c, page)
        return w.c

    def fill_holes() -> None:
        cv2.copyMakeBorder(mask, 1, 1, 1, 1, cv2.BORDER_CONSTANT, framed)
        cv2.floodFill(framed, None, (0, 0), (1,))
        cv2.bitwise_not(cv2.inRange(framed[1:-1, 1:-1], np.ones(1), np.ones(1), w.bytes), w.bytes)

    ways: dict[str, list[Action]] = {
        "blur 2": blurs(2),
        "blur 10": blurs(10),
        "gradient": [lambda: w.gradient(page, 1, 0.5), lambda: w.gradient(floats(), 1, 0.5)],
        "gradient sobel": [lambda: w.gradient(page, 3, 1), lambda: w.gradient(floats(), 3, 1)],
        "dilate 3": [lambda: cv2.dilate(page, box(3), w.words)],
        "dilate 31": [lambda: cv2.dilate(page, box(31), w.words)],
        "dilate 101": [lambda: cv2.dilate(page, box(101), w.words)],
        "tophat 31": [lambda: cv2.morphologyEx(page, cv2.MORPH_TOPHAT, box(31), w.words)],
        "tophat disk 15": [lambda: cv2.morphologyEx(page, cv2.MORPH_TOPHAT, disk, w.words)],
        "canny": [lambda: cv2.Canny(low, 40, 120, w.bytes, L2gradient=True)],
        "median 3": [lambda: cv2.medianBlur(page, 3, w.words)],
        "median 5": [lambda: cv2.medianBlur(page, 5, w.words)],
        "label": [lambda: cv2.connectedComponents(mask, w.labels)],
        "distance": [lambda: cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE, w.a)],
        "mean 15": [lambda: cv2.boxFilter(page, cv2.CV_32F, (15, 15), w.a, borderType=NEAREST)],
        "convolve 3": [
            lambda: cv2.filter2D(page, cv2.CV_32F, kernel, w.a, borderType=NEAREST),
            lambda: cv2.filter2D(floats(), cv2.CV_32F, kernel, w.a, borderType=NEAREST),
        ],
        "math": [lambda: cv2.addWeighted(page, 0.5, page, 0, -50, w.a, cv2.CV_32F)],
        "convert": [lambda: cv2.convertScaleAbs(page, w.bytes, 255 / 4095)],
        "bin 2": [lambda: cv2.resize(floats(), half.shape[::-1], half, 0, 0, cv2.INTER_AREA)],
        "threshold otsu": [lambda: w.otsu(page)],
        "fill_holes": [fill_holes],
        "stats": [lambda: (cv2.meanStdDev(page), cv2.minMaxLoc(page))],
    }
    peers.print_times(ways, 1, lambda: None)


def on_all_cores(work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """A page for each thread is faster than OpenCV's own threads within a page."""
    cv2.setNumThreads(1)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        yield from pool.map(work, tasks)


def filter_stack(source: str, target: str) -> None:
    pages = peers.open_pages(source)
    workspace = Workspace(pages.shape[1:])

    def work(group: Array) -> Array:
        results = np.empty(group.shape, np.uint16)
        for page, result in zip(group, results, strict=True):
            workspace.filter(page, result)
        return results

    peers.write_stack(target, on_all_cores(work, peers.in_groups(pages, TASK_PIXELS)), pages.shape)


def count_stack(source: str, target: str) -> None:
    pages = peers.open_pages(source)
    workspace = Workspace(pages.shape[1:])
    peers.write_objects(target, on_all_cores(workspace.count, pages))


def filter_files(source: str, target: str) -> None:
    paths = sorted(Path(source).glob("*.tif"))
    workspace = Workspace(peers.open_pages(str(paths[0])).shape[1:])
    os.mkdir(target)

    def work(path: Path) -> bool:
        page = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        if page is None:
            return False
        workspace.filter(page, workspace.words)
        plain = [cv2.IMWRITE_TIFF_COMPRESSION, 1]
        return bool(cv2.imwrite(f"{target}/{path.name}", workspace.words, plain))

    if not all(on_all_cores(work, paths)):
        sys.exit("a file could not be read or written")


if __name__ == "__main__":
    commands: dict[str, Callable[[str, str], None]] = {
        "operations": operations,
        "filter": filter_stack,
        "count": count_stack,
        "files": filter_files,
    }
    commands[sys.argv[1]](*sys.argv[2:])
