"""No run loses the user's data, mixes old results with new ones, or keeps quiet about either."""

import csv
import json
import os
import signal
import subprocess
import time
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile

ROWS = {
    "rows": {"op": "stats", "in": "raw"},
    "table": {"op": "save", "in": "rows", "path": "all.csv"},
}


def write_flat(path, value=1, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(path, np.full((4, 4), value, "u2"), **options)


def write_graph(source, **nodes):
    Path("g.yaml").write_text(json.dumps({"nodes": {"raw": load(source), **nodes}}))
    return "g.yaml"


def load(path, **more):
    return {"op": "load", "path": path, **more}


def save(path, node="raw"):
    return {"op": "save", "in": node, "path": path}


def means():
    with open("all.csv", newline="") as file:
        return [float(row["mean"]) for row in csv.DictReader(file)]


def write_ome_pair(stem):
    """STEM.ome.tif names STEM-more.bin as the file of its second channel."""
    names = [f"{stem}.ome.tif", f"{stem}-more.bin"]
    data = "".join(
        f'<TiffData FirstC="{c}" PlaneCount="1">'
        f'<UUID FileName="{Path(name).name}">urn:uuid:{c}</UUID></TiffData>'
        for c, name in enumerate(names)
    )
    for c, name in enumerate(names):
        xml = (
            f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{c}">'
            '<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="uint16" '
            f'SizeX="4" SizeY="4" SizeZ="1" SizeC="2" SizeT="1">{data}</Pixels></Image></OME>'
        )
        write_flat(name, description=xml, metadata=None, ome=False)
    return names[1]


class TestInputsAreSpared:
    @pytest.mark.parametrize("option", ["--report", "--trace"])
    @pytest.mark.parametrize("source", ["p/b.ome.tif", "p/{well}.ome.tif"])
    def test_a_file_that_only_metadata_names(self, gpipe, option, source):
        write_ome_pair("p/a")
        member = Path(write_ome_pair("p/b"))
        before = member.read_bytes()
        done = gpipe("run", write_graph(source, **ROWS), option, member, status=2)
        assert "also an input" in done.stderr and member.read_bytes() == before
        assert not Path("all.csv").exists()

    @pytest.mark.parametrize("unused", ["keep/a.tif", "keep/*.tif", "keep/{name}.tif"])
    def test_the_file_of_a_load_that_nothing_reads(self, gpipe, unused):
        write_flat("a.tif", 1)
        write_flat("keep/a.tif", 2)
        graph = write_graph("a.tif", idle=load(unused), out=save("keep/a.tif"))
        assert "also an input" in gpipe("run", graph, status=2).stderr
        assert tifffile.imread("keep/a.tif").max() == 2

    def test_dots_as_the_value_of_a_wildcard(self, gpipe):
        write_flat("p/x_...tif")
        Path("x.tif").write_text("mine")
        graph = write_graph("p/{a}_{b}.tif", out=save("out/{b}/{a}.tif"))
        assert "p/x_...tif" in gpipe("run", graph, status=2).stderr
        assert Path("x.tif").read_text() == "mine"


class TestOutputsAppearTogether:
    @pytest.fixture(autouse=True)
    def earlier_results(self, scratch):
        write_flat("p/a.tif")
        for name in ("first.tif", "last.png", "all.csv"):
            Path(name).write_text("earlier")
        yield
        assert Path("first.tif").read_text() == Path("last.png").read_text() == "earlier"
        assert not Path("new.tif").exists() and not list(Path().glob(".*.part"))

    def run(self, gpipe, *options, **nodes):
        saves = {"a": save("first.tif"), "n": save("new.tif"), "z": save("last.png")}
        return gpipe("run", write_graph("p/a.tif", **saves, **nodes), *options, status=1)

    def test_a_device_that_is_full(self, gpipe):
        os.symlink("/dev/full", "full.csv")
        self.run(gpipe, **ROWS, full=save("full.csv", "rows"))
        assert Path("all.csv").read_text() == "earlier"

    @pytest.mark.parametrize("option", ["--report", "--trace"])
    def test_a_report_that_cannot_be_written(self, gpipe, option):
        assert "Wrote" not in self.run(gpipe, option, "/dev/full").stderr

    def test_collected_tables(self, gpipe):
        os.symlink("/dev/full", "full.csv")
        graph = write_graph("p/{well}.tif", **ROWS, zz=save("full.csv", "rows"))
        assert "all.csv was not written again" in gpipe("run", graph, status=1).stderr
        assert Path("all.csv").read_text() == "earlier"

    def test_a_collected_table_that_cannot_be_written_costs_no_work(self, gpipe):
        os.mkdir("folder.csv")
        nodes = {"image": save("out/{well}.tif"), "bad": save("folder.csv", "rows")}
        done = gpipe("run", write_graph("p/{well}.tif", **ROWS, **nodes), status=1)
        assert "folder.csv" in done.stderr and not Path("out/a.tif").exists()


@pytest.mark.parametrize("options", [[], ["--keep-going"]])
def test_a_table_that_is_left_stale_is_named(gpipe, options):
    write_flat("p/a.tif")
    graph = write_graph("p/{well}.tif", **ROWS)
    gpipe("run", graph)
    Path("p/a.tif").write_text("damaged")
    assert "all.csv was not written again" in gpipe("run", graph, *options, status=1).stderr


@pytest.mark.parametrize("missed", ["p/one/b.TIF", "p/ONE/b.tif"])
def test_a_file_that_misses_a_pattern_by_its_case_is_named(gpipe, missed):
    write_flat("p/one/a.tif", 1)
    write_flat(missed, 2)
    assert missed in gpipe("run", write_graph("{top}/one/{well}.tif", **ROWS)).stderr
    assert means() == [1]


@pytest.mark.parametrize("command", ["run", "check"])
@pytest.mark.parametrize("second", ["dark.tif", "dark/*.tif", "{well}_dark.tif"])
def test_every_missing_input_is_named(gpipe, command, second):
    both = {"op": "math", "expr": "raw - dark"}
    graph = write_graph("cells.tif", dark=load(second), both=both, out=save("t.csv", "rows"))
    nodes = json.loads(Path(graph).read_text())["nodes"] | {"rows": {"op": "stats", "in": "both"}}
    Path(graph).write_text(json.dumps({"nodes": nodes}))
    said = gpipe(command, graph, status=1).stderr
    assert "cells.tif" in said and second in said


@pytest.mark.parametrize("control", ["\x1b[31m", "\x9b31m", "\r"])
def test_names_cannot_drive_the_terminal(gpipe, control):
    write_flat(f"p/a{control}.tif")
    Path(f"p/b{control}.tif").write_text("damaged")
    for command in ("check", "run"):
        done = gpipe(command, write_graph("p/{well}.tif", **ROWS), status=1)
        assert "b?" in done.stderr and control not in done.stdout + done.stderr


class TestResuming:
    def skipped(self, gpipe, graph):
        gpipe("run", graph, "--resume", "--report", "report.json")
        return json.loads(Path("report.json").read_text())["data_sets_skipped"]

    @pytest.fixture
    def twins(self, gpipe):
        """Two files of one size and one time, as from an archive."""
        for name, value in ("a", 1), ("b", 7):
            write_flat(f"p/{name}.tif", value)
            os.utime(f"p/{name}.tif", (1.5e9, 1.5e9))
        graph = write_graph("p/{well}.tif", **ROWS)
        gpipe("run", graph)
        assert self.skipped(gpipe, graph) == 2
        time.sleep(0.05)  # a tick of the file system's clock
        return graph

    def test_inputs_that_swap_names(self, gpipe, twins):
        for old, new in ("a", "x"), ("b", "a"), ("x", "b"):
            os.rename(f"p/{old}.tif", f"p/{new}.tif")
        assert self.skipped(gpipe, twins) == 0 and means() == [7, 1]

    def test_an_input_that_is_copied_over_with_its_time(self, gpipe, twins):
        subprocess.run(["cp", "-p", "p/b.tif", "p/a.tif"], check=True)
        assert self.skipped(gpipe, twins) == 1 and means() == [7, 7]

    def test_a_record_of_version_1_still_counts(self, gpipe):
        """That version lists every matched file, and knows only sizes and times."""
        darks = [f"dark/{k}.tif" for k in range(12)]
        for path in ["p/a.tif", *darks]:
            write_flat(path)
        nodes = {"darks": load("dark/*.tif"), "net": {"op": "math", "expr": "raw - darks"}}
        graph = write_graph("p/{well}.tif", **ROWS | nodes | {"rows": {"op": "stats", "in": "net"}})
        gpipe("run", graph, "--report", "report.json")
        resolved = json.loads(Path("report.json").read_text())["resolved_graph"]
        files = darks + ["p/a.tif"]
        if resolved.index("raw:") < resolved.index("darks:"):
            files = ["p/a.tif", *darks]
        entries = [("I", "", "\n".join([resolved + "well=a", *files]))]
        for path in files:
            status = os.stat(path)
            seconds, rest = divmod(status.st_mtime_ns, 10**9)
            entries.append(("F", path, f"{status.st_size} {seconds}.{rest:09}"))
        entries += [("C", "table", "mean\r\n"), ("R", "table", "42\r\n")]
        text = "".join(f"{k} {len(key)} {len(data)}\n{key}\n{data}\n" for k, key, data in entries)
        body = b"gpipe resume record 1\n" + text.encode()
        (record,) = Path(".gpipe").glob("*.record")
        record.write_bytes(body + b"E 0 8\n\n%08x\n" % zlib.crc32(body))
        assert self.skipped(gpipe, graph) == 1 and means() == [42]

    @pytest.mark.parametrize("darks", ["dark/1/*.tif", "dark/{day}/*.tif"])
    def test_many_files_that_data_sets_share(self, gpipe, darks):
        for k in range(30):
            write_flat(f"dark/1/{k}.tif", 1)
            write_flat(f"p/1/{k}.tif", 50)
        nodes = {
            "darks": load(darks),
            "dark": {"op": "project", "in": "darks", "over": "z"},
            "net": {"op": "math", "expr": "raw - dark"},
            "rows": {"op": "stats", "in": "net"},
        }
        graph = write_graph("p/{day}/{well}.tif", **ROWS | nodes)
        gpipe("run", graph)
        assert len(list(Path(".gpipe").glob("*.files"))) == 1
        assert not any(b"dark/1/17" in p.read_bytes() for p in Path(".gpipe").glob("*.record"))
        assert self.skipped(gpipe, graph) == 30
        for name, level in ("17", 5), ("30", 8):  # one is changed, and then one is added
            time.sleep(0.05)
            write_flat(f"dark/1/{name}.tif", level)
            assert self.skipped(gpipe, graph) == 0 and means() == [50 - level] * 30


@pytest.mark.parametrize("has_reader", [False, True])
def test_a_signal_ends_the_wait_for_a_pipe(gpipe, has_reader):
    tifffile.imwrite("a.tif", np.zeros((1024, 1024), "u1"))
    os.mkfifo("pipe.tif")
    reader = os.open("pipe.tif", os.O_RDONLY | os.O_NONBLOCK) if has_reader else None
    with gpipe.start("run", write_graph("a.tif", out=save("pipe.tif"))) as process:
        try:
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(1)
            process.terminate()
            assert process.wait(5) == -signal.SIGTERM
        finally:
            process.kill()
    if reader is not None:
        os.close(reader)
