"""Times the formats other than TIFF, beside the libraries that are usually taken for them.

Each `formats_NAME.py` here has a function `measure(s, size_bytes)`, which writes its own inputs.
gpipe is timed as a whole process, from `load` to the CSV file of `stats`. A peer is timed inside
this process, on reading into memory alone. This is a section of run.py, and also runs alone, with
GPIPE naming the program.
"""

import argparse
import importlib
import os
import sys
import tempfile
from pathlib import Path

from setting import HERE, Setting

MIB, QUICK_MIB, TINY_MIB = 512, 256, 8
NAMES = sorted(path.stem.removeprefix("formats_") for path in HERE.glob("formats_*.py"))


def formats(s: Setting, names: list[str] = NAMES, mib: int | None = None) -> None:
    if not s.has("formats.py", "numpy"):
        return
    mib = mib or s.sized(MIB, quick=QUICK_MIB, tiny=TINY_MIB)
    for name in names:
        module = importlib.import_module(f"formats_{name}")
        module.measure(s, mib << 20)
    s.section.note(f"Runs, of which the median counts: gpipe {s.runs}, peers {s.peer_runs}.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)} (default: all)")
    add("--mib", type=int, default=MIB, help=f"of samples in each input (default: {MIB})")
    add("--runs", type=int, default=3, help="of each program (default: 3)")
    add("--folder", type=Path, help="for the inputs")
    arguments = parser.parse_args()
    if min(arguments.mib, arguments.runs) < 1:
        parser.error("--mib and --runs must be at least 1")
    for name in set(arguments.names) - set(NAMES):
        parser.error(f"there is no format '{name}'; choose from {', '.join(NAMES)}")
    gpipe, runs = os.environ.get("GPIPE", "gpipe"), arguments.runs
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        setting = Setting.on_cpu(gpipe, Path(folder), runs)
        formats(setting, arguments.names or NAMES, arguments.mib)
    return int(bool(setting.section.failures))


if __name__ == "__main__":
    sys.exit(main())
