"""One graph over a folder: pairing, collected tables, failures, resuming and shards."""

import csv
import json
import os
import random
import resource
import shutil
import signal
import time
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile

WELLS = ["A1", "A2", "A10", "B1"]
GRAPH = """
params:
  dna: "plate/{well}_dna.tif"
  gfp: "plate/{well}_gfp.tif"
  labels: "out/{well}.tif"
  table: out/all.csv
  gain: 1
nodes:
  dna:     {op: load, path: $dna}
  gfp:     {op: load, path: $gfp}
  scaled:  {op: math, expr: gfp * $gain}
  objects: {op: label, in: dna}
  rows:    {op: measure, in: objects, intensity: [scaled]}
  labels:  {op: save, in: objects, path: $labels}
  table:   {op: save, in: rows, path: $table}
"""


def write_image(path, pixels, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(path, pixels, photometric="minisblack", **options)


def dots(count):
    pixels = np.zeros((4 + count % 3, 2 * count + 1), "u2")
    pixels[1, 1::2] = 1
    return pixels


def write_well(well, n):
    """It has n objects, each of brightness n."""
    write_image(f"plate/{well}_dna.tif", dots(n))
    write_image(f"plate/{well}_gfp.tif", dots(n) * n)


def write_graph(**nodes):
    Path("g.yaml").write_text(json.dumps({"nodes": nodes}))


def table(path="out/all.csv"):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def measured():
    return [(row["well"], float(row["scaled_mean"])) for row in table()]


def expected(wells=WELLS, gain=1):
    return [(w, n * gain) for n, w in enumerate(WELLS, 1) for _ in range(n) if w in wells]


def record_of(well):
    records = Path("out/.gpipe").iterdir()
    (record,) = (path for path in records if f"well={well}\n".encode() in path.read_bytes())
    return record


def sealed(entries):
    return entries + b"E 0 8\n\n%08x\n" % zlib.crc32(entries)


def cut(path):
    Path(path).write_bytes(Path(path).read_bytes()[:20])


def touch(path):
    os.utime(path, (1e9, 1e9))


def grow_unnoticed(path):
    before = os.stat(path)
    os.truncate(path, before.st_size + 1)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture(autouse=True)
def plate(scratch):
    Path("g.yaml").write_text(GRAPH)
    for n, well in enumerate(WELLS, 1):
        write_well(well, n)


@pytest.fixture
def run(gpipe):
    """Runs g.yaml, and returns what gpipe said."""
    return lambda *more, **options: gpipe("run", "g.yaml", *more, **options).stderr


@pytest.fixture
def wells_done(run):
    """Runs g.yaml, and returns the wells whose images it wrote."""

    def wells(*more):
        run("--report", "report.json", *more)
        outputs = map(Path, json.loads(Path("report.json").read_text())["outputs"])
        return [path.stem for path in outputs if path.match("out/*.tif")]

    return wells


class TestMatching:
    def test_partners_pair_up_and_rows_come_in_natural_order(self, run):
        assert "4 data sets: 4 done" in run()
        assert measured() == expected()
        assert list(table()[0])[:2] == ["well", "t"]
        assert [tifffile.imread(f"out/{well}.tif").max() for well in WELLS] == [1, 2, 3, 4]

    def test_a_table_with_the_wildcard_is_written_for_each_data_set(self, run):
        run("table=out/{well}.csv")
        tables = [table(f"out/{well}.csv") for well in WELLS]
        assert [len(rows) for rows in tables] == [1, 2, 3, 4]
        assert "well" not in tables[0][0]

    def test_inputs_with_fewer_wildcards_are_shared(self, run):
        write_image("dark.tif", np.full((3, 3), 1, "u2"))
        for day, flat in [(1, 2), (2, 4)]:
            write_image(f"day{day}/flat.tif", np.full((3, 3), flat, "u2"))
            for site, value in [("a", 9), ("b", 17)]:
                write_image(f"day{day}/site_{site}.tif", np.full((3, 3), value, "u2"))
        write_graph(
            raw={"op": "load", "path": "day{day}/site_{site}.tif"},
            flat={"op": "load", "path": "day{day}/flat.tif"},
            dark={"op": "load", "path": "dark.tif"},
            fixed={"op": "math", "expr": "(raw - dark) / flat"},
            rows={"op": "stats", "in": "fixed"},
            out={"op": "save", "in": "rows", "path": "out/all.csv"},
        )
        run()
        found = [(row["day"], row["site"], float(row["mean"])) for row in table()]
        assert found == [("1", "a", 4), ("1", "b", 8), ("2", "a", 2), ("2", "b", 4)]

    def test_a_star_joins_files_within_each_data_set(self, run):
        for name, z in [("a", 10), ("a", 2), ("b", 7)]:
            write_image(f"slices/{name}_z{z}.tif", np.full((3, 3), z, "u1"))
        write_graph(
            raw={"op": "load", "path": "slices/{name}_z*.tif"},
            rows={"op": "stats", "in": "raw"},
            out={"op": "save", "in": "rows", "path": "out/all.csv"},
        )
        run()
        found = [(row["name"], row["z"], row["max"]) for row in table()]
        assert found == [("a", "0", "2"), ("a", "1", "10"), ("b", "0", "7")]

    def test_each_series_is_a_data_set(self, run):
        for name, count in [("a", 11), ("b", 2)]:
            with tifffile.TiffWriter(f"plate/{name}.ome.tif") as file:
                for series in range(count):
                    file.write(np.full((5, 5 + series), series, "u1"))
        write_graph(
            raw={"op": "load", "path": "plate/{name}.ome.tif", "series": "{pos}"},
            copy={"op": "save", "in": "raw", "path": "out/{name}/{pos}.tif"},
            rows={"op": "stats", "in": "raw"},
            out={"op": "save", "in": "rows", "path": "out/all.csv"},
        )
        run()
        found = [(row["name"], int(row["pos"]), int(row["max"])) for row in table()]
        assert found == [("a", s, s) for s in range(11)] + [("b", 0, 0), ("b", 1, 1)]
        assert tifffile.imread("out/a/10.tif").shape == (5, 15)

    def test_hidden_files_are_no_data_sets(self, run):
        Path("plate/._A1_dna.tif").write_bytes(b"what macOS leaves on a shared disk")
        run()
        assert measured() == expected()

    def test_check_lists_the_data_sets_and_a_missing_partner(self, gpipe):
        os.remove("plate/A2_dna.tif")
        listing = gpipe("check", "g.yaml", status=1).stdout
        assert "4 data sets" in listing and "plate/B1_gfp.tif" in listing
        assert "plate/A2_dna.tif: this partner file is missing" in listing
        assert not Path("out").exists()


class TestCollectedTables:
    def test_columns_that_only_some_data_sets_have_are_left_empty(self, run):
        calibration = {"imagej": True, "resolution": (2, 2), "metadata": {"unit": "um"}}
        write_image("plate/A2_dna.tif", dots(2), **calibration)
        run()
        assert measured() == expected()
        assert [row["area_um2"] for row in table()] == ["", "0.25", "0.25"] + 7 * [""]

    def test_a_data_set_without_objects_adds_no_row(self, run):
        write_well("A1", 0)
        run()
        assert measured() == expected(WELLS[1:])

    def test_a_wildcard_named_like_a_column_stays_apart(self, run):
        run("dna=plate/{t}_dna.tif", "gfp=plate/{t}_gfp.tif", "labels=out/{t}.tif")
        assert (table()[0]["{t}"], table()[0]["t"]) == ("A1", "0")

    @pytest.mark.parametrize(
        "name, cell",
        [
            *((name, name) for name in ["a b", 'q"uo,te', "µ 細胞", "a\nb", "{x}$y*", "-1", "007"]),
            *((name, "'" + name) for name in ["-rf", "=1+1", "@x"]),
        ],
    )
    def test_odd_names_stay_text(self, run, name, cell):
        write_well(name, 5)
        run()
        assert sorted(measured()) == sorted(expected() + 5 * [(cell, 5)])
        assert tifffile.imread(f"out/{name}.tif").max() == 5
        assert "5 up to date" in run("--resume")
        assert sorted(measured()) == sorted(expected() + 5 * [(cell, 5)])

    def test_a_name_that_is_not_utf8_leaves_the_table_valid(self, run):
        write_well(os.fsdecode(b"caf\xe9"), 1)
        run()
        assert measured()[:-1] == expected() and measured()[-1][0].startswith("caf")


class TestRefusals:
    def test_no_match_shows_the_pattern_and_near_names(self, run):
        said = run("dna=plate/{well}_DNA.tif", status=1)
        assert "plate/{well}_DNA.tif" in said and "_dna.tif'" in said

    @pytest.mark.parametrize(
        "setting, cause",
        [
            ("labels=out/same.tif", "put {well} in the path"),
            ("labels=out/{site}.tif", "no input has the wildcard {site}"),
            ("labels=out/../plate/{well}_gfp.tif", "also an input"),
            ("labels=plate/{well}_labels_dna.tif", "a second run would read it"),
            ("labels=out/{well.tif", "write it twice"),
            ("gfp=plate/{other}_gfp.tif", "cannot be paired"),
            ("--report=out/all.csv", "also written by"),
            ("--shard=3/3", "I from 0 to N - 1"),
        ],
    )
    def test_before_anything_is_written(self, run, scratch, setting, cause):
        before = set(scratch.rglob("*"))
        assert cause in run(setting, status=2)
        assert set(scratch.rglob("*")) == before

    def test_wildcards_that_run_together_in_an_output(self, run):
        for name in ["1_11", "11_1"]:
            write_image(f"grid/{name}.tif", dots(1))
        said = run("dna=grid/{a}_{b}.tif", "gfp=grid/{a}_{b}.tif", "labels={a}{b}.tif", status=2)
        assert "several data sets would write '111.tif'" in said


@pytest.mark.parametrize("damage", [os.remove, cut])
class TestFailures:
    def test_the_first_stops_the_run(self, run, damage):
        damage("plate/A2_gfp.tif")
        said = run("--threads=1", status=1)
        assert "plate/A2_gfp.tif" in said and "2 not started" in said
        assert sorted(os.listdir("out")) == [".gpipe", "A1.tif"]

    def test_an_earlier_table_is_left_as_it_was(self, run, damage):
        run()
        damage("plate/A2_gfp.tif")
        run("gain=2", status=1)
        assert measured() == expected()

    def test_keep_going_names_all_and_collects_only_the_sound(self, run, wells_done, damage):
        run()
        damage("plate/A1_dna.tif")
        damage("plate/A10_gfp.tif")
        assert "2 failed:\n  well=A1\n  well=A10\n" in run("--keep-going", "--resume", status=1)
        assert measured() == expected(["A2", "B1"])
        write_well("A1", 1)
        write_well("A10", 3)
        assert wells_done("--resume") == ["A1", "A10"]
        assert measured() == expected()


class TestResuming:
    @pytest.fixture(autouse=True)
    def first_run(self, plate, run):
        run()
        os.remove("out/all.csv")

    def test_with_nothing_changed_only_the_table_is_written(self, wells_done):
        assert wells_done("--resume", "--threads=3", "--batch=2", "--sync") == []
        assert measured() == expected()

    def test_without_the_option_all_is_redone(self, wells_done):
        assert wells_done() == WELLS

    @pytest.mark.parametrize(
        "change, path",
        [
            (touch, "plate/A2_dna.tif"),
            (grow_unnoticed, "plate/A2_gfp.tif"),
            (os.remove, "out/A2.tif"),
            (touch, "out/A2.tif"),
            (cut, "out/A2.tif"),
        ],
    )
    def test_a_changed_file_redoes_its_data_set(self, wells_done, change, path):
        change(path)
        assert wells_done("--resume") == ["A2"]
        assert measured() == expected()

    def test_new_pixels_reach_the_table(self, wells_done):
        write_image("plate/A1_gfp.tif", dots(1).astype("f4") * 7)
        assert wells_done("--resume") == ["A1"]
        assert measured() == [("A1", 7), *expected(WELLS[1:])]

    def test_data_sets_come_and_go(self, wells_done):
        for channel in ["dna", "gfp"]:
            os.rename(f"plate/A1_{channel}.tif", f"plate/C1_{channel}.tif")
        assert wells_done("--resume") == ["C1"]
        assert measured() == [*expected(WELLS[1:]), ("C1", 1)]

    def test_a_changed_parameter_redoes_all(self, wells_done):
        assert wells_done("--resume", "gain=2") == WELLS
        assert measured() == expected(gain=2)

    def test_a_changed_node_redoes_all_but_a_comment_does_not(self, wells_done):
        Path("g.yaml").write_text("# A comment.\n" + GRAPH)
        assert wells_done("--resume") == []
        Path("g.yaml").write_text(GRAPH.replace("op: label,", "op: label, connectivity: face,"))
        assert wells_done("--resume") == WELLS

    def test_a_changed_shared_input_redoes_all(self, wells_done):
        write_image("shared.tif", np.ones((1, 1), "u1"))
        shared = GRAPH.replace("* $gain", "* one") + "  one: {op: load, path: shared.tif}\n"
        Path("g.yaml").write_text(shared)
        assert wells_done() == WELLS
        touch("shared.tif")
        assert wells_done("--resume") == WELLS

    @pytest.mark.parametrize(
        "rewrite, redone",
        [
            (lambda whole: sealed(whole[:-16]), []),
            (lambda whole: sealed(whole[:-16].replace(b"record 2", b"record 3")), ["A2"]),
            (lambda whole: whole.replace(b"\n0,0,0,1,1,", b"\n0,0,0,1,7,"), ["A2"]),
            (lambda whole: whole[:-1], ["A2"]),
            (lambda whole: whole + whole, ["A2"]),
            (
                lambda whole: sealed(whole[:-16].replace(b"\nC ", b"\n" + whole[:22] + b"C ")),
                ["A2"],
            ),
            (lambda whole: b"", ["A2"]),
            (lambda whole: record_of("A1").read_bytes(), ["A2"]),
        ],
        ids=[
            "sound",
            "newer",
            "altered",
            "cut",
            "doubled",
            "first line twice",
            "empty",
            "another's",
        ],
    )
    def test_only_a_sound_record_counts(self, wells_done, rewrite, redone):
        record = record_of("A2")
        record.write_bytes(rewrite(record.read_bytes()))
        assert wells_done("--resume") == redone
        assert measured() == expected()

    def test_two_graphs_share_a_folder(self, run, wells_done):
        other = ["labels=out/{well}_other.tif", "table=out/second.csv", "gain=2"]
        run(*other)
        assert wells_done("--resume") == wells_done("--resume", *other) == []
        assert measured() == expected()


def test_a_record_of_version_1_is_still_read(run):
    """The record is as gpipe 0.1.0 wrote it. Never regenerate it: users hold ones like it."""
    Path("a.tif").write_bytes(bytes(258))  # never opened
    touch("a.tif")
    write_graph(
        raw={"op": "load", "path": "{name}.tif"},
        rows={"op": "stats", "in": "raw"},
        out={"op": "save", "in": "rows", "path": "out/all.csv"},
    )
    Path("out/.gpipe").mkdir(parents=True)
    Path("out/.gpipe/797d4b1b3d6dfdd2.record").write_bytes(
        b"gpipe resume record 1\n"
        b"I 0 217\n"
        b"\n"
        b"version: 1\n"
        b"nodes:\n"
        b'  raw: {op: load, path: "{name}.tif", kind: image, per: plane}\n'
        b"  rows: {op: stats, in: raw, per: plane}\n"
        b'  out: {op: save, in: rows, path: "out/all.csv", compression: none, bigtiff: auto}\n'
        b"name=a\n"
        b"a.tif\n"
        b"F 5 24\n"
        b"a.tif\n"
        b"258 1000000000.000000000\n"
        b"C 3 28\n"
        b"out\n"
        b"t,c,z,mean,std,min,max,sum\r\n"
        b"\n"
        b"R 3 17\n"
        b"out\n"
        b"0,0,0,4,1,3,5,8\r\n"
        b"\n"
        b"E 0 8\n"
        b"\n"
        b"3e94f3e0\n"
    )
    assert "1 up to date" in run("--resume")
    assert Path("out/all.csv").read_bytes() == (
        b"name,t,c,z,mean,std,min,max,sum\r\na,0,0,0,4,1,3,5,8\r\n"
    )


class TestShards:
    def test_each_takes_its_positions_and_a_last_run_collects(self, wells_done):
        shares = [wells_done(f"--shard={i}/3") for i in range(3)]
        assert shares == [["A1", "B1"], ["A2"], ["A10"]]
        assert not Path("out/all.csv").exists()
        assert wells_done("--resume") == []
        assert measured() == expected()

    def test_all_at_once_and_more_than_there_are_data_sets(self, gpipe, wells_done):
        for shard in [gpipe.start("run", "g.yaml", f"--shard={i}/5") for i in range(5)]:
            said = shard.communicate()[1]
            assert shard.returncode == 0, said
        assert wells_done("--resume") == []
        assert measured() == expected()

    def test_the_last_run_makes_up_for_a_lost_shard(self, wells_done):
        wells_done("--shard=0/2")
        assert wells_done("--resume") == ["A2", "B1"]
        assert measured() == expected()


@pytest.mark.parametrize("threads, most", [(2, 32), (64, 32), (64, 128)])
def test_many_data_sets_need_few_descriptors(run, threads, most):
    for n in range(200):
        write_well(f"C{n}", 1)
    limit = (most, most)
    run(
        f"--threads={threads}", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limit)
    )
    assert measured() == expected() + [(f"C{n}", 1) for n in range(200)]


def outputs():
    """Every file under out/, hidden ones too. Records hold times, so only their names count."""
    files = filter(Path.is_file, Path("out").rglob("*"))
    return {path: path.suffix == ".record" or path.read_bytes() for path in files}


def inode(path):
    return path.stat().st_ino if path.exists() else None


@pytest.mark.parametrize("over_older_results", [False, True])
def test_resuming_after_sigkill_equals_an_undisturbed_run(gpipe, run, over_older_results):
    for n in range(5, 25):
        write_well(f"C{n}", n)
    older = {}
    if over_older_results:
        run("gain=3")
        older = outputs()
    run()
    undisturbed = outputs()
    images = sorted(Path("out").glob("*.tif"))
    chance = random.Random(int(os.environ.get("GPIPE_SEED", "1")))
    killed = 0
    for _ in range(1000):
        shutil.rmtree("out")
        if over_older_results:
            run("gain=3")
        # The moment follows the run's progress, so it is mid-run however fast the machine is.
        cue = chance.choice(images)
        before = inode(cue)
        with gpipe.start("run", "g.yaml", f"--threads={chance.randint(1, 4)}") as process:
            while process.poll() is None and inode(cue) == before:
                time.sleep(0.0001)
            time.sleep(chance.uniform(0, 0.001))
            process.kill()
        killed += process.returncode == -signal.SIGKILL
        for path, content in outputs().items():
            assert path.name.startswith(".") or content in (undisturbed[path], older.get(path))
        run("--resume")
        assert outputs() == undisturbed
        if killed == 25:
            return
    pytest.fail(f"only {killed} runs were killed before they ended")


def test_a_shared_file_replaced_during_the_run_is_not_taken_for_current(gpipe):
    write_image("dark.tif", np.full((1, 1), 1, "u2"))
    write_graph(
        raw={"op": "load", "path": "plate/{well}_dna.tif"},
        dark={"op": "load", "path": "dark.tif"},
        flat={"op": "math", "expr": "raw - dark"},
        out={"op": "save", "in": "flat", "path": "out/{well}.tif"},
    )
    # Pipes in place of two outputs hold the run between its first two data sets.
    pipes = [Path("out/A1.tif"), Path("out/A2.tif")]
    Path("out").mkdir()
    for pipe in pipes:
        os.mkfifo(pipe)
    with gpipe.start("run", "g.yaml", "--threads", 1) as process:
        pipes[0].read_bytes()
        write_image("new.tif", np.full((1, 1), 5, "u2"))
        os.replace("new.tif", "dark.tif")
        pipes[1].read_bytes()
        process.communicate()
    assert process.returncode == 0
    for pipe in pipes:
        pipe.unlink()
    gpipe("run", "g.yaml", "--resume")
    assert [tifffile.imread(f"out/{well}.tif").min() for well in WELLS] == [-5] * len(WELLS)


def test_a_threshold_found_once_is_reported_for_no_single_data_set(gpipe):
    write_image("region.tif", np.full((1, 1), 7, "u2"))
    write_graph(
        raw={"op": "load", "path": "plate/{well}_dna.tif"},
        region={"op": "load", "path": "region.tif"},
        mask={"op": "threshold", "in": "region", "method": "otsu"},
        inside={"op": "math", "expr": "raw * mask"},
        out={"op": "save", "in": "inside", "path": "out/{well}.tif"},
    )
    gpipe("run", "g.yaml", "--threads", 2, "--report", "r.json")
    found = json.loads(Path("r.json").read_text())["thresholds"]
    assert [(level["data_set"], level["value"]) for level in found] == [(None, 7)]
