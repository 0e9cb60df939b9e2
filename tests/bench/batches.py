"""The section that times many files in one command."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from processes import Command, Run, remove, with_descriptor_limit
from results import Cell, ratio
from setting import THREADS, Setting

import graphs

DESCRIPTOR_LIMIT = 256


def names(count: int) -> list[str]:
    return [f"{number:05}.tif" for number in range(count)]


def filter_folder(s: Setting, backend: str, source: Path, output: Path) -> Command:
    return graphs.command(s, "filter", backend, source / "{name}.tif", output / "{name}.tif")


def wrote_all(s: Setting, what: str, output: Path, count: int) -> bool:
    written = sum(1 for _ in output.glob("*.tif"))
    if written != count:
        s.section.fail(f"{what}: {written} files for {count}")
    return written == count


def many_files(s: Setting) -> None:
    page, source, output = s.square(1, 512), s.folder / "files", s.folder / "out"
    counts = s.sized([1_000, 10_000], quick=[5_000], tiny=[10, 100])
    table = s.section.table(
        "files",
        f"The filter job on files of {page} uint16, with at most {DESCRIPTOR_LIMIT} descriptors",
        *("Files", "Program", "Seconds", "Files a second", "Peak resident MiB", "Descriptors"),
        "Times OpenCV",
    )
    agreement = graphs.Agreement(s, "files")

    def timed(program: str, command: Command, count: int) -> Run | None:
        what, limited = (
            f"{count} files, {program}",
            with_descriptor_limit(DESCRIPTOR_LIMIT, command),
        )
        run = s.median_run(what, limited, output, s.peer_runs, watched=True)
        whole = run and wrote_all(s, what, output, count)
        return run if whole and agreement.check(program, output / names(count)[-1]) else None

    def figures(run: Run | None, count: int) -> list[Cell]:
        if not run:
            return [None] * 4
        peak = run.peak_bytes / 2**20 or None
        return [run.seconds, count / run.seconds, peak, run.descriptors or None]

    source.mkdir()
    for before, count in zip((0, *counts), counts, strict=False):
        with ThreadPoolExecutor(THREADS) as pool:
            copies = [source / name for name in names(count)[before:]]
            list(pool.map(partial(shutil.copyfile, s.make(page)), copies))
        theirs, peer = None, s.peer("OpenCV")
        if peer:
            theirs = timed("OpenCV", [*peer, "files", source, output], count)
        table.add(count, "OpenCV", *figures(theirs, count), "")
        for backend in s.backends:
            ours = timed(f"gpipe {backend}", filter_folder(s, backend, source, output), count)
            gain = ratio(theirs.seconds, ours.seconds) if theirs and ours else None
            table.add(count, f"gpipe {backend}", *figures(ours, count), gain)
    remove(source)
    remove(output)


def many_stacks(s: Setting) -> None:
    stack, count = s.square(128, 2048), s.sized(16, quick=8, tiny=16)
    single, source, output = s.make(stack), s.folder / "stacks", s.folder / "out"
    source.mkdir()
    for name in names(count):
        os.link(single, source / name)
    table = s.section.table(
        "stacks",
        f"The filter job on stacks of {stack} uint16: GiB/s",
        *("Back end", "One stack", f"{count} stacks", "Ratio"),
    )
    for backend in s.backends:
        command = graphs.command(s, "filter", backend, single, output / "single.tif")
        one = s.median_run(f"one stack on {backend}", command, output, s.runs)
        what = f"{count} stacks on {backend}"
        many = s.median_run(what, filter_folder(s, backend, source, output), output, s.peer_runs)
        alone = stack.bytes / 2**30 / one.seconds if one else None
        together = None
        if many and wrote_all(s, what, output, count):
            together = count * stack.bytes / 2**30 / many.seconds
        gain = ratio(together, alone)
        table.add(backend, alone, together, gain)
    s.section.note(f"The {count} stacks are hard links to one file; the small files are copies.")


def batch(s: Setting) -> None:
    many_files(s)
    many_stacks(s)
    s.section.note(f"Runs, of which the median counts: batches {s.peer_runs}, one stack {s.runs}.")
