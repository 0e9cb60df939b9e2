"""What every section works with: the programs, a folder, the data and the peers."""

import importlib.metadata
import importlib.util
import os
import platform
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import processes
from processes import Command, Run
from results import Section

Size = TypeVar("Size")
HERE = Path(__file__).resolve().parent
THREADS = len(os.sched_getaffinity(0))
PEER_MODULES = {"OpenCV": ["cv2"], "CuPy": ["cupy"], "cuCIM": ["cupy", "cucim"]}
PEER_PACKAGES = (
    *("opencv", "cupy", "cucim", "scipy", "scikit-image", "pyclesperanto", "pandas"),
    *("tifffile", "czifile", "liffile", "nd2", "tensorstore"),
)
COMPILING_PROCESSES = min(THREADS, 8)  # Each holds a CUDA context of some 500 MB.


@dataclass(frozen=True)
class Stack:
    """A uint16 stack as the `nodes` program makes it."""

    pages: int
    height: int
    width: int

    @property
    def bytes(self) -> int:
        return 2 * self.pages * self.height * self.width

    def __str__(self) -> str:
        return f"{self.pages:,} × {self.height} × {self.width}"


@dataclass
class Setting:
    gpipe: str
    nodes: str
    folder: Path  # The section's own, removed after it.
    section: Section
    has_gpu: bool
    tiny: bool
    runs: int
    peer_runs: int
    limit_seconds: float
    quick: bool = False

    @classmethod
    def on_cpu(cls, gpipe: str, folder: Path, runs: int) -> "Setting":
        """For a section that runs alone. Prints what the machine is."""
        section = Section(describe_machine(gpipe, folder))
        print(section.hardware, flush=True)
        return cls(gpipe, "", folder, section, False, False, runs, runs, limit_seconds=900)

    @property
    def backends(self) -> list[str]:
        return ["cuda", "cpu"] if self.has_gpu else ["cpu"]

    def sized(self, full: Size, quick: Size, tiny: Size) -> Size:
        return tiny if self.tiny else quick if self.quick else full

    def square(self, pages: int, side: int) -> Stack:
        if self.tiny:
            pages, side = min(pages, 4), max(side // 8, 128)
        return Stack(pages, side, side)

    def run(self, what: str, command: Command, watched: bool = False) -> Run:
        """A failure is recorded, and the section goes on."""
        result = processes.run(command, self.limit_seconds, watched)
        if result.problem:
            self.section.fail(f"{what}: {result.problem}")
        return result

    def median_run(
        self, what: str, command: Command, output: Path, runs: int, watched: bool = False
    ) -> Run | None:
        """Removes the output before each run, and leaves the last one's."""
        results = []
        for _ in range(runs):
            processes.remove(output)
            results.append(self.run(what, command, watched))
            if results[-1].problem:
                return None
        return sorted(results, key=lambda result: result.seconds)[runs // 2]

    def nodes_command(self, stack: Stack) -> Command:
        sizes: Command = ["--pages", stack.pages, "--size", stack.height, "--width", stack.width]
        return [self.nodes, "--folder", self.folder, *sizes]

    def make(self, stack: Stack) -> Path:
        made = processes.run([*self.nodes_command(stack), "--make"], self.limit_seconds)
        if made.problem:
            raise RuntimeError(f"cannot make a stack of {stack}: {made.problem}")
        return self.folder / f"{stack.pages}x{stack.height}x{stack.width}" / "uint16.tif"

    def figures(self, what: str, command: Command) -> dict[str, float]:
        """Reads lines of a name, a tab and a time. Of several for one name, the least counts.

        A line that starts with "! " is a failure.
        """
        found: dict[str, float] = {}
        for entry in self.run(what, command).output.splitlines():
            name, tab, figure = entry.partition("\t")
            if entry.startswith("! "):
                self.section.fail(f"{what}: {entry.removeprefix('! ')}")
            elif tab:
                found[name.strip()] = min(float(figure), found.get(name.strip(), float("inf")))
        return found

    def time_nodes(self, stack: Stack, nodes: list[str], *options: str) -> dict[str, float]:
        """Microseconds a page, for each node that ran."""
        return self.figures("nodes", [*self.nodes_command(stack), *options, *nodes])

    def has(self, user: str, *modules: str) -> bool:
        missing = [module for module in modules if not importlib.util.find_spec(module)]
        if missing:
            self.section.note(f"{user} was not run: Python has no {' or '.join(missing)}.")
        return not missing

    def peer(self, name: str) -> Command | None:
        """The start of the command that runs a peer's script, if it can run here."""
        if "cupy" in PEER_MODULES[name] and not self.has_gpu:
            self.section.note(f"{name} was not run: there is no usable GPU.")
            return None
        if not self.has(name, *PEER_MODULES[name], "numpy", "tifffile"):
            return None
        return [sys.executable, HERE / f"peer_{name.lower()}.py"]

    def compile_kernels(self, peer: Command | None, what: str, source: Path) -> None:
        """Has a peer that uses CuPy compile its kernels ahead, in several processes."""
        start = time.perf_counter()
        if not peer:
            return
        with ThreadPoolExecutor(COMPILING_PROCESSES) as pool:
            commands: list[Command] = [
                [*peer, "compile", what, source, share, COMPILING_PROCESSES]
                for share in range(COMPILING_PROCESSES)
            ]
            list(pool.map(lambda command: self.run("compiling CuPy's kernels", command), commands))
        print(f"CuPy's kernels were ready after {time.perf_counter() - start:.0f} s", flush=True)


def proc_field(path: str, name: str) -> str:
    entries = (entry.partition(":") for entry in Path(path).read_text().splitlines())
    return next((value.strip() for key, _, value in entries if key.strip() == name), "")


def describe_machine(gpipe: str, folder: Path) -> str:
    def said(*command: str | Path) -> list[str]:
        return [" ".join(text.split()) for text in processes.run(command, 60).output.splitlines()]

    packages = sorted(
        {
            f"{package.name} {package.version}"
            for package in importlib.metadata.distributions()
            if (package.name or "").startswith(PEER_PACKAGES)
        }
    )
    memory = int(proc_field("/proc/meminfo", "MemTotal").split()[0]) / 2**20
    parts = [
        *said(gpipe, "--version")[:1],
        *(
            re.sub(r", [^,]* free|(?<=No usable GPU).*", "", device)
            for device in said(gpipe, "devices")
        ),
        proc_field("/proc/cpuinfo", "model name") or platform.machine(),
        f"{memory:.0f} GiB of memory",
        f"Linux {platform.release()}",
        *(f"files on {kind}" for kind in said("df", "--output=fstype", folder)[1:]),
        *packages,
    ]
    return "; ".join(part.rstrip(".") for part in parts if part) + "."
