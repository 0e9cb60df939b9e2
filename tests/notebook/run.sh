#!/bin/sh
# usage: tests/notebook/run.sh [PYTEST-OPTION...]
# Runs the manual's examples for napari, under Xvfb, and for a local dask cluster. It installs
# both. Run `./quickstart test` first.
set -eu
cd "$(dirname "$0")/../.."
build=${GPIPE_BUILD:-build}
tests/setup/packages.sh xvfb xauth libgl1-mesa-dri libqt6gui6 libxcb-cursor0
tests/setup/python.sh "$build/venv" tests/notebook/requirements.txt
GPIPE=${GPIPE:-$build/gpipe} PYTHONPATH=$PWD/tests/python exec xvfb-run --auto-servernum \
    "$build/venv/bin/python" -B -m pytest -q -p no:cacheprovider -p conftest tests/notebook "$@"
