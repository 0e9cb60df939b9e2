"""OME-Zarr in both directions, beside tensorstore with the same chunks and Blosc settings.

gpipe writes from an uncompressed TIFF, and tensorstore from memory. Neither flushes to disk. Both
then read what gpipe wrote.
"""

import json
import statistics
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import processes
import readers
from results import ratio
from setting import THREADS, Setting

if TYPE_CHECKING:
    from tensorstore import TensorStore

CODECS = ("zstd", "lz4")


def large_planes(size_bytes: int) -> list[np.ndarray]:
    """Of four chunks each, so that there is a smaller level."""
    count = readers.DISTINCT_PLANES
    small = readers.planes(count * 2 * readers.SIDE**2)
    turns = [small[i:] + small[:i] for i in range(count)]
    distinct = [np.block([quarters[:2], quarters[2:]]) for quarters in turns]
    return [distinct[i % count] for i in range(max(size_bytes // distinct[0].nbytes, 2))]


def gpipe_writes(s: Setting, source: Path, store: Path, codec: str, pyramid: bool) -> float | None:
    graph = s.folder / "write.yaml"
    options = {"path": str(store), "compression": codec, "pyramid": pyramid}
    nodes = {
        "raw": {"op": "load", "path": str(source)},
        "out": {"op": "save", "in": "raw", **options},
    }
    graph.write_text(json.dumps({"nodes": nodes}))
    command: processes.Command = [s.gpipe, "run", graph, "--quiet", "--backend", "cpu"]
    run = s.median_run(f"writing {codec}", command, store, s.runs)
    return run.seconds if run else None


def open_in_peer(folder: Path, **more: object) -> "TensorStore":
    import tensorstore

    spec = {"driver": "zarr", "kvstore": f"file://{folder}", "context": {"file_io_sync": False}}
    return tensorstore.open(spec | more).result()


def peer_writes(s: Setting, samples: np.ndarray, like: Path) -> float:
    metadata, folder = json.loads((like / ".zarray").read_text()), s.folder / "peer.zarr"
    times = []
    for _ in range(s.peer_runs):
        array = open_in_peer(folder, metadata=metadata, create=True)
        start = time.perf_counter()
        array.write(samples).result()
        times.append(time.perf_counter() - start)
        processes.remove(folder)
    return statistics.median(times)


def measure_writing(s: Setting, source: Path, stack: list[np.ndarray], has_peer: bool) -> list[str]:
    """Returns the codecs for which it has left a store."""
    times = ("gpipe with pyramid, s", "gpipe, s", "tensorstore, s", "Times tensorstore")
    title = f"Writing OME-Zarr on {THREADS} threads"
    rows = s.section.table("zarr_writing", title, "Blosc", "MiB", *times)
    samples, mib = np.stack(stack) if has_peer else None, len(stack) * stack[0].nbytes >> 20
    written = []
    for codec in CODECS:
        store = s.folder / f"{codec}.zarr"
        with_pyramid = gpipe_writes(s, source, store, codec, pyramid=True)
        ours = gpipe_writes(s, source, store, codec, pyramid=False)
        if ours is None:
            continue
        theirs = None if samples is None else peer_writes(s, samples, store / "0")
        gain = ratio(theirs, ours)
        rows.add(codec, mib, with_pyramid, ours, theirs, gain)
        written.append(codec)
    return written


def peer_reads(store: Path) -> np.ndarray:
    return np.asarray(open_in_peer(store / "0").read().result())


def measure(s: Setting, size_bytes: int) -> None:
    if not s.has("OME-Zarr", "tifffile"):
        return
    import tifffile

    stack, source = large_planes(size_bytes), s.folder / "stack.tif"
    shape = (len(stack), *stack[0].shape)
    options = {"shape": shape, "dtype": "u2", "photometric": "minisblack", "bigtiff": True}
    tifffile.imwrite(source, iter(stack), **options)
    has_peer = s.has("tensorstore", "tensorstore")
    written = measure_writing(s, source, stack, has_peer)
    processes.remove(source)
    rows = readers.table(s, "OME-Zarr", "tensorstore")
    for codec in written:
        store = s.folder / f"{codec}.zarr"
        read = partial(peer_reads, store) if has_peer else None
        readers.compare(s, rows, f"Blosc {codec}", store, stack, read)
        processes.remove(store)
