"""The benchmark's work done with CuPy.

peer_cupy.py operations STACK
peer_cupy.py filter|count STACK OUTPUT
peer_cupy.py compile operations|jobs STACK SHARE SHARES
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


def ways_of_operations(pages: cp.ndarray) -> dict[str, list[Action]]:
    masks, disk = pages > peers.MASK_LEVEL, cp.asarray(peers.disk(15)[None])
    along_x = np.outer([1, 2, 1], [-1, 0, 1]).astype(np.float32)
    sobels = [cp.asarray(np.ascontiguousarray(taps[None])) for taps in (along_x, along_x.T)]
    in_plane = np.pad(EIGHT_NEIGHBOURS[None], ((1, 1), (0, 0), (0, 0)))

    def sobel() -> cp.ndarray:
        return cp.hypot(*(ndimage.correlate(pages, k, cp.float32, "nearest") for k in sobels))

    return {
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


def operations(source: str) -> None:
    pages = cp.asarray(peers.open_pages(source))
    peers.print_times(ways_of_operations(pages), len(pages), cp.cuda.Device().synchronize)


def rounded(pages: cp.ndarray) -> cp.ndarray:
    return cp.rint(pages).astype(cp.uint16)


def filter_stack(source: str, target: str) -> None:
    def work(group: Array) -> Array:
        flat = ndimage.white_tophat(blur(cp.asarray(group), 2), (1, 31, 31))
        return np.asarray(rounded(gradient(flat)).get())

    pages = peers.open_pages(source)
    peers.write_stack(target, map(work, peers.in_groups(pages, LAUNCH_PIXELS)), pages.shape)


def otsu_level(histogram: cp.ndarray, pixels: int) -> cp.ndarray:
    counts = histogram.astype(cp.float64)
    below, moment = cp.cumsum(counts), cp.cumsum(counts * cp.arange(len(counts)))
    spread = (moment[-1] * below - moment * pixels) ** 2
    return cp.argmax(spread / cp.maximum(below * (pixels - below), 1))


def object_pixels(labels: cp.ndarray, page: cp.ndarray) -> list[cp.ndarray]:
    """For each pixel of an object: the object from 0, x, y and the sample."""
    y, x = cp.nonzero(labels)
    return [labels[y, x] - 1, *(values.astype(cp.float64) for values in (x, y, page[y, x]))]


def areas_and_means(objects: cp.ndarray, *values: cp.ndarray) -> cp.ndarray:
    areas = cp.bincount(objects)
    return cp.stack([areas, *(cp.bincount(objects, each) / areas for each in values)], axis=1)


def count_stack(source: str, target: str) -> None:
    def work(host_page: Array) -> Array:
        page = cp.asarray(host_page)
        smooth = rounded(blur(page, 2))
        mask = smooth > otsu_level(cp.bincount(smooth.ravel()), smooth.size)
        labels, _ = ndimage.label(mask, EIGHT_NEIGHBOURS)
        return np.asarray(areas_and_means(*object_pixels(labels, page)).get())

    peers.write_objects(target, map(work, peers.open_pages(source)))


def stages_of_jobs(host: Array) -> list[Action]:
    """Each stage by itself, on data of the types that it gets in its job."""
    pages, floats = cp.asarray(host), cp.asarray(host.astype(np.float32))
    mask = host[0] > peers.MASK_LEVEL
    labels = cp.asarray(mask.astype(np.int32))
    return [
        lambda: (blur(pages, 2), rounded(blur(pages[0], 2))),
        lambda: ndimage.white_tophat(floats, (1, 31, 31)),
        lambda: gradient(floats),
        lambda: cp.bincount(pages[0].ravel()),
        lambda: otsu_level(cp.asarray(np.bincount(host[0].ravel())), host[0].size),
        lambda: ndimage.label(cp.asarray(mask), EIGHT_NEIGHBOURS),
        lambda: object_pixels(labels, pages[0]),
        lambda: areas_and_means(labels.ravel(), cp.asarray(np.ones(mask.size))),
    ]


def compile_share(what: str, source: str, share: str, shares: str) -> None:
    """Fills part of CuPy's cache of kernels, which takes one process alone half a minute or more."""
    host = peers.open_pages(source)[:2]
    if what == "jobs":
        actions = stages_of_jobs(host)
    else:
        actions = [way for ways in ways_of_operations(cp.asarray(host)).values() for way in ways]
    for action in actions[int(share) :: int(shares)]:
        action()
    cp.cuda.Device().synchronize()


if __name__ == "__main__":
    commands: dict[str, Callable[..., None]] = {
        "operations": operations,
        "filter": filter_stack,
        "count": count_stack,
        "compile": compile_share,
    }
    commands[sys.argv[1]](*sys.argv[2:])
