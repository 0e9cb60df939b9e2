"""usage: czi_seeds.py FOLDER. Writes small CZI files of each kind, for czi.c to start from."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

sys.path.append(str(Path(__file__).resolve().parent.parent / "interop"))

from czi_writer import JPEG_XR, RAW, ZSTD0, ZSTD1, Subblock, document, write_czi

IMAGE = """<SizeT>2</SizeT><SizeZ>1</SizeZ><SizeC>2</SizeC><Dimensions><Channels>
<Channel Name="a"><Color>#FF00FF00</Color></Channel><Channel><Name>b</Name></Channel></Channels>
<T><Positions><Interval><Increment>0</Increment></Interval><List><Offsets>0 2</Offsets></List>
</Positions></T><S><Scenes><Scene Index="1" Name="P1"><Shape Name="B2"/></Scene></Scenes></S>
</Dimensions>"""
TAGS = "<METADATA><Tags><AcquisitionTime>2024-01-01T00:00:0{}Z</AcquisitionTime></Tags></METADATA>"


def pixels(dtype: str = "u1", *shape: int) -> np.ndarray:
    return np.random.default_rng(1).integers(0, 200, shape or (4, 6)).astype(dtype)


def seeds() -> list[tuple[list[Subblock], dict[str, Any]]]:
    frames = [
        Subblock(pixels(), {"T": t, "C": c}, tags=TAGS.format(t)) for t, c in np.ndindex(2, 2)
    ]
    mosaic = [Subblock(pixels(), {"X": 4 * m, "Y": -m, "M": m, "S": m // 3}) for m in range(5)]
    made: list[tuple[list[Subblock], dict[str, Any]]] = [
        (frames, {"xml": document(IMAGE, X=1e-6, Y=1e-6)}),
        (frames, {"stamps": [0, 1]}),
        (frames, {"directory_first": True}),
        (frames, {"listed": 0}),
        (frames[:3], {"listed": 2, "pending": True}),
        ([*mosaic, Subblock(pixels(), covers=(8, 12), pyramid=1)], {"xml": document(IMAGE)}),
        ([Subblock(pixels(), {"H": h}, covers=(8, 6)) for h in range(2)], {"part": 1}),
        ([Subblock(pixels(), {"T": 4 * t}, ZSTD0, deep=("T", 4)) for t in range(2)], {}),
        ([Subblock(pixels(), {"Z": 2 * z}, deep=("Z", 2)) for z in range(2)], {}),
    ]
    for compression in (RAW, JPEG_XR, ZSTD0, ZSTD1):
        kinds = [pixels(dtype, 18, 20, *more) for dtype in ("u1", "u2", "f4") for more in ([], [3])]
        made += [
            ([Subblock(kind, {}, compression)], {}) for kind in [*kinds, pixels("u1", 4, 6, 4)]
        ]
        mixed = [pixels("u1", 4, 6, 3), pixels("u2"), pixels("f4")]
        made.append(([Subblock(kind, {"C": c}, compression) for c, kind in enumerate(mixed)], {}))
    return made


for number, (subblocks, options) in enumerate(seeds()):
    path = Path(sys.argv[1], f"seed-{number}")
    write_czi(path, subblocks, **options)
    # The length picks the options: these two take `incomplete` and leave it out.
    data = path.read_bytes()
    path.write_bytes(data + bytes(-len(data) % 60))
    path.with_name(f"{path.name}-incomplete").write_bytes(data + bytes((25 - len(data)) % 60))
