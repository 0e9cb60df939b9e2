"""The section that times whole analyses of synthetic nuclei, on each back end and under `auto`."""

import hashlib
import itertools
import json
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from processes import remove
from results import Cell, fastest, ratio
from setting import HERE, THREADS, Setting, Stack

import graphs


@dataclass(frozen=True)
class Workload:
    job: str  # Of graphs.JOBS.
    layout: str  # movie, plate, volumes or slide: see inputs.py.
    size: Stack
    tiny: Stack
    output: str = "rows.csv"
    frames: int = 1  # Of volumes.


FEW_PAGES = Stack(3, 256, 256)
WORKLOADS = {
    "nuclei": Workload("nuclei", "movie", Stack(256, 2048, 2048), FEW_PAGES),
    "plate": Workload("plate", "plate", Stack(768, 1080, 1080), FEW_PAGES, "wells"),
    "volume": Workload("volume", "volumes", Stack(148, 1024, 1024), Stack(37, 64, 64), frames=4),
    "movie": Workload("traces", "movie", Stack(8192, 512, 512), FEW_PAGES),
    "slide": Workload("nuclei", "slide", Stack(1, 32768, 32768), Stack(1, 512, 512)),
    "median": Workload("background", "movie", Stack(64, 2048, 2048), Stack(2, 64, 64), "out.tif"),
    **{
        codec: Workload("objects", "movie", Stack(512, 2048, 2048), FEW_PAGES)
        for codec in graphs.CODECS
    },
}

# The tools of peer_nuclei.py: their modules, whether they need a GPU, and how they differ.
PEERS = {
    "OpenCV": (["cv2", "scipy", "skimage"], False, "The same steps, with scikit-image's watershed"),
    "cuCIM": (["cupy", "cucim"], True, "A box for the top-hat, and no splitting"),
    "pyclesperanto": (["pyclesperanto"], True, "A box for the top-hat, and Voronoi-Otsu labels"),
}


@dataclass
class Timed:
    seconds: float
    backend: str
    bytes_read: int
    digests: dict[str, bytes]  # Of each output file, by name.


def time_peer(s: Setting, name: str, source: Path) -> dict[str, float]:
    """The `microseconds` and the `objects` of a page, and how many `pages` were timed."""
    modules, needs_gpu, _ = PEERS[name]
    if needs_gpu and not s.has_gpu:
        s.section.note(f"{name} was not run: there is no usable GPU.")
        return {}
    if not s.has(name, *modules):
        return {}
    script = [sys.executable, str(HERE / "peer_nuclei.py")]
    if name == "cuCIM":
        s.compile_kernels(script, name, source)
    return s.figures(name, [*script, "time", name, source])


def digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def digests(output: Path) -> dict[str, bytes]:
    paths = list(output.glob("[!.]*")) if output.is_dir() else [output]
    with ThreadPoolExecutor(THREADS) as pool:
        return dict(zip([path.name for path in paths], pool.map(digest, paths), strict=True))


def differing(one: Timed, other: Timed) -> list[str]:
    return sorted({name for name, _ in one.digests.items() ^ other.digests.items()})


def seconds_of(timed: Timed | None) -> float | None:
    return timed.seconds if timed else None


class Analyses:
    def __init__(self, s: Setting, released: str | None) -> None:
        self.s, self.released = s, released
        self.made: tuple[tuple[str, Stack], Path] | None = None
        self.times = s.section.table(
            "analyses",
            "Seconds from file to file",
            *("Workload", "Input", "cuda", "cpu", "auto", "auto took", "Times the faster"),
            *("Reads on cuda", "Reads on cpu"),
        )
        self.gains = s.section.table(
            "released",
            "Beside the last release: seconds",
            *(
                "Workload",
                "Release on cuda",
                "Times gpipe on cuda",
                "Release on cpu",
                "Times gpipe on cpu",
            ),
        )
        self.peers = s.section.table(
            "nuclei",
            "The nuclei workload with other tools",
            *("Tool", "Method", "Pages timed", "Nuclei a page", "ms a page"),
            *("Times gpipe on cuda", "Times gpipe on cpu"),
        )
        self.writing = s.section.table(
            "compressing",
            "Writing the compressed inputs, on the CPU",
            *("Compression", "Seconds", "Share of the size"),
        )

    def make(self, work: Workload) -> Path:
        """Only the last input is kept, for the workloads that share it."""
        import inputs

        if self.made and self.made[0] == (work.layout, work.size):
            return self.made[1]
        self.made, folder = None, self.s.folder / "input"
        remove(folder)
        folder.mkdir()
        if work.layout == "volumes":
            path = inputs.volumes(folder, work.size, work.frames)
        else:
            makers = {"movie": inputs.movie, "plate": inputs.plate, "slide": inputs.slide}
            path = makers[work.layout](folder, work.size)
        self.made = (work.layout, work.size), path
        return path

    def compress(self, codec: str, plain: Path) -> Path | None:
        packed = self.s.folder / "packed.ome.tif"
        command = graphs.command(self.s, codec, "cpu", plain, packed)
        run = self.s.median_run(f"writing {codec}", command, packed, 1)
        if not run:
            return None
        self.writing.add(codec, run.seconds, packed.stat().st_size / plain.stat().st_size)
        return packed

    def time(self, s: Setting, what: str, work: Workload, on: str, source: Path) -> Timed | None:
        output, report = s.folder / work.output, s.folder / "report.json"
        command = [*graphs.command(s, work.job, on, source, output), "--report", report]
        run = s.median_run(f"{what} on {on}", command, output, s.runs)
        if not run:
            return None
        said = json.loads(report.read_text())
        timed = Timed(run.seconds, said["backend"], said["bytes_read"], digests(output))
        remove(output)
        stages = [f"{stage} {spent:.2f}" for stage, spent in said["stage_seconds"].items()]
        memory = f"host {said['host_bytes'] >> 20} MiB, device {said['device_bytes'] >> 20} MiB"
        print(f"{what} on {on}: {run.seconds:.2f} s; {memory}; {', '.join(stages)}", flush=True)
        return timed

    def on_back_ends(self, name: str, work: Workload, source: Path) -> dict[str, Timed]:
        """Gives the runs that succeeded."""
        tried = {on: self.time(self.s, name, work, on, source) for on in (*self.s.backends, "auto")}
        ours = {on: timed for on, timed in tried.items() if timed}
        for one, other in itertools.pairwise(ours):
            if files := differing(ours[one], ours[other]):
                self.s.section.fail(f"{name}: {files[0]} differs between {one} and {other}")
        cuda, cpu, auto = (ours.get(on) for on in ("cuda", "cpu", "auto"))
        seconds = [seconds_of(timed) for timed in (cuda, cpu, auto)]
        taken, excess = auto.backend if auto else None, ratio(seconds[2], fastest(*seconds[:2]))
        size_bytes = work.frames * work.size.bytes
        reads = [timed.bytes_read / size_bytes if timed else None for timed in (cuda, cpu)]
        shape = f"{work.frames} × {work.size}" if work.frames > 1 else str(work.size)
        self.times.add(name, shape.removeprefix("1 × "), *seconds, taken, excess, *reads)
        return ours

    def beside_release(
        self, name: str, work: Workload, source: Path, ours: dict[str, Timed], program: str
    ) -> None:
        s = replace(self.s, gpipe=program)
        theirs = {on: self.time(s, f"the release's {name}", work, on, source) for on in s.backends}
        cells: list[Cell] = []
        for on in ("cuda", "cpu"):
            old, new = theirs.get(on), ours.get(on)
            cells += [seconds_of(old), ratio(seconds_of(old), seconds_of(new))]
            # The same picture may be encoded in other bytes.
            if old and new and any(not file.endswith(".png") for file in differing(old, new)):
                s.section.fail(f"{name}: the release's output differs on {on}")
        self.gains.add(name, *cells)

    def beside_peers(self, pages: int, source: Path, ours: dict[str, Timed]) -> None:
        own = [ratio(seconds_of(ours.get(on)), pages / 1e3) for on in ("cuda", "cpu")]
        for name, (_, _, method) in PEERS.items():
            found = time_peer(self.s, name, source)
            if "microseconds" in found:
                ms = found["microseconds"] / 1e3
                counts = int(found["pages"]), round(found["objects"])
                self.peers.add(name, method, *counts, ms, *(ratio(ms, each) for each in own))

    def measure(self, name: str, work: Workload) -> None:
        plain = self.make(work)
        source = self.compress(name, plain) if name in graphs.CODECS else plain
        if not source:
            return
        ours = self.on_back_ends(name, work, source)
        if self.released:
            self.beside_release(name, work, source, ours, self.released)
        if name == "nuclei":
            self.beside_peers(work.size.pages, source, ours)


def analyses(s: Setting, names: list[str] | None = None, released: str | None = None) -> None:
    if not s.has("The analyses", "numpy", "tifffile"):
        return
    measured = Analyses(s, released)
    for name in names or WORKLOADS:
        work = WORKLOADS[name]
        try:
            measured.measure(name, replace(work, size=work.tiny) if s.tiny else work)
        except Exception as error:  # The other workloads are still worth their time.
            traceback.print_exc()
            s.section.fail(f"{name}: {type(error).__name__}: {error}")
    s.section.note(f"Runs, of which the median counts: {s.runs}.")
