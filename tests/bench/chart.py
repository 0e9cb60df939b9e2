"""Draws gpipe against the faster peer and the floor, from the file that run.py writes."""

import argparse
import math
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path

import results
from results import Cell, fastest

# Middle tones on no background, which read on both light and dark pages.
INK, OURS, THEIRS = "#767d86", "#2f81f7", "#d9730d"
WIDTH, LEFT, RIGHT, ROW = 760, 130, 620, 21


@dataclass
class Row:
    name: str
    ours: float
    peer: str
    theirs: float | None
    floor: float | None


@dataclass
class Panel:
    title: str
    rows: list[Row]


def row_of(record: dict[str, Cell], name: str, column: str, peers: list[str]) -> Row | None:
    ours, theirs = fastest(record[column]), fastest(*(record[peer] for peer in peers))
    peer = next((peer for peer in peers if theirs and record[peer] == theirs), "")
    return Row(name, ours, peer, theirs, fastest(record.get("Floor"))) if ours else None


def rows_of(table: results.Table) -> list[Row]:
    rows = []
    for record in table.records():
        name = str(record[table.columns[0]])
        if table.key == "jobs":
            on_gpu = row_of(record, f"{name}, GPU", "gpipe cuda", ["OpenCV", "CuPy"])
            # The floor includes starting CUDA, if that was timed.
            for_cpu = record | {"Floor": None} if on_gpu else record
            rows += [on_gpu, row_of(for_cpu, f"{name}, CPU", "gpipe cpu", ["OpenCV"])]
        else:
            peers = ["NPP", "CuPy"] if table.key == "gpu" else ["OpenCV"]
            rows.append(row_of(record, name, "gpipe", peers))
    return [row for row in rows if row]


def choose_panels(sections: dict[str, results.Section]) -> list[Panel]:
    tables = {table.key: table for section in sections.values() for table in section.tables}
    chosen = [tables.get("jobs"), tables.get("gpu") or tables.get("cpu")]
    panels = [Panel(table.title, rows_of(table)) for table in chosen if table]
    return [panel for panel in panels if panel.rows]


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y + 4:.1f}" {attributes}>{escape(words)}</text>'


def stroke(x: float, y: float, to_x: float, to_y: float, attributes: str) -> str:
    return f'<path d="M{x:.1f} {y:.1f}L{to_x:.1f} {to_y:.1f}" stroke="{INK}" {attributes}/>'


def floor_mark(x: float, y: float) -> str:
    return stroke(x, y - 8, x, y + 8, 'stroke-width="2"')


def our_mark(x: float, y: float) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="5.5" fill="{OURS}"/>'


def peer_mark(x: float, y: float) -> str:
    return f'<rect x="{x - 5:.1f}" y="{y - 5:.1f}" width="10" height="10" fill="{THEIRS}"/>'


def ticks_around(low: float, high: float) -> list[float]:
    """1, 2, 5, 10 and so on, from just under `low` to just over `high`."""
    powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 2)
    ticks = [digit * 10.0**power for power in powers for digit in (1, 2, 5)]
    first, last = max(t for t in ticks if t < low), min(t for t in ticks if t > high)
    return [tick for tick in ticks if first <= tick <= last]


def draw_panel(panel: Panel, top: float) -> list[str]:
    times = [time for row in panel.rows for time in (row.ours, row.theirs, row.floor) if time]
    ticks = ticks_around(min(times), max(times))
    bottom = top + ROW * (len(panel.rows) + 0.7)

    def x_of(time: float) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(time / ticks[0], ticks[-1] / ticks[0])

    shapes = [text(8, top, panel.title, 'font-weight="bold"')]
    for tick in ticks:
        shapes.append(stroke(x_of(tick), top + ROW / 2, x_of(tick), bottom, 'opacity=".2"'))
        label = f"{tick / 1000:g}k" if tick >= 1000 else f"{tick:g}"
        shapes.append(text(x_of(tick), bottom + 10, label, 'text-anchor="middle"'))
    for index, row in enumerate(panel.rows):
        y = top + ROW * (index + 1.1)
        shapes.append(text(LEFT - 12, y, row.name, 'text-anchor="end"'))
        if row.theirs:
            shapes.append(stroke(x_of(row.ours), y, x_of(row.theirs), y, 'opacity=".6"'))
            shapes.append(peer_mark(x_of(row.theirs), y))
            gain = f"{row.theirs / row.ours:.1f}×"
            shapes.append(text(RIGHT + 62, y, gain, 'text-anchor="end" font-weight="bold"'))
            shapes.append(text(RIGHT + 68, y, row.peer))
        shapes.append(our_mark(x_of(row.ours), y))
        if row.floor:
            shapes.append(floor_mark(x_of(row.floor), y))
    return shapes


def draw(panels: list[Panel]) -> str:
    shapes = [
        *(our_mark(14, 14), text(26, 14, "gpipe")),
        *(peer_mark(94, 14), text(106, 14, "the faster peer")),
        *(floor_mark(234, 14), text(243, 14, "the machine's floor")),
        text(WIDTH - 8, 14, "Logarithmic scales; left is faster", 'text-anchor="end"'),
    ]
    top = 48
    for panel in panels:
        shapes += draw_panel(panel, top)
        top += ROW * (len(panel.rows) + 3)
    height = top - ROW
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
            f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="{INK}">',
            "<title>gpipe's times beside the faster peer's and the floor</title>",
            *shapes,
            "</svg>\n",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("svg", type=Path)
    arguments = parser.parse_args()
    panels = choose_panels(results.load(arguments.json))
    if not panels:
        sys.exit(f"{arguments.json} has nothing to draw: run the section jobs, gpu or cpu")
    arguments.svg.write_text(draw(panels), encoding="utf-8")


if __name__ == "__main__":
    main()
