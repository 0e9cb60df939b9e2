"""The manual's Python runs: each page's blocks in order, in a folder that the demo has filled.

Those that need napari or a cluster are left to tests/notebook, and one needs CuPy and a GPU.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]
NEEDS_MORE = re.compile(r"import (napari|cupy)|from dask\.distributed")


def blocks_of(page):
    return re.findall(r"^```python\n(.*?)^```$", page.read_text(encoding="utf-8"), re.M | re.S)


def run_as_a_reader(code):
    program = os.environ["GPIPE"]
    subprocess.run([program, "sample", "sample.tif", "--channels", "2"], check=True)
    plate = ["sample_plate/{well}.tif", "--pages", "1", "--size", "384"]
    subprocess.run([program, "sample", *plate], check=True)
    os.symlink(TOP / "graphs", "graphs")
    Path("page.py").write_text(code, encoding="utf-8")
    done = subprocess.run([sys.executable, "page.py"], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0 and "gpipe.Warning" not in done.stderr, done.stderr


@pytest.mark.parametrize("name", ["README.md", "docs/python.md"])
def test_the_examples_run(name):
    pytest.importorskip("dask")
    blocks = [block for block in blocks_of(TOP / name) if not NEEDS_MORE.search(block)]
    assert blocks
    run_as_a_reader("\n".join(blocks))


def test_the_example_for_a_gpu_runs():
    pytest.importorskip("cupy")
    first, *rest = blocks_of(TOP / "docs/python.md")
    (block,) = [block for block in rest if "import cupy" in block]
    run_as_a_reader(first + block + "assert labels.get().max() > 10")
