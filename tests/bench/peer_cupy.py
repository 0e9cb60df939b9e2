"""The benchmark's work done with CuPy.

peer_cupy.py operations STACK
peer_cupy.py filter|count STACK OUTPUT
"""

import sys
from collections.abc import Callable

import cupy as cp
import numpy as np
import peers
from cupyx.scipy import ndimage
from peers import Action, Array

LAUNCH_PIXELS = 2**26
EIGHT_NEIGHBOURS = np.ones((3, 3))


def blur(pages: cp.ndarray, sigma: float) -> cp.ndarray:
    sigmas = (0, sigma, sigma)[-pages.ndim :]
    return ndimage.gaussian_filter(pages, sigmas, output=cp.float32, mode="nearest")


def gradient(pages: cp.ndarray) -> cp.ndarray:
    return cp.hypot(*cp.gradient(pages.astype(cp.float32, copy=False), axis=(1, 2)))


def operations(source: str) -> None:
    pages = cp.asarray(peers.open_pages(source))
    masks, disk = pages > peers.MASK_LEVEL, cp.asarray(peers.disk(15)[None])
    along_x = np.outer([1, 2, 1], [-1, 0, 1]).astype(np.float32)
    sobels = [cp.asarray(np.ascontiguousarray(taps[None])) for taps in (along_x, along_x.T)]
    in_plane = np.pad(EIGHT_NEIGHBOURS[None], ((1, 1), (0, 0), (0, 0)))

    def sobel() -> cp.ndarray:
        return cp.hypot(*(ndimage.correlate(pages, k, cp.float32, "nearest") for k in sobels))

    ways: dict[str, list[Action]] = {
        "blur 2": [lambda: blur(pages, 2)],
        "blur 10": [lambda: blur(pages, 10)],
        "gradient": [lambda: gradient(pages)],
        "gradient sobel": [sobel],
        "dilate 3": [lambda: ndimage.grey_dilation(pages, (1, 3, 3))],
        "dilate 31": [lambda: ndimage.grey_dilation(pages, (1, 31, 31))],
        "dilate 101": [lambda: ndimage.grey_dilation(pages, (1, 101, 101))],
        "tophat 31": [lambda: ndimage.white_tophat(pages, (1, 31, 31))],
        "tophat disk 15": [lambda: ndimage.white_tophat(pages, footprint=disk)],
        "median 3": [lambda: ndimage.median_filter(pages, (1, 3, 3))],
        "median 5": [lambda: ndimage.median_filter(pages, (1, 5, 5))],
        "label": [
            lambda: [ndimage.label(mask, EIGHT_NEIGHBOURS) for mask in masks],
            lambda: ndimage.label(masks, in_plane),
        ],
        "distance": [
            lambda: [ndimage.distance_transform_edt(m, float64_distances=False) for m in masks]
        ],
    }
    peers.print_times(ways, len(pages), cp.cuda.Device().synchronize)


def filter_stack(source: str, target: str) -> None:
    def work(group: Array) -> Array:
        flat = ndimage.white_tophat(blur(cp.asarray(group), 2), (1, 31, 31))
        return np.asarray(cp.rint(gradient(flat)).astype(cp.uint16).get())

    pages = peers.open_pages(source)
    peers.write_stack(target, map(work, peers.in_groups(pages, LAUNCH_PIXELS)), pages.shape)


def otsu_level(page: cp.ndarray) -> cp.ndarray:
    counts = cp.bincount(page.ravel()).astype(cp.float64)
    below, moment = cp.cumsum(counts), cp.cumsum(counts * cp.arange(len(counts)))
    spread = (moment[-1] * below - moment * page.size) ** 2
    return cp.argmax(spread / cp.maximum(below * (page.size - below), 1))


def count_stack(source: str, target: str) -> None:
    def work(host_page: Array) -> Array:
        page = cp.asarray(host_page)
        smooth = cp.rint(blur(page, 2)).astype(cp.uint16)
        labels, _ = ndimage.label(smooth > otsu_level(smooth), EIGHT_NEIGHBOURS)
        y, x = cp.nonzero(labels)
        objects = labels[y, x] - 1
        areas = cp.bincount(objects)
        means = [cp.bincount(objects, v.astype(cp.float64)) / areas for v in (x, y, page[y, x])]
        return np.asarray(cp.stack([areas, *means], axis=1).get())

    peers.write_objects(target, map(work, peers.open_pages(source)))


if __name__ == "__main__":
    commands: dict[str, Callable[..., None]] = {
        "operations": operations,
        "filter": filter_stack,
        "count": count_stack,
    }
    commands[sys.argv[1]](*sys.argv[2:])
