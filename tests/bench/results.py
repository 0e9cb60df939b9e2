"""What the benchmark measured: tables, how they are printed, and the file that keeps them."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

# None is a figure that could not be taken; the empty text is one that does not apply.
Cell = str | int | float | None


@dataclass
class Table:
    key: str
    title: str
    columns: list[str]
    rows: list[list[Cell]] = field(default_factory=list)

    def heading(self) -> str:
        return f"{self.title}\n\n{line(self.columns)}\n{line(['---'] * len(self.columns))}"

    def markdown(self) -> str:
        rows = [line([show(cell) for cell in row]) for row in self.rows]
        return "\n".join([self.heading(), *rows])

    def add(self, *cells: Cell) -> None:
        """Prints the row at once, so that a run that is cut short has still said it."""
        if len(cells) != len(self.columns):
            raise ValueError(f"{len(cells)} cells for the columns {self.columns}")
        if not self.rows:
            print(f"\n{self.heading()}")
        self.rows.append(list(cells))
        print(line([show(cell) for cell in cells]), flush=True)

    def records(self) -> list[dict[str, Cell]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


@dataclass
class Section:
    hardware: str
    tables: list[Table] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    seconds: float = 0

    def table(self, key: str, title: str, *columns: str) -> Table:
        self.tables.append(Table(key, title, list(columns)))
        return self.tables[-1]

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            print(f"note: {text}", flush=True)

    def fail(self, text: str) -> None:
        self.failures.append(text)
        print(f"FAILED: {text}", flush=True)


def line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def show(cell: Cell) -> str:
    if cell is None:
        return "not run"
    if isinstance(cell, float):
        return f"{cell:,.{0 if cell >= 100 else 1 if cell >= 10 else 2 if cell >= 0.1 else 3}f}"
    return f"{cell:,}" if isinstance(cell, int) else cell


def ratio(above: float | None, below: float | None) -> float | None:
    return above / below if above and below else None


def fastest(*times: Cell) -> float | None:
    return min((time for time in times if isinstance(time, float)), default=None)


def load(path: Path) -> dict[str, Section]:
    sections = {}
    for name, fields in json.loads(path.read_text(encoding="utf-8")).items():
        tables = [Table(**table) for table in fields.pop("tables")]
        sections[name] = Section(tables=tables, **fields)
    return sections


def store(path: Path, name: str, section: Section) -> None:
    """Adds the section, in place of an earlier one of that name."""
    sections = (load(path) if path.exists() else {}) | {name: section}
    draft = path.with_name(path.name + ".new")
    draft.write_text(json.dumps({key: asdict(value) for key, value in sections.items()}, indent=1))
    draft.replace(path)
