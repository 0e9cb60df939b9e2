"""The operations of counterparts.py, done with cuCIM and CuPy.

peer_cucim.py operations STACK
peer_cucim.py compile operations STACK SHARE SHARES
"""

import sys
from collections.abc import Callable

import cupy as cp
import numpy as np
import peers
from cucim.skimage import color, filters, measure, morphology, registration, segmentation, util
from cupyx.scipy import ndimage
from peers import Action, Array

Ways = dict[str, list[Action]]
COMPILED_PAGES = 5
PLACE = ["label", "area", "centroid", "bbox"]
INTENSITY = ["intensity_mean", "intensity_std", "intensity_min", "intensity_max"]

# Given samples with a last axis of length 1, it broadcasts them over the three parts of a colour.
tinted = cp.ElementwiseKernel(
    "uint16 sample, float32 low, float32 high, float32 colour",
    "uint8 shown",
    "shown = fminf(fmaxf((sample - low) / (high - low), 0.f), 1.f) * colour + 0.5f",
    "tinted",
)


def percentiles(page: cp.ndarray, shares: cp.ndarray) -> cp.ndarray:
    """To the nearest sample, which is quicker than sorting."""
    below = cp.cumsum(cp.bincount(page.ravel()))
    return cp.searchsorted(below.astype(cp.float64), shares * page.size).astype(cp.float32)


def ways_with_objects(host: Array) -> Ways:
    """For one page."""
    host_labels = peers.labels_of(host)
    page, low_bits = cp.asarray(host), cp.asarray((host // 16).astype(np.uint8))
    mask, labels = cp.asarray(host_labels > 0), cp.asarray(host_labels)
    numbers = cp.asarray(np.arange(host_labels.max() + 1, dtype=np.uint32))
    scores = cp.asarray(np.arange(len(numbers), dtype=np.float32))
    disk = cp.asarray(peers.disk(3).astype(bool))

    def shrink() -> cp.ndarray:
        least = ndimage.minimum_filter(labels, footprint=disk, mode="nearest")
        return labels * (least == ndimage.maximum_filter(labels, footprint=disk, mode="nearest"))

    def prominent() -> cp.ndarray:
        return measure.label((morphology.h_maxima(page, 300) > 0) & (page > peers.MASK_LEVEL))

    def parents() -> cp.ndarray:
        table = measure.regionprops_table(labels, properties=PLACE)
        y, x = (cp.rint(table[f"centroid-{axis}"]).astype(cp.int32) for axis in range(2))
        return labels[y, x]

    def masked_statistics() -> list[cp.ndarray]:
        kept = page[mask]
        return [kept.mean(), kept.std(), kept.min(), kept.max(), kept.sum()]

    def colocalize() -> list[object]:
        manders = [measure.manders_coloc_coeff(image, mask, mask) for image in (page, low_bits)]
        return [measure.pearson_corr_coeff(page, low_bits), *manders]

    return {
        "expand 3": [lambda: segmentation.expand_labels(labels, 3)],
        "expand 10": [lambda: segmentation.expand_labels(labels, 10)],
        "shrink 3": [shrink],
        "skeleton": [lambda: morphology.thin(mask)],
        "maxima prominence": [prominent],
        "threshold mask": [lambda: (page > filters.threshold_otsu(page[mask])) & mask],
        "measure": [lambda: measure.regionprops_table(labels, page, PLACE + INTENSITY)],
        "measure median": [lambda: ndimage.median(page[mask], labels[mask], numbers[1:])],
        "measure parent": [parents],
        "stats mask": [masked_statistics],
        "colocalize": [colocalize],
        "paint": [lambda: util.map_array(labels, numbers, scores)],
    }


def ways_with_samples(host: Array) -> Ways:
    """For one page."""
    page, labels = cp.asarray(host), cp.asarray(peers.labels_of(host))
    half, tails = cp.asarray([0.5]), cp.asarray([0.005, 0.999])
    green, white = (cp.asarray(np.array(rgb, np.float32)) for rgb in ([0, 255, 0], [255] * 3))
    palette = cp.asarray(np.random.default_rng(0).integers(0, 256, (16, 3), np.uint8))
    spectrum = cp.fft.fftn(cp.asarray(np.roll(host, 3, 1).astype(np.float32)))

    def stretched(colour: cp.ndarray) -> cp.ndarray:
        low, high = percentiles(page, tails)
        return tinted(page[..., None], low, high, colour)

    def overlay() -> cp.ndarray:
        outlines = segmentation.find_boundaries(labels, mode="inner")
        return cp.where(outlines[..., None], palette[labels % len(palette)], stretched(white))

    def drift() -> object:
        moving = cp.fft.fftn(page.astype(cp.float32))
        return registration.phase_cross_correlation(
            spectrum, moving, space="fourier", upsample_factor=10
        )

    return {
        "stats median": [lambda: cp.median(page), lambda: percentiles(page, half)],
        "overlay": [overlay],
        "composite": [lambda: stretched(green)],
        "drift": [drift],
        "shift": [lambda: ndimage.shift(page, peers.SHIFT, cp.float32, order=1, mode="nearest")],
    }


def ways_with_stacks(host: Array) -> Ways:
    """For all pages at once."""
    host_labels = peers.labels_of(host[0])
    pages, scores = cp.asarray(host), cp.asarray((host // 16).astype(np.uint8))
    labels = cp.asarray(np.repeat(host_labels[None], len(host), 0))
    values = cp.asarray(np.arange(host_labels.max() + 1, dtype=np.float32))
    kept = cp.asarray(np.arange(len(values)) % 2 == 1)
    colours = cp.asarray(peers.colours_of(host))
    green = cp.asarray(np.array([0, 255, 0], np.float32))
    low, high, zero = np.float32(100), np.float32(3000), np.uint16(0)
    return {
        "mask": [lambda: cp.where(labels != 0, pages, zero)],
        "project median": [lambda: cp.median(pages, axis=0)],
        "project p90": [lambda: cp.percentile(pages, 90, axis=0)],
        "project best": [lambda: cp.take_along_axis(pages, scores.argmax(0)[None], 0)],
        "composite range": [lambda: tinted(pages[..., None], low, high, green)],
        "separate_stains": [lambda: color.separate_stains(colours, color.hed_from_rgb)],
        "median 5 along T": [lambda: ndimage.median_filter(pages, (5, 1, 1), mode="nearest")],
        "mean 5 along T": [lambda: ndimage.uniform_filter1d(pages, 5, 0, cp.float32, "nearest")],
        "paint": [lambda: values[labels]],
        "filter_objects table": [lambda: cp.where(kept[labels], labels, np.uint32(0))],
    }


def groups(source: str) -> list[tuple[Callable[[Array], Ways], Array, int]]:
    """What gives the ways, its input, and the pages in that."""
    host = peers.open_pages(source)
    return [
        (ways_with_objects, host[0], 1),
        (ways_with_samples, host[0], 1),
        (ways_with_stacks, host, len(host)),
    ]


def operations(source: str) -> None:
    for ways_with, host, pages in groups(source):
        with peers.carrying_on(ways_with.__name__):
            peers.print_times(ways_with(host), pages, cp.cuda.Device().synchronize)


def compile_share(_what: str, source: str, share: str, shares: str) -> None:
    """Fills part of CuPy's cache of kernels. What fails is reported when it is timed."""
    actions = []
    for ways_with, host, pages in groups(source):
        with peers.carrying_on(ways_with.__name__):
            found = ways_with(host[:COMPILED_PAGES] if pages > 1 else host)
            actions += [(name, way) for name, ways in found.items() for way in ways]
    for name, action in actions[int(share) :: int(shares)]:
        with peers.carrying_on(name):
            action()
    cp.cuda.Device().synchronize()


if __name__ == "__main__":
    commands: dict[str, Callable[..., None]] = {"operations": operations, "compile": compile_share}
    commands[sys.argv[1]](*sys.argv[2:])
