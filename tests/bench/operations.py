"""The sections gpu, cpu, expand and sweep: single nodes, on pages that are already in memory."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from processes import Command
from results import Cell, fastest, ratio
from setting import HERE, THREADS, Setting, Stack

# The peers know the operations by these names.
NODES = {
    "blur 2": "{op: blur, in: raw, sigma: 2}",
    "blur 10": "{op: blur, in: raw, sigma: 10}",
    "gradient": "{op: gradient, in: raw}",
    "gradient sobel": "{op: gradient, in: raw, method: sobel}",
    "dilate 3": "{op: dilate, in: raw, size: 3}",
    "dilate 31": "{op: dilate, in: raw, size: 31}",
    "dilate 101": "{op: dilate, in: raw, size: 101}",
    "tophat 31": "{op: tophat, in: raw, size: 31}",
    "tophat disk 15": "{op: tophat, in: raw, radius: 15}",
    "canny": "{op: canny, in: bytes, low: 40, high: 120}",
    "median 3": "{op: median, in: raw, size: 3}",
    "median 5": "{op: median, in: raw, size: 5}",
    "label": "{op: label, in: mask}",
    "distance": "{op: distance, in: mask}",
    "mean 15": "{op: mean, in: raw, size: 15}",
    "convolve 3": "{op: convolve, in: raw, kernel: [[1, 2, 1], [2, -12, 2], [1, 2, 1]]}",
    "math": "{op: math, expr: (raw - 100) * 0.5}",
    "convert": "{op: convert, in: raw, dtype: uint8, range: [0, 4095]}",
    "bin 2": "{op: bin, in: raw, size: 2}",
    "threshold otsu": "{op: threshold, in: raw, method: otsu, per: plane}",
    "fill_holes": "{op: fill_holes, in: mask}",
    "stats": "{op: stats, in: raw}",
}
COPY, COPY_BYTES = "{op: copy, in: raw}", 4

# The bytes that a pixel must be read and written with.
GPU_ROWS = {
    "blur 2": 6,
    "blur 10": 6,
    "gradient": 6,
    "gradient sobel": 6,
    "dilate 3": 4,
    "dilate 31": 4,
    "dilate 101": 4,
    "tophat 31": 4,
    "tophat disk 15": 4,
    "canny": 2,
    "median 3": 4,
    "median 5": 4,
    "label": 5,
    "distance": 5,
}
NOT_OFFERED = {("NPP", "gradient"), ("CuPy", "canny")}
NPP_LIBRARIES = ["-lnppial", "-lnppidei", "-lnppif", "-lnppim", "-lnppc"]

EXPANSIONS = [3, 10, 100]

SWEPT = ["blur", "dilate", "tophat box", "tophat disk", "mean", "median"]
SWEPT_TYPES = ["uint8", "uint16", "float32"]
WINDOWS, QUICK_WINDOWS = [3, 7, 15, 31, 61, 101, 201], [3, 7, 31, 101]
LARGEST_MEDIAN, SLOW_MEDIAN, WINDOW_FOR_WIDTHS = 101, 15, 7


def build_npp(s: Setting) -> Path | None:
    nvcc = shutil.which(os.environ.get("NVCC") or "nvcc") or shutil.which(
        "/usr/local/cuda/bin/nvcc"
    )
    toolkit = Path(nvcc or "/").resolve().parent.parent
    if not nvcc or not any((root / "include/npp.h").exists() for root in (toolkit, Path("/usr"))):
        s.section.note("NPP was not run: it needs nvcc and npp.h.")
        return None
    program = s.folder / "npp"
    linking = [*NPP_LIBRARIES, "-Xlinker", f"-rpath={toolkit}/lib64"]
    built = s.run("building npp.cu", [nvcc, "-std=c++17", HERE / "npp.cu", "-o", program, *linking])
    if built.problem:
        return None
    if release := re.search(r"release ([\d.]+)", s.run("nvcc", [nvcc, "--version"]).output):
        s.section.note(f"NPP is that of CUDA {release[1]}.")
    return program


def time_npp(s: Setting, program: Path | None, stack: Stack) -> dict[str, float]:
    if not program or not s.has("NPP", "tifffile"):
        return {}
    import tifffile

    path = s.make(stack)
    offset = tifffile.memmap(path, mode="r").offset
    return s.figures("NPP", [program, path, offset, stack.pages, stack.height])


def time_peer(s: Setting, name: str, *arguments: str | int | Path) -> dict[str, float]:
    peer: Command | None = s.peer(name)
    return s.figures(name, [*peer, "operations", *arguments]) if peer else {}


def gpu(s: Setting) -> None:
    stack = s.square(32, 2048)
    with ThreadPoolExecutor(1) as background:
        npp = background.submit(build_npp, s)
        s.compile_kernels(s.peer("CuPy"), "operations", s.make(stack))
    ours = s.time_nodes(stack, [COPY, *(NODES[name] for name in GPU_ROWS)], "--backend", "cuda")
    peers = {"NPP": time_npp(s, npp.result(), stack), "CuPy": time_peer(s, "CuPy", s.make(stack))}
    table = s.section.table(
        "gpu",
        f"Nodes on the GPU: µs a page, {stack} uint16",
        *("Operation", "Floor", "gpipe", *peers, "Times the faster peer"),
    )
    for name, moved_bytes in GPU_ROWS.items():
        theirs: list[Cell] = [
            "" if (peer, name) in NOT_OFFERED else times.get(name) for peer, times in peers.items()
        ]
        floor = ratio(ours.get(COPY), COPY_BYTES / moved_bytes)
        gain = ratio(fastest(*theirs), ours.get(NODES[name]))
        table.add(name, floor, ours.get(NODES[name]), *theirs, gain)
    s.section.note(
        "The floor is the device copy, scaled to the bytes that a node reads and writes."
    )
    s.section.note("canny reads uint8; label and distance read a mask.")
    for name in sorted(peers["NPP"].keys() - GPU_ROWS.keys()):
        s.section.note(f"NPP's {name} takes {peers['NPP'][name]:.0f} µs.")


def cpu(s: Setting) -> None:
    stack = s.square(1, 2048)
    for threads in sorted({1, THREADS}):
        ours = s.time_nodes(stack, list(NODES.values()), "--threads", str(threads))
        theirs = time_peer(s, "OpenCV", s.make(stack), threads)
        table = s.section.table(
            "cpu" if threads == 1 else "cpu threads",
            f"Nodes on {threads} CPU thread{'s' * (threads > 1)}: µs for {stack} uint16",
            *("Operation", "gpipe", "OpenCV", "Times OpenCV"),
        )
        for name, node in NODES.items():
            gain = ratio(theirs.get(name), ours.get(node))
            table.add(name, ours.get(node), theirs.get(name), gain)
    s.section.note("Both sides write the same types, into memory that is already allocated.")


def expand(s: Setting) -> None:
    nodes = {"`distance`": NODES["distance"]} | {
        f"`expand` by {pixels} pixels": f"{{op: expand, in: objects, distance: {pixels}}}"
        for pixels in EXPANSIONS
    }
    stack = s.square(8, 2048)
    times = [s.time_nodes(stack, list(nodes.values()), "--backend", name) for name in s.backends]
    table = s.section.table("expand", f"µs a page, {stack}", "Node", *s.backends)
    for name, node in nodes.items():
        table.add(name, *(on_backend.get(node) for on_backend in times))


def swept_node(operation: str, window: int) -> str:
    extent = {"blur": f"sigma: {(window - 1) / 8}", "tophat disk": f"radius: {window // 2}"}
    return f"{{op: {operation.split()[0]}, in: raw, {extent.get(operation, f'size: {window}')}}}"


def time_per_pixel(
    s: Setting, stack: Stack, dtype: str, cases: list[tuple[str, int]]
) -> dict[tuple[str, int], Cell]:
    """Picoseconds, for each operation and window."""
    if not cases:
        return {}
    nodes = {case: swept_node(*case) for case in cases}
    times = s.time_nodes(stack, list(nodes.values()), "--backend", "cuda", "--dtype", dtype)
    megapixels = stack.height * stack.width / 1e6
    return {case: ratio(times.get(node), megapixels) for case, node in nodes.items()}


def sweep(s: Setting) -> None:
    stack = s.square(16, 2048)
    windows = s.sized(WINDOWS, quick=QUICK_WINDOWS, tiny=[WINDOW_FOR_WIDTHS, WINDOWS[-1]])
    widths = [stack.width - less for less in s.sized([1, 38], quick=[1], tiny=[1])]
    table = s.section.table(
        "sweep",
        f"Windows, types and widths on the GPU: ps a pixel, {stack}",
        *("Operation", "Type", *map(str, windows)),
        *(f"{WINDOW_FOR_WIDTHS} at width {width}" for width in widths),
    )
    cases = [(operation, window) for operation in SWEPT for window in windows]
    wide_medians = [case for case in cases if case[0] == "median" and case[1] >= SLOW_MEDIAN]
    quick = [case for case in cases if case not in wide_medians]
    slow = [case for case in wide_medians if case[1] <= LARGEST_MEDIAN]
    narrow = [(operation, WINDOW_FOR_WIDTHS) for operation in SWEPT]
    for dtype in SWEPT_TYPES:
        times = time_per_pixel(s, stack, dtype, quick)
        times |= time_per_pixel(s, replace(stack, pages=2), dtype, slow)
        odd = [time_per_pixel(s, replace(stack, width=width), dtype, narrow) for width in widths]
        for case in narrow:
            row = [times.get((case[0], window), "") for window in windows]
            table.add(case[0], dtype, *row, *(at_width[case] for at_width in odd))
    s.section.note("A blur's window is 8σ + 1, and a disk's is its diameter.")
    s.section.note(f"Medians from {SLOW_MEDIAN} up are bound by arithmetic, and timed on 2 pages.")
