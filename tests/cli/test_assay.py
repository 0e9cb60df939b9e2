"""One graph that goes from a plate's images and layout to a table of wells, and to pictures."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from scenes import RED, Canvas, expose, numbers, painted, picture, rows

ASSAY = """
wildcards: {well: "[A-P][0-9]+"}
nodes:
  raw:     {op: load, path: "plate/{well}_s{site}.tif"}
  layout:  {op: load, path: layout.csv}                  # well,drug,dose
  dna:     {op: select, in: raw, c: DAPI}
  gfp:     {op: select, in: raw, c: GFP}
  soft:    {op: blur, in: dna, sigma: 1.5}
  bright:  {op: threshold, in: soft, method: otsu, min: 300}
  nuclei:  {op: split, in: bright, size: 11}
  cells:   {op: expand, in: nuclei, distance: 3um}
  rings:   {op: mask, in: cells, outside: nuclei}
  inner:   {op: measure, in: nuclei, intensity: [gfp]}
  outer:   {op: measure, in: rings, intensity: [gfp]}
  both:    {op: join, in: [inner, outer]}
  rows:    {op: derive, in: both, columns: {ratio: gfp_mean / outer_gfp_mean}}
  wells:
    op: summarize
    in: rows
    by: [well]
    columns: {cells: count(), ratio: median(ratio), percent: 100 * mean(ratio > 1.5)}
  result:  {op: join, in: [wells, layout]}
  hits:    {op: filter_rows, in: rows, where: ratio > 1.5}
  chosen:  {op: filter_objects, in: nuclei, table: hits}
  colour:  {op: composite, in: raw}
  picture: {op: overlay, in: colour, outlines: [cells, chosen], colors: [white, red]}
  out1:    {op: save, in: result, path: out/wells.csv}
  out2:    {op: save, in: picture, path: "out/{well}_s{site}.jpg"}
  exact:   {op: save, in: picture, path: "out/{well}_s{site}.png"}
"""
CANVAS, RADIUS, RING = Canvas(120, 160), 10, 6
# The ratio of each cell, in each site of each well.
WELLS = {"A01": [[1, 1, 0.6], [1, 2.5]], "B12": [[3, 2, 2], [0.8]], "C03": [[], []]}


def plant_site(rng, name, ratios):
    """GFP comes first in the file, in green; DAPI is blue. Gives the places of the cells."""
    places = CANVAS.scatter(rng, len(ratios), 40, jitter=1)
    nuclei = CANVAS.disks(places, RADIUS, 1000 * np.array(ratios))
    gfp = np.where(nuclei, nuclei - 100, CANVAS.disks(places, RADIUS + RING + 2, 900))
    tifffile.imwrite(
        f"plate/{name}.tif",
        expose(rng, [gfp, 20 + CANVAS.disks(places, RADIUS, 1000)]).astype("u2"),
        ome=True,
        metadata={
            "axes": "CYX",
            "PhysicalSizeX": 0.5,
            "PhysicalSizeY": 0.5,
            "Channel": {"Name": ["GFP", "DAPI"], "Color": [0x00FF00FF, 0x0000FFFF]},
        },
    )
    return places


def check_picture(drawn, places, ratios):
    white, red = painted(drawn, 255), painted(drawn, RED)
    for at, ratio in zip(places, ratios, strict=True):
        distance = CANVAS.distance(at)
        assert white[abs(distance - RADIUS - RING) < 2].sum() > 70
        assert (red[abs(distance - RADIUS) < 2].sum() > 40) == (ratio > 1.5)
        assert drawn[at][0] == 0
        assert drawn[at][2] > 200
    assert not (white | red)[CANVAS.disks(places, RADIUS + RING + 2) == 0].any()


def test_a_whole_assay(gpipe):
    rng = np.random.default_rng(1)
    Path("plate").mkdir()
    sites = {f"{well}_s{n}": each for well in WELLS for n, each in enumerate(WELLS[well], 1)}
    places = {name: plant_site(rng, name, ratios) for name, ratios in sites.items()}
    plant_site(rng, "blank_s1", [3])
    Path("layout.csv").write_text("well,drug,dose\nB12,b,10\nA1,a,0\nC3,c,0.1\n")
    Path("assay.yaml").write_text(ASSAY)
    assert "warning" not in gpipe("run", "assay.yaml").stderr

    table = rows("wells.csv")
    assert [(row["well"], row["cells"], row["drug"], row["dose"]) for row in table] == [
        ("A01", "5", "a", "0"),
        ("B12", "4", "b", "10"),
        ("C03", "0", "c", "0.1"),
    ]
    assert numbers(table, "ratio") == pytest.approx([1, 2, np.nan], rel=0.05, nan_ok=True)
    assert numbers(table, "percent") == pytest.approx([20, 75, np.nan], nan_ok=True)
    for name, ratios in sites.items():
        exact = picture(f"{name}.png")
        check_picture(exact, places[name], ratios)
        if ratios:  # an empty site's noise is stretched, and JPEG smooths it
            assert abs(picture(f"{name}.jpg") - exact.astype(int)).mean() < 8
