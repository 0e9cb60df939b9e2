"""Expressions, aggregates and joins on tables from CSV files, against NumPy and plain Python."""

import os
import resource
import signal
from pathlib import Path

import numpy as np
import pytest
from tabular import assert_numbers, assert_says, chain, graph, read_table, write_table

NAN, INF = np.nan, np.inf


def derive(by=None, **columns):
    return {"op": "derive", "columns": columns} | ({} if by is None else {"by": by})


def summarize(by, **columns):
    return {"op": "summarize", "by": by, "columns": columns}


def keep(where):
    return {"op": "filter_rows", "where": where}


def result(gpipe, *steps):
    assert gpipe("run", chain(*steps), "--quiet").stderr == ""
    return read_table()


# --- Expressions.


def test_arithmetic_is_numpys_in_64_bits(gpipe):
    a, b = np.random.default_rng(1).uniform(0.1, 9, (2, 50))
    write_table("in.csv", a=a, b=b)
    cases = {
        "a - b - 1 + a / b / 2 * 3": a - b - 1 + a / b / 2 * 3,
        "-a ** 2 + 2 ** -b + 2 ** 3 ** 0.5": -(a**2) + 2**-b + 2**3**0.5,
        "sqrt(a) * log(b) + exp(a - b) - pow(a, b)": np.sqrt(a) * np.log(b) + np.exp(a - b) - a**b,
        "floor(a - 5) * abs(b - 5)": np.floor(a - 5) * abs(b - 5),
        "min(a, b, 4) + max(a, b)": np.minimum(np.minimum(a, b), 4) + np.maximum(a, b),
        "clip(a, 2, 7)": a.clip(2, 7),
        "2 < a <= b or not b > 1": (a > 2) & (a <= b) | ~(b > 1),
        "where(a > b, a, -b)": np.where(a > b, a, -b),
        "(a + 1e9) - 1e9": (a + 1e9) - 1e9,
        "a * 1e300": a * 1e300,
    }
    found = result(gpipe, derive(**{f"y{i}": text for i, text in enumerate(cases)}))
    for i, expected in enumerate(cases.values()):
        assert_numbers(found[f"y{i}"], expected)


def test_logic_has_three_values(gpipe):
    write_table("in.csv", p=[0, 0, 0, 2, 2, 2, "", "", "NaN"], q=[0, -1, ""] * 3, row=range(9))
    cases = {
        "p and q": [0, 0, 0, 0, 1, NAN, 0, NAN, NAN],
        "p or q": [0, 1, NAN, 1, 1, 1, NAN, 1, NAN],
        "not q": [1, 0, NAN] * 3,
        "p == q": [1, 0, NAN, 0, 0, NAN, NAN, NAN, NAN],
        "p > q": [0, 1, NAN, 1, 1, NAN, NAN, NAN, NAN],
        "where(q, 5, 7)": [7, 5, NAN] * 3,
        "missing(p)": [0] * 6 + [1] * 3,
    }
    found = result(gpipe, derive(**{f"y{i}": text for i, text in enumerate(cases)}))
    for i, expected in enumerate(cases.values()):
        assert_numbers(found[f"y{i}"], expected)
    assert result(gpipe, keep("q"))["row"] == ["1", "4", "7"]
    assert result(gpipe, keep("not q"))["row"] == ["0", "3", "6"]


def test_text_that_spells_a_number_is_that_number(gpipe):
    cells = ["007", "+1.5", "-.25", "5.", "1E3", "2e-2", "Inf", "-Inf", "NaN", "0.1234567890123456"]
    write_table("in.csv", x=cells)
    found = result(gpipe, derive(copy="x", twice="2 * x"))
    assert found["x"] == found["copy"] == cells
    assert_numbers(found["twice"], [2 * float(cell) for cell in cells])


EQUAL = [("H08", "H8"), ("r01c002", "r1c2"), ("2.50", "2.5"), ("1e3", "1000"), ("-0", "0")]
EQUAL += [("0012345678901234567891", "12345678901234567891"), ("+9007199254740993", str(2**53 + 1))]
UNEQUAL = [("H10", "H1"), ("h8", "H8"), ("v2.05", "v2.5"), ("a0", "a"), ("0x10", "16")]
UNEQUAL += [("12345678901234567891", "12345678901234567892")]


def test_equality_overlooks_spelling_of_numbers_and_nothing_else(gpipe):
    left, right = zip(*EQUAL, *UNEQUAL, strict=True)
    write_table("in.csv", a=left, b=right)
    found = result(gpipe, derive(same="a == b", other="a != b"))
    assert found["same"] == ["1"] * len(EQUAL) + ["0"] * len(UNEQUAL)
    assert found["other"] == ["0"] * len(EQUAL) + ["1"] * len(UNEQUAL)


def test_columns_are_made_in_the_order_written(gpipe):
    write_table("in.csv", **{"x": [1, 2], "dose (µM)": [10, 20], "max": [3, 4]})
    found = result(gpipe, derive(z="x + max", x="z * `dose (µM)`", a="x + 1"))
    assert list(found) == ["x", "dose (µM)", "max", "z", "a"]
    assert (found["x"], found["a"]) == (["40", "120"], ["41", "121"])


def test_where_steers_around_text_and_may_give_text(gpipe):
    write_table("in.csv", dose=["4", "none", "it's", ""], row=range(4))
    is_text = "dose == 'none' or dose == 'it''s'"
    found = result(
        gpipe, derive(half=f"where({is_text}, 0, dose / 2)", kind=f"where({is_text}, 'off', 0.1)")
    )
    assert_numbers(found["half"], [2, 0, 0, NAN])
    assert found["kind"] == ["0.1", "off", "off", ""]


def test_a_parameter_in_quotes_is_text(gpipe):
    write_table("in.csv", drug=["taxol", "dmso", "taxol"], x=[1, 2, 3])
    graph("""
params: {control: dmso, least: 0}
nodes:
  rows: {op: load, path: in.csv}
  kept: {op: filter_rows, in: rows, where: "drug == '$control' and x > $least"}
  out:  {op: save, in: kept, path: out.csv, columns: [x, drug]}
""")
    gpipe("run", "g.yaml", "control=taxol", "least=2")
    assert Path("out.csv").read_bytes() == b"x,drug\r\n3,taxol\r\n"


# --- Aggregates.

AGGREGATES = {
    "count": len,
    "sum": np.sum,
    "mean": np.mean,
    "median": np.median,
    "std": np.std,
    "min": np.min,
    "max": np.max,
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
    "p0": np.min,
    "p5": lambda values: np.percentile(values, 5),
    "p99_9": lambda values: np.percentile(values, 99.9),
    "p100": np.max,
}


def write_groups(count, groups):
    """More rows than a chunk holds, in no order, with ties and empty cells."""
    random = np.random.default_rng(count)
    key, x = random.integers(0, groups, count), random.normal(30, 100, count).round(1)
    x[random.random(count) < 0.1] = NAN
    write_table("in.csv", key=key.tolist(), x=["" if v != v else v for v in x.tolist()])
    return key, x


def test_aggregates_are_numpys(gpipe):
    key, x = write_groups(20_000, 40)
    found = result(
        gpipe, summarize(["key"], rows="count()", **{name: f"{name}(x)" for name in AGGREGATES})
    )
    assert_numbers(found["key"], range(40))
    assert_numbers(found["rows"], np.bincount(key))
    for name, function in AGGREGATES.items():
        assert_numbers(found[name], [function(x[(key == k) & ~np.isnan(x)]) for k in range(40)])


@pytest.mark.parametrize("rows", [[], ["", "NaN"]], ids=["no rows", "only empty cells"])
def test_aggregates_of_nothing(gpipe, rows):
    write_table("in.csv", x=rows, row=range(len(rows)))
    found = result(gpipe, summarize([], **{name: f"{name}(+x)" for name in AGGREGATES}))
    assert found == {name: ["0" if name in ("count", "sum") else "NaN"] for name in AGGREGATES}


def test_aggregates_of_extreme_values(gpipe):
    groups = {"far": [1e9 + 1, 1e9 + 2, 1e9 + 6], "infinite": [1, 2, INF], "vast": [-1e308, 1e308]}
    keys = [key for key, values in groups.items() for _ in values]
    write_table("in.csv", key=keys, x=[x for values in groups.values() for x in values])
    found = result(gpipe, summarize(["key"], mean="mean(x)", median="median(x)", std="std(x)"))
    assert_numbers(found["mean"], [1e9 + 3, INF, 0])
    assert_numbers(found["median"], [1e9 + 2, 2, 0])
    assert_numbers(found["std"], [np.std([1, 2, 6]), NAN, INF])


def test_derive_works_within_groups_and_keeps_the_order(gpipe):
    key, x = write_groups(20_000, 7)
    spread, before = np.empty_like(x), np.empty_like(x)
    for k in range(7):
        own = x[key == k]
        distance = abs(own - np.nanmedian(own))
        spread[key == k], before[key == k] = distance / np.nanmedian(distance), [NAN, *own[:-1]]
    found = result(
        gpipe,
        derive(["key"], spread="abs(x - median(x)) / median(abs(x - median(x)))", b="previous(x)"),
    )
    np.testing.assert_allclose(np.array(found["spread"], float), spread, 1e-10, 1e-14)
    assert_numbers(found["b"], before)


def test_groups_come_in_natural_order_with_their_first_spelling(gpipe):
    write_table(
        "in.csv",
        well=["B1", "A10", "A02", "A2", "A2", "B01"],
        dose=[10, 1, 10, "9.5", "1e1", 10],
        note=["", "w", "x", "y", "", "z"],
    )
    columns = {"n": "count()", "notes": "count(note)", "a": "first(note)", "z": "last(note)"}
    assert result(gpipe, summarize(["well", "dose"], **columns)) == {
        "well": ["A2", "A02", "A10", "B1"],
        "dose": ["9.5", "10", "1", "10"],
        "n": ["1", "2", "1", "2"],
        "notes": ["1", "1", "1", "1"],
        "a": ["y", "x", "w", "z"],
        "z": ["y", "x", "w", "z"],
    }


def test_inside_an_aggregate_a_name_is_the_inputs_column(gpipe):
    write_table("in.csv", dose=[2, 2], x=[1, 5])
    found = result(gpipe, summarize(["dose"], x="mean(x)", top="max(x)", y="(top - x) / dose"))
    assert found == {"dose": ["2"], "x": ["3"], "top": ["5"], "y": ["1"]}


def test_more_groups_than_a_chunk_has_rows(gpipe):
    keys = np.random.default_rng(2).permutation(20_000) // 2
    write_table("in.csv", key=keys, x=keys * 3)
    found = result(gpipe, summarize(["key"], total="sum(x)", middle="median(x) - key"))
    for name, factor in [("key", 1), ("total", 6), ("middle", 2)]:
        assert_numbers(found[name], factor * np.arange(10_000))


# --- Joins.


def join(gpipe, by="[well]", inputs="rows, plan", status=0):
    loads = "".join(f"  {name}: {{op: load, path: {name}.csv}}\n" for name in inputs.split(", "))
    graph(f"""
nodes:
{loads}
  both: {{op: join, in: [{inputs}]{f", by: {by}" if by else ""}}}
  out:  {{op: save, in: both, path: out.csv}}
""")
    return gpipe("run", "g.yaml", "--quiet", status=status)


def test_a_join_is_a_look_up_for_each_row_of_the_first(gpipe):
    wells = np.random.default_rng(3).integers(1, 13, 20_000).tolist()
    drugs = {number: f"drug {number * 7}" for number in range(12, 1, -1)}
    write_table("rows.csv", well=[f"C{n:02}" for n in wells], x=range(len(wells)))
    write_table("plan.csv", drug=drugs.values(), Well=[f"C{n}" for n in drugs])
    done = join(gpipe, "{well: Well}")
    assert read_table() == read_table("rows.csv") | {"drug": [drugs.get(n, "") for n in wells]}
    assert done.stderr.count("warning") == 1
    assert_says(done, f"{wells.count(1)} rows of 'rows' have no match in 'plan'", "well=C01")


def test_label_is_the_default_key_and_taken_names_get_the_tables_id(gpipe):
    write_table("rows.csv", label=[1, 2], area=[10, 20])
    write_table("ring.csv", label=[2, 1], area=[5, 6])
    write_table("plate.csv", area=[99])
    assert join(gpipe, None, "rows, ring, plate").stderr == ""
    assert read_table() == {
        "label": ["1", "2"],
        "area": ["10", "20"],
        "ring_area": ["6", "5"],
        "plate_area": ["99", "99"],
    }


def test_every_key_must_match_and_an_empty_one_matches_nothing(gpipe):
    write_table("rows.csv", well=["A1", "A1", "A11", "A1"], site=[1, 12, 2, ""])
    write_table("plan.csv", well=["A1", "A1", "A1"], site=[12, "1.0", ""], note=["p", "q", "r"])
    assert_says(join(gpipe, "[well, site]"), "2 rows", "well=A11, site=2")
    assert read_table()["note"] == ["q", "p", "", ""]


def test_a_layout_that_matches_nothing_shows_both_spellings(gpipe):
    write_table("rows.csv", well=["B02", "B03"])
    write_table("plan.csv", well=["B-2", "B-3"], drug=["p", "q"])
    assert_says(join(gpipe), "No row matches", "well=B02", "well=B-2")


@pytest.mark.parametrize(
    ("wells", "by", "inputs", "parts"),
    [
        (["B02", "B2"], "[well]", "rows, plan", ["'plan' has 2 rows with well=B02"]),
        (["B02", "B03"], None, "rows, plan", ["name the key with 'by'"]),
        (["B02", "B03"], "[drug]", "rows, plan", ["'rows' has no column 'drug'; it has well"]),
        (["B02", "B03"], "{well: Well}", "rows, plan", ["'plan' has no", "did you mean 'well'"]),
        (["B02", "B03"], None, "rows", ["two or more tables"]),
    ],
)
def test_joins_that_are_refused(gpipe, wells, by, inputs, parts):
    write_table("rows.csv", well=["B02"])
    write_table("plan.csv", well=wells, drug=["p", "q"])
    assert_says(join(gpipe, by, inputs, status=2), *parts)
    assert not Path("out.csv").exists()


# --- Messages.


@pytest.mark.parametrize(
    ("step", "parts"),
    [
        (derive(y="aera"), ["no column 'aera'; it has kind and area", "did you mean 'area'"]),
        (derive(y="mean(area)"), ["mean()", "'by'"]),
        (derive(y="average(area)"), ["unknown function 'average'", "mean"]),
        (derive(y="area ^ 2"), ["column 6", "**"]),
        (derive(y="area * 0,5"), ["decimal point"]),
        (derive(y="'open"), ["never closed"]),
        (derive(y="(" * 100 + "1" + ")" * 100), ["nests more than 64"]),
        (derive(["knid"], y="1"), ["no column 'knid'"]),
        (keep("kind == pos"), ["no column 'pos'", "for text"]),
        (keep("kind = 'pos'"), ["`==`"]),
        (keep('kind == "pos"'), ["single quotes"]),
        (keep("area > 1 & area < 9"), ["`and`"]),
        (keep("area > median(area)"), ["median()", "`derive`"]),
        (summarize(["kind"], y="area"), ["'area' has a value for each row", "mean(area)"]),
        (summarize(["kind"], kind="count()"), ["'kind' is a key"]),
        (summarize(["kind"], y="previous(area)"), ["inside an aggregate"]),
        (summarize(["kind", "kind"], y="count()"), ["'kind' twice"]),
        ({"op": "blur", "sigma": 1}, ["'rows' is a table, and an image is wanted"]),
    ],
)
def test_check_finds_mistakes(gpipe, step, parts):
    write_table("in.csv", kind=["pos"], area=[3])
    assert_says(gpipe("check", chain(step), status=2), "g.yaml:1:", *parts)


def test_comparing_with_empty_text_points_to_missing(gpipe):
    write_table("in.csv", drug=["taxol", ""], row=[1, 2])
    assert_says(gpipe("run", chain(keep("drug != ''"))), "warning", "missing(")
    assert result(gpipe, keep("not missing(drug)"))["row"] == ["1"]


@pytest.mark.parametrize("cell", ["n/a", "1,5", "didn't grow"])
def test_text_in_arithmetic_is_named_and_the_advice_works(gpipe, cell):
    write_table("in.csv", **{"dose uM": [1, cell, 3]})
    twice = derive(y="2 * `dose uM`")
    done = gpipe("run", chain(twice), "--quiet", status=2)
    assert_says(done, "the column 'dose uM'", cell, "no number")
    advice = done.stderr.rpartition(" where ")[2].strip()
    assert result(gpipe, keep(advice), twice)["y"] == ["2", "6"]


@pytest.mark.parametrize(
    ("typed", "status", "parts", "mended", "right"),
    [
        ("max(area, 5)", 2, ["comma", "in quotes"], '"max(area, 5)"', "5"),
        ("`area` + 1", 2, ["backtick", "double quotes"], '"`area` + 1"', "4"),
        ("'pos' == kind", 2, ["starts with a quote", "double quotes"], "\"'pos' == kind\"", "1"),
        ("'neg'", 2, ["YAML takes the quotes", "\"'neg'\""], "\"'neg'\"", "neg"),
        ("'kind'", 0, ["warning", "YAML takes the quotes"], "\"'kind'\"", "kind"),
    ],
)
def test_yamls_traps_are_named(gpipe, typed, status, parts, mended, right):
    write_table("in.csv", kind=["pos"], area=[3])
    text = """nodes:
  rows: {op: load, path: in.csv}
  more: {op: derive, in: rows, columns: {y: EXPRESSION}}
  out:  {op: save, in: more, path: out.csv}
"""
    done = gpipe("run", graph(text.replace("EXPRESSION", typed)), status=status)
    assert_says(done, "g.yaml:3:", *parts)
    assert gpipe("run", graph(text.replace("EXPRESSION", mended)), "--quiet").stderr == ""
    assert read_table()["y"] == [right]


# --- Tables that do not fit in memory.

SMALL = "--memory=1M"
LARGE_JOB = [
    derive(["key"], rank="x / p90(x)", before="previous(x)"),
    keep("x > -50"),
    derive(kind="where(rank > 1, 'high', 'low')"),
]


@pytest.fixture
def spill(monkeypatch, scratch):
    (scratch / "spill").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch / "spill"))
    return scratch / "spill"


def test_memory_and_threads_change_no_byte(gpipe, spill):
    _, x = write_groups(150_000, 5)
    gpipe("run", chain(*LARGE_JOB), "--threads=1")
    right = Path("out.csv").read_bytes()
    assert right.count(b"\n") == 1 + (x > -50).sum()
    for threads in (1, 4):
        gpipe("run", "g.yaml", SMALL, f"--threads={threads}")
        assert Path("out.csv").read_bytes() == right
    assert not os.listdir(spill)


def test_a_missing_tmpdir_matters_only_to_what_does_not_fit(gpipe, spill):
    write_groups(150_000, 5)
    spill.rmdir()
    done = gpipe("run", chain(*LARGE_JOB), SMALL, status=1)
    assert_says(done, str(spill), "TMPDIR", "--memory", "No such file")
    assert not Path("out.csv").exists()
    gpipe("run", "g.yaml")


def test_a_full_tmpdir_is_named(gpipe, spill):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    write_groups(150_000, 5)
    Path("out.csv").write_text("earlier")
    job = chain(summarize(["key"], middle="median(x)"))
    done = gpipe("run", job, SMALL, status=1, preexec_fn=limit_files)
    assert_says(done, str(spill), "TMPDIR", "--memory")
    assert Path("out.csv").read_text() == "earlier" and not os.listdir(spill)


def test_percentiles_of_a_group_that_is_larger_than_the_budget(gpipe, spill):
    """The middle group has 1.2 MB of values, and the others fit."""
    random = np.random.default_rng(4)
    key = random.permutation(np.repeat([0, 1, 2], [11, 150_002, 10]))
    x = random.normal(0, 1, len(key)) * 10.0 ** random.integers(-3, 4, len(key))
    x[np.flatnonzero(key == 1)[:40_000]] = [NAN, INF, -INF] + [0.5] * 39_997
    write_table("in.csv", key=key.tolist(), x=x.tolist())
    percents = {"p0_01": 0.01, "p25": 25, "median": 50, "p70": 70, "p99_9": 99.9}
    gpipe("run", chain(summarize(["key"], **{name: f"{name}(x)" for name in percents})), SMALL)
    for name, percent in percents.items():
        assert_numbers(
            read_table()[name], [np.nanpercentile(x[key == k], percent) for k in range(3)]
        )


def test_groups_that_do_not_fit_ask_for_memory(gpipe, spill):
    write_table("in.csv", key=range(100_000))
    assert_says(gpipe("run", chain(summarize(["key"], n="count()")), SMALL, status=1), "--memory")
