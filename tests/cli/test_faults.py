"""Fails each allocation, read, write and driver call in turn.

Whatever fails, a run either gives the right outputs or ends with status 1 and a message. It never
hangs, leaks, or leaves a file that is neither the earlier result nor a whole new one.
"""

import itertools
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

GPIPE = Path(os.environ["GPIPE"]).resolve()
BUILD = Path(os.environ.get("GPIPE_BUILD_DIR", GPIPE.parent)).resolve()
FAULTS = BUILD / "tests/support/faults.so"
EMULATOR = BUILD / "tests/emulator/libcuda.so.1"
EARLIER = b"earlier result"
LARGE = os.environ.get("GPIPE_LARGE") == "1"

GRAPH = """
params: {sigma: 1}
nodes:
  raw: {op: load, path: "in/{well}.tif"}
  soft: {op: blur, in: raw, sigma: $sigma}
  base: {op: project, in: soft, over: z, method: mean}
  mask: {op: math, expr: soft > base}
  objects: {op: label, in: mask}
  rows: {op: measure, in: objects, intensity: [raw]}
  stack: {op: save, in: objects, path: "out/{well}.ome.tif", compression: lzw}
  plain: {op: save, in: base, path: "out/{well}_base.tif"}
  picture: {op: save, in: mask, path: "out/{well}.png"}
  table: {op: save, in: rows, path: out/all.csv}
"""
TABLES = r"""
wildcards: {well: '[a-z]\d*'}
nodes:
  raw: {op: load, path: "in/{well}.tif"}
  layout: {op: load, path: layout.csv}
  mask: {op: threshold, in: raw, value: 3900}
  objects: {op: label, in: mask}
  rows: {op: measure, in: objects, intensity: [raw]}
  dosed: {op: join, in: [rows, layout]}
  some: {op: filter_rows, in: dosed, where: "drug != 'none' and label > 2"}
  painted: {op: paint, in: objects, table: some, value: raw_mean * dose}
  pool:
    op: derive
    in: dosed
    by: [drug]
    columns: {level: raw_mean / median(raw_mean), was: "previous(where(label > 2, drug, label))"}
  wells: {op: summarize, in: pool, by: [well], columns: {spread: std(level), was: last(was)}}
  plan: {op: join, in: [layout, wells]}
  image: {op: save, in: painted, path: "out/{well}.tif"}
  own: {op: save, in: some, path: "out/{well}.csv", columns: [label, drug]}
  split: {op: save, in: pool, path: "out/{well}_pool.csv"}
  table: {op: save, in: plan, path: out/all.csv}
"""
PICTURES = """
nodes:
  stack: {op: load, path: "p*.png"}
  photo: {op: load, path: photo.jpg}
  sheet: {op: save, in: stack, path: out/sheet.jpg}
  copy: {op: save, in: photo, path: out/copy.png}
"""
PYRAMID = """
nodes:
  raw: {op: load, path: in/a.tif}
  out: {op: save, in: raw, path: out/a.ome.tiff, pyramid: true, chunk: 16, compression: deflate}
"""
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
MOVIE = """
nodes:
  raw: {op: load, path: in/a.tif, axes: t}
  moves: {op: drift, in: raw, reference: previous}
  mask: {op: threshold, in: raw, value: 3900}
  objects: {op: label, in: mask}
  tracks: {op: track, in: objects, distance: 5, gap: 1}
  table: {op: save, in: moves, path: out/all.csv}
  stack: {op: save, in: tracks, path: out/a.tif}
"""
TILES = """
nodes:
  raw: {op: load, path: large.tif, axes: t}
  soft: {op: blur, in: raw, sigma: 1}
  mask: {op: threshold, in: soft, method: otsu}
  solid: {op: fill_holes, in: mask}
  parts: {op: split, in: solid, size: 31}
  kept: {op: filter_objects, in: parts, min_area: 20}
  tracks: {op: track, in: kept}
  rows: {op: measure, in: tracks, intensity: [soft], statistics: [median], count: kept, parent: kept}
  crop: {op: select, in: soft, x: "3:"}
  table: {op: save, in: rows, path: out/all.csv}
  stack: {op: save, in: tracks, path: out/a.ome.tif, compression: lzw}
  plain: {op: save, in: crop, path: out/a.tif}
"""
SPILLING = """
nodes:
  rows: {op: load, path: rows.csv}
  some: {op: filter_rows, in: rows, where: x > 2}
  middles: {op: summarize, in: some, by: [key], columns: {x: median(x), note: last(note)}}
  table: {op: save, in: middles, path: out/all.csv}
"""


def content(path):
    data = path.read_bytes()
    if data == EARLIER or not path.name.endswith(".ome.tif"):
        return data
    return tifffile.imread(path).tobytes()  # compressed pages lie in the order they were ready in


def contents(folder):
    return {path.name: content(path) for path in folder.iterdir() if path.is_file()}


class Trial:
    """Runs the graph over earlier results, with `variable` naming the call that fails."""

    def __init__(self, folder, arguments, environment, variable, graph=GRAPH):
        self.folder, self.arguments, self.variable = folder, arguments, variable
        self.environment = os.environ | environment
        (folder / "in").mkdir()
        (folder / "graph.yaml").write_text(graph)
        (folder / "layout.csv").write_text("well;drug;dose\na;taxol;0,5\nb;taxol;2\nc;none;\n")
        pages = np.random.default_rng(1).integers(0, 4000, (3, 20, 24), dtype="u2")
        tifffile.imwrite(folder / "in/a.tif", pages, imagej=True, metadata={"axes": "ZYX"})
        options = {"ome": True, "compression": "zlib", "photometric": "minisblack"}
        tifffile.imwrite(folder / "in/b.tif", pages, metadata={"axes": "ZYX"}, **options)
        self.right = {}
        done, _ = self.run(0)
        assert done.returncode == 0, done.stderr
        self.right = contents(folder / "out")
        self.calls, self.unreleased = self.run(0)[1]

    def run(self, failing):
        out = self.folder / "out"
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        for name in self.right:
            (out / name).write_bytes(EARLIER)
        done = subprocess.run(
            [GPIPE, "run", "graph.yaml", "--quiet", "--batch", "2", *self.arguments],
            cwd=self.folder,
            env=self.environment | {self.variable: str(failing)},
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
        return done, [int(n) for n in (self.folder / "counts").read_text().split()[1::2]]

    def sweep(self, step=1):
        refused = 0
        for failing in range(1, self.calls + 1, step):
            done, (_, unreleased) = self.run(failing)
            case = f"call {failing} of {self.calls}: status {done.returncode}: {done.stderr}"
            found = contents(self.folder / "out")
            assert unreleased <= self.unreleased, case
            assert found.keys() == self.right.keys(), case
            assert not list(self.folder.glob("out/.gpipe/.*")), case
            if done.returncode == 0:
                assert found == self.right, case
                continue
            refused += 1
            assert done.returncode == 1 and len(done.stderr) > 20, case
            assert all(found[name] in (EARLIER, self.right[name]) for name in found), case
        assert refused > 0


@pytest.fixture
def preloadable():
    if not FAULTS.exists():
        pytest.skip("needs tests/support/faults.so, which `make check` builds")
    if any(name in GPIPE.read_bytes() for name in (b"__asan_init", b"__tsan_init")):
        pytest.skip("a sanitizer has its own allocator")


def host_trial(folder, graph, kind, threads, *options):
    environment = {"LD_PRELOAD": str(FAULTS), "GPIPE_FAULT": kind, "GPIPE_FAULT_REPORT": "counts"}
    arguments = ["--backend", "cpu", "--threads", str(threads), *["--sync"] * (kind == "write")]
    trial = Trial(folder, [*arguments, *options], environment, "GPIPE_FAULT_AT", graph)
    trial.unreleased += threads - 1  # the C library keeps a block for each thread that has run
    return trial


@pytest.mark.parametrize("kind", ["allocate", "read", "write"])
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("graph", [GRAPH, TABLES], ids=["images", "tables"])
def test_host_calls(preloadable, tmp_path, graph, kind, threads):
    trial = host_trial(tmp_path, graph, kind, threads)
    trial.sweep(step=7 if kind == "allocate" and threads > 1 else 1)


@pytest.mark.parametrize("kind", ["allocate", "read", "write"])
def test_host_calls_of_a_table_that_goes_to_a_temporary_file(preloadable, tmp_path, kind):
    lines = (f"{row % 3},{row % 101},{row:070}\n" for row in range(17_000))
    (tmp_path / "rows.csv").write_text("key,x,note\n" + "".join(lines))
    host_trial(tmp_path, SPILLING, kind, 1, "--memory=1M").sweep()


@pytest.mark.parametrize("kind", ["allocate", "read", "write"])
def test_host_calls_of_a_run_in_tiles(preloadable, tmp_path, kind):
    y, x = np.ogrid[:300, :600]
    frame = ((np.sin(y / 9) * np.sin(x / 14) > 0.3) | (y == 150)).astype("u2") * 1000
    tifffile.imwrite("large.tif", np.stack([frame, frame]), compression="zlib", rowsperstrip=300)
    trial = host_trial(tmp_path, TILES, kind, 1, "--memory=1M", "--batch=1")
    trial.sweep(step=trial.calls // (600 if LARGE else 12) + 1)


def test_allocations_of_the_library(preloadable, tmp_path):
    trial = host_trial(tmp_path, GRAPH, "allocate", 1)
    Path("tmp").mkdir()

    def outcomes(failing):
        environment = trial.environment | {"GPIPE_FAULT_AT": str(failing), "TMPDIR": "tmp"}
        command = [BUILD / "tests/support/caller"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
        counts = [int(n) for n in Path("counts").read_text().split()[1::2]]
        return done.returncode, done.stdout.split("--\n")[:-1], *counts

    status, right, calls, unreleased = outcomes(0)
    assert status == 0 and "second" in right[0] and right[2] == right[0] != right[1]
    refused = 0
    for failing in range(1, calls + 1, 1 if LARGE else 7):
        status, found, _, left = outcomes(failing)
        wrong = [said for said, wanted in zip(found, right, strict=True) if said != wanted]
        assert status in (0, 1, 3) and len(wrong) >= status, (failing, wrong)
        assert all("memory" in said for said in wrong), (failing, wrong)
        assert left <= unreleased and not os.listdir("tmp"), failing
        refused += status > 0
    assert refused > 0


def test_allocations_of_drift_and_tracks(preloadable, tmp_path):
    host_trial(tmp_path, MOVIE, "allocate", 1).sweep(step=3)


@pytest.mark.parametrize("kind", ["allocate", "read", "write"])
def test_host_calls_of_png_and_jpeg(preloadable, tmp_path, kind):
    for seed, name in enumerate(["p1.png", "p2.png", "photo.jpg"]):
        Image.fromarray(np.random.default_rng(seed).integers(0, 256, (9, 20, 3), "u1")).save(name)
    host_trial(tmp_path, PICTURES, kind, 1).sweep(step=3 if kind == "allocate" else 1)


@pytest.mark.parametrize("kind", ["allocate", "read"])
def test_host_calls_of_reading_zarr(preloadable, gpipe, tmp_path, kind):
    tifffile.imwrite("plane.tif", np.arange(20 * 24, dtype="u2").reshape(20, 24) % 9)
    Path("write.yaml").write_text("""
nodes:
  raw:   {op: load, path: plane.tif}
  ids:   {op: load, path: plane.tif, kind: labels}
  old:   {op: save, in: raw, path: a.zarr, chunk: 16, compression: none}
  new:   {op: save, in: raw, path: b.zarr, chunk: 16, compression: none, ngff: 0.5}
  cells: {op: save, in: ids, path: b.zarr/labels/cells}
""")
    gpipe("run", "write.yaml")
    graph = """
nodes:
  raw: {op: load, path: "{name}.zarr", series: 0}
  out: {op: save, in: raw, path: "out/{name}.tif"}
"""
    host_trial(tmp_path, graph, kind, 1).sweep(step=29 if kind == "allocate" else 1)


@pytest.mark.parametrize("kind", ["allocate", "write"])
def test_host_calls_of_a_tiled_tiff(preloadable, tmp_path, kind):
    host_trial(tmp_path, PYRAMID, kind, 1).sweep(step=1 if kind == "write" or LARGE else 7)


def tree(top):
    """By path, but for the records."""
    found = {}
    for folder, _, names in os.walk(top):
        if ".gpipe" not in folder:
            found[folder[len(top) + 1 :]] = None
            for name in names:
                with open(f"{folder}/{name}", "rb") as file:
                    found[file.name[len(top) + 1 :]] = file.read()
    return found


class StoreTrial:
    """Replaces a store and its labels, or adds labels to it, while one call fails.

    The record is committed after the store, and so makes it retract.
    """

    def __init__(self, gpipe, action, ngff, lacking=""):
        self.gpipe, self.action = gpipe, action
        self.command = ["run", "g.yaml", "--backend=cpu", "--threads=1", "--quiet", f"ngff={ngff}"]
        self.environment = os.environ | {"LD_PRELOAD": str(FAULTS), "GPIPE_LACKING": lacking}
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

    def run(self, kind, call, *options):
        """Returns the process, and how many calls it made and allocations it left."""
        if tree("out") != self.earlier:
            shutil.rmtree("out")
            shutil.copytree("earlier", "out", copy_function=os.link)
        fault = {"GPIPE_FAULT": kind, "GPIPE_FAULT_AT": str(call), "GPIPE_FAULT_REPORT": "counts"}
        done = self.gpipe(*self.command, *options, env=self.environment | fault, status=None)
        return done, *map(int, Path("counts").read_text().split()[1::2])


STORE_CASES = [
    ("replaces the store", 0.5, "exchange"),
    ("replaces labels", 0.5, ""),
    ("adds the first labels", 0.4, ""),
    *LARGE * [("replaces the store", 0.4, ""), ("replaces labels", 0.4, "exchange")],
]


@pytest.mark.parametrize(
    ("kind", "case"),
    [
        *itertools.product(["write"], STORE_CASES),
        *itertools.product(["allocate"], STORE_CASES[::2]),
    ],
    ids=str,
)
def test_a_failed_call_leaves_the_earlier_store(preloadable, gpipe, kind, case):
    trial = StoreTrial(gpipe, *case)
    _, calls, most_unreleased = trial.run(kind, 0, "--sync")
    statuses = set()
    for call in range(calls, 0, -1 if kind == "write" or LARGE else -13):
        done, _, unreleased = trial.run(kind, call, "--sync")
        said = f"call {call} of {calls}: status {done.returncode}: {done.stderr}"
        assert done.returncode == 0 or (done.returncode == 1 and len(done.stderr) > 20), said
        is_done = done.returncode == 0 or (kind == "allocate" and trial.has_new_record())
        assert tree("out") == (trial.right if is_done else trial.earlier), said
        assert unreleased <= most_unreleased, said
        statuses.add(done.returncode)
    assert 1 in statuses


@pytest.mark.parametrize("case", STORE_CASES, ids=str)
def test_a_kill_at_any_call_leaves_a_whole_store(preloadable, gpipe, case):
    def part(files, folder):
        return {path: data for path, data in files.items() if path.startswith(folder)}

    trial = StoreTrial(gpipe, *case)
    written = "a.zarr" if trial.action == "replaces the store" else "a.zarr/labels/n"
    earlier, right = part(trial.earlier, written), part(trial.right, written)
    gaps = 0
    for call in range(1, trial.run("kill", 0)[1] + 1):
        assert trial.run("kill", call)[0].returncode == -signal.SIGKILL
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


@pytest.mark.parametrize("kind, step", [("allocate", 1), ("write", 1)])
@pytest.mark.parametrize("sweep", [[], ["--sweep=sigma=1"]], ids=["once", "swept"])
def test_host_calls_with_a_page(preloadable, tmp_path, sweep, kind, step):
    host_trial(tmp_path, GRAPH, kind, 1, "--html=page.html", *sweep).sweep(step)


@pytest.mark.parametrize("then", ["as it is", "through a link", "without its results"])
@pytest.mark.parametrize("earlier_gain", [1, 2], ids=["current", "stale"])
def test_resuming_clears_what_a_kill_at_any_call_left(preloadable, gpipe, earlier_gain, then):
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
    names, right = set(Path("out").rglob("*")), contents(Path("out"))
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
        assert contents(Path("out")) == right, f"call {call}"
    assert status == 0 and call > 10


def test_driver_calls_on_the_emulator(tmp_path):
    if not EMULATOR.exists():
        pytest.skip("needs the emulator, which `make check` builds along with CUDA")
    environment = {"LD_LIBRARY_PATH": str(EMULATOR.parent), "GPIPE_EMULATOR_REPORT": "counts"}
    arguments = ["--backend", "cuda", "--threads", "1"]
    trial = Trial(tmp_path, arguments, environment, "GPIPE_EMULATOR_FAIL")
    assert trial.unreleased == 0
    trial.sweep()
