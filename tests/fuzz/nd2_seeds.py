"""Writes a starting corpus for nd2.c: small files with each kind of loop, record and frame.

usage: nd2_seeds.py FOLDER
"""

import io
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1] / "interop"))
import nd2_writer as w


def experiments(version: int) -> Iterator[w.Record | None]:
    """Each has four frames."""
    yield None
    yield w.times(2, w.channels(w.slices(2), w.slices(1)), ms=50)
    yield w.positions(["a", "", "µ"], w.times(2), version=version, pItemValid=b"\1\0\1")
    inner = [{"ppNextLevelEx": [{"SLxExperiment": w.slices(2, um=0, dZHigh=3.0)}]}] * 3
    yield w.phases([w.period(1, ms) for ms in (5, 6, 7)], b"\1\0\1", pSubLoops=inner)
    yield w.loop(7, {"uiCount": 2}, [w.times(2)])


def chunk_lists(version: int) -> Iterator[list[w.Chunk]]:
    kinds = [("u1", 3), ("u2", 1), ("f4", 2), ("i2", 4)]
    for i, (experiment, (dtype, samples)) in enumerate(
        itertools.product(experiments(version), kinds)
    ):
        frame = np.arange(15 * samples, dtype=dtype).reshape(3, 5, samples)
        compression = w.UNCOMPRESSED if i % 3 else w.LOSSLESS
        planes = [w.plane("a", samples=3)] * (samples // 3) + [w.plane("b", 0xFF)] * (samples % 3)
        shown = w.picture(planes, dAspect=1.0, ePictureYAxis=1)
        if version == 3 and i % 2:
            shown["sPicturePlanes"] = w.Deflated(shown["sPicturePlanes"])
        yield [
            *w.record_chunks(w.attributes(frame, 4, compression), experiment, shown, version),
            *[("CustomData|AcqTimesCache!", np.arange(4.0).tobytes())] * (i % 2),
            *w.frame_chunks([w.stored(frame, compression)] * (4 - (i % 7 == 6))),
        ]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for version in (2, 3):
        for number, chunks in enumerate(chunk_lists(version)):
            file = io.BytesIO()
            w.write(file, chunks, version, alignment=1)
            data = file.getvalue()
            # A length that is a multiple of 420 asks for the default options, and one that is 5
            # more for `incomplete`. The last 40 bytes locate the map.
            gap = bytes(-(len(data) + 40) % 420)
            (folder / f"seed-{version}-{number}").write_bytes(data + gap + data[-40:])
            (folder / f"cut-{version}-{number}").write_bytes(data + gap + bytes(45))


if __name__ == "__main__":
    main()
