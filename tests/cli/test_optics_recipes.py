"""The recipes for focus and deconvolution, on scenes whose answers were planted in them."""

import numpy as np
import pytest
import tifffile
from scenes import OFFSET, Canvas, expose, numbers, picture, rows, write
from scipy import ndimage

SLICES = 15


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def through_focus(scene, sharpest):
    """It bleaches by a third from the first slice to the last."""
    return np.array(
        [ndimage.gaussian_filter(scene, 0.8 * abs(z - sharpest)) * 0.97**z for z in range(SLICES)]
    )


def dim_scene(rng):
    canvas = Canvas(96, 192)
    return 10 + canvas.disks(canvas.scatter(rng, 50, 16), 3, 80)


def test_focus_gives_all_channels_the_sharpest_slice(gpipe, source, rng):
    stack = np.stack([through_focus(dim_scene(rng), z) for z in (7, 2)], axis=1)
    write("in.tif", stack := expose(rng, stack), "ZCYX")
    gpipe("run", source / "graphs/focus.yaml", "input=in.tif")
    np.testing.assert_array_equal(tifffile.imread("out/best_slice.tif"), stack[7])
    assert list(numbers(rows("focus.csv", is_best="1"), "z")) == [7]
    assert picture("focus_before.png").shape == picture("focus_after.png").shape == (96, 192, 3)


def test_focus_gives_each_half_its_own_slice(gpipe, source, rng):
    scene = dim_scene(rng)
    halves = [through_focus(scene, 3)[..., :96], through_focus(scene, 11)[..., 96:]]
    depths = np.broadcast_to(np.arange(SLICES)[:, None, None], (SLICES, 96, 192))
    write("in.tif", np.stack([expose(rng, np.concatenate(halves, axis=2)), depths], axis=1), "ZCYX")
    gpipe("run", source / "graphs/focus.yaml", "input=in.tif")
    taken = tifffile.imread("out/in_focus.tif")[1]
    for half, sharpest in ((taken[:, :80], 3), (taken[:, 112:], 11)):
        assert np.median(half) == sharpest and (abs(half - float(sharpest)) <= 1).mean() > 0.99


def test_deconvolve_keeps_beads_on_their_voxels_and_narrows_them(gpipe, source, rng):
    z, y, x = np.mgrid[-7:8, -5:6, -5:6]
    psf = np.exp(-(z**2) / 18 - (y**2 + x**2) / 4) * (1 + 0.6 * np.tanh(z / 2 + x))
    beads = [(12, 14, 15), (20, 40, 22), (16, 25, 47)]
    points = np.zeros((32, 56, 64))
    points[tuple(np.transpose(beads))] = 1e6
    blurred = ndimage.convolve(points, psf / psf.sum())
    write("stack.tif", expose(rng, blurred), "ZYX")
    write("psf.tif", 30_000 * psf, "ZYX")
    gpipe("run", source / "graphs/deconvolve.yaml", f"offset={OFFSET}", "iterations=40")
    sharp = tifffile.imread("out/deconvolved.tif")
    for z, y, x in beads:
        box = sharp[z - 8 : z + 9, y - 6 : y + 7, x - 6 : x + 7]
        assert np.unravel_index(box.argmax(), box.shape) == (8, 6, 6)
        assert box.sum() == pytest.approx(1e6, rel=0.02)
        before, after = ((v[:, y, x] > v[:, y, x].max() / 2).sum() for v in (blurred, sharp))
        assert after <= before / 2
    assert picture("deconvolved_after.png").mean() < picture("deconvolved_before.png").mean()
