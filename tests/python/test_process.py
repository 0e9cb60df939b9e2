"""The library among threads, signals, forks and the rest of its process."""

import functools
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import gpipe
import pytest
from cases import apart, blobs, graph, same

measures_memory = pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="a sanitizer holds memory")

PEAK = """
        def mib(key):
            return next(int(l.split()[1]) for l in open("/proc/self/status") if key in l) >> 10
"""


def test_threads_share_a_graph_with_shapes_of_their_own():
    g, planes = graph(), [blobs(40 + n % 5, 60, seed=n) for n in range(40)]

    def count(plane):
        return g.run({"raw": plane}, ["objects"], threads=3, memory="1M")["objects"]

    with ThreadPoolExecutor(8) as pool:
        for got, plane in zip(pool.map(count, planes * 5), planes * 5, strict=True):
            same(got, graph().run({"raw": plane}, ["objects"])["objects"])


@measures_memory
def test_runs_side_by_side_share_their_budget():
    grown = apart(
        PEAK
        + """
        from concurrent.futures import ThreadPoolExecutor
        plane, g = np.tile(blobs(250, 250), (8, 8)), graph()
        before = mib("VmRSS")
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda _: g.run({"raw": plane}, ["rows"], memory="64M"), range(16)))
        print(mib("VmHWM") - before)"""
    )
    assert 16 < int(grown) < 96


@measures_memory
def test_a_graph_takes_its_plans_with_it():
    kept, left = apart(
        PEAK
        + """
        plane, g = np.tile(blobs(250, 250), (12, 12)), graph()
        before = mib("VmRSS")
        g.run({"raw": plane}, ["rows"])
        print(mib("VmRSS") - before)
        del g
        print(mib("VmRSS") - before)"""
    ).split()
    assert int(kept) > 48 and int(left) < 16


@measures_memory
def test_a_small_stack_is_not_borrowed():
    said = apart("""
        import threading
        g, plane = graph(), blobs(16, 16)
        threading.stack_size(32768)
        runs = lambda: print(len([g.run({"raw": plane}, ["soft"]) for _ in range(9)]))
        threading.Thread(target=runs).start()""")
    assert said == "9"


def test_threads_do_not_pile_up():
    grown = apart("""
        plane, before = np.tile(blobs(250, 250), (4, 4)), len(os.listdir("/proc/self/task"))
        for threads in range(30, 1, -1):
            graph().run({"raw": plane}, ["soft"], threads=threads)
        print(len(os.listdir("/proc/self/task")) - before)""")
    assert int(grown) <= 1 + 2 + 3


def test_progress_that_raises_stops_the_run_and_leaves_no_file():
    nodes = {"slow": {"op": "median", "in": "raw", "size": 31}}
    g = graph(nodes | {"out": {"op": "save", "in": "slow", "path": "out.tif"}})
    stack, seen = gpipe.Image(blobs(1, 600, 600).repeat(400, 0), "tyx"), []

    def stop(done):
        seen.append(done)
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        g.run({"raw": stack}, progress=stop, backend="cpu")
    assert seen == sorted(seen) and 0 < seen[-1] < 0.9 and os.listdir() == []


def test_a_child_runs_while_its_parent_does():
    said = apart("""
        import threading, time
        slow, g = graph({"slow": {"op": "median", "in": "raw", "size": 31}}), graph()
        want = g.run({"raw": blobs(900, 900)}, ["objects"], threads=4)["objects"]
        inputs = {"raw": blobs(900, 900)}
        threading.Thread(target=slow.run, args=(inputs, ["slow"]), kwargs={"threads": 4}).start()
        time.sleep(0.05)
        if not os.fork():
            got = g.run(inputs, ["objects"], threads=4)["objects"]
            del g, slow
            os._exit(int(not np.array_equal(got, want)))
        print(os.wait()[1])""")
    assert said == "0"


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="sets the mode as x86-64 has it")
def test_a_process_that_flushes_small_numbers_gets_them_all_the_same():
    said = apart("""
        import ctypes
        tiny, g = np.full((2, 2), 1e-40, "f4"), graph({"twice": {"op": "math", "expr": "2 * raw"}})
        want, libm, mode = (2 * tiny).tobytes(), ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
        libm.fegetenv(mode)
        mode[7] |= 0x8040
        libm.fesetenv(mode)
        print({g.run({"raw": tiny}, ["twice"])["twice"].tobytes() for _ in range(9)} == {want})
        print((2 * tiny).view("u4").any())""")
    assert said.split() == ["True", "False"]


def test_a_file_size_limit_is_an_error_and_no_signal():
    said = apart("""
        import resource, signal
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        try:
            gpipe.write("out.tif", blobs())
        except gpipe.RunError as error:
            print(error)""")
    assert "out.tif" in said and os.listdir() == []


def test_the_command_is_the_programs():
    for words in (["nodes", "blur"], ["run", "absent.yaml"], ["--version"], []):
        ours, theirs = (
            subprocess.run([*start, *words], capture_output=True)
            for start in ([sys.executable, "-m", "gpipe"], [os.environ["GPIPE"]])
        )
        assert (ours.returncode, ours.stdout) == (theirs.returncode, theirs.stdout)
        assert ours.stderr == theirs.stderr


def test_the_command_ends_by_its_signal():
    os.mkfifo("g.yaml")
    command = [sys.executable, "-m", "gpipe", "check", "g.yaml"]
    # The tests may be a shell's background job, which passes on that interrupts are ignored.
    heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, preexec_fn=heed) as process:
        with open("g.yaml", "w"):
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
