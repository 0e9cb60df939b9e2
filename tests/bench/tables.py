"""Times a large CSV file through derive, join and summarize, beside pandas if there is one.

Each program's result must agree with NumPy's. This is a section of run.py, and also runs alone,
with GPIPE naming the program.
"""

import argparse
import csv
import os
import sys
import tempfile
from pathlib import Path

from processes import Command, Run
from results import Cell, ratio
from setting import HERE, Setting

ROWS, QUICK_ROWS, TINY_ROWS, BLOCK_ROWS = 10_000_000, 4_000_000, 20_000, 250_000
MEMORY = "256M"
WELLS = [f"{row}{column:02}" for row in "ABCDEFGHIJKLMNOP" for column in range(1, 25)]
DRUGS, DOSES, SITES = 12, 8, 9
COLUMNS = ["cells", "area", "ratio", "nucleus", "positive"]
TOLERANCE = 1e-11  # gpipe writes 12 significant digits.

GRAPH = """
params: {rows: null, layout: null, output: null}
nodes:
  rows:   {op: load, path: $rows}
  layout: {op: load, path: $layout}
  cells:  {op: derive, in: rows, columns: {ratio: nucleus / ring, positive: ratio > 1.5}}
  dosed:  {op: join, in: [cells, layout], by: [well]}
  groups:
    op: summarize
    in: dosed
    by: [drug, dose]
    columns:
      cells: count()
      area: mean(area)
      ratio: median(ratio)
      nucleus: median(nucleus)
      positive: mean(positive)
  out: {op: save, in: groups, path: $output}
"""

Summary = dict[tuple[str, str], list[float]]


def treatment(number: int) -> tuple[str, str]:
    """Neighbouring wells differ, and each treatment is in four."""
    return f"drug{number % DRUGS}", str(2 ** (number // DRUGS % DOSES))


def write_layout(path: Path) -> None:
    lines = [",".join([well, *treatment(number)]) for number, well in enumerate(WELLS)]
    path.write_text("\n".join(["well,drug,dose", *lines, ""]))


def write_rows(path: Path, count: int) -> Summary:
    """Gives the right answer. Lines are laid out as a matrix of bytes, in which 0 is padding."""
    import numpy as np
    from numpy.typing import NDArray

    def spelled(values: NDArray[np.int32], decimals: int = 0) -> NDArray[np.uint8]:
        """A comma, and each value divided by ten `decimals` times."""
        places = [np.full(len(values), ord(","))]
        for place in reversed(range(max(len(str(values.max())), decimals + 1))):
            rest = values // 10**place
            places.append((rest % 10 + ord("0")) * ((rest > 0) | (place <= decimals)))
            if decimals and place == decimals:
                places.append(np.full(len(values), ord(".")))
        return np.array(places, np.uint8).T

    image = (np.arange(count) * len(WELLS) * SITES // count).astype(np.int32)
    label = (np.arange(1, count + 1) - np.searchsorted(image, image)).astype(np.int32)
    well, site = image // SITES, image % SITES + 1
    draw = np.random.default_rng(1).integers
    area = draw(40, 1500, count, np.int32)
    nucleus, ring = draw(200_000, 4_000_000, (2, count), np.int32)
    names = np.frombuffer("".join(WELLS).encode(), np.uint8).reshape(len(WELLS), -1)
    with path.open("wb") as file:
        file.write(b"well,site,label,area,nucleus,ring\n")
        for start in range(0, count, BLOCK_ROWS):
            part = slice(start, start + BLOCK_ROWS)
            fields = [names[well[part]], *(spelled(whole[part]) for whole in (site, label, area))]
            fields += [spelled(nucleus[part], 3), spelled(ring[part], 3)]
            lines = np.hstack([*fields, np.full((len(fields[0]), 1), ord("\n"), np.uint8)])
            file.write(lines[lines != 0].tobytes())

    answer, group = {}, (well % (DRUGS * DOSES)).astype(np.uint8)
    for number in np.unique(group):
        rows = np.flatnonzero(group == number)
        inner = nucleus[rows] / 1000
        ratios = inner / (ring[rows] / 1000)
        figures = [area[rows].mean(), np.median(ratios), np.median(inner), (ratios > 1.5).mean()]
        answer[treatment(int(number))] = [len(rows), *map(float, figures)]
    return answer


def difference(output: Path, answer: Summary) -> str:
    """Empty if the file has the answer."""
    with output.open(newline="") as file:
        rows = list(csv.DictReader(file))
    if sorted((row["drug"], row["dose"]) for row in rows) != sorted(answer):
        return f"its {len(rows)} groups are not NumPy's {len(answer)}"
    for row in rows:
        for column, right in zip(COLUMNS, answer[row["drug"], row["dose"]], strict=True):
            if not abs(float(row[column]) - right) <= TOLERANCE * right:
                return f"{column} of {row['drug']} is {row[column]}, and NumPy's is {right}"
    return ""


def tables(s: Setting, count: int | None = None) -> None:
    if not s.has("The table job", "numpy"):
        return
    count = count or s.sized(ROWS, quick=QUICK_ROWS, tiny=TINY_ROWS)
    rows, layout, output = (s.folder / f"{name}.csv" for name in ("rows", "layout", "out"))
    graph = s.folder / "tables.yaml"
    graph.write_text(GRAPH)
    write_layout(layout)
    answer = write_rows(rows, count)
    table = s.section.table(
        "tables",
        f"{count:,} rows ({rows.stat().st_size / 2**20:,.0f} MiB of CSV) through `derive`, `join` "
        "and `summarize` with exact medians",
        *("Program", "Seconds", "Peak resident MiB", "Times pandas"),
    )

    def timed(program: str, command: Command, runs: int) -> Run | None:
        run = s.median_run(program, command, output, runs, watched=True)
        if run and (problem := difference(output, answer)):
            s.section.fail(f"{program}: {problem}")
            return None
        return run

    def figures(run: Run | None) -> list[Cell]:
        return [run.seconds, run.peak_bytes / 2**20 or None] if run else [None, None]

    theirs = None
    if s.has("pandas", "pandas"):
        script = HERE / "peer_pandas.py"
        theirs = timed("pandas", [sys.executable, script, rows, layout, output], s.peer_runs)
    table.add("pandas", *figures(theirs), "")
    paths = [f"rows={rows}", f"layout={layout}", f"output={output}"]
    options = ["--memory", MEMORY, "--backend", "cpu", "--quiet"]
    ours = timed("gpipe", [s.gpipe, "run", graph, *paths, *options], s.runs)
    gain = ratio(theirs.seconds, ours.seconds) if theirs and ours else None
    table.add(f"gpipe, `--memory {MEMORY}`", *figures(ours), gain)
    s.section.note(f"Runs, of which the median counts: gpipe {s.runs}, pandas {s.peer_runs}.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=ROWS, help=f"default: {ROWS:,}")
    parser.add_argument("--runs", type=int, default=3, help="of each program (default: 3)")
    parser.add_argument("--folder", type=Path, help="for the file, of 35 bytes a row")
    arguments = parser.parse_args()
    if min(arguments.rows, arguments.runs) < 1:
        parser.error("--rows and --runs must be at least 1")
    gpipe, runs = os.environ.get("GPIPE", "gpipe"), arguments.runs
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        setting = Setting.on_cpu(gpipe, Path(folder), runs)
        tables(setting, arguments.rows)
    return int(bool(setting.section.failures))


if __name__ == "__main__":
    sys.exit(main())
