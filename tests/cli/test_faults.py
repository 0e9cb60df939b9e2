"""Fails allocations, driver calls, and the opening, reading and writing of files, one at a time.

Whatever fails, a run either gives the right outputs or ends with status 1 and a message. It never
hangs, leaks, or leaves a file that is neither the earlier result nor a whole new one.
`Faulty.rehearse` says which calls are tried.
"""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from faults import BUILD, GPIPE, HOST_KINDS, LARGE, Faulty, tree
from PIL import Image

EARLIER = b"earlier result"
KINDS = [*HOST_KINDS, "driver"]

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
STITCHES = """
nodes:
  raw: {op: load, path: large.tif, axes: t}
  frame: {op: select, in: raw, t: 0}
  edges: {op: canny, in: frame, low: 100, high: 400}
  mask: {op: threshold, in: frame, value: 500}
  thin: {op: skeleton, in: mask}
  depth: {op: distance, in: mask}
  objects: {op: label, in: thin}
  wide: {op: expand, in: objects, distance: 3}
  small: {op: bin, in: depth, size: 2}
  rows: {op: stats, in: depth, statistics: [mean, median]}
  table: {op: save, in: rows, path: out/all.csv}
  picture: {op: save, in: edges, path: out/a.png}
  plain: {op: save, in: small, path: out/a.tif}
  store: {op: save, in: frame, path: out/a.zarr, chunk: 256, compression: none}
  labels: {op: save, in: wide, path: out/a.zarr/labels/n, chunk: 256, compression: none}
"""
# These codecs always give the same bytes. Blosc leaves a chunk as it is if zstd lacks memory, and
# compressed chunks lie in a shard in the order they were ready in.
STORES = """
nodes:
  raw: {op: load, path: "in/{well}.tif"}
  mask: {op: threshold, in: raw, value: 3900}
  objects: {op: label, in: mask}
  image: {op: save, in: raw, path: "out/{well}.zarr", chunk: 16, compression: lz4}
  labels: {op: save, in: objects, path: "out/{well}.zarr/labels/n", chunk: 16, compression: lz4}
  shards: {op: save, in: raw, path: "out/{well}5.zarr", ngff: 0.5, chunk: 16, compression: none}
"""
FIELDS = """
nodes:
  raw: {op: load, path: "plate.zarr/{row}/{column}/{field}", series: 0}
  objects: {op: load, path: "plate.zarr/{row}/{column}/{field}/labels/n", kind: labels}
  rows: {op: measure, in: objects, intensity: [raw]}
  image: {op: save, in: raw, path: "out/{row}{column}_{field}.tif"}
  table: {op: save, in: rows, path: out/all.csv}
"""
SERIES = """
nodes:
  raw: {op: load, path: plate.zarr, series: "{position}"}
  image: {op: save, in: raw, path: "out/{position}.tif"}
"""


@pytest.fixture(autouse=True)
def inputs(scratch):
    os.mkdir("in")
    Path("layout.csv").write_text("well;drug;dose\na;taxol;0,5\nb;taxol;2\nc;none;\n")
    pages = np.random.default_rng(1).integers(0, 4000, (3, 20, 24), dtype="u2")
    tifffile.imwrite("in/a.tif", pages, imagej=True, metadata={"axes": "ZYX"})
    options = {"ome": True, "compression": "zlib", "photometric": "minisblack"}
    tifffile.imwrite("in/b.tif", pages, metadata={"axes": "ZYX"}, **options)


def content(path):
    if path.is_dir():
        return tree(str(path))
    data = path.read_bytes()
    if data == EARLIER or not path.name.endswith(".ome.tif"):
        return data
    return tifffile.imread(path).tobytes()  # compressed pages lie in the order they were ready in


def outputs(folder=Path("out")):
    """The content of each file and store, by its path."""
    found = {}
    for path in folder.iterdir():
        if path.is_file() or path.suffix in (".zarr", ".part"):
            found[path] = content(path)
        elif path.name != ".gpipe":
            found |= outputs(path)
    return found


def put_earlier_results(paths):
    """Stores are left out: test_replacing.py has those."""
    shutil.rmtree("out")
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix != ".zarr":
            path.write_bytes(EARLIER)


def sweep(graph, kind, *options, threads=1, spread=30):
    Path("g.yaml").write_text(graph)
    command = [GPIPE, "run", "g.yaml", "--quiet", "--batch=2", f"--threads={threads}", *options]
    command += ["--backend=cuda" if kind == "driver" else "--backend=cpu"]
    faulty = Faulty(kind, command + ["--sync"] * (kind == "write"))
    first = faulty.run(0)
    assert first.returncode == 0, first.case
    right = outputs()
    put_earlier_results(right)
    earlier = outputs()
    _, calls = faulty.rehearse(spread)
    # The C library keeps a block for each thread that has run.
    most_unreleased = 0 if kind == "driver" else first.unreleased + threads - 1
    statuses = set()
    for call in calls:
        put_earlier_results(right)
        done, found = faulty.run(call), outputs()
        statuses.add(done.returncode)
        assert done.unreleased <= most_unreleased, done.case
        assert not list(Path("out").glob("**/.gpipe/.*")), done.case
        if done.returncode == 0:
            assert found == right, done.case
            continue
        assert done.returncode == 1 and len(done.stderr) > 20, done.case
        assert earlier.keys() <= found.keys() <= right.keys(), done.case
        assert all(found[name] in (EARLIER, right[name]) for name in found), done.case
    assert 1 in statuses


def assert_needs_tmpdir(gpipe, *options):
    environment = os.environ | {"TMPDIR": "absent"}
    done = gpipe("run", "g.yaml", "--threads=1", *options, env=environment, status=1)
    assert "set TMPDIR" in done.stderr


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("graph", [GRAPH, TABLES, STORES], ids=["images", "tables", "stores"])
def test_a_batch(graph, kind, threads):
    sweep(graph, kind, threads=threads)


@pytest.mark.parametrize("kind", HOST_KINDS)
def test_a_table_that_goes_to_a_temporary_file(gpipe, kind):
    lines = (f"{row % 3},{row % 101},{row:070}\n" for row in range(17_000))
    Path("rows.csv").write_text("key,x,note\n" + "".join(lines))
    sweep(SPILLING, kind, "--memory=1M")
    assert_needs_tmpdir(gpipe, "--memory=1M")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("graph", [TILES, STITCHES], ids=["objects", "shapes"])
def test_a_run_in_tiles(gpipe, graph, kind):
    if kind == "driver" and graph == TILES and not LARGE:
        pytest.skip("needs GPIPE_LARGE=1")
    y, x = np.ogrid[:300, :600]
    frame = ((np.sin(y / 9) * np.sin(x / 14) > 0.3) | (y == 150)).astype("u2") * 1000
    tifffile.imwrite("large.tif", np.stack([frame, frame]), compression="zlib", rowsperstrip=300)
    sweep(graph, kind, "--memory=1M", "--batch=1", spread=4)
    assert_needs_tmpdir(gpipe, "--memory=1M", "--batch=1")


@pytest.mark.parametrize("kind", ["allocate", "driver"])
def test_drift_and_tracks(kind):
    sweep(MOVIE, kind)


@pytest.mark.parametrize("kind", HOST_KINDS)
def test_png_and_jpeg(kind):
    for seed, name in enumerate(["p1.png", "p2.png", "photo.jpg"]):
        Image.fromarray(np.random.default_rng(seed).integers(0, 256, (9, 20, 3), "u1")).save(name)
    sweep(PICTURES, kind)


@pytest.mark.parametrize("kind", ["allocate", "write"])
def test_a_tiled_tiff(kind):
    sweep(PYRAMID, kind)


@pytest.mark.parametrize("kind", ["allocate", "open", "read"])
@pytest.mark.parametrize(
    "graph, version", [(FIELDS, 2), (FIELDS, 3), (SERIES, 3)], ids=["2", "3", "series"]
)
def test_reading_a_plate_in_zarr(source, monkeypatch, graph, version, kind):
    """Version 2 has Blosc, and version 3 has shards of zstd."""
    codecs = pytest.importorskip("numcodecs")
    monkeypatch.syspath_prepend(source / "tests/interop")
    writer = pytest.importorskip("zarr_writer")
    plane = np.arange(20 * 24, dtype="u2").reshape(20, 24) % 9
    layout = {"compressors": codecs.Blosc()} if version == 2 else {"shards": (32, 16)}
    writer.plate("plate.zarr", {"A/1/0": plane, "B/1/0": plane + 1}, version)
    writer.array("plate.zarr/A/1/0/0", plane, version, chunks=(16, 16), **layout)
    for field in ("A/1/0", "B/1/0"):
        writer.labels(f"plate.zarr/{field}", "n", plane // 4, version)
    sweep(graph, kind)


def test_resuming_does_not_hide_series_that_could_not_be_counted():
    with tifffile.TiffWriter("two.ome.tif") as file:
        file.write(np.zeros((2, 2), "u1"))
        file.write(np.ones((2, 3), "u1"))
    Path("g.yaml").write_text(SERIES.replace("plate.zarr", "two.ome.tif"))
    faulty = Faulty("read", [GPIPE, "run", "g.yaml", "--backend=cpu", "--threads=1", "--resume"])
    assert faulty.run(0).returncode == 0
    done = faulty.run(1)
    assert done.returncode == 1 and "two.ome.tif: could not be read when its series" in done.stderr


@pytest.mark.parametrize("kind", ["allocate", "open", "write"])
@pytest.mark.parametrize("options", [[], ["--sweep=sigma=1"]], ids=["once", "swept"])
def test_a_page(options, kind):
    sweep(GRAPH, kind, "--html=page.html", *options)


@pytest.mark.parametrize("kind", KINDS)
def test_the_library(kind):
    """A fault spoils only the run that it comes in, or all runs if it comes in their graph."""
    faulty = Faulty(kind, [BUILD / "tests/support/caller", "cuda" if kind == "driver" else "cpu"])
    most_unreleased = faulty.run(0).unreleased
    sound, calls = faulty.rehearse()
    right = sound.stdout.split("--\n")[:-1]
    assert "second" in right[0] and right[2] == right[0] != right[1]
    cause = {"allocate": "memory", "driver": "CUDA"}.get(kind, "")
    statuses = set()
    for call in calls:
        done = faulty.run(call)
        statuses.add(done.returncode)
        found = done.stdout.split("--\n")[:-1]
        wrong = [said for said, wanted in zip(found, right, strict=True) if said != wanted]
        assert done.returncode in (0, 1, len(right)), (done.case, wrong)
        assert len(wrong) >= done.returncode, (done.case, wrong)
        assert all(cause in said for said in wrong), (done.case, wrong)
        # A thread that was refused the GPU's context cannot give back what it had pinned.
        stays_pinned = "cuMemHostUnregister has no context" in done.stderr
        assert done.unreleased <= most_unreleased + stays_pinned, done.case
    assert 1 in statuses
