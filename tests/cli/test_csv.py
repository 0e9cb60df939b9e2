"""A CSV file as people save it gives the clean file's table, or a message that names the cause."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from tabular import assert_says, chain, read_table, write_table

LAYOUT = [
    ["well", "drug", "dose µM", "batch"],
    ["A01", "DMSO", "0", "007"],
    ["A02", "taxol, old; stock", "0.25", ""],
    ["B01", 'the "good" one', "-1.5E-03", "12"],
    ["B02", "β-lapachone", "10", "1-2"],
]
CLEAN = {name: list(cells) for name, *cells in zip(*LAYOUT, strict=True)}


def saved(rows=LAYOUT, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def with_cells(change):
    return [[change(cell) for cell in row] for row in LAYOUT]


def padded(before, after):
    """Quotes only where they are needed, as one who lines up columns by hand would."""
    return "\n".join(
        ",".join(before + saved([[cell, ""]])[:-3] + after for cell in row) for row in LAYOUT
    )


FORMS = {
    "Windows": saved(),
    "Unix": saved(lineterminator="\n"),
    "classic Mac": saved(lineterminator="\r"),
    "doubled returns": saved(lineterminator="\r\r\n"),
    "no last line end": saved().rstrip(),
    "byte-order mark": "\ufeff" + saved(),
    "all in quotes": "\ufeff" + saved(quoting=csv.QUOTE_ALL),
    "semicolons": saved(delimiter=";"),
    "decimal commas": saved(with_cells(lambda cell: cell.replace(".", ",")), delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "a line that names the delimiter": "sep=;\r\n" + saved(delimiter=";"),
    "empty lines": "\r\n\r\n" + saved(lineterminator="\n \n"),
    "empty rows": saved([[""] * 4, *LAYOUT[:2], [""] * 4, *LAYOUT[2:], [""] * 4], delimiter=";"),
    "empty columns": saved([["", *row[:2], "", *row[2:], "", ""] for row in LAYOUT]),
    "short rows": saved([row if row[-1] else row[:-1] for row in LAYOUT]),
    "spaces": padded("  ", " "),
    "spaces between tabs": saved(
        with_cells(lambda cell: cell if '"' in cell else f" {cell} "), delimiter="\t"
    ),
    "no-break spaces": saved(with_cells(lambda cell: f"\xa0{cell}\xa0")),
}


def load(gpipe, data, name="in.csv", **options):
    Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    return gpipe("run", chain(source=name), "--quiet", **options)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(gpipe, form):
    assert load(gpipe, FORMS[form]).stderr == ""
    assert read_table() == CLEAN


@pytest.mark.parametrize("name", ["plan.tsv", "PLAN.CSV"])
def test_other_names(gpipe, name):
    load(gpipe, FORMS["tabs"], name)
    assert read_table() == CLEAN


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ("well\nA1\nA2\n", {"well": ["A1", "A2"]}),
        ("well,drug\n", {"well": [], "drug": []}),
        ('a,b\n"one\r\ntwo"," x "\n', {"a": ["one\r\ntwo"], "b": [" x "]}),
        ('a,b\n"1,5",x;y;z\n', {"a": ["1,5"], "b": ["x;y;z"]}),
        ("a;b;c\n1,2,3;2,4-D;1,5\n", {"a": ["1,2,3"], "b": ["2,4-D"], "c": ["1.5"]}),
        ("dose, uM;well\n1,5;A1\n", {"dose, uM": ["1.5"], "well": ["A1"]}),
        ("a,b\nx \xa0,\xa0 y\n", {"a": ["x"], "b": ["y"]}),
        ("a,b\n'tis,'=1\n", {"a": ["'tis"], "b": ["'=1"]}),
    ],
)
def test_cells_stay_as_typed(gpipe, text, table):
    load(gpipe, text)
    assert read_table() == table


REFUSED = {
    "empty": ("", ["empty"]),
    "only empty rows": (",,\n\n", ["no header"]),
    "a title": ("Plate 7\n" + saved(), ["row 2", "title"]),
    "a padded title": ("Plate 7;;;\n\n" + saved(delimiter=";"), ["row 3", "title"]),
    "a plate as a grid": (",1,2\nA,DMSO,taxol\n", ["row 2", "a row for each well"]),
    "a cell too many": ("well,dose\r\nA1,1\r\n\r\nA2,1,5\r\n", ["row 4", "cell 3", "point"]),
    "a repeated name": ("well,dose, dose\n", ["two columns are named 'dose'"]),
    "an open quote": ('well,drug\nA1,x\nA2,"y\nA3,z\n', ["row 3", "never closed"]),
    "a stray quote": ('well,dish\nA1,5" wide\n', ["row 2", "doubled"]),
    "Windows-1252": ("well,unit\nA1,µM\n".encode("cp1252"), ["row 2", "UTF-8"]),
    "UTF-16": (saved(delimiter="\t").encode("utf-16"), ["UTF-16", "UTF-8"]),
    "a workbook": (b"PK\3\4\x14\0\6\0", ["workbook", "UTF-8"]),
    "too many columns": (",".join(map(str, range(16_385))), ["16384 columns"]),
}


@pytest.mark.parametrize("case", REFUSED)
def test_the_cause_is_named(gpipe, case):
    data, parts = REFUSED[case]
    assert_says(load(gpipe, data, status=1), "in.csv", *parts)
    assert not Path("out.csv").exists()


def test_an_open_quote_does_not_swallow_a_large_file(gpipe):
    assert_says(load(gpipe, b'a,b\n1,"2\n' + b"3,4\n" * (5 << 20), status=1), "row 2", "16 MiB")


def test_a_star_joins_no_tables(gpipe):
    write_table("day1.csv", x=[1])
    write_table("day2.csv", x=[2])
    assert_says(gpipe("run", chain(source="day*.csv"), status=2), "{wildcard}")
    gpipe("run", chain(source="day{day}.csv"))
    assert read_table() == {"day": ["1", "2"], "x": ["1", "2"]}


AWKWARD = ["=1+1", "-x", "@home", "+1", "-Inf", "\t=cmd", " wide ", "a,b", "a;b", "1,5", 'q"q']
AWKWARD += ["two\nlines", "'plain", "007", "1e5", "NaN", "日本", "sep=;"]


@pytest.mark.parametrize("columns", [["only"], ["a;b;c", "=sum", "tab\there"]], ids=len)
def test_what_gpipe_wrote_reads_back_as_it_was(gpipe, columns):
    rows = [columns, *([cell] * len(columns) for cell in AWKWARD)]
    load(gpipe, saved(rows, quoting=csv.QUOTE_ALL))
    written = Path("out.csv").read_bytes()
    guarded = [
        f"'{cell}" if cell in ("=1+1", "-x", "@home", "\t=cmd") else cell for cell in AWKWARD
    ]
    assert list(read_table().values()) == [guarded] * len(columns)
    load(gpipe, written)
    assert Path("out.csv").read_bytes() == written
    gpipe("run", chain({"op": "filter_rows", "where": f"`{columns[0]}` == '=1+1'"}))
    assert read_table()[columns[0]] == ["'=1+1"]


def test_cells_may_lie_across_the_blocks_that_are_read(gpipe):
    random = np.random.default_rng(1)
    letters = ["é", "漢", '"', ",", "\r\n", "x"]
    notes = ["<" + "".join(random.choice(letters, 9)) + ">" for _ in range(9_000)]
    notes[5] = "y" * 100_000
    write_table("in.csv", row=range(len(notes)), note=notes)
    gpipe("run", chain())
    assert Path("out.csv").read_bytes() == Path("in.csv").read_bytes()


def long_table(rows=60_000):
    """Several batches, whose first blocks are ASCII alone."""
    notes = ["two\nlines", "", "plain", "a,b"]
    body = [[n, notes[n % 4] if n < rows // 2 else f"µ{n}", n % 7 or ""] for n in range(rows)]
    return [["row", "note", "rest"], *body]


@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize("ending", ["\r\n", "\r\r\n\n"])
def test_a_long_file_keeps_its_rows_in_order(gpipe, ending, threads):
    rows = long_table()
    padded_rows = [*rows[:-1], [f"\xa0{cell}" for cell in rows[-1]]]
    Path("in.csv").write_bytes(saved(padded_rows, lineterminator=ending).encode())
    gpipe("run", chain(), "--threads", threads)
    assert read_table() == {name: [*map(str, cells)] for name, *cells in zip(*rows, strict=True)}


@pytest.mark.parametrize(
    ("line", "cause"),
    [(b"1,\xb5m,2", "not UTF-8"), (b"1,a\0b,2", "not UTF-8"), (b"1,a,2,extra", "cell 4")],
)
def test_a_fault_far_down_names_its_row(gpipe, line, cause):
    plain = b"1,a,2\n" * 200_000
    Path("in.csv").write_bytes(b"row,note,rest\n" + plain + line + b"\n" + plain)
    assert_says(gpipe("run", chain(), status=1), "in.csv", "row 200002", cause)


def test_info_lists_the_columns(gpipe):
    Path("layout.csv").write_text("well;drug\nA1;x\n")
    assert '"well", "drug"' in gpipe("info", "layout.csv").stdout
