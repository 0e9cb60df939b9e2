"""Graphs and images that the tests of this folder share."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import gpipe
import numpy as np
from scipy import ndimage

COUNT = {
    "soft": {"op": "blur", "in": "raw", "sigma": 1.5},
    "mask": {"op": "threshold", "in": "soft", "method": "otsu", "per": "plane"},
    "objects": {"op": "label", "in": "mask"},
    "rows": {"op": "measure", "in": "objects", "intensity": ["raw"]},
}


def graph(nodes=COUNT, **load):
    return gpipe.Graph({"nodes": {"raw": {"op": "load", "path": "raw.tif", **load}, **nodes}})


def blobs(*shape, seed=0):
    noise = np.random.default_rng(seed).random(shape or (45, 70))
    soft = ndimage.gaussian_filter(noise, 2.5, axes=(-2, -1))
    return (4000 * (soft - soft.min()) / np.ptp(soft)).astype("u2")


def command(nodes, *options):
    Path("g.yaml").write_text(json.dumps({"nodes": nodes}))
    subprocess.run([os.environ["GPIPE"], "run", "g.yaml", "--quiet", *options], check=True)


def same(got, want):
    np.testing.assert_array_equal(got, want, strict=True)


def apart(code, **variables):
    """Runs it in a new interpreter that has this module's names, and returns what it prints."""
    done = subprocess.run(
        [sys.executable, "-c", "from cases import *\n" + textwrap.dedent(code)],
        capture_output=True,
        text=True,
        timeout=300,
        env=os.environ | variables,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
