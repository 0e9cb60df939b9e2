"""The nuclei analysis with other tools, timed warm on the first pages of a stack.

peer_nuclei.py time OpenCV|cuCIM|pyclesperanto STACK
peer_nuclei.py compile cuCIM STACK SHARE SHARES
"""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import peers
from peers import Array

RADIUS, SEED_WINDOW, GPU_PAGES = 40, 11, 3
COLUMNS = ("area", "centroid", "intensity_mean", "intensity_max")


def with_opencv(page: Array) -> int:
    """Like the other two, gives the number of rows in its table."""
    import cv2
    from scipy.ndimage import binary_fill_holes
    from skimage.filters import threshold_li
    from skimage.measure import regionprops_table
    from skimage.segmentation import watershed

    def blurred(image: Array) -> Array:
        return np.asarray(cv2.GaussianBlur(image, (0, 0), 1))

    cv2.setNumThreads(1)
    flat = cv2.morphologyEx(blurred(page), cv2.MORPH_TOPHAT, peers.disk(RADIUS))
    solid = binary_fill_holes(flat > threshold_li(flat))
    inside = solid.astype(np.uint8)
    height = blurred(cv2.distanceTransform(inside, cv2.DIST_L2, cv2.DIST_MASK_PRECISE))
    peaks = height >= cv2.dilate(height, np.ones((SEED_WINDOW, SEED_WINDOW), np.uint8))
    _, seeds = cv2.connectedComponents(inside * peaks)
    return len(regionprops_table(watershed(-height, seeds, mask=solid), page, COLUMNS)["area"])


def cucim_stages(raw: Array) -> list[Callable[[Any], Any]]:
    """Each takes the result of the one before."""
    from cucim.skimage import filters, measure
    from cupyx.scipy import ndimage

    return [
        lambda page: filters.gaussian(page.astype(np.float32), sigma=1),
        lambda soft: ndimage.white_tophat(soft, 2 * RADIUS + 1),
        lambda flat: flat > filters.threshold_li(flat),
        ndimage.binary_fill_holes,
        measure.label,
        lambda labels: measure.regionprops_table(labels, raw, COLUMNS),
    ]


def with_cucim(page: Array) -> int:
    import cupy

    result = cupy.asarray(page)
    for stage in cucim_stages(result):
        result = stage(result)
    return len({name: cupy.asnumpy(column) for name, column in result.items()}["area"])


def with_pyclesperanto(page: Array) -> int:
    import pyclesperanto as cle

    raw = cle.push(page)
    flat = cle.top_hat(raw, radius_x=RADIUS, radius_y=RADIUS)
    labels = cle.voronoi_otsu_labeling(flat, spot_sigma=4, outline_sigma=1)
    return len(cle.statistics_of_labelled_pixels(raw, labels)["area"])


def print_time(work: Callable[[], list[int]]) -> None:
    start = time.perf_counter()
    counts = work()
    seconds = time.perf_counter() - start
    print(f"microseconds\t{1e6 * seconds / len(counts)}")
    print(f"pages\t{len(counts)}\nobjects\t{np.mean(counts)}")


def time_tool(tool: str, source: str) -> None:
    stack = peers.open_pages(source)
    if tool == "OpenCV":
        pages = list(np.array(stack[: len(os.sched_getaffinity(0))]))
        with_opencv(pages[0][:128, :128])  # The workers inherit its imports.
        with multiprocessing.get_context("fork").Pool(len(pages)) as pool:
            print_time(lambda: pool.map(with_opencv, pages, 1))
    else:
        analyse = {"cuCIM": with_cucim, "pyclesperanto": with_pyclesperanto}[tool]
        pages = list(np.array(stack[:GPU_PAGES]))
        analyse(pages[0])
        print_time(lambda: [analyse(page) for page in pages])


def compile_share(_tool: str, source: str, share: str, shares: str) -> None:
    """Fills part of CuPy's cache of kernels."""
    import cupy

    page = np.array(peers.open_pages(source)[0])
    floats, mask = page.astype(np.float32), page > page.mean()
    like_inputs = [page, floats, floats, mask, mask, mask.astype(np.int32)]
    stages = list(zip(cucim_stages(cupy.asarray(page)), like_inputs, strict=True))
    for stage, like_input in stages[int(share) :: int(shares)]:
        stage(cupy.asarray(like_input))


if __name__ == "__main__":
    commands: dict[str, Callable[..., None]] = {"time": time_tool, "compile": compile_share}
    commands[sys.argv[1]](*sys.argv[2:])
