"""A run that is disturbed, or watched, while it is under way."""

import contextlib
import os
import pty
import re
import signal
import termios
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
EARLIER = b"an earlier result"
GRAPH = """
params: {input: in/long.tif, output: out/long.tif}
nodes:
  raw:    {op: load, path: $input}
  smooth: {op: blur, in: raw, sigma: 40}
  small:  {op: bin, in: smooth, size: 64}
  out:    {op: save, in: small, path: $output}
"""


@pytest.fixture(autouse=True)
def files(scratch):
    """The long stack is a sparse file. It would take many seconds, but no test lets it finish."""
    Path("g.yaml").write_text(GRAPH)
    os.mkdir("in")
    os.mkdir("out")
    tifffile.imwrite("in/long.tif", shape=(4000, 1024, 1024), dtype="u1", photometric="minisblack")
    tifffile.imwrite("in/brief.tif", np.ones((64, 64), "u1"))
    Path("out/long.tif").write_bytes(EARLIER)


@pytest.fixture
def start(gpipe):
    """Starts g.yaml with known signal dispositions, whatever this process inherited."""
    processes = []

    def start_run(*more, ignoring=None, **options):
        def dispose():
            for number in SIGNALS:
                signal.signal(number, signal.SIG_IGN if number == ignoring else signal.SIG_DFL)

        arguments = ["run", "g.yaml", "--backend=cpu", "--threads=2", *more]
        processes.append(gpipe.start(*arguments, preexec_fn=dispose, **options))
        return processes[-1]

    yield start_run
    for process in processes:
        with process:
            process.kill()


def wait_until(process, condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.002)


def wait_for_work(process):
    def has_an_output_open():
        with contextlib.suppress(OSError):
            links = map(os.readlink, Path(f"/proc/{process.pid}/fd").iterdir())
            return any(link.startswith(f"{Path.cwd()}/out/") for link in links)

    wait_until(process, has_an_output_open)


def assert_nothing_changed():
    assert os.listdir("out") == ["long.tif"]
    assert Path("out/long.tif").read_bytes() == EARLIER


@pytest.mark.parametrize("number", SIGNALS, ids=lambda number: number.name)
def test_it_dies_by_the_signal_and_leaves_what_was_there(start, number):
    process = start()
    wait_for_work(process)
    process.send_signal(number)
    assert process.communicate(timeout=120)[1] == b""
    assert process.returncode == -number
    assert_nothing_changed()


def test_a_signal_that_was_ignored_stays_so(start):
    process = start(ignoring=signal.SIGHUP)
    wait_for_work(process)
    process.send_signal(signal.SIGHUP)
    time.sleep(0.3)
    process.send_signal(signal.SIGTERM)
    assert process.wait(timeout=120) == -signal.SIGTERM


def test_an_interrupted_batch_keeps_its_finished_data_sets(gpipe, start):
    batch = ["input=in/{name}.tif", "output=out/{name}.tif"]
    process = start(*batch, "--keep-going")
    wait_until(process, lambda: any(Path("out").glob(".gpipe/*.record")))
    process.send_signal(signal.SIGINT)
    assert process.wait(timeout=120) == -signal.SIGINT
    assert sorted(os.listdir("out")) == [".gpipe", "brief.tif", "long.tif"]
    assert len(os.listdir("out/.gpipe")) == 1
    assert Path("out/long.tif").read_bytes() == EARLIER
    os.remove("in/long.tif")
    assert "0 done, 1 up to date" in gpipe("run", "g.yaml", *batch, "--resume").stderr


def test_an_input_that_shrinks_is_an_error(start):
    process = start()
    wait_for_work(process)
    os.truncate("in/long.tif", 1 << 20)
    assert b"in/long.tif" in process.communicate(timeout=120)[1]
    assert process.returncode == 1
    assert_nothing_changed()


def read_terminal(screen):
    try:
        return os.read(screen, 4096)
    except OSError:  # the program has closed its end
        return b""


@pytest.mark.parametrize("columns", [120, 30])
def test_the_progress_bar_fits_the_terminal_and_is_erased(start, columns):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, columns))
    process = start(stderr=terminal, env={**os.environ, "TERM": "xterm"})
    os.close(terminal)
    shown = b""
    while shown.count(b"\x1b[K") < 2 and (more := read_terminal(screen)):
        shown += more
    process.send_signal(signal.SIGINT)
    shown += b"".join(iter(lambda: read_terminal(screen), b""))
    os.close(screen)

    *bars, last = re.findall(r"\r(.*?)\x1b\[K", shown.decode())
    assert len(bars) >= 2 and last == "" and b"\n" not in shown
    rest = r"  \d+ pages, [\d.]+ \w+/s, \d+:\d\d left" if columns == 120 else ".*"
    for bar in bars:
        assert len(bar) < columns and re.fullmatch(r"\[[#-]{20}\] +\d+%" + rest, bar)


@pytest.mark.parametrize("term, options", [("xterm", ["--quiet"]), ("dumb", [])])
def test_no_bar_where_it_is_not_wanted(start, term, options):
    screen, terminal = pty.openpty()
    process = start(*options, stderr=terminal, env={**os.environ, "TERM": term})
    os.close(terminal)
    wait_for_work(process)
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    assert read_terminal(screen) == b""
    os.close(screen)
