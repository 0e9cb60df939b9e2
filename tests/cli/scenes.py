"""Draws the images for the tests of the recipes, and reads what the recipes write."""

import csv
import itertools
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

OFFSET = 100
RED, CYAN, MAGENTA = (255, 0, 0), (0, 255, 255), (255, 0, 255)
YELLOW, ORANGE = (255, 255, 0), (255, 128, 0)
# The rows of dots in each digit that `overlay` writes.
DIGITS = [
    "0e 11 11 11 11 11 0e",
    "04 0c 14 04 04 04 1f",
    "0e 11 01 02 04 08 1f",
    "1e 01 01 0e 01 01 1e",
    "12 12 12 1f 02 02 02",
    "1f 10 10 1e 01 01 1e",
    "06 08 10 1e 11 11 0e",
    "1f 01 02 02 04 04 04",
    "0e 11 11 0e 11 11 0e",
    "0e 11 11 0f 01 02 0c",
]


class Canvas:
    """Shapes on a plane of one size. Places are (y, x)."""

    def __init__(self, height, width):
        self.shape = (height, width)
        self.y, self.x = np.mgrid[:height, :width]

    def distance(self, at):
        return np.hypot(self.y - at[0], self.x - at[1])

    def disks(self, places, radius, levels=1):
        """Where two overlap, the brighter shows."""
        plane = np.zeros(self.shape)
        for at, level in zip(places, np.broadcast_to(levels, len(places)), strict=True):
            plane = np.maximum(plane, level * (self.distance(at) <= radius))
        return plane

    def spots(self, places, sigma):
        """Gaussians of height 1."""
        each = (np.exp(-0.5 * (self.distance(at) / sigma) ** 2) for at in places)
        return sum(each, np.zeros(self.shape))

    def line(self, degrees, length, width):
        """A bar through the middle."""
        y, x = self.y - self.shape[0] // 2, self.x - self.shape[1] // 2
        sin, cos = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
        return (abs(x * cos + y * sin) <= length / 2) & (abs(y * cos - x * sin) <= width / 2)

    def scatter(self, rng, count, pitch, jitter=2):
        """Places in random cells of a grid, so that none is much nearer another than `pitch`."""
        rows, columns = (range(pitch // 2, side - pitch // 2 + 1, pitch) for side in self.shape)
        grid = np.array([(y, x) for y in rows for x in columns])
        chosen = rng.choice(grid, count, replace=False)
        return [tuple(at) for at in chosen + rng.integers(-jitter, jitter + 1, chosen.shape)]


def expose(rng, photons):
    """What a camera reads: shot noise on top of its offset."""
    return OFFSET + rng.poisson(photons)


def write(path, samples, axes="YX", pixel_size=0.5, **calibration):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(
        path,
        np.rint(samples).astype("u2"),
        imagej=True,
        resolution=(1 / pixel_size, 1 / pixel_size),
        metadata={"axes": axes, "unit": "um", **calibration},
    )


def rows(name, **wanted):
    """The rows of a table in out/ that have the wanted text in those columns."""
    with open(f"out/{name}", newline="", encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]


def numbers(table, *names):
    """One column, or several side by side. An empty cell is NaN."""
    values = np.array([[float(row[name] or "nan") for name in names] for row in table])
    return values.ravel() if len(names) == 1 else values.reshape(-1, len(names))


def by_place(table, places, within, columns=("centroid_y", "centroid_x")):
    """The rows in the order of `places`, with which they must pair off one to one."""
    assert len(table) == len(places)
    found = numbers(table, *columns)
    nearest = [np.linalg.norm(found - at, axis=1).argmin() for at in places]
    assert len(set(nearest)) == len(places)
    assert (abs(found[nearest] - np.reshape(places, found.shape)) <= within).all()
    return [table[index] for index in nearest]


def picture(name):
    return np.asarray(Image.open(f"out/{name}"))


def coloured(pixels):
    """Where an overlay has outlines, since all else is grey."""
    return pixels.min(axis=-1) != pixels.max(axis=-1)


def colours(pixels, region):
    """The colours of the outlines within a region."""
    return {tuple(colour) for colour in pixels[coloured(pixels) & region]}


def painted(pixels, colour):
    """Where a picture has exactly this colour."""
    return (pixels == colour).all(axis=-1)


def number_at(pixels, at):
    """Reads the number that is written within a pixel of a place in a small picture, or None."""
    y, x = (round(each) + 8 for each in at)
    white, black = (np.pad(painted(pixels, level), 8) for level in (255, 0))

    def digit(top, left):
        box = np.s_[top : top + 7, left : left + 5]
        dots = " ".join(f"{int(row @ [16, 8, 4, 2, 1]):02x}" for row in white[box])
        return str(DIGITS.index(dots)) if dots in DIGITS and (white | black)[box].all() else "?"

    for length, dy, dx in itertools.product((3, 2, 1), (0, -1, 1), (0, -1, 1)):
        text = "".join(digit(y + dy - 3, x + dx - 3 * length + 1 + 6 * n) for n in range(length))
        if text.isdigit():
            return int(text)
    return None
