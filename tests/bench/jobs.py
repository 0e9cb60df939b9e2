"""The section that times jobs from file to file, as whole processes, with the input cached."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import floors
from processes import Command, remove
from results import Cell, fastest, ratio
from setting import THREADS, Setting, Stack

import graphs

PEERS = ("OpenCV", "CuPy")
BESIDE_PEERS = ("filter", "count", "small")
WARM_UP = Stack(4, 256, 256)


@dataclass
class Timed:
    seconds: float
    computing_seconds: float
    arena_bytes: int
    bound_by: str


def output_of(s: Setting, graph: str) -> Path:
    return s.folder / ("out.csv" if graph == "count" else "out.tif")


def time_gpipe(s: Setting, graph: str, backend: str, source: Path, *options: str) -> Timed | None:
    """The median run, with what its own report says."""
    output, report = output_of(s, graph), s.folder / "report.json"
    command = [*graphs.command(s, graph, backend, source, output), "--report", report, *options]
    runs = []
    for _ in range(s.runs):
        run = s.median_run(" ".join([graph, "on", backend, *options]), command, output, 1)
        if not run:
            return None
        said = json.loads(report.read_text())
        computing = float(said["stage_seconds"]["computing"])
        runs.append(Timed(run.seconds, computing, said["arena_bytes"], said["bound_by"]))
    return sorted(runs, key=lambda timed: timed.seconds)[s.runs // 2]


def seconds_of(timed: Timed | None) -> float | None:
    return timed.seconds if timed else None


def warm_up_peers(s: Setting) -> None:
    """Brings the peers' libraries into the page cache, and fills CuPy's cache of kernels."""
    source = s.make(WARM_UP)
    s.compile_kernels(s.peer("CuPy"), "jobs", source)
    commands: dict[str, Command] = {
        f"warming up {name}'s {graph}": [*peer, graph, source, s.folder / f"warm-{name}-{graph}"]
        for name in PEERS
        if (peer := s.peer(name))
        for graph in ("filter", "count")
    }
    with ThreadPoolExecutor() as pool:
        list(pool.map(s.run, commands.keys(), commands.values()))


class Jobs:
    """Measures job by job, and makes the tables when all is known."""

    def __init__(self, s: Setting) -> None:
        self.s = s
        self.ours: dict[tuple[str, str], Timed | None] = {}
        self.theirs: dict[tuple[str, str], float] = {}
        self.variants: list[tuple[str, Timed | None, Timed | None]] = []

    def compare(self, job: str, graph: str, source: Path, with_peers: bool = True) -> None:
        s, output = self.s, output_of(self.s, graph)
        agreement = graphs.Agreement(s, job)
        for backend in s.backends:
            timed = time_gpipe(s, graph, backend, source)
            if timed and agreement.check(f"gpipe on {backend}", output):
                self.ours[job, backend] = timed
                print(f"{job}, gpipe on {backend}: {timed.seconds:.2f} s", flush=True)
        for name in PEERS if with_peers else ():
            peer = s.peer(name)
            if not peer:
                continue
            run = s.median_run(
                f"{job}, {name}", [*peer, graph, source, output], output, s.peer_runs
            )
            if run and agreement.check(name, output):
                self.theirs[job, name] = run.seconds
                print(f"{job}, {name}: {run.seconds:.2f} s", flush=True)
        remove(output)

    def vary(self, what: str, usual: Timed | None, backend: str, source: Path, *flags: str) -> None:
        varied = time_gpipe(self.s, "filter", backend, source, *flags)
        self.variants.append((f"{what} ({backend})", usual, varied))

    def vary_launches(self, source: Path, fewer: Stack) -> None:
        self.vary(
            "small: --no-graph", self.ours.get(("small", "cuda")), "cuda", source, "--no-graph"
        )
        source = self.s.make(fewer)
        usual = time_gpipe(self.s, "filter", "cuda", source, "--batch", "1")
        what = f"{fewer} with --batch 1: --no-graph"
        self.vary(what, usual, "cuda", source, "--batch", "1", "--no-graph")
        remove(source)

    def vary_width(self, even: Stack) -> None:
        odd = replace(even, width=even.width - 1)
        for backend in self.s.backends:
            usual = time_gpipe(self.s, "filter", backend, self.s.make(even))
            self.vary(f"filter of {even}: width {odd.width}", usual, backend, self.s.make(odd))

    def tabulate_peers(self, title: str, floor_of: dict[str, float | None]) -> None:
        table = self.s.section.table(
            "jobs",
            title,
            *("Job", "Floor", "gpipe cuda", "gpipe cpu", "OpenCV", "CuPy"),
            *("cuda, times the faster peer", "cpu, times OpenCV"),
        )
        for job in BESIDE_PEERS:
            cuda, cpu = (seconds_of(self.ours.get((job, backend))) for backend in ("cuda", "cpu"))
            opencv, cupy = self.theirs.get((job, "OpenCV")), self.theirs.get((job, "CuPy"))
            on_gpu, on_cpu = ratio(fastest(opencv, cupy), cuda), ratio(opencv, cpu)
            table.add(job, floor_of[job], cuda, cpu, opencv, cupy, on_gpu, on_cpu)

    def tabulate_floors(self, starting: float | None, moving: dict[str, float]) -> None:
        table = self.s.section.table(
            "floors",
            "gpipe against the floor: seconds",
            *("Job", "Back end", "Starting CUDA", "Writing or reading", "gpipe"),
            *("Times the floor", "Bound by"),
        )
        for (job, backend), timed in self.ours.items():
            on_gpu = backend == "cuda"
            floor = moving[job] + starting if on_gpu and starting else moving[job]
            excess = ratio(seconds_of(timed), floor)
            parts: list[Cell] = [starting if on_gpu else "", moving[job], seconds_of(timed)]
            table.add(job, backend, *parts, excess, timed.bound_by if timed else None)

    def tabulate_variants(self) -> None:
        table = self.s.section.table(
            "variants",
            "One thing changed",
            *("Job: change", "Seconds", "changed", "Computing, s", "changed, s"),
            *("Arena, MiB", "changed, MiB"),
        )
        for what, *pair in self.variants:
            table.add(
                what,
                *(seconds_of(timed) for timed in pair),
                *(timed.computing_seconds if timed else None for timed in pair),
                *(timed.arena_bytes / 2**20 if timed else None for timed in pair),
            )


def jobs(s: Setting) -> None:
    large, small = s.square(512, 2048), s.square(32768, 256)
    measured, first = Jobs(s), s.backends[0]
    warm_up_peers(s)
    starting = None
    if s.has_gpu:
        starting = seconds_of(time_gpipe(s, "copy", "cuda", s.make(Stack(1, 64, 64))))

    source = s.make(large)
    reading = median(floors.reading(source) for _ in range(s.runs))
    writing = median(floors.writing(s.folder / "floor", large.bytes) for _ in range(s.runs))
    measured.compare("filter", "filter", source)
    measured.compare("count", "count", source)
    measured.compare("max projection", "project", source, with_peers=False)
    planned = measured.ours.get(("filter", first))
    measured.vary("filter: --no-reuse", planned, first, source, "--no-reuse")
    remove(source)

    source = s.make(small)
    measured.compare("small", "filter", source)
    if s.has_gpu:
        measured.vary_launches(source, s.square(8192, 256))
    remove(source)
    measured.vary_width(s.square(128, 2048))

    moving = {"filter": writing, "small": writing * small.bytes / large.bytes}
    moving |= {"count": reading, "max projection": reading}
    measured.tabulate_peers(
        f"File to file: seconds for {large} uint16 (small: {small})",
        {job: seconds + (starting or 0) for job, seconds in moving.items()},
    )
    measured.tabulate_floors(starting, moving)
    measured.tabulate_variants()
    s.section.note(
        f"Runs, of which the median counts: gpipe and floors {s.runs}, peers {s.peer_runs}."
    )
    s.section.note(
        "A floor is starting CUDA (gpipe copying a tiny file) plus writing the output from one "
        f"thread or, for count and the projection, reading the input on {THREADS} threads."
    )
