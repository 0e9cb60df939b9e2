"""Writes a starting corpus for pictures.c: small PNG and JPEG files of every form.

usage: pictures_seeds.py FOLDER
"""

import itertools
import sys
from pathlib import Path
from typing import Any

import numpy as np
import png
from PIL import Image

WIDTH, HEIGHT = 67, 9


def pixels(channels: int, bits: int) -> np.ndarray:
    return np.arange(HEIGHT * WIDTH * channels).reshape(HEIGHT, -1) // 3 % (1 << bits)


def write_pngs(folder: Path) -> None:
    forms = [(1, 1), (1, 2), (1, 4), (1, 8), (1, 16), (2, 8), (3, 8), (3, 16), (4, 8), (4, 16)]
    for (channels, bits), interlace in itertools.product(forms, [False, True]):
        options: dict[str, Any] = {
            "greyscale": channels < 3,
            "alpha": channels % 2 == 0,
            "interlace": interlace,
        }
        if bits == 4:
            options |= {"greyscale": False, "palette": [(i, i, i, i) for i in range(16)]}
        with open(folder / f"{channels}-{bits}-{interlace}.png", "wb") as file:
            writer = png.Writer(WIDTH, HEIGHT, bitdepth=bits, chunk_limit=200, **options)
            writer.write(file, pixels(channels, bits).tolist())
    frames = [Image.new("L", (4, 3), value) for value in (1, 2)]
    frames[0].save(folder / "animated.png", save_all=True, append_images=frames[1:])


def write_jpegs(folder: Path) -> None:
    forms: list[dict[str, Any]] = [
        {},
        {"progressive": True},
        {"subsampling": 0, "restart_marker_blocks": 2},
    ]
    for mode, (i, options) in itertools.product(["L", "RGB", "CMYK"], enumerate(forms)):
        data = pixels(len(mode), 8).astype("u1").tobytes()
        picture = Image.frombytes(mode, (WIDTH, HEIGHT), data)
        picture.save(folder / f"{mode}-{i}.jpg", optimize=True, comment=b"a note", **options)


write_pngs(Path(sys.argv[1]))
write_jpegs(Path(sys.argv[1]))
