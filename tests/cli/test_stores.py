"""An output that is a folder loses nothing: what it replaces, what it holds, and who shares it."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile

RAW = "raw: {op: load, path: a.tif}"
IMAGE = "image: {op: save, in: raw, path: s.zarr, chunk: 16}"


@pytest.fixture(autouse=True)
def inputs(scratch):
    os.mkdir("in")
    for seed, name in enumerate(["a.tif", "in/a.tif", "in/b.tif"]):
        tifffile.imwrite(name, np.random.default_rng(seed).integers(0, 99, (20, 24), "u2"))


def graph(*nodes):
    Path("g.yaml").write_text("nodes:\n" + "".join(f"  {node}\n" for node in nodes))
    return "g.yaml"


def save(path, more=""):
    return f"out: {{op: save, in: raw, path: '{path}', {more}}}"


def load(path, more="series: 0"):
    return f"raw: {{op: load, path: '{path}', {more}}}"


def snapshot(folder="."):
    paths = (path for path in Path(folder).rglob("*") if path.name != "g.yaml")
    return {path: path.is_file() and path.read_bytes() for path in paths}


def listed(image):
    return json.loads(Path(image, "labels/.zattrs").read_text())["labels"]


REFUSALS = {
    "a file in a new store": ([RAW, IMAGE, save("s.zarr/b.tif")], [], 2, "replaces whole"),
    "a store in a new store": ([RAW, IMAGE, save("s.zarr/t.zarr")], [], 2, "replaces whole"),
    "a report in a new store": ([RAW, IMAGE], ["--report=s.zarr/r.json"], 2, "replaces whole"),
    "a page in a new store": ([RAW, IMAGE], ["--html=s.zarr/r.html"], 2, "replaces whole"),
    "a report over a chunk": (
        [load("s.zarr"), save("b.tif")],
        ["--report=s.zarr/0/0/0"],
        2,
        "store",
    ),
    "a file above an input": ([load("s.zarr/labels/n"), save("s.zarr/b.tif")], [], 2, "store"),
    "a file by a link": ([load("s.zarr"), save("link/b.tif")], [], 2, "store"),
    "over a file input": ([load("link/mine.tif"), IMAGE], [], 2, "holds the input"),
    "over an unused input": (
        [RAW, IMAGE, "old: {op: load, path: s.zarr/mine.tif}"],
        [],
        2,
        "holds",
    ),
    "over a series": ([load("s.zarr", "series: 1"), save("s.zarr/labels/n")], [], 2, "an input"),
    "over another data set's series": (
        [load("s.zarr", "series: '{s}'"), save("s.zarr/labels/{s}")],
        [],
        2,
        "an input",
    ),
    "labels of many, with one image": (
        [
            RAW,
            IMAGE,
            "b: {op: load, path: 'in/{w}.tif'}",
            "c: {op: save, in: b, path: 's.zarr/labels/{w}'}",
        ],
        [],
        2,
        "same wildcards",
    ),
    "a plain folder": ([RAW, save("in.zarr")], [], 1, "no Zarr store"),
    "a plain folder among labels": ([RAW, save("s.zarr/labels/mine")], [], 1, "no Zarr store"),
    "labels with no image": ([RAW, save("t.zarr/labels/n")], [], 1, "no OME-Zarr image t.zarr"),
    "labels of floats": ([RAW, save("s.zarr/labels/m", "dtype: float32")], [], 2, "whole numbers"),
    "labels of another size": ([load("in/*.tif"), save("s.zarr/labels/m")], [], 2, "Z2"),
    "labels in another version": (
        [RAW, IMAGE, save("s.zarr/labels/m", "ngff: 0.5")],
        [],
        2,
        "ngff",
    ),
    "labels with no levels": ([RAW, save("s.zarr/labels/m", "pyramid: false")], [], 2, "pyramid"),
    "labels named as metadata": ([RAW, save("s.zarr/labels/.zattrs")], [], 2, "choose another"),
    "labels named upwards": ([RAW, save("s.zarr/labels/..")], [], 2, "choose another"),
    "tiles with no pyramid": ([RAW, save("b.ome.tif", "chunk: 32")], [], 2, "pyramid: true"),
    "odd tiles": ([RAW, save("b.ome.tif", "chunk: 40, pyramid: true")], [], 2, "multiple of 16"),
    "a pyramid for ImageJ": ([RAW, save("b.tif", "pyramid: true")], [], 2, "does not apply"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_refusals_change_nothing(gpipe, case):
    nodes, options, status, words = REFUSALS[case]
    more = "z: {op: save, in: raw, path: s.zarr/labels/0}"
    gpipe("run", graph(RAW, IMAGE, save("s.zarr/labels/n"), more))
    shutil.copy("a.tif", "s.zarr/mine.tif")
    shutil.copytree("in", "in.zarr")
    shutil.copytree("in", "s.zarr/labels/mine")
    os.symlink("s.zarr", "link")
    before = snapshot()
    assert words in gpipe("run", graph(*nodes), *options, status=status).stderr
    if not options:
        assert words in gpipe("check", "g.yaml", status=status).stderr
    assert snapshot() == before


def test_replacing_keeps_links_their_targets_and_permissions(gpipe):
    gpipe("run", graph(RAW, save("real.zarr")))
    os.symlink("real.zarr", "s.zarr")
    os.symlink("../../in", "real.zarr/0/link")
    os.chmod("real.zarr", 0o750)
    before = sorted(os.listdir()), snapshot("in")
    gpipe("run", graph(RAW, IMAGE), "--sync")
    assert (sorted(os.listdir()), snapshot("in")) == before
    assert os.path.islink("s.zarr") and os.stat("real.zarr").st_mode & 0o777 == 0o750
    assert os.path.exists("real.zarr/1") and not os.path.lexists("real.zarr/0/link")


def test_the_resolved_graph_makes_the_same_store(gpipe):
    gpipe(
        "run", graph(RAW, IMAGE, save("s.zarr/labels/n"), "tif: {op: save, in: raw, path: b.tif}")
    )
    first = snapshot("s.zarr")
    resolved = json.loads(Path("s.zarr/.zattrs").read_text())["gpipe"].partition("\n")[2]
    assert 'path: "b.tif", compression: none, bigtiff: auto}' in resolved
    assert "compression: zstd, bigtiff: auto, ngff: 0.4, chunk: 16, pyramid: true}" in resolved
    Path("g.yaml").write_text(resolved)
    shutil.rmtree("s.zarr")
    gpipe("run", "g.yaml", "--dump", "raw")
    assert snapshot("s.zarr") == first


def test_resume_redoes_only_stores_that_are_gone_or_replaced(gpipe):
    def redone(*nodes):
        paths = [Path(f"out/{well}.zarr", inner) for well in "ab" for inner in ("0", "labels/n")]
        for path in filter(Path.exists, paths):
            (path / "seen").touch()
        gpipe("run", graph(*nodes), "--resume")
        return [str(path) for path in paths if path.exists() and not (path / "seen").exists()]

    images = load("in/{w}.tif"), save("out/{w}.zarr")
    labels = load("out/{w}.zarr"), save("out/{w}.zarr/labels/n")
    assert redone(*images) == ["out/a.zarr/0", "out/b.zarr/0"]
    assert redone(*labels) == ["out/a.zarr/labels/n", "out/b.zarr/labels/n"]
    assert redone(*images) == redone(*labels) == []
    shutil.rmtree("out/a.zarr/labels/n")
    assert redone(*labels) == ["out/a.zarr/labels/n"]
    shutil.rmtree("out/a.zarr")
    assert redone(*images) == ["out/a.zarr/0"]
    gpipe("run", graph(RAW, save("out/b.zarr")))
    assert redone(*images) == ["out/b.zarr/0"]


@pytest.mark.parametrize("lacking", ["", "locks"])
def test_shards_add_labels_to_one_image_at_once(gpipe, build_tree, lacking):
    environment = os.environ.copy()
    if lacking:
        library = build_tree / "tests/support/faults.so"
        if not library.exists() or b"san_init" in Path(gpipe.path).read_bytes():
            pytest.skip("needs tests/support/faults.so, and no sanitizer")
        environment |= {"LD_PRELOAD": str(library), "GPIPE_LACKING": lacking}
    gpipe("run", graph(RAW, IMAGE))
    before = os.listdir("s.zarr")
    names = sorted(["a", "b", *(f"n{i}" for i in range(40))])
    for name in names[2:]:
        shutil.copy("a.tif", f"in/{name}.tif")
    graph(load("in/{w}.tif"), save("s.zarr/labels/{w}"))
    command = ["run", "g.yaml", "--quiet", "--threads=3"]
    for shard in [gpipe.start(*command, f"--shard={i}/4", env=environment) for i in range(4)]:
        assert (shard.communicate()[1], shard.returncode) == (b"", 0)
    assert sorted(listed("s.zarr")) == names
    assert sorted(os.listdir("s.zarr/labels")) == [".zattrs", ".zgroup", *names]
    assert sorted(os.listdir("s.zarr")) == sorted([*before, "labels"])


def test_runs_that_write_one_store_at_once_leave_one_whole(gpipe):
    gpipe("run", graph(RAW, save("s.zarr", "chunk: 2")))
    before = snapshot()
    for run in [gpipe.start("run", "g.yaml", "--quiet") for _ in range(6)]:
        assert (run.communicate()[1], run.returncode) == (b"", 0)
    assert snapshot() == before


def test_labels_go_to_the_fields_of_a_plate(gpipe):
    gpipe("run", graph(load("in/{w}.tif"), save("made/{w}.zarr")))
    for well in "ab":
        shutil.copytree(f"made/{well}.zarr", f"plate.zarr/{well}/1/0")
    for group in ("", "a", "b", "a/1", "b/1"):
        shutil.copy("made/a.zarr/.zgroup", Path("plate.zarr", group))
    field = "plate.zarr/{row}/{column}/{field}"
    for _ in range(2):
        gpipe("run", graph(load(field), save(f"{field}/labels/n")))
    assert listed("plate.zarr/a/1/0") == listed("plate.zarr/b/1/0") == ["n"]
    assert sorted(os.listdir("plate.zarr")) == [".zgroup", "a", "b"]


def test_a_star_may_end_a_path_after_a_wildcard(gpipe):
    gpipe("run", graph(load("{folder}/*", ""), save("out/{folder}/joined.tif")))
    assert tifffile.imread("out/in/joined.tif").shape == (2, 20, 24)


def test_labels_that_go_with_a_replaced_image_are_named(gpipe):
    gpipe("run", graph(RAW, IMAGE, save("s.zarr/labels/n")))
    assert "warning" not in gpipe("run", "g.yaml").stderr
    assert "the labels 'n' go with" in gpipe("run", graph(RAW, IMAGE)).stderr


def test_a_set_of_images_is_neither_replaced_nor_given_labels(gpipe):
    gpipe("run", graph(RAW, IMAGE))
    os.mkdir("set.zarr")
    os.rename("s.zarr", "set.zarr/0")
    Path("set.zarr/.zgroup").write_text('{"zarr_format": 2}')
    Path("set.zarr/.zattrs").write_text('{"bioformats2raw.layout": 3}')
    Path("set.zarr/.zmetadata").write_text("{}")
    before = snapshot()
    assert "remove it first" in gpipe("run", graph(RAW, save("set.zarr")), status=2).stderr
    said = gpipe("run", graph(RAW, save("set.zarr/labels/n")), status=1).stderr
    assert "set.zarr/0/labels/n" in said and snapshot() == before
    assert "consolidated" in gpipe("run", graph(RAW, save("set.zarr/0/labels/n"))).stderr
