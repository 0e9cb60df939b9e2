"""Synthetic nuclei that are as hard to analyse and to compress as a camera's.

The constants are fitted to a real plane and a real Z stack: to the number and size of the nuclei,
to how many touch, and to the noise.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
PLANE_SIDE, PLANE_NUCLEI, PAIRED_SHARE, DIVIDING_SHARE = 1024, 460, 0.2, 0.06
VOLUME_SHAPE, VOLUME_NUCLEI = (37, 256, 256), 315
DARK_COUNTS, FIXED_NOISE = 100, 30


def smooth_noise(rng: np.random.Generator, side: int, sigma: float) -> Array:
    """Of unit variance, and periodic."""
    squares = np.add.outer(np.fft.fftfreq(side) ** 2, np.fft.rfftfreq(side) ** 2)
    spectrum = np.fft.rfft2(rng.standard_normal((side, side)))
    noise = np.fft.irfft2(spectrum * np.exp(-2 * (np.pi * sigma) ** 2 * squares))
    return np.asarray(noise / noise.std(), np.float32)


def add_nucleus(
    light: Array, centre: Array, radii: tuple[float, ...], angle: float, peak: float
) -> None:
    """An ellipse or ellipsoid with a soft rim and a faint halo. It wraps round the edges."""
    reach = int(2 * max(radii))
    offsets = np.arange(-reach, reach + 1)
    *deep, y, x = np.ix_(*[offsets.astype(np.float32)] * light.ndim)
    along = [*deep, y * np.cos(angle) + x * np.sin(angle), x * np.cos(angle) - y * np.sin(angle)]
    r = np.sqrt(sum((length / radius) ** 2 for length, radius in zip(along, radii, strict=True)))
    body = 0.5 + 0.5 * np.tanh((1 - r) * radii[-1] / 1.6)
    glow = peak * (body * (1 - 0.2 * r * r) + 0.16 * np.exp(-r * r))
    box = np.ix_(*((int(c) + offsets) % n for c, n in zip(centre, light.shape, strict=True)))
    light[box] = np.maximum(light[box], glow)


def scatter(rng: np.random.Generator, count: int, side: int, spacing: float) -> Array:
    """Points in a square. Some lie `spacing` from the one before, and none much nearer to any."""
    points = np.empty((0, 2))
    while len(points) < count:
        point = rng.uniform(0, side, 2)
        if len(points) and rng.random() < PAIRED_SHARE:
            turn = rng.uniform(0, 2 * np.pi)
            point = points[-1] + spacing * np.array([np.sin(turn), np.cos(turn)])
        if (np.hypot(*(points - point).T) > 0.95 * spacing).all():
            points = np.vstack([points, point])
    return points


@cache
def plane_light() -> Array:
    """Oval nuclei with grain, a few of them small and bright, on an uneven background."""
    rng = np.random.default_rng(4)
    light = np.zeros((PLANE_SIDE, PLANE_SIDE), np.float32)
    for centre in scatter(rng, PLANE_NUCLEI, PLANE_SIDE, 23):
        size, peak = rng.normal(1.1, 0.16), rng.lognormal(np.log(380), 0.3)
        if rng.random() < DIVIDING_SHARE:
            size, peak = 0.6 * size, 3 * peak
        radii = size * rng.uniform(12, 17), size * rng.uniform(8, 10)
        add_nucleus(light, centre, radii, rng.uniform(0, np.pi), peak)
    light *= 1 + 0.08 * smooth_noise(rng, PLANE_SIDE, 1.5)
    light += 150 + 25 * smooth_noise(rng, PLANE_SIDE, 40)
    return light + FIXED_NOISE * rng.standard_normal(light.shape, np.float32)


@cache
def volume_light() -> Array:
    """Round nuclei of very unequal brightness, in a thick layer, on a dark background."""
    rng = np.random.default_rng(2)
    light = np.zeros(VOLUME_SHAPE, np.float32)
    for y, x in scatter(rng, VOLUME_NUCLEI, VOLUME_SHAPE[-1], 9.5):
        radius, z = rng.normal(5.45, 0.7), rng.triangular(6, 25, 31)
        peak = rng.lognormal(np.log(2000), 0.6)
        add_nucleus(light, np.array([z, y, x]), (0.42 * radius, radius, radius), 0, peak)
    return np.minimum(light, 1950) + 12


def exposed(light: Array, side: int, seed: int) -> Array:
    """A plane of light, repeated out to a square, as uint16 with shot noise."""
    repeats = -(-side // len(light))
    mean = DARK_COUNTS + np.tile(light, (repeats, repeats))[:side, :side]
    noise = np.random.default_rng(seed).standard_normal(mean.shape, np.float32)
    return np.asarray(np.rint(mean + np.sqrt(mean) * noise), np.uint16)


def plane(side: int, seed: int = 0) -> Array:
    """Seeds differ only in the shot noise."""
    return exposed(plane_light(), side, seed)


def volume(side: int) -> Array:
    return np.stack([exposed(light, side, z) for z, light in enumerate(volume_light())])
