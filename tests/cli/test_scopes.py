"""Wildcards: what is computed once, which file gets which rows, and runs that are made in parts."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from tabular import assert_numbers, assert_says, chain, graph, read_table, write_table

PLATES, WELLS, FRAMES = ["P2", "P10"], ["A01", "A02", "B01"], 2
DATA_SETS = [(plate, well) for plate in PLATES for well in WELLS]
OBJECTS = """
nodes:
  raw:     {op: load, path: "in/{plate}/{well}.tif"}
  objects: {op: label, in: raw}
  rows:    {op: measure, in: objects, intensity: [raw]}
"""
LAYOUT = """
  layout:  {op: load, path: layout.csv}
"""


def brightness(plate, well, t):
    """Of each object in a frame. A02 has none at all, and B01 none in its second frame."""
    count = {"A01": [3, 2], "A02": [0, 0], "B01": [4, 0]}[well][t]
    return [100 * int(plate[1:]) + 7 * WELLS.index(well) + 20 * t + k * k for k in range(count)]


def cells(plates=PLATES, wells=WELLS):
    return [x for p in plates for w in wells for t in range(FRAMES) for x in brightness(p, w, t)]


def movie(plate, well):
    frames = np.zeros((FRAMES, 5, 12), "u2")
    for t in range(FRAMES):
        values = brightness(plate, well, t)
        frames[t, 2, 0 : 2 * len(values) : 2] = values
    return frames


def write_well(plate, well, frames):
    tifffile.imwrite(f"in/{plate}/{well}.tif", frames, imagej=True, metadata={"axes": "TYX"})


@pytest.fixture(autouse=True)
def screen(scratch):
    for plate, well in DATA_SETS:
        Path("in", plate).mkdir(parents=True, exist_ok=True)
        write_well(plate, well, movie(plate, well))
    write_table("layout.csv", well=["A1", "A2", "B1", "H12"], drug=["dmso", "taxol", "dmso", "x"])


def run(gpipe, nodes, *options, status=0):
    return gpipe("run", graph(OBJECTS + nodes), "--quiet", *options, status=status)


def counting(by=None, path="out.csv"):
    return f"""
  groups: {{op: summarize, in: rows, columns: {{n: count()}}{f", by: {by}" if by else ""}}}
  out:    {{op: save, in: groups, path: "{path}"}}
"""


def outputs(folder="out"):
    files = (path for path in Path(folder).rglob("*.*") if ".gpipe" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


# --- Values that data sets share.

FLAT_FIELD = """
nodes:
  raw:   {op: load, path: "in/{plate}/{well}.tif"}
  all:   {op: load, path: "in/{plate}/*.tif"}
  tops:  {op: project, in: all, over: z, method: max}
  flat:  {op: project, in: tops, over: t, method: max}
  net:   {op: math, expr: flat - raw}
  flats: {op: save, in: flat, path: "out/{plate}.tif"}
  nets:  {op: save, in: net, path: "out/{plate}/{well}.tif"}
"""


@pytest.mark.parametrize("threads", [1, 4])
def test_a_plates_value_is_made_and_saved_once(gpipe, threads):
    gpipe("run", graph(FLAT_FIELD), f"--threads={threads}", "--report=report.json")
    report = json.loads(Path("report.json").read_text())
    assert report["planes_read"] == 2 * len(DATA_SETS) * FRAMES
    assert len(report["outputs"]) == len(PLATES) + len(DATA_SETS)
    for plate, well in DATA_SETS:
        flat = np.max([movie(plate, other) for other in WELLS], (0, 1))
        assert np.array_equal(tifffile.imread(f"out/{plate}.tif"), flat)
        assert np.array_equal(tifffile.imread(f"out/{plate}/{well}.tif"), flat - movie(plate, well))


def test_the_shard_of_its_first_data_set_saves_a_shared_value(gpipe):
    gpipe("run", graph(FLAT_FIELD), "--shard=1/2")
    assert set(outputs()) == {"P2/A02.tif", "P10/A01.tif", "P10/B01.tif", "P10.tif"}


def test_a_star_still_joins_every_file_under_only(gpipe):
    gpipe("run", graph(FLAT_FIELD))
    whole = outputs()
    shutil.rmtree("out")
    gpipe("run", "g.yaml", "--only", "well=A2")
    assert outputs() == {name: whole[name] for name in whole if name[-6:] != "01.tif"}


def test_an_images_path_needs_the_wildcards_that_it_depends_on(gpipe):
    done = gpipe("check", graph(FLAT_FIELD.replace("out/{plate}/", "out/")), status=2)
    assert_says(done, "{plate}")


# --- Collected, split and pooled tables.


def test_a_frame_with_no_object_has_its_row(gpipe):
    assert run(gpipe, counting()).stderr == ""
    found = read_table()
    assert list(found) == ["plate", "well", "t", "n"]
    assert list(zip(*found.values(), strict=True)) == [
        (p, w, str(t), str(len(brightness(p, w, t)))) for p, w in DATA_SETS for t in range(FRAMES)
    ]


@pytest.mark.parametrize("table", ["rows", "more"])
@pytest.mark.parametrize("in_path", [[], ["plate"], ["well"], ["plate", "well"]], ids=str)
def test_wildcards_that_the_path_lacks_lead_the_columns(gpipe, table, in_path):
    name = "_".join(["out/of", *(f"{{{wildcard}}}" for wildcard in in_path)]) + ".csv"
    nodes = f"""
  more: {{op: derive, in: rows, columns: {{twice: 2 * raw_mean}}}}
  out:  {{op: save, in: {table}, path: "{name}"}}
"""
    run(gpipe, nodes)
    leading = [wildcard for wildcard in ("plate", "well") if wildcard not in in_path]
    assert len(outputs()) == len({name.format(plate=p, well=w) for p, w in DATA_SETS})
    for plate, well in DATA_SETS:
        found = read_table(name.format(plate=plate, well=well))
        assert list(found)[: len(leading) + 1] == [*leading, "t"]
        plates, wells = ([plate] if "plate" in in_path else PLATES), WELLS
        assert_numbers(found["raw_mean"], cells(plates, [well] if "well" in in_path else wells))


def test_frames_that_are_counted_from_one_stay_apart(gpipe):
    later = "  later: {op: derive, in: rows, columns: {t: t + 1}}"
    run(gpipe, later + counting().replace("in: rows", "in: later"), "--only=well=A01")
    found = read_table("out.partial.csv")
    assert (found["t"], found["n"]) == (["1", "2"] * 2, ["3", "2"] * 2)


def test_data_sets_that_differ_only_in_spelling_get_a_warning(gpipe):
    write_well("P2", "A1", movie("P2", "B01"))
    assert_says(run(gpipe, counting("[well]")), "warning", "A01", "A1")


def test_chosen_columns_come_after_the_wildcards(gpipe):
    run(gpipe, "  out: {op: save, in: rows, path: out.csv, columns: [raw_mean, label]}")
    assert list(read_table()) == ["plate", "well", "raw_mean", "label"]
    assert_numbers(read_table()["raw_mean"], cells())


ASSAY = """
  dosed: {op: join, in: [rows, layout]}
  level: {op: derive, in: dosed, by: [plate], columns: {share: raw_mean / median(raw_mean)}}
  wells: {op: summarize, in: level, by: [plate, well], columns: {n: count(), top: max(share)}}
  drugs: {op: summarize, in: dosed, by: [drug], columns: {third: mean(raw_mean / 3)}}
  a:     {op: save, in: level, path: "out/{plate}.csv"}
  b:     {op: save, in: wells, path: out/wells.csv}
  c:     {op: save, in: drugs, path: out/drugs.csv}
  d:     {op: save, in: dosed, path: "out/{plate}/{well}.csv"}
  e:     {op: save, in: rows, path: out/rows.csv}
"""


def test_pooled_tables_go_on_through_table_nodes(gpipe):
    assert run(gpipe, LAYOUT + ASSAY).stderr == ""
    for plate in PLATES:
        shares = cells([plate]) / np.median(cells([plate]))
        assert_numbers(read_table(f"out/{plate}.csv")["share"], shares)
    wells = read_table("out/wells.csv")
    assert list(zip(wells["plate"], wells["well"], strict=True)) == DATA_SETS
    assert_numbers(wells["n"], [len(cells([p], [w])) for p, w in DATA_SETS])
    tops = [max(cells([p], [w]), default=np.nan) / np.median(cells([p])) for p, w in DATA_SETS]
    assert_numbers(wells["top"], tops)
    assert read_table("out/drugs.csv")["drug"] == ["dmso"]
    assert_numbers(read_table("out/drugs.csv")["third"], [np.mean(cells()) / 3])


def test_numbers_keep_all_their_bits_on_the_way_to_a_pool(gpipe):
    nodes = """
  fine: {op: derive, in: rows, columns: {x: 1 + raw_mean / 2 ** 50}}
  sums: {op: summarize, in: fine, by: [], columns: {total: sum((x - 1) * 2 ** 50)}}
  out:  {op: save, in: sums, path: out.csv}
"""
    run(gpipe, nodes)
    assert read_table() == {"total": [str(sum(cells()))]}


def test_a_layout_first_shows_the_wells_that_are_missing(gpipe):
    nodes = """
  wells: {op: summarize, in: rows, by: [well], columns: {n: count()}}
  both:  {op: join, in: [layout, wells]}
  out:   {op: save, in: both, path: out.csv}
"""
    assert_says(run(gpipe, LAYOUT + nodes), "1 row", "well=H12")
    assert read_table()["n"] == ["10", "0", "8", ""]


@pytest.mark.parametrize("path", ["out.csv", "out/{plate}_{well}.csv"])
def test_one_warning_counts_the_unmatched_rows_of_the_batch(gpipe, path):
    write_table("layout.csv", well=["A1"], drug=["dmso"])
    nodes = f"""
  both: {{op: join, in: [rows, layout]}}
  out:  {{op: save, in: both, path: "{path}"}}
"""
    for options in ([], ["--resume"]):
        done = run(gpipe, LAYOUT + nodes, *options)
        assert done.stderr.count("warning") == 1
        assert_says(done, f"{len(cells(wells=['B01']))} rows", "well=B01")


def test_tables_of_files_are_collected_by_their_columns_names(gpipe):
    write_table("day1.csv", a=[1], b=[2])
    write_table("day2.csv", b=[3], c=[4], a=[5])
    gpipe("run", chain(source="day{day}.csv"))
    assert read_table() == {"day": ["1", "2"], "a": ["1", "5"], "b": ["2", "3"], "c": ["", "4"]}


def test_a_path_cannot_split_by_what_was_pooled(gpipe):
    done = run(gpipe, counting("[plate]", "out/{well}.csv"), status=2)
    assert_says(done, "{well}", "'by'")


def test_dumps_hold_what_a_save_would(gpipe):
    run(gpipe, LAYOUT + ASSAY, "--dump=dosed,drugs")
    assert read_table("dump/drugs.csv") == read_table("out/drugs.csv")
    for plate, well in DATA_SETS:
        dumped = read_table(f"dump/{plate}/{well}/dosed.csv")
        assert dumped.items() >= read_table(f"out/{plate}/{well}.csv").items()


# --- Runs in parts.


@pytest.mark.parametrize("shards", [2, 4])
def test_shards_and_resume_give_the_bytes_of_one_run(gpipe, shards):
    run(gpipe, LAYOUT + ASSAY, "--threads=1")
    whole = outputs()
    shutil.rmtree("out")
    for shard in reversed(range(shards)):
        run(gpipe, LAYOUT + ASSAY, f"--shard={shard}/{shards}")
    assert "wells.csv" not in outputs()
    run(gpipe, LAYOUT + ASSAY, "--resume", "--report=report.json")
    assert outputs() == whole
    assert json.loads(Path("report.json").read_text())["planes_read"] == 0


@pytest.mark.parametrize("change", ["an image", "the layout", "a well less", "a damaged record"])
def test_resuming_follows_a_change(gpipe, change):
    run(gpipe, LAYOUT + ASSAY)
    before = outputs()
    if change == "an image":
        write_well("P2", "A02", movie("P10", "A01"))
    elif change == "the layout":
        write_table("layout.csv", well=WELLS, drug=["p", "q", "r"])
    elif change == "a well less":
        Path("in/P2/B01.tif").unlink()
    else:
        record = max(Path("out").rglob(".gpipe/*"), key=lambda path: path.stat().st_size)
        data = bytearray(record.read_bytes())
        data[-40] ^= 1
        record.write_bytes(data)
    run(gpipe, LAYOUT + ASSAY, "--resume")
    resumed = outputs()
    assert (resumed == before) == (change == "a damaged record")
    run(gpipe, LAYOUT + ASSAY)
    assert resumed == outputs()


def test_a_failed_data_set_is_never_a_zero(gpipe):
    for name in ("P2/A01", "P2/B01", "P10/B01"):
        Path(f"in/{name}.tif").write_text("no image")
    done = run(gpipe, counting("[well]"), "--keep-going", status=1)
    assert_says(done, "3 failed data sets are missing", "well=A01; well=B01")
    assert read_table() == {"well": ["A01", "A02"], "n": ["5", "0"]}
    for plate, well in DATA_SETS:
        write_well(plate, well, movie(plate, well))
    assert run(gpipe, counting("[well]"), "--resume").stderr == ""
    assert read_table() == {"well": WELLS, "n": ["10", "0", "8"]}


@pytest.mark.parametrize("inputs", ["wells, layout", "layout, wells"])
def test_a_failure_is_still_named_after_a_join(gpipe, inputs):
    Path("in/P2/A02.tif").write_text("no image")
    nodes = f"""
  wells: {{op: summarize, in: rows, by: [plate, well], columns: {{n: count()}}}}
  both:  {{op: join, in: [{inputs}]}}
  drugs: {{op: summarize, in: both, by: [drug], columns: {{n: sum(n)}}}}
  out:   {{op: save, in: drugs, path: out.csv}}
"""
    done = run(gpipe, LAYOUT + nodes, "--keep-going", "--only=plate=P2", status=1)
    (warning,) = (line for line in done.stderr.splitlines() if " drugs: " in line)
    assert "1 failed data set" in warning and "well=A02" in warning


def test_a_run_that_stops_leaves_no_pooled_table(gpipe):
    Path("in/P2/A02.tif").write_text("no image")
    run(gpipe, counting("[well]"), "--threads=1", status=1)
    assert not Path("out.csv").exists()


@pytest.mark.parametrize(
    ("choices", "taken"),
    [
        (["well=B1,A01", "plate=P10"], [("P10", "A01"), ("P10", "B01")]),
        (["plate=P2", "well=A2", "plate=P010"], [("P2", "A02"), ("P10", "A02")]),
    ],
)
def test_only_takes_some_data_sets_and_spares_whole_tables(gpipe, choices, taken):
    run(gpipe, LAYOUT + ASSAY)
    whole = outputs()
    run(gpipe, LAYOUT + ASSAY, *(f"--only={choice}" for choice in choices))
    partial = {"wells", "drugs", "rows", *(plate for plate, _ in taken)}
    assert outputs().keys() - whole.keys() == {f"{name}.partial.csv" for name in partial}
    assert outputs().items() >= whole.items()
    wells = read_table("out/wells.partial.csv")
    assert list(zip(wells["plate"], wells["well"], strict=True)) == taken


@pytest.mark.parametrize(
    ("choices", "parts"),
    [
        (["well=A01,C07"], ["no data set has well=C07"]),
        (["site=1"], ["site=1", "plate and well"]),
        (["well"], ["well=C05,D06"]),
        (["well=B01", "plate=P2"], ["well=B01 and plate=P2"]),
    ],
)
def test_only_must_match(gpipe, choices, parts):
    Path("in/P2/B01.tif").unlink()
    done = run(gpipe, counting(), *(f"--only={choice}" for choice in choices), status=2)
    assert_says(done, *parts)


# --- `wildcards`.


def constrained(wildcards):
    for name in ["wt_1_B2", "ko_a_12_C10", "ko_3_B2x", "notes_on_it"]:
        write_table(f"in/{name}.csv", x=[1])
    return graph(f"""wildcards: {wildcards}
nodes:
  rows: {{op: load, path: "in/{{line}}_{{day}}_{{well}}.csv"}}
  out:  {{op: save, in: rows, path: out.csv}}
""")


@pytest.mark.parametrize(
    ("wildcards", "names"),
    [
        (r"{day: '\d+'}", ["ko 3 B2x", "ko_a 12 C10", "wt 1 B2"]),
        (r"{well: '[A-H][\d]{1,2}'}", ["ko a_12 C10", "wt 1 B2"]),
        ("{line: 'wt|k', well: 'B2|C10'}", ["wt 1 B2"]),
    ],
)
def test_a_whole_value_must_match_and_matching_backtracks(gpipe, wildcards, names):
    gpipe("run", constrained(wildcards))
    assert [" ".join(row[:3]) for row in zip(*read_table().values(), strict=True)] == names
    assert f"\n{4 - len(names)} " in gpipe("check", "g.yaml").stdout


@pytest.mark.parametrize(
    ("wildcards", "status", "parts"),
    [
        ("{wel: 'B2'}", 2, ["'wel'", "did you mean 'well'"]),
        ("{well: '[A-H'}", 2, ["'well'", "regular expression"]),
        ("{well: '((a{99}){99}){99}'}", 2, ["'well'", "repetitions"]),
        (r"{well: '\D\d'}", 2, ["'well'", r"\D"]),
        ("{well: 'Z9'}", 1, ["no file matches", "'wildcards'"]),
    ],
)
def test_wildcards_that_are_refused(gpipe, wildcards, status, parts):
    assert_says(gpipe("check", constrained(wildcards), status=status), *parts)
