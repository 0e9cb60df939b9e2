"""Reading LIF beside liffile."""

from functools import partial

import numpy as np
import readers
from lif_writer import Image, write_lif
from setting import Setting


def read(path: str) -> np.ndarray:
    import liffile

    return np.asarray(liffile.imread(path))


def measure(s: Setting, size_bytes: int) -> None:
    rows, path = readers.table(s, "LIF", "liffile"), s.folder / "a.lif"
    planes = readers.planes(size_bytes)
    write_lif(path, Image("stack", np.stack(planes), "ZYX"))
    peer = partial(read, str(path)) if s.has("liffile", "liffile") else None
    readers.compare(s, rows, "Stack", path, planes, peer)
    path.unlink()
