"""Volumes of many gigabytes. They run only with GPIPE_LARGE=1, on GPIPE_BACKEND (default cpu)."""

import csv
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile

GPIPE = Path(os.environ["GPIPE"]).resolve()
BACKEND = os.environ.get("GPIPE_BACKEND", "cpu")
MIB, GIB = 1 << 20, 1 << 30
HOST_ALLOWANCE, DEVICE_ALLOWANCE = 256 * MIB, 768 * MIB  # as docs/architecture.md states

pytestmark = pytest.mark.skipif(not os.environ.get("GPIPE_LARGE"), reason="needs GPIPE_LARGE=1")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    for path in tmp_path.glob("*.tif"):
        path.unlink()


def gpipe(*arguments):
    subprocess.run([GPIPE, *arguments, "--quiet"], check=True)


def device_bytes():
    if BACKEND != "cuda":
        return 0
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return sum(map(int, subprocess.check_output(query).split())) * MIB


def peak_memory(*arguments):
    """Runs gpipe, and returns the most that it held on the host and on the device."""
    idle, device = device_bytes(), 0
    pid = os.posix_spawn(GPIPE, [GPIPE, *arguments], os.environ)
    while not (ended := os.wait4(pid, os.WNOHANG))[0]:
        device = max(device, device_bytes() - idle)
        time.sleep(0.1)
    assert ended[1] == 0
    return ended[2].ru_maxrss * 1024, device


def test_a_16_gib_volume_streams_through_2_gib():
    gpipe("sample", "in.tif", "--pages", "2048", "--size", "2048")
    Path("graph.yaml").write_text("""
params: {z: "0:", out: out.tif}
nodes:
  raw: {op: load, path: in.tif}
  soft: {op: blur, in: raw, sigma: {xy: 2, z: 1}}
  flat: {op: tophat, in: soft, size: {xy: 31, z: 5}}
  part: {op: select, in: flat, z: $z}
  out: {op: save, in: part, path: $out, dtype: uint16}
""")
    host, device = peak_memory("run", "graph.yaml", "--memory", "2G", "--backend", BACKEND)
    print(f"peak with --memory 2G: host {host / MIB:.0f} MiB, device {device / MIB:.0f} MiB")
    assert host <= 2 * GIB + HOST_ALLOWANCE
    assert device <= 2 * GIB + DEVICE_ALLOWANCE
    gpipe("run", "graph.yaml", "z=0:2048:89", "out=part.tif", "--backend", "cpu")
    part = tifffile.imread("part.tif")
    assert part.any()
    np.testing.assert_array_equal(tifffile.imread("out.tif", key=range(0, 2048, 89)), part)


def test_labels_in_a_volume_of_more_than_2_to_the_31_voxels():
    volume = tifffile.memmap("in.tif", shape=(2100, 1024, 1024), dtype="u1")
    volume[:2, :3, :4] = volume[-3:, -4:, -5:] = 1
    volume.flush()
    Path("graph.yaml").write_text("""
nodes:
  mask: {op: load, path: in.tif}
  objects: {op: label, in: mask, per: volume}
  rows: {op: measure, in: objects}
  out: {op: save, in: rows, path: out.csv}
""")
    gpipe("run", "graph.yaml", "--backend", BACKEND)
    with open("out.csv", newline="") as table:
        rows = [(r["label"], r["area"], r["min_z"], r["max_x"]) for r in csv.DictReader(table)]
    assert rows == [("1", "24", "0", "3"), ("2", "60", "2097", "1023")]
