"""Runs the examples in graphs/ on drawn images with known answers. See test_recipes.py too."""

import csv
import math
import re
import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile

GRAPHS = Path(__file__).resolve().parents[2] / "graphs"

HEIGHT, WIDTH = 100, 160
Y, X = np.mgrid[:HEIGHT, :WIDTH]
RADIUS = 12
# As (y, x), in the order of their labels. The last two touch.
CENTRES = [(20, 30), (30, 120), (68, 60), (72, 82)]


@pytest.fixture
def run(gpipe):
    def run_graph(graph, **params):
        settings = [f"{name}={value}" for name, value in params.items()]
        assert "warning" not in gpipe("run", GRAPHS / f"{graph}.yaml", *settings).stderr

    return run_graph


def write(path, samples, axes, **calibration):
    tifffile.imwrite(
        path,
        np.rint(samples).astype("u2"),
        imagej=True,
        resolution=(2, 2),
        metadata={"axes": axes, "unit": "um", **calibration},
    )


def read(name):
    return tifffile.imread(f"out/{name}")


def rows(name):
    with open(f"out/{name}", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def columns(name, *wanted):
    return np.array([[float(row[key]) for key in wanted] for row in rows(name)]).squeeze()


def picture_size(name):
    return struct.unpack(">II", Path("out", name).read_bytes()[16:24])


def assert_near(got, want, tolerance):
    assert np.shape(got) == np.shape(want)
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance)


def distance_to(centre):
    return np.hypot(Y - centre[0], X - centre[1])


def disks(levels, radius=RADIUS):
    """A disk at each of the first centres."""
    drawn = [
        level * (distance_to(at) <= radius) for at, level in zip(CENTRES, levels, strict=False)
    ]
    return np.max([np.zeros(Y.shape), *drawn], axis=0)


def spot(centre, sigma):
    return np.exp(-0.5 * (distance_to(centre) / sigma) ** 2)


def noisy(photons):
    return np.random.default_rng(1).poisson(photons)


def test_every_graph_has_a_test_and_a_description():
    graphs = sorted(GRAPHS.glob("*.yaml"))
    assert graphs
    tests = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
    assert [
        path.name for path in graphs if not re.search(rf"def test_{path.stem}[(_]", tests)
    ] == []
    assert [path.name for path in graphs if "description: " not in path.read_text()] == []


def test_edges(run):
    write("in.tif", noisy(500 + 3 * X + disks([2000, 2000])), "YX")
    run("edges", input="in.tif")
    edges = read("edges.tif")
    off_the_rim = np.min([abs(distance_to(at) - RADIUS) for at in CENTRES[:2]], axis=0)
    assert (edges[off_the_rim < 0.4] == 255).all()
    assert not edges[off_the_rim > 3].any()
    assert np.median(read("slope.tif")[60:]) == pytest.approx(3, abs=0.5)


def test_nuclei(run):
    markers = [300, 900, 1500, 1500]
    debris, nucleolus = distance_to((85, 20)) <= 2, distance_to(CENTRES[0]) <= 4
    dna = 500 + 4 * X + disks([2000] * 4) + 2000 * debris - 2000 * nucleolus
    # The marker reaches past the nuclei, so that its mean does not hang on their exact outlines.
    plane = [dna, 100 + disks(markers, RADIUS + 3)]
    write("in.tif", noisy(np.stack([plane] * 3)), "ZCYX")
    run("nuclei", input="in.tif")
    assert_near(columns("nuclei.csv", "centroid_y", "centroid_x"), CENTRES, 0.5)
    assert columns("nuclei.csv", "area_um2") == pytest.approx(math.pi * RADIUS**2 / 4, rel=0.06)
    assert_near(columns("nuclei.csv", "marker_mean"), np.add(markers, 100), 5)
    assert picture_size("nuclei.png") == (WIDTH, HEIGHT)


def test_nuclei_in_one_channel_without_those_at_the_border(run):
    write("in.tif", noisy(500 + disks([2000] * 4))[15:], "YX")
    run("nuclei", input="in.tif", marker_channel=0, border="drop")
    assert_near(columns("nuclei.csv", "centroid_x"), [x for _, x in CENTRES[1:]], 0.5)


def test_flat_field(run):
    dark, shading = 100 + X % 7, 0.5 + 0.5 * spot((50, 80), 50)
    truth = np.stack([500 + disks([2000] * count) for count in (1, 2, 3)])
    write("in.tif", dark + shading * truth, "TYX")
    write("dark.tif", [dark - 9, dark + 9], "ZYX")
    write("flat.tif", [dark + shading * level for level in (20000, 40000)], "TYX")
    run("flat_field", input="in.tif")
    assert_near(read("corrected.tif"), truth * shading.mean(), 1)


def test_delta_f(run):
    response = np.array([-0.1, 0.1, 0, 0, 0, 0.5, 1.5, 0.2]).reshape(-1, 1, 1) * disks([1, 1])
    write("movie.tif", 100 + (1000 + 10 * X) * (1 + response), "TYX")
    run("delta_f", offset=100)
    assert_near(read("delta_f.tif"), response, 1e-6)
    assert_near(read("delta_f_peak.tif"), response[6], 1e-6)


def test_background_3d(run):
    """A sheet wider than the box survives because it is thin, which no 2-D filter can tell."""
    stack = np.full((9, HEIGHT, WIDTH), 700.0)
    stack[2] += 1000 * (X >= 90)
    stack[6] += disks([2000])
    write("in.tif", stack, "ZYX")
    run("background_3d", input="in.tif")
    flat, projection = read("no_background.tif"), read("projection.tif")
    kept = 1 / sum(math.exp(-0.5 * (dz / 0.5) ** 2) for dz in range(-2, 3))
    assert_near(projection[20, [30, 70, 130]], [2000 * kept, 0, 1000 * kept], 1)
    assert list(flat[:, 20, [30, 130]].argmax(axis=0)) == [6, 2]


def test_difference_of_gaussians(run):
    """Blurring a Gaussian adds to its variance, and blurring a ramp changes nothing."""
    write("in.tif", 500 + 5 * X + 10000 * spot((50, 80), 2), "YX")
    run("difference_of_gaussians", input="in.tif")
    narrow, wide = (40000 / v * spot((50, 80), math.sqrt(v)) for v in (4 + 1.5**2, 4 + 3**2))
    assert_near(read("detail.tif")[:, 12:-12], (narrow - wide)[:, 12:-12], 1)


def test_gradients(run):
    write("in.tif", [X, 1000 + 3 * X - 5 * Y], "CYX")
    run("gradients", input="in.tif", channel=1)
    with tifffile.TiffFile("out/gradients.tif") as file:
        assert file.series[0].axes == "CYX"
        dx, dy = file.asarray()[:, 10:-10, 10:-10]
    assert dx == pytest.approx(3, abs=1e-3)
    assert dy == pytest.approx(-5, abs=1e-3)


def test_spots(run):
    counts, offsets = [3, 0, 1, 4], [(-6, 0), (0, -6), (0, 6), (6, 0)]
    inside = [
        (y + dy, x + dx)
        for (y, x), n in zip(CENTRES, counts, strict=True)
        for dy, dx in offsets[:n]
    ]
    everywhere = sorted([*inside, (90, 140)])
    stack = np.stack([[500 + disks([2000] * 4), 400 + disks([600] * 4)]] * 3)
    for index, at in enumerate(everywhere):
        stack[index % 3, 1] += 3000 * spot(at, 1.3)
    write("in.tif", noisy(stack), "ZCYX")
    run("spots", input="in.tif")
    assert list(columns("spots_per_nucleus.csv", "spots_count")) == counts
    assert_near(columns("spots.csv", "centroid_y", "centroid_x"), everywhere, 0)
    assert picture_size("spots.png") == (WIDTH, HEIGHT)


def test_objects_3d(run):
    """Two of the balls lie above one another, and the first and last slices are empty."""
    balls = [(8, 30, 40), (14, 60, 110), (21, 30, 40)]
    z = np.arange(30).reshape(-1, 1, 1)
    inside = [np.hypot(2 * (z - at[0]), distance_to(at[1:])) <= 10.5 for at in balls]
    write("in.tif", noisy(500 + 2000 * sum(inside)), "ZYX", spacing=1)
    run("objects_3d", input="in.tif")
    assert_near(columns("objects.csv", "centroid_z", "centroid_y", "centroid_x"), balls, 0.1)
    assert columns("objects.csv", "volume_um3") == pytest.approx(4 / 3 * math.pi * 5.25**3, rel=0.1)
    assert [read("objects.tif")[at] for at in balls] == [1, 2, 3]
    assert math.prod(picture_size("objects.png")) >= z.size * WIDTH * HEIGHT


def test_traces(run):
    """The second cell lights up in only one frame."""
    levels = np.array([[2000, 0], [1800, 0], [1600, 2000], [1400, 0]])
    guide = [noisy(500 + disks(frame)) for frame in levels]
    signal = [100 + disks(frame / 2, RADIUS + 3) for frame in levels]
    write("movie.tif", np.stack([guide, signal], axis=1), "TCYX")
    run("traces")
    want = [(t, cell + 1, 100 + level / 2) for (t, cell), level in np.ndenumerate(levels)]
    assert_near(columns("traces.csv", "t", "label", "movie_c1_mean"), want, 1e-6)
    assert picture_size("traces.png") == (WIDTH, HEIGHT)


def test_plate(run):
    wells = {"A1": (4, 300), "A2": (0, 600), "A10": (2, 900)}
    Path("plate").mkdir()
    for well, (count, marker) in wells.items():
        write(f"plate/{well}_dna.tif", noisy(500 + disks([2000] * count)), "YX")
        write(f"plate/{well}_marker.tif", np.full(Y.shape, marker), "YX")
    run("plate")
    assert [(row["well"], int(row["count"])) for row in rows("plate_counts.csv")] == [
        (well, count) for well, (count, _) in wells.items()
    ]
    assert [(row["well"], float(row["marker_mean"])) for row in rows("plate_nuclei.csv")] == [
        (well, marker) for well, (count, marker) in wells.items() for _ in range(count)
    ]
    assert all(picture_size(f"wells/{well}.png") == (WIDTH, HEIGHT) for well in wells)


def test_the_defaults_agree_on_the_nuclei_of_the_sample(gpipe, run):
    """Three graphs find them in three ways: in the mean, in the maximum and in the volume."""
    gpipe("sample", "sample.tif", "--channels", 2)
    found = []
    tables = {"nuclei": "nuclei", "spots": "spots_per_nucleus", "objects_3d": "objects"}
    for graph, table in tables.items():
        run(graph)
        found.append(columns(f"{table}.csv", "centroid_x", "centroid_y") @ [1, 1j])
    assert len(found[0]) >= 10
    for centres in found[1:]:
        assert len(centres) == len(found[0])
        assert abs(centres[:, None] - found[0]).min(axis=0).max() < 2
