"""Runs graphs/segment_nuclei.yaml on a drawn scene that holds the cases it was made for."""

import numpy as np
import pytest
import tifffile

Y, X = np.mgrid[:200, :300]
# As (y, x, radius along y, radius along x, photons).
NUCLEI = [
    (40, 40, 12, 12, 1000),
    (40, 100, 12, 12, 400),  # dim
    (40, 160, 10, 10, 3000),  # bright
    (40, 220, 5, 5, 1000),  # small
    (140, 50, 22, 34, 1000),  # large and long
    (110, 150, 12, 12, 1000),  # these two overlap
    (114, 171, 12, 12, 1000),
    (165, 200, 7, 7, 1400),  # these two are small, and touch
    (165, 214, 7, 7, 900),
    (100, 296, 12, 12, 1000),  # cut by the edge
]


def radii_from(y, x, radius_y, radius_x):
    """1 on the outline of an ellipse, and less inside it."""
    return np.hypot((Y - y) / radius_y, (X - x) / radius_x)


def noisy(photons):
    return np.random.default_rng(1).poisson(photons).astype("u2")


def scene():
    """The nuclei on a sloping background, with a nucleolus in one and a speck of debris."""
    radii = np.array([radii_from(*nucleus[:4]) for nucleus in NUCLEI])
    truth = np.where(radii.min(axis=0) <= 1, radii.argmin(axis=0) + 1, 0)
    photons = np.array([0, *(nucleus[4] for nucleus in NUCLEI)])[truth]
    photons[radii_from(140, 55, 4, 4) <= 1] = 100
    photons[radii_from(90, 240, 1.5, 1.5) <= 1] = 1500
    return noisy(300 + X / 2 + photons), truth


@pytest.fixture
def segment(gpipe, source):
    def labels_of(image, *settings):
        tifffile.imwrite("nuclei.tif", image)
        assert (
            "warning" not in gpipe("run", source / "graphs/segment_nuclei.yaml", *settings).stderr
        )
        return tifffile.imread("out/labels.tif")

    return labels_of


@pytest.mark.parametrize(
    ("scale", "offset", "dtype"),
    [(1, 0, "u2"), (10, 5000, "u2"), (1 / 16, 0, "u1"), (1e-4, -1, "f4")],
)
def test_segment_nuclei(segment, scale, offset, dtype):
    image, truth = scene()
    labels = segment((image * scale + offset).astype(dtype))
    assert labels.max() == len(NUCLEI)
    for number, (y, x, *_) in enumerate(NUCLEI, 1):
        found, drawn = labels == labels[y, x], truth == number
        assert (found & drawn).sum() / (found | drawn).sum() > 0.85, (y, x)


@pytest.mark.parametrize("photons", [0, 5, 500])
def test_an_empty_field_has_no_nuclei(segment, photons):
    assert not segment(noisy(np.full(Y.shape, photons))).any()


def test_one_faint_nucleus_is_not_lost_in_the_noise(segment):
    drawn = radii_from(100, 150, 6, 6) <= 1
    labels = segment(noisy(500 + 150 * drawn))
    assert labels.max() == 1
    assert (labels[drawn] == 1).mean() > 0.85


def test_min_signal_drops_what_is_dimmer(segment):
    labels = segment(scene()[0], "min_signal=600")
    assert [labels[y, x] > 0 for y, x, *_ in NUCLEI] == [nucleus[4] > 600 for nucleus in NUCLEI]
