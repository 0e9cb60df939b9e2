"""Makes one call of a program fail, with tests/support/faults.c or the emulator."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

GPIPE = Path(os.environ["GPIPE"]).resolve()
BUILD = Path(os.environ.get("GPIPE_BUILD_DIR", GPIPE.parent)).resolve()
FAULTS = BUILD / "tests/support/faults.so"
EMULATOR = BUILD / "tests/emulator/libcuda.so.1"
LARGE = os.environ.get("GPIPE_LARGE") == "1"
HOST_KINDS = ["allocate", "open", "read", "write"]

tried_places = set()


def need_preloading():
    if not FAULTS.exists():
        pytest.skip("needs tests/support/faults.so, which `make check` builds")
    if b"san_init" in GPIPE.read_bytes():
        pytest.skip("a sanitizer has its own allocator")


def tree(top):
    """The bytes of each file by its path, but for the records. A folder has None."""
    found = {}
    for folder, _, names in os.walk(top):
        if ".gpipe" not in folder:
            found[folder[len(top) + 1 :]] = None
            for name in names:
                with open(f"{folder}/{name}", "rb") as file:
                    found[file.name[len(top) + 1 :]] = file.read()
    return found


class Faulty:
    """Runs a command while a call of one kind fails: "driver", "kill" or one of HOST_KINDS."""

    def __init__(self, kind, command, **environment):
        self.kind, self.command = kind, command
        os.makedirs("tmp", exist_ok=True)
        self.environment = os.environ | environment | {"TMPDIR": "tmp"}
        if kind != "driver":
            need_preloading()
            self.variable = "GPIPE_FAULT_AT"
            self.environment |= {"LD_PRELOAD": str(FAULTS), "GPIPE_FAULT": kind}
            self.environment["GPIPE_FAULT_REPORT"] = "counts"
        elif EMULATOR.exists():
            self.variable = "GPIPE_EMULATOR_FAIL"
            self.environment["LD_LIBRARY_PATH"] = str(EMULATOR.parent)
            self.environment["GPIPE_EMULATOR_REPORT"] = "counts"
        else:
            pytest.skip("needs the emulator, which `make check` builds along with CUDA")

    def run(self, call, **environment):
        """Call 0 is none. The process also has `calls`, `unreleased` and a `case` for messages."""
        environment |= self.environment | {self.variable: str(call)}
        done = subprocess.run(
            self.command, env=environment, capture_output=True, text=True, timeout=60, check=False
        )
        done.case = f"{self.kind} {call}: status {done.returncode}: {done.stderr}"
        done.calls, done.unreleased = map(int, Path("counts").read_text().split()[1::2])
        if self.kind == "open" and call and done.returncode == 0:
            # A work folder that cannot be opened cannot be removed, which is no failure of the run.
            for folder in [*Path("tmp").glob("gpipe-*/"), *Path("out").rglob(".*.part/")]:
                shutil.rmtree(folder)
        assert not os.listdir("tmp"), done.case
        return done

    def rehearse(self, spread=30):
        """Runs without a fault. Returns the process, and the calls that are worth failing.

        Those are the first from each place in the code, and up to `spread` at even steps. A place
        is the few nearest callers, and is tried once for all tests. With GPIPE_LARGE=1 it is the
        whole chain of callers, each test tries its own, and the spread is 100 times as large.
        """
        Path("chains").write_text("")
        done = self.run(0, GPIPE_FAULT_CHAINS="chains")
        assert done.returncode == 0, done.case
        step = 1 + done.calls // (100 * spread if LARGE else spread)
        calls = set(range(done.calls, 0, -step))
        tried = set() if LARGE else tried_places
        for call, nearest, chain in map(str.split, Path("chains").read_text().splitlines()):
            place = chain if LARGE else nearest
            if place not in tried:
                tried.add(place)
                calls.add(int(call))
        return done, sorted(calls)
