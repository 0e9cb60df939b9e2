"""Times gpipe beside its peers and the machine's own limits. Peers that are missing are left out.

  gpu      single nodes beside the device copy, NPP and CuPy
  cucim    the nodes for objects, pictures and movies, beside cuCIM and CuPy
  expand   how expand's time rises with the distance
  cpu      single nodes beside OpenCV, on one thread and on all
  sweep    the GPU's time per pixel over windows, types and widths
  jobs     file to file beside OpenCV, CuPy and the floors; what graphs and planned memory buy
  analyses nine whole analyses on each back end; the nuclei beside other tools
  batch    10,000 small files, and 16 large ones
  tables   ten million rows through derive, join and summarize, beside pandas
  movies   drift and shift beside a copy and OpenCV; how they and track grow
  reading  many pages, and compressed stacks beside tifffile
  formats  the other file formats, beside their usual readers
  lucy     an iteration of deconvolution, beside CuPy and SciPy
  slides   a slide and a volume, in one piece and in tiles
  arrays   the Python package, on a small array and on CuPy's

The full sizes need 20 GB in the folder, and as much free memory to cache it. The status is 1 if
something failed or two programs' results differ.
"""

import argparse
import itertools
import json
import shutil
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

import analyses
import arrays
import batches
import counterparts
import deconvolution
import formats
import jobs
import operations
import page
import processes
import registration
import results
import slides
import tables
from setting import HERE, Setting, describe_machine

import graphs

READING_TITLES = ("Many small pages", "Compressed stacks")


def reading(s: Setting) -> None:
    """Takes over the Markdown tables that reading.py prints."""
    if not s.has("reading.py", "numpy", "tifffile"):
        return
    command = [sys.executable, str(HERE / "reading.py"), s.gpipe, str(s.folder)]
    lines = s.run("reading.py", command + ["--tiny"] * s.tiny).output.splitlines()
    for in_table, group in itertools.groupby(lines, lambda text: text.startswith("|")):
        if in_table:
            columns, _, *rows = (text.strip("| ").split(" | ") for text in group)
            table = s.section.table("reading", READING_TITLES[len(s.section.tables)], *columns)
            for row in rows:
                table.add(*row)
        else:
            for text in filter(None, group):
                s.section.note(text)


SECTIONS: dict[str, Callable[[Setting], None]] = {
    "gpu": operations.gpu,
    "cucim": counterparts.counterparts,
    "expand": operations.expand,
    "cpu": operations.cpu,
    "sweep": operations.sweep,
    "jobs": jobs.jobs,
    "analyses": analyses.analyses,
    "batch": batches.batch,
    "tables": tables.tables,
    "movies": registration.registration,
    "reading": reading,
    "formats": formats.formats,
    "lucy": deconvolution.deconvolution,
    "slides": slides.slides,
    "arrays": arrays.arrays,
}
NEED_GPU = {"gpu", "cucim", "sweep"}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help="default: all")
    add("--gpipe", default="gpipe", metavar="PATH")
    add("--nodes", default="nodes", metavar="PATH", help="the program built from nodes.c")
    add("--released", metavar="PATH", help="an earlier gpipe, to time in analyses too")
    add("--workloads", metavar="A,B", help=f"of analyses: {', '.join(analyses.WORKLOADS)}")
    add("--folder", type=Path, default=Path("bench-data"), help="for temporary files")
    add("--json", type=Path, default=Path("bench.json"), help="each section is added as it ends")
    add("--runs", type=positive, help="of gpipe's jobs (default: 3)")
    add("--peer-runs", type=positive, default=1, help="of peers' jobs and of batches (default: 1)")
    add("--limit", type=positive, default=900, help="seconds for any one process (default: 900)")
    add("--quick", action="store_true", help="single runs, and less data in the slow sections")
    add("--tiny", action="store_true", help="tiny sizes and single runs, to test the benchmark")
    add("--markdown", type=Path, metavar="JSON", help="only print the page of an earlier run")
    arguments = parser.parse_intermixed_args()
    for name in set(arguments.sections) - SECTIONS.keys():
        parser.error(f"there is no section '{name}'; choose from {', '.join(SECTIONS)}")
    arguments.workloads = arguments.workloads.split(",") if arguments.workloads else []
    for name in set(arguments.workloads) - analyses.WORKLOADS.keys():
        parser.error(f"there is no workload '{name}'; choose from {', '.join(analyses.WORKLOADS)}")
    if arguments.released and not shutil.which(arguments.released):
        parser.error(f"--released: there is no program '{arguments.released}'")
    return arguments


def find_gpu(arguments: argparse.Namespace) -> bool:
    """Also brings the driver into the page cache."""
    with tempfile.TemporaryDirectory(dir=arguments.folder) as name:
        source, graph = Path(name, "in.tif"), Path(name, "graph.yaml")
        graphs.write(graph, "filter")
        processes.run([arguments.gpipe, "sample", source, "--size", 64], arguments.limit)
        paths = [f"input={source}", f"output={name}/out.tif"]
        command = [arguments.gpipe, "run", graph, *paths, "--backend", "cuda"]
        problem = processes.run(command, arguments.limit).problem
    if problem:
        print(f"No GPU is used ({problem})")
    return not problem


def run_section(name: str, measure: Callable[[Setting], None], s: Setting) -> None:
    print(f"\n## {name}", flush=True)
    start = time.perf_counter()
    try:
        if name in NEED_GPU and not s.has_gpu:
            s.section.note("Not run: there is no usable GPU.")
        else:
            measure(s)
    except Exception as error:  # The other sections are still worth their time.
        traceback.print_exc()
        s.section.fail(f"{type(error).__name__}: {error}")
    if s.tiny:
        s.section.note("Run with --tiny: these figures say nothing about speed.")
    s.section.seconds = time.perf_counter() - start
    print(f"{name} took {s.section.seconds:.0f} s", flush=True)


def main() -> int:
    arguments = parse_arguments()
    if arguments.markdown:
        print(page.markdown(results.load(arguments.markdown)))
        return 0
    if arguments.json.exists():
        results.load(arguments.json)  # Refuses another kind of file before any time is spent.
    arguments.folder.mkdir(parents=True, exist_ok=True)
    arguments.json.parent.mkdir(parents=True, exist_ok=True)
    hardware = describe_machine(arguments.gpipe, arguments.folder)
    print(hardware, flush=True)
    has_gpu, failed = find_gpu(arguments), False
    chosen = partial(analyses.analyses, names=arguments.workloads, released=arguments.released)
    sections = SECTIONS | {"analyses": chosen}
    for name in arguments.sections or sections:
        section = results.Section(hardware)
        with tempfile.TemporaryDirectory(dir=arguments.folder.resolve()) as folder:
            setting = Setting(
                gpipe=arguments.gpipe,
                nodes=arguments.nodes,
                folder=Path(folder),
                section=section,
                has_gpu=has_gpu,
                tiny=arguments.tiny,
                runs=arguments.runs or (1 if arguments.tiny or arguments.quick else 3),
                peer_runs=arguments.peer_runs,
                limit_seconds=arguments.limit,
                quick=arguments.quick,
            )
            run_section(name, sections[name], setting)
            results.store(arguments.json, name, section)
        failed |= bool(section.failures)
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, json.JSONDecodeError) as problem:
        sys.exit(f"run.py: {problem}")
