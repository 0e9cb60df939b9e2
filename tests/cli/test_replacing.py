"""Earlier results survive a call that fails, or a kill, at any point of their replacement."""

import itertools
import os
import resource
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import tifffile
from faults import FAULTS, LARGE, Faulty, need_preloading, tree

pytestmark = pytest.mark.usefixtures("preloadable")

STORE = """
params: {ngff: 0.4}
nodes:
  raw: {op: load, path: "{well}.tif"}
  labels: {op: save, in: raw, path: "out/{well}.zarr/labels/n", compression: lz4}
"""
IMAGE = """
  image: {op: save, in: raw, path: "out/{well}.zarr", ngff: $ngff, compression: none}
"""
FAILING = """
params: {to: ""}
nodes:
  raw: {op: load, path: a.tif}
  out: {op: save, in: raw, path: $to}
"""


@pytest.fixture
def preloadable():
    need_preloading()


class StoreTrial:
    """Replaces a store and its labels, or adds labels to it, while one call fails.

    The record is committed after the store, and so makes it retract.
    """

    def __init__(self, gpipe, kind, action, ngff, lacking):
        self.action = action
        self.command = ["run", "g.yaml", "--backend=cpu", "--threads=1", "--quiet", f"ngff={ngff}"]
        self.environment = os.environ | {"LD_PRELOAD": str(FAULTS), "GPIPE_LACKING": lacking}
        command = [gpipe.path, *self.command, *["--sync"] * (kind != "kill")]
        self.faulty = Faulty(kind, command, GPIPE_LACKING=lacking)
        tifffile.imwrite("a.tif", np.zeros((8, 12), "u2"))
        Path("g.yaml").write_text(STORE + IMAGE)
        gpipe(*self.command)
        tifffile.imwrite("a.tif", np.arange(96, dtype="u2").reshape(8, 12))
        if action != "replaces the store":
            Path("g.yaml").write_text(STORE)
        if action == "adds the first labels":
            shutil.rmtree("out/a.zarr/labels")
        shutil.copytree("out", "earlier")
        gpipe(*self.command)
        self.earlier, self.right = tree("earlier"), tree("out")

    def has_new_record(self):
        """A data set that has its record keeps its outputs, however the batch ends."""
        new, old = (next(Path(top).glob(".gpipe/*.record")) for top in ("out", "earlier"))
        return new.read_bytes() != old.read_bytes()

    def restore(self):
        if tree("out") != self.earlier:
            shutil.rmtree("out")
            shutil.copytree("earlier", "out", copy_function=os.link)

    def run(self, call):
        self.restore()
        return self.faulty.run(call)


STORE_CASES = [
    ("replaces the store", 0.5, "exchange"),
    ("replaces labels", 0.5, ""),
    ("adds the first labels", 0.4, ""),
    *LARGE * [("replaces the store", 0.4, ""), ("replaces labels", 0.4, "exchange")],
]


@pytest.mark.parametrize(
    ("kind", "case"),
    [
        *itertools.product(["open", "write"], STORE_CASES),
        *itertools.product(["allocate"], STORE_CASES[::2]),
    ],
    ids=str,
)
def test_a_failed_call_leaves_the_earlier_store(gpipe, kind, case):
    trial = StoreTrial(gpipe, kind, *case)
    sound = trial.run(0)
    trial.restore()
    _, calls = trial.faulty.rehearse()
    statuses = set()
    for call in range(1, sound.calls + 1) if kind == "write" else calls:
        done = trial.run(call)
        assert done.returncode == 0 or (done.returncode == 1 and len(done.stderr) > 20), done.case
        is_done = done.returncode == 0 or (kind == "allocate" and trial.has_new_record())
        assert tree("out") == (trial.right if is_done else trial.earlier), done.case
        assert done.unreleased <= sound.unreleased, done.case
        statuses.add(done.returncode)
    assert 1 in statuses


@pytest.mark.parametrize("case", STORE_CASES, ids=str)
def test_a_kill_at_any_call_leaves_a_whole_store(gpipe, case):
    def part(files, folder):
        return {path: data for path, data in files.items() if path.startswith(folder)}

    trial = StoreTrial(gpipe, "kill", *case)
    written = "a.zarr" if trial.action == "replaces the store" else "a.zarr/labels/n"
    earlier, right = part(trial.earlier, written), part(trial.right, written)
    gaps = 0
    for call in range(1, trial.run(0).calls + 1):
        assert trial.run(call).returncode == -signal.SIGKILL
        if earlier and not part(tree("out"), written):  # between two renames
            gaps += 1
            Path("h.yaml").write_text(FAILING)
            gpipe("run", "h.yaml", f"to=out/{written}", preexec_fn=forbid_writing, status=1)
            assert part(tree("out"), written) == earlier, f"call {call}"
        assert part(tree("out"), written) in (earlier, right), f"call {call}"
        gpipe(*trial.command, "--resume", env=trial.environment)
        assert tree("out") == trial.right, f"call {call}"
    assert gaps == (case[2] == "exchange")


def forbid_writing():
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


@pytest.mark.parametrize("then", ["as it is", "through a link", "without its results"])
@pytest.mark.parametrize("earlier_gain", [1, 2], ids=["current", "stale"])
def test_resuming_clears_what_a_kill_at_any_call_left(gpipe, earlier_gain, then):
    for name in ["a.tiff", *(f"a_dark{k}.tif" for k in range(9))]:  # enough for a list of files
        tifffile.imwrite(name, np.ones((2, 2), "u2"))
    Path("g.yaml").write_text("""
params: {gain: 1}
nodes:
  raw:   {op: load, path: "{well}.tiff"}
  darks: {op: load, path: "{well}_dark*.tif"}
  net:   {op: math, expr: raw * $gain - darks}
  rows:  {op: stats, in: net}
  image: {op: save, in: net, path: "out/{well}.tif"}
  table: {op: save, in: rows, path: out/all.csv}
""")
    if then == "through a link":
        os.makedirs("out/elsewhere")
        os.symlink("elsewhere/b.tif", "out/a.tif")
    run = ["run", "g.yaml", "--backend=cpu", "--threads=1"]
    gpipe(*run)
    names, right = set(Path("out").rglob("*")), tree("out")
    for call in itertools.count(1):
        gpipe(*run, f"gain={earlier_gain}")
        fault = {"LD_PRELOAD": str(FAULTS), "GPIPE_FAULT": "kill", "GPIPE_FAULT_AT": str(call)}
        status = gpipe(*run, env=os.environ | fault, status=None).returncode
        if status != -signal.SIGKILL:
            break
        if then == "without its results":
            os.unlink("out/a.tif")
            os.unlink("out/all.csv")
        gpipe(*run, "--resume")
        assert set(Path("out").rglob("*")) == names, f"call {call}"
        assert tree("out") == right, f"call {call}"
    assert status == 0 and call > 10
