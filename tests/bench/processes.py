"""Running and timing whole processes."""

import contextlib
import os
import shutil
import subprocess
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | int | Path]
WATCH_SECONDS = 0.02


@dataclass
class Run:
    seconds: float = 0
    output: str = ""
    problem: str = ""  # Empty if the process succeeded.
    peak_bytes: int = 0  # Resident; this and the next only if the process was watched.
    descriptors: int = 0


def watch(pid: int, result: Run, ended: threading.Event) -> None:
    """Samples /proc, since the peak that wait4 gives includes that of the parent."""
    while not ended.wait(WATCH_SECONDS):
        with contextlib.suppress(OSError):
            for entry in Path(f"/proc/{pid}/status").read_text().splitlines():
                if entry.startswith("VmHWM:"):
                    result.peak_bytes = int(entry.split()[1]) * 1024
            result.descriptors = max(result.descriptors, len(os.listdir(f"/proc/{pid}/fd")))


def run(command: Command, limit_seconds: float, watched: bool = False) -> Run:
    result, ended = Run(), threading.Event()
    words = [str(word) for word in command]
    start = time.perf_counter()
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as child:
        # A timeout given to communicate() would poll, and so add to the time.
        alarm = threading.Timer(limit_seconds, child.kill)
        watcher = threading.Thread(target=watch, args=(child.pid, result, ended))
        alarm.start()
        if watched:
            watcher.start()
        try:
            result.output, errors = child.communicate()
            result.seconds = time.perf_counter() - start
        finally:
            alarm.cancel()
            ended.set()
    if watched:
        watcher.join()
    if result.seconds >= limit_seconds:
        result.problem = f"stopped after {limit_seconds:g} s"
    elif child.returncode:
        result.problem = f"status {child.returncode}: {' '.join(errors.split())[-500:]}"
    return result


def with_descriptor_limit(limit: int, command: Command) -> Command:
    return ["sh", "-c", f'ulimit -n {limit} && exec "$@"', "sh", *command]


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
