"""Runs the recipes for movies on scenes whose answers were planted in them."""

import numpy as np
import pytest
import tifffile
from scenes import Canvas, by_place, colours, expose, number_at, numbers, picture, rows, write


@pytest.fixture
def run(gpipe, source):
    def run_recipe(name):
        assert "warning" not in gpipe("run", source / f"graphs/{name}.yaml").stderr

    return run_recipe


def test_calcium(run):
    rng, canvas, frames, radius = np.random.default_rng(1), Canvas(112, 140), 300, 7
    cells = [(y, x) for y in (26, 56, 86) for x in (24, 48, 72, 96, 120)]
    cells = np.array(cells) + rng.integers(-2, 3, (15, 2))
    cells[0] = (30, 9)  # The drift takes nearly half of it out of view.
    silent, t = 7, np.arange(frames)
    drift = 9 * np.stack([np.sin(t / 37), -np.sin(t / 61)], axis=1)
    peaks = rng.integers(5, frames - 20, 15)
    peaks[0] = 96
    activity = np.where(t[:, None] >= peaks, 0.5 * np.exp(-abs(t[:, None] - peaks) / 4), 0)
    activity[:, silent] = 0
    levels = rng.uniform(400, 900, 15) * (1 + activity)

    movie = np.full((frames, *canvas.shape), 20.0)
    for frame, moved, brightness in zip(movie, drift, levels, strict=True):
        for (y, x), level in zip(cells + moved, brightness, strict=True):
            near = np.s_[max(int(y) - 9, 0) : int(y) + 11, max(int(x) - 9, 0) : int(x) + 11]
            rim = radius + 1.5 - np.hypot(canvas.y[near] - y, canvas.x[near] - x)
            frame[near] += (level - 20) * np.clip(rim, 0, 1)
    write("movies/slice.tif", expose(rng, movie), "TYX", finterval=0.1)
    write("regions/slice.tif", canvas.disks(cells, radius - 1, np.arange(1, 16)))
    run("calcium")

    assert abs(numbers(rows("drift.csv"), "shift_y", "shift_x") + drift).max() < 0.2
    for cell, peak in enumerate(peaks):
        trace = rows("calcium.csv", label=str(cell + 1))
        time_s, f, f0, dff = numbers(trace, "time_s", "f", "f0", "dff").T
        assert time_s == pytest.approx(0.1 * t)
        assert f == pytest.approx(levels[:, cell], rel=0.03)
        assert f0 == pytest.approx(levels[0, cell], rel=0.01)
        if cell == silent:
            assert abs(dff).max() < 0.05
        else:
            assert (dff.argmax(), dff.max()) == (peak, pytest.approx(0.5, rel=0.1))
    assert numbers(rows("calcium.csv", label="1"), "in_view").min() < 0.6

    before, after = (picture(f"calcium/slice_{name}.png") for name in ("before", "after"))
    for drawn in before, after:
        assert [number_at(drawn, at) for at in cells] == list(range(1, 16))
    between = canvas.disks(cells, radius + 3) == 0
    assert after[between].max() < 20 < 50 < before[between].max()


def test_tracking(run):
    rng, canvas, frames, radius = np.random.default_rng(1), Canvas(260, 260), 12, 6
    # Where each disk starts, and its move in each frame.
    paths = np.array(
        [
            [(20, 20), (0, 18)],  # outruns its own width
            [(55, 30), (1, 4)],  # is missing for a frame
            [(95, -24), (0, 8)],  # enters
            [(95, 213), (0, 7)],  # leaves
            [(125, 30), (2, 1)],  # this and the next swap their raster order
            [(147, 90), (-2, 1)],
            [(140, 170), (1.5, 2.5)],
            [(190, 60), (3, -3)],
            [(235, 130), (-2.5, 0)],
            [(190, 230), (4, -1)],
        ]
    )
    places = paths[:, 0] + np.arange(frames)[:, None, None] * paths[:, 1]
    shown = np.ones((frames, 10), bool)
    shown[5, 1] = False
    movie = [20 + canvas.disks(at[on], radius, 1500) for at, on in zip(places, shown, strict=True)]
    write("movies/cells.tif", expose(rng, np.array(movie)), "TYX", finterval=30)
    run("tracking")

    whole = shown & (places > radius + 1).all(axis=2) & (places < 258 - radius).all(axis=2)
    film = tifffile.imread("out/tracks/cells.tif")
    labels = [set() for _ in paths]
    outlines = [set() for _ in paths]
    for t, (at, on) in enumerate(zip(places, whole, strict=True)):
        found = by_place(rows("detections.csv", t=str(t)), at[on], 0.3)
        for disk, row in zip(np.flatnonzero(on), found, strict=True):
            assert float(row["time_s"]) == 30 * t
            assert number_at(film[t], at[disk]) == int(row["label"])
            labels[disk].add(row["label"])
            outlines[disk] |= colours(film[t], canvas.distance(at[disk]) < radius + 2)
    assert len(rows("tracks.csv")) == len(set().union(*labels)) == 10
    assert {len(each) for each in labels + outlines} == {1}

    for (label,), (_, move), on in zip(labels, paths, whole.T, strict=True):
        stride, seen = 0.5 * np.hypot(*move), np.flatnonzero(on)
        length = stride * (seen[-1] - seen[0])
        (track,) = numbers(rows("tracks.csv", label=label), "frames", "path_um", "net_um", "speed")
        assert track == pytest.approx([len(seen), length, length, stride / 30], rel=0.02)
        steps = numbers(rows("detections.csv", label=label), "step")
        assert np.isnan(steps[0]) and steps[1:] == pytest.approx(stride * np.diff(seen), abs=0.15)
    assert not whole[0, 2] and not whole[-1, 3]
