"""Runs each recipe in graphs/ on a scene whose answer was planted in it."""

import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
import tifffile
from scenes import (
    CYAN,
    MAGENTA,
    OFFSET,
    ORANGE,
    RED,
    YELLOW,
    Canvas,
    by_place,
    coloured,
    colours,
    expose,
    number_at,
    numbers,
    painted,
    picture,
    rows,
    write,
)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def run(gpipe, source):
    def run_recipe(name, *options, **params):
        settings = [f"{key}={value}" for key, value in params.items()]
        said = gpipe("run", source / f"graphs/{name}.yaml", *settings, *options).stderr
        assert "warning" not in said

    return run_recipe


def assert_numbered(drawn, places, table):
    assert [number_at(drawn, at) for at in places] == list(numbers(table, "label"))


def test_no_recipe_has_over_20_nodes(source):
    for path in (source / "graphs").glob("*.yaml"):
        assert 0 < len(re.findall(r"\bop: ", path.read_text())) <= 20, path.name


def test_count_nuclei(run, rng):
    canvas, radius = Canvas(168, 224), 10
    # For each site, the single nuclei and the touching pairs.
    wells = {
        "A01": [(5, 2), (3, 0)],
        "A02": [(0, 0), (4, 3)],
        "B01": [(0, 0), (0, 0)],
        "B10": [(1, 0), (6, 5)],
    }
    planted = {}
    for well, sites in wells.items():
        for site, (singles, pairs) in enumerate(sites, 1):
            places = canvas.scatter(rng, singles + pairs, 56)
            places[singles:] = [(y, x + dx) for y, x in places[singles:] for dx in (-9, 9)]
            planted[well, str(site)] = places
            photons = 50 + canvas.disks(places, radius, 1000)
            write(f"plate/{well}_s{site}.tif", expose(rng, photons))
    Path("layout.csv").write_text("well,drug,dose\nB10,d,10\nA1,a,0\nA2,b,0.1\nB1,c,1\n")
    run("count_nuclei", numbers="true")

    sites, treated = rows("site_counts.csv"), rows("well_counts.csv")
    assert [((row["well"], row["site"]), int(row["count"])) for row in sites] == [
        (key, len(places)) for key, places in planted.items()
    ]
    assert [(row["well"], row["count"], row["drug"], row["dose"]) for row in treated] == [
        ("A01", "12", "a", "0"),
        ("A02", "10", "b", "0.1"),
        ("B01", "0", "c", "1"),
        ("B10", "17", "d", "10"),
    ]
    for row in sites + treated:
        want = math.pi * radius**2 if int(row["count"]) else math.nan
        assert float(row["mean_area"]) == pytest.approx(want, rel=0.06, nan_ok=True)
    for (well, site), places in planted.items():
        drawn = picture(f"counted/{well}_s{site}.png")
        assert {number_at(drawn, at) for at in places} == set(range(1, len(places) + 1))
        outlines = coloured(drawn)
        assert not outlines[canvas.disks(places, radius + 2) == 0].any()
        assert all(outlines[canvas.distance(at) <= radius].sum() > 40 for at in places)


def test_translocation(run, rng):
    canvas, radius = Canvas(260, 360), 28
    # The first lies in a corner, behind the next two. Then come a pair, and one on the edge.
    places = [
        (259, 359),
        (259, 321),
        (221, 359),
        (110, 120),
        (110, 172),
        (250, 90),
        (40, 40),
        (55, 290),
    ]
    ratios = np.array([3, 0.5, 2, 0.8, 2.5, 1.2, 3, 1.8])
    cytoplasm = rng.uniform(800, 1200, len(places))
    distances = np.array([canvas.distance(at) for at in places])
    cell, depth = distances.argmin(axis=0), distances.min(axis=0)
    reporter = cytoplasm[cell] * np.where(depth <= radius, ratios[cell], depth <= radius + 9)
    photons = np.array([1000 * (depth <= radius), reporter]) + 50
    write("plate/A01_s1.tif", expose(rng, photons), "CYX")
    write("plate/A02_s1.tif", expose(rng, np.full(photons.shape, 50)), "CYX")
    run("translocation")

    cells = by_place(rows("cell_ratios.csv"), places, radius / 2)
    assert numbers(cells[1:], "ring") == pytest.approx(cytoplasm[1:], rel=0.03)
    assert numbers(cells, "ratio") == pytest.approx([math.nan, *ratios[1:]], rel=0.03, nan_ok=True)
    wells = numbers(rows("well_ratios.csv"), "cells", "measured", "median_ratio", "percent_nuclear")
    assert wells[0] == pytest.approx([8, 7, 1.8, 100 * 4 / 7], rel=0.03)
    assert wells[1] == pytest.approx([0, 0, math.nan, math.nan], nan_ok=True)
    drawn, seen = picture("rings/A01_s1.png"), set()
    for lone in map(canvas.distance, places[-2:]):
        inner, outer = (colours(drawn, abs(lone - radius - out) < 1) for out in (-0.5, 3.5))
        assert len(inner) == 1
        assert inner == outer
        seen |= inner
    assert len(seen) == 2
    assert_numbered(drawn, places[-2:], cells[-2:])


def test_percent_positive(run, rng):
    canvas, radius = Canvas(224, 224), 8
    wells = {"A01": (40, 0), "A02": (40, 10), "A03": (40, 40), "A04": (0, 0)}
    planted = {}
    for well, (cells, positive) in wells.items():
        *places, debris = canvas.scatter(rng, cells + 1, 32)
        planted[well] = places, np.arange(cells) < positive
        marker = canvas.disks(places, radius, np.where(planted[well][1], 900, 100))
        photons = [canvas.disks(places, radius, 1000), marker + canvas.disks([debris], 9, 20000)]
        write(f"plate/{well}_s1.tif", expose(rng, np.add(photons, 50)), "CYX")
    run("percent_positive")

    table = rows("percent_positive.csv")
    assert [row["well"] for row in table] == list(wells)
    np.testing.assert_array_equal(
        numbers(table, "cells", "positive", "percent"),
        [[40, 0, 0], [40, 10, 25], [40, 40, 100], [0, 0, math.nan]],
    )
    for well, (places, calls) in planted.items():
        cells = by_place(rows("cell_calls.csv", well=well), places, 0.5)
        assert list(numbers(cells, "positive")) == list(calls)
        drawn = picture(f"calls/{well}_s1.png")
        for at, call in zip(places, calls, strict=True):
            assert colours(drawn, canvas.distance(at) <= radius + 2) == {ORANGE if call else CYAN}
            assert (drawn[at[0] + 6, at[1], 0] > 128) == call
        assert_numbered(drawn, places, cells)


@pytest.mark.parametrize("focus_sigma", [0.7, 0])
def test_foci(run, rng, focus_sigma):
    canvas, radius, height, sigma = Canvas(190, 200), 40, 2000, 1.2
    nuclei, counts = [(45, 45), (47, 150), (140, 48), (143, 150)], [0, 1, 5, 20]
    grid = [(dy, dx) for dy in range(-22, 23, 11) for dx in range(-22, 23, 11)]
    foci = [
        (y + dy, x + dx)
        for (y, x), count in zip(nuclei, counts, strict=True)
        for dy, dx in rng.choice(grid, count, replace=False)
    ] + [(95, 100), (8, 100), (95, 190)]
    glow = canvas.disks(nuclei, radius, [900, 100, 600, 300])
    photons = [canvas.disks(nuclei, radius, 1000), glow + height * canvas.spots(foci, sigma)]
    image = expose(rng, np.add(photons, 50))
    # The only focus of the second nucleus has two equal tops, with a shallow dip between them.
    y, x = foci[0]
    image[1, y, [x - 1, x + 1]] = image[1, y, x] + 50
    write("images/a.tif", image, "CYX")
    write("images/empty.tif", expose(rng, np.full(image.shape, 50)), "CYX")
    run("foci", focus_sigma=focus_sigma, prominence=200 if focus_sigma else 400)

    totals = by_place(rows("foci_per_nucleus.csv"), nuclei, 0.5)
    listed = by_place(rows("foci.csv"), foci, 1)
    parents, light = numbers(listed, "nuclei_label", "intensity_sum").T
    labels = numbers(totals, "label")
    assert list(numbers(totals, "foci_count")) == counts
    assert list(parents) == [*np.repeat(labels, counts), 0, 0, 0]
    sums = [light[parents == label].sum() for label in labels]
    assert numbers(totals, "intensity_sum") == pytest.approx(sums, rel=1e-6)
    if focus_sigma:
        assert light[1:] == pytest.approx(height * 2 * math.pi * sigma**2, rel=0.1)
    drawn = picture("foci/a.png")
    cyan, orange = painted(drawn, CYAN), painted(drawn, ORANGE)
    assert all(cyan[abs(canvas.distance(at) - radius) < 2].sum() > 200 for at in nuclei)
    assert all(orange[canvas.distance(at) < 6].sum() > 15 for at in foci)
    assert not orange[canvas.disks(foci, 7) == 0].any()
    assert_numbered(drawn, nuclei, totals)


def test_foci_that_lie_above_one_another(run, rng):
    canvas, z = Canvas(64, 64), np.arange(15).reshape(-1, 1, 1)
    nucleus = np.hypot(2 * (z - 7), canvas.distance((32, 32))) <= 14
    foci = [(4, 32, 32), (10, 32, 32), (7, 25, 38)]
    spots = sum(np.exp(-0.5 * (z - at[0]) ** 2) * canvas.spots([at[1:]], 1.2) for at in foci)
    photons = np.stack([1000 * nucleus, 2000 * spots], axis=1) + 50
    write("images/a.tif", expose(rng, photons), "ZCYX", spacing=1)
    run("foci")
    by_place(rows("foci.csv"), foci, 0.5, ("centroid_z", "centroid_y", "centroid_x"))
    assert list(numbers(rows("foci_per_nucleus.csv"), "foci_count")) == [3]


@pytest.mark.parametrize("offset", [0, OFFSET])
def test_colocalization(run, rng, offset):
    canvas = Canvas(200, 200)
    places = canvas.scatter(rng, 50, 20)
    photons = [20 + 1000 * canvas.spots(some, 2) for some in (places[:40], places[30:])]
    write("images/spots.tif", offset + rng.poisson(photons), "CYX")
    run("colocalization", numbers="false")
    (manders,) = numbers(rows("colocalization_per_image.csv", image="spots"), "m1", "m2")
    assert manders == pytest.approx([0.25, 0.5], abs=0.02)
    drawn = picture("colocalization/spots.png")
    lit = [tuple(drawn[at] > 128) for at in places]
    assert lit == 30 * [(0, 1, 0)] + 10 * [(1, 1, 1)] + 10 * [(1, 0, 1)]


def test_colocalization_in_each_cell(run, rng):
    canvas, places = Canvas(100, 180), [(48, 45), (52, 130)]
    first = rng.integers(200, 1000, canvas.shape)
    second = np.where(canvas.x < 90, 2 * first + 30, 1500 - first)
    write("images/cells.tif", np.add([first, second, canvas.disks(places, 28, 900)], OFFSET), "CYX")
    run("colocalization", cell_channel=2)
    cells = rows("colocalization_per_cell.csv")
    assert numbers(cells, "pearson") == pytest.approx([1, -1], abs=1e-6)
    drawn = picture("colocalization/cells.png")
    outlines = painted(drawn, YELLOW)
    assert all(outlines[abs(canvas.distance(at) - 28) < 6].sum() > 150 for at in places)
    assert_numbered(drawn, places, cells)


def plant_plate(rng, plate, canvas, field, images):
    """Cells lie anywhere, but the first images have only one each. Gives the places of those."""
    fixed = [(10, 10), (140, 140), (269, 269), (10, 269)]
    for index in range(images):
        places = fixed[index : index + 1] or rng.uniform(0, canvas.shape, (8, 2))
        cells = canvas.disks(places, 6, 2000)
        debris = canvas.disks([(70, 120)], 14, 40000 * (index == 5))
        write(f"plates/{plate}/{index}.tif", expose(rng, field * (1000 + cells + debris)))
    return fixed


def test_illumination(run, rng):
    canvas = Canvas(280, 280)
    falls = {"p1": canvas.distance((140, 140)) ** 2, "p2": canvas.x + canvas.y / 2}
    fields = {plate: 1 - 0.5 * fall / fall.max() for plate, fall in falls.items()}
    for plate, field in fields.items():
        fixed = plant_plate(rng, plate, canvas, field, 48)
    run("illumination", "--report", "report.json")

    # Each image is read once for its plate's field, and once to be corrected.
    assert json.loads(Path("report.json").read_text())["planes_read"] == 2 * 96
    for plate, field in fields.items():
        found = tifffile.imread(f"out/fields/{plate}.tif")
        np.testing.assert_allclose(found, field / field.mean(), rtol=0.02)
        np.testing.assert_allclose(picture(f"fields/{plate}.png"), found * 255 / 2, atol=0.51)
        cells = [
            tifffile.imread(f"out/corrected/{plate}/{index}.tif")[canvas.distance(at) <= 6].mean()
            for index, at in enumerate(fixed)
        ]
        assert max(cells) / min(cells) < 1.03
        assert cells[1] == pytest.approx(3000 * field.mean(), rel=0.03)
        assert len(list(Path("out/corrected", plate).iterdir())) == 48


def test_nuclei_3d(gpipe, run, rng):
    voxel = np.array([1, 0.3, 0.3])
    grid = np.moveaxis(np.mgrid[:28, :140, :180], 0, -1) * voxel
    # In micrometres, as (z, y, x). The last two touch along Z.
    places = [(rng.uniform(8, 19), y, x) for y in (8, 21, 34) for x in (8, 21, 34, 46)][:10]
    places += [(9, 34, 34), (17.5, 34, 34)]
    radii = np.array([*rng.uniform(3.5, 5, 10), 4.5, 4.5])
    specks = [((6, 34, 46), 1.5), ((20, 36, 48), 1.2)]
    balls = [*zip(places, radii, strict=True), *specks]
    inside = np.any([np.linalg.norm(grid - at, axis=-1) <= radius for at, radius in balls], axis=0)
    write("in.tif", expose(rng, 50 + 1000 * inside), "ZYX", pixel_size=0.3, spacing=1)
    run("nuclei_3d", input="in.tif", numbers="true")

    centroid = ("centroid_z_um", "centroid_y_um", "centroid_x_um")
    nuclei = by_place(rows("nuclei_3d.csv"), places, voxel / 2, centroid)
    assert numbers(nuclei, "volume_um3") == pytest.approx(4 / 3 * math.pi * radii**3, rel=0.1)
    assert numbers(nuclei, "dna_mean") == pytest.approx(OFFSET + 1050, rel=0.05)
    assert [row["count"] for row in rows("nuclei_3d_count.csv")] == ["12"]
    sheet = picture("nuclei_3d.png")
    across = sheet.shape[1] // 180
    for (z, y, x), nucleus in zip(np.array(places) / voxel, nuclei, strict=True):
        for row, column in (divmod(round(z) + dz, across) for dz in (-2, 0, 2)):
            drawn = sheet[row * 140 :, column * 180 :][:140, :180]
            assert number_at(drawn, (y, x)) == int(nucleus["label"])

    Path("again.yaml").write_text("""nodes:
      dna:    {op: load, path: in.tif}
      nuclei: {op: load, path: out/nuclei_3d.tif, kind: labels, per: volume}
      rows:   {op: measure, in: nuclei, intensity: [dna], statistics: [mean], units: true}
      out:    {op: save, in: rows, path: out/again.csv}
    """)
    gpipe("run", "again.yaml")
    assert rows("again.csv") == rows("nuclei_3d.csv")


def test_wound(run, rng):
    canvas = Canvas(160, 400)
    wells = {"A1": {0: 200, 6: 100, 24: 0}, "A2": {0: 160, 6: 120, 24: 80}}
    for well, widths in wells.items():
        for hour, width in widths.items():
            cells = np.kron(rng.uniform(-0.3, 0.3, (40, 100)), np.ones((4, 4)))
            lamp = rng.uniform(1500, 3000) * (1 - canvas.x / 2000)
            photons = lamp * (1 + cells * (abs(canvas.x - 199.5) > width / 2))
            write(f"wound/{well}_{hour}h.tif", expose(rng, photons))
    run("wound")

    for well, widths in wells.items():
        table, want = rows("wound.csv", well=well), np.array(list(widths.values()))
        assert list(numbers(table, "hour")) == list(widths)
        assert not numbers(table, "since_hour").any()
        assert numbers(table, "percent_closed") == pytest.approx(100 * (1 - want / want[0]), abs=5)
        assert numbers(table, "area") / 160 == pytest.approx(want, abs=15)
    assert rows("wound.csv", well="A1", hour="24")[0]["area"] == "0"
    outline = painted(picture("wound/A1_6h.png"), RED)
    assert outline.any(axis=1).all()
    assert abs(canvas.x[outline] - 199.5) == pytest.approx(50, abs=12)


def test_neurites(run, rng):
    canvas = Canvas(400, 540)
    for degrees in (0, 22.5, 45):
        write(f"images/{degrees}.tif", expose(rng, 50 + 600 * canvas.line(degrees, 500, 5)))
    write("images/empty.tif", expose(rng, np.full(canvas.shape, 50)))
    run("neurites")

    lengths = {row["image"]: float(row["length_um"]) for row in rows("neurites.csv")}
    assert lengths == pytest.approx({"0": 250, "22.5": 250 * 1.08, "45": 250, "empty": 0}, rel=0.02)
    skeleton = painted(picture("neurites/45.png"), MAGENTA)
    assert skeleton.sum() > 340
    assert canvas.line(45, 500, 5)[skeleton].all()


def test_cellpose_masks(run, rng):
    """Cellpose's numbers need not be in raster order, and its masks have no calibration."""
    canvas, places, labels = (
        Canvas(80, 120),
        [(20, 20), (22, 60), (60, 90), (76, 30)],
        [7, 2, 300, 4],
    )
    levels = np.array([[400, 800, 1200, 1600], [900, 700, 500, 300]])
    for name, count in {"full": 4, "none": 0}.items():
        photons = [canvas.disks(places[:count], 10, each[:count]) for each in levels]
        write(f"images/{name}.tif", expose(rng, photons), "CYX")
        masks = canvas.disks(places[:count], 10, labels[:count]).astype("u2")
        tifffile.imwrite(f"images/{name}_cp_masks.tif", masks, compression="zlib")
    for ending in ("flows", "flows_cp_masks", "dP_cp_masks"):
        tifffile.imwrite(f"images/full_{ending}.tif", np.zeros(canvas.shape, "f4"))
    run("cellpose_masks", border="drop")

    cells = by_place(rows("cells.csv"), places[:3], 0)
    assert list(numbers(cells, "label")) == labels[:3]
    means = numbers(cells, "raw_c0_mean", "raw_c1_mean")
    assert means == pytest.approx(OFFSET + levels.T[:3], rel=0.01)
    counts = [(row["image"], row["count"]) for row in rows("cell_counts.csv")]
    assert counts == [("full", "3"), ("none", "0")]
    drawn = picture("cells/full.png")
    assert [number_at(drawn, at) for at in places[:3]] == labels[:3]
    outlined = [painted(drawn, YELLOW)[canvas.distance(at) <= 10].sum() > 30 for at in places]
    assert outlined == [True, True, True, False]
