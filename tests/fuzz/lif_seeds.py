"""usage: lif_seeds.py FOLDER. Writes small LIF and LOF files, for lif.c to start from."""

import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parent.parent / "interop"))

from lif_writer import Folder, Image, write_lif, write_lof

SETTING = """<ATLConfocalSettingDefinition><Spectro><MultiBand Channel="1" DyeName="Leica/a"/>
</Spectro><DetectorList><Detector Channel="1" IsActive="1"/></DetectorList>
</ATLConfocalSettingDefinition>"""
EXTRAS = [
    f"<Attachment>{SETTING}</Attachment><TimeStampList>1a 2b 3c 4d</TimeStampList>",
    f"<Attachment><LDM_Block_Sequential><LDM_Block_Sequential_List>{SETTING}"
    "</LDM_Block_Sequential_List></LDM_Block_Sequential></Attachment>",
    '<TimeStampList><TimeStamp HighInteger="1" LowInteger="2"/></TimeStampList>',
]


def image(axes: str, dtype: str = "u1") -> Image:
    shape = [3 if axis in "XS" else 2 for axis in axes]
    steps = {axis: (1e-6, "m") for axis in "XYZWE"}
    return Image(axes, np.arange(np.prod(shape)).astype(dtype).reshape(shape), axes, steps)


images = [image("TZYX"), image("MCYX", "u2"), image("TYX", "f2"), image("YXS"), image("EWCZX")]
images += [image("RTX", "f4"), image("CYXS"), image("TCYX"), image("TMYX")]
for one, extra in zip(images, EXTRAS, strict=False):
    one.extra = extra
images[3].padding = 3
images[7].luts = images[7].dyes = ["Red", "Green"]
images[8].held = 20

folder = Path(sys.argv[1])
photons = Folder("flim", images[:1], '<SingleMoleculeDetection IsImage="true"/>')
for number, item in enumerate([*images, photons]):
    path = folder / f"seed-{number}"
    write_lif(path, item, version=1 + number % 2)
    data = path.read_bytes()
    end = 8 + int.from_bytes(data[4:8], "little")
    (folder / f"seed-text-{number}").write_bytes(data[13:end:2] + b"\0" + data[end:])
write_lof(folder / "seed-object", images[1])
write_lof(folder / "seed-bare", images[2], bare=True)
for path in list(folder.glob("seed-*")):
    # The length picks the options: these two take `incomplete` and leave it out.
    data = path.read_bytes()
    path.write_bytes(data + bytes(-len(data) % 60))
    path.with_name(f"incomplete-{path.name}").write_bytes(data + bytes((25 - len(data)) % 60))
