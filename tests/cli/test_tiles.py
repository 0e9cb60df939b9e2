"""Planes far larger than the budget, from files and to files. tests/unit has the nodes in tiles."""

import json
import os
import re
import resource
import signal
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage
from tabular import assert_says, graph, read_table

HEIGHT, WIDTH = 1009, 1213
TIGHT = ("--memory", "2M")


@pytest.fixture(autouse=True)
def own_tmpdir(scratch, monkeypatch):
    os.mkdir("tmp")
    monkeypatch.setenv("TMPDIR", str(scratch / "tmp"))
    yield
    assert not os.listdir("tmp")


def texture(*planes):
    noise = np.random.default_rng(1).normal(size=(*planes, HEIGHT // 8 + 1, WIDTH // 8 + 1))
    field = ndimage.gaussian_filter(noise, (*(0 for _ in planes), 1, 1)).repeat(8, -1).repeat(8, -2)
    return (128 + 300 * field[..., :HEIGHT, :WIDTH]).clip(0, 255).astype("u1")


def chain(*steps, **save):
    nodes = {"raw": {"op": "load", "path": "in.tif"}}
    for number, step in enumerate([*steps, {"op": "save", **save}]):
        nodes[f"step{number}"] = {"in": list(nodes)[-1], **step}
    return graph(json.dumps({"nodes": nodes}))


BLUR = {"op": "blur", "sigma": 1}
BYTES = {"op": "convert", "dtype": "uint8"}
LABELS = [{"op": "threshold", "value": 150}, {"op": "label", "per": "plane"}]


def contents(path):
    if path.endswith(".zarr"):
        return {p.relative_to(path): p.read_bytes() for p in Path(path).rglob("*") if p.is_file()}
    if not path.endswith(".tif"):
        return np.asarray(Image.open(path)).tobytes()
    with tifffile.TiffFile(path) as file:
        levels = [level.asarray().tobytes() for level in file.series[0].levels]
        return levels, file.imagej_metadata and file.imagej_metadata.get("max")


@pytest.mark.parametrize("stored", ["grey", "rgb", "stack"])
@pytest.mark.parametrize(
    "steps, save",
    [
        ([BLUR], {"path": "out.tif"}),
        ([BLUR, BYTES], {"path": "out.tif"}),
        ([BLUR, BYTES], {"path": "out.tif", "compression": "zstd"}),
        ([BLUR, BYTES], {"path": "out.ome.tif", "pyramid": True, "chunk": 128}),
        ([BLUR, BYTES], {"path": "out.png"}),
        ([BLUR, BYTES], {"path": "out.jpg"}),
        ([BLUR], {"path": "out.zarr", "chunk": 100}),
        ([BLUR], {"path": "out.zarr"}),
        (LABELS, {"path": "out.png"}),
        (LABELS, {"path": "out.tif", "compression": "deflate"}),
    ],
    ids=lambda value: "-".join(map(str, value.values())) if isinstance(value, dict) else len(value),
)
def test_every_output_takes_tiles(gpipe, stored, steps, save):
    if stored == "rgb":
        tifffile.imwrite("in.tif", np.moveaxis(texture(3), 0, -1), photometric="rgb")
    else:
        tifffile.imwrite("in.tif", texture(2) if stored == "stack" else texture())
    gpipe("run", chain(*steps, **save))
    whole = contents(save["path"])
    assert " tiles of " in gpipe("plan", "g.yaml", *TIGHT).stdout
    gpipe("run", "g.yaml", *TIGHT)
    assert contents(save["path"]) == whole


def report_of(gpipe, *words):
    gpipe("run", "g.yaml", "--report", "report.json", *words)
    return json.loads(Path("report.json").read_text())


def test_a_strip_that_spans_many_tiles_is_decoded_once(gpipe):
    tifffile.imwrite("in.tif", image := texture(), compression="zlib", rowsperstrip=HEIGHT)
    chain({"op": "dilate", "size": 3}, BLUR, path="out.tif")
    assert report_of(gpipe, *TIGHT)["bytes_read"] == image.nbytes


def test_a_crop_reads_only_its_part_in_any_budget(gpipe):
    image = np.tile(texture(), (5, 4))
    tifffile.imwrite("in.tif", image, tile=(256, 256))
    crop = {"op": "select", "y": "3000:3100", "x": "17:217"}
    chain({"op": "dilate", "size": 5}, crop, path="out.tif")
    assert report_of(gpipe)["bytes_read"] == 104 * 204
    expected = ndimage.maximum_filter(image[2998:3102, 15:219], 5)[2:-2, 2:-2]
    np.testing.assert_array_equal(tifffile.imread("out.tif"), expected)


def test_a_plan_shows_its_tiles_and_keeps_to_the_budget(gpipe):
    tifffile.imwrite("in.tif", texture())
    plan = json.loads(gpipe("plan", chain(BLUR, path="out.tif"), "--json", *TIGHT).stdout)
    tiles = plan["tiles"]
    assert tiles["count"] == -(HEIGHT // -tiles["size"]["y"]) * -(WIDTH // -tiles["size"]["x"]) > 1
    assert tiles["with_margins"]["y"] == tiles["size"]["y"] + 8
    assert report_of(gpipe, *TIGHT)["host_bytes"] == plan["host_bytes"] <= 2 << 20


def test_a_long_chain_of_filters_is_spooled_on_the_way(gpipe):
    tifffile.imwrite("in.tif", texture())
    chain(*[{"op": "blur", "sigma": 6}] * 16, path="out.tif")
    gpipe("run", "g.yaml")
    whole = contents("out.tif")
    gpipe("run", "g.yaml", *TIGHT)
    assert contents("out.tif") == whole


def test_more_objects_than_fit_in_memory(gpipe):
    specks = np.zeros((HEIGHT, WIDTH), "u1")
    specks[::2, ::2] = 200
    tifffile.imwrite("in.tif", specks)
    chain(*LABELS, {"op": "measure"}, path="out.csv", columns=["label", "min_x", "min_y"])
    gpipe("run", "g.yaml", "--memory", "4M")
    found = np.loadtxt("out.csv", int, delimiter=",", skiprows=1)
    y, x = np.nonzero(specks)
    np.testing.assert_array_equal(found, np.c_[np.arange(len(x)) + 1, x, y])


@pytest.mark.parametrize("op", ["split", "skeleton"])
def test_long_thin_parts_are_never_refused(gpipe, op):
    lines = np.zeros((HEIGHT, WIDTH), "u1")
    lines[500:505, 20:1200] = lines[10:480, 600:605] = lines[497:508, 20:31] = 1
    tifffile.imwrite("in.tif", lines)
    gpipe("run", chain({"op": op}, path="out.tif"))
    whole = contents("out.tif")
    gpipe("run", "g.yaml", "--memory", "8M")
    assert contents("out.tif") == whole


@pytest.mark.parametrize(
    "step, says",
    [
        ({"op": "distance"}, "the smallest tile for 'step0' is"),
        ({"op": "skeleton"}, "'step0' needs at least t 0, c 0, z 0:1, y "),
        ({"op": "maxima", "prominence": 1}, "not enough memory"),
    ],
    ids=lambda value: value["op"] if isinstance(value, dict) else "",
)
def test_what_cannot_be_exact_is_refused_with_the_bytes_that_it_needs(gpipe, step, says):
    tifffile.imwrite("in.tif", np.pad(np.ones((2 * HEIGHT, WIDTH), "u1"), 1))
    done = gpipe("run", chain(step, path="out.tif"), *TIGHT, status=1)
    assert_says(done, says, "2.0 MiB (2097152 bytes) are allowed")
    assert int(re.search(r"it needs .*? \((\d+) bytes", done.stderr)[1]) > 2 << 20
    assert not Path("out.tif").exists()


def test_a_full_tmpdir_is_named(gpipe):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 16, 1 << 16))

    tifffile.imwrite("in.tif", texture())
    chain(BLUR, {"op": "select", "x": "1:"}, {"op": "stats"}, path="out.csv")
    done = gpipe("run", "g.yaml", *TIGHT, status=1, preexec_fn=limit_files)
    assert_says(done, os.environ["TMPDIR"], "set TMPDIR to a folder with room")
    assert not Path("out.csv").exists()


def heed_interrupts():
    """A shell's background job, which these tests may be, passes on that they are ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_an_interrupt_ends_a_tiled_run_at_once(gpipe):
    tifffile.imwrite("in.tif", np.tile(texture(), (4, 4)))
    chain(*[{"op": "median", "size": 31}] * 30, *LABELS, path="out.tif")
    with gpipe.start("run", "g.yaml", "--memory", "8M", preexec_fn=heed_interrupts) as child:
        time.sleep(0.3)
        child.send_signal(signal.SIGINT)
        assert child.wait(2) == -signal.SIGINT
    assert not Path("out.tif").exists()


def stained_slide(rng):
    """Tissue covers 40% of it, and DAB a quarter of that."""
    field = ndimage.gaussian_filter(rng.normal(size=(40, 48)), 2)
    field = ndimage.zoom(field, 32, order=3)
    tissue, dab = (field > np.quantile(field, share) for share in (0.6, 0.9))
    densities = np.multiply.outer(tissue * 0.4, [0.65, 0.70, 0.29])
    densities += np.multiply.outer(dab * 0.7, [0.27, 0.57, 0.78])
    return (255 * np.exp(-densities) + rng.normal(0, 2, densities.shape)).clip(0, 255).astype("u1")


def test_histology_finds_the_stained_share(gpipe, source):
    slide = stained_slide(np.random.default_rng(1))
    os.mkdir("slides")
    with tifffile.TiffWriter("slides/a.tif", ome=True) as file:
        size = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
        file.write(slide, tile=(256, 256), photometric="rgb", subifds=1, metadata=size)
        file.write(slide[::2, ::2], tile=(256, 256), photometric="rgb", subfiletype=1)
    tables = []
    for words in (["level=1"], ["--memory", "3M"], []):
        gpipe("run", source / "graphs/histology.yaml", *words)
        tables.append(table := read_table("out/histology.csv"))
        assert table["slide"] == ["a"]
        assert float(table["fraction"][0]) == pytest.approx(0.25, abs=0.005)
        assert float(table["tissue_um2"][0]) == pytest.approx(0.4 * 640 * 768, rel=0.02)
    assert tables[1] == tables[2]
    assert (np.asarray(Image.open("out/a.png")) == (0, 255, 255)).all(axis=-1).any()
