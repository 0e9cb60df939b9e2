#!/bin/sh
# usage: tests/browser/run.sh [PYTEST-OPTION...]
# Drives the page of --html in Debian's Chromium, which it installs. Build gpipe first.
set -eu
cd "$(dirname "$0")/../.."
build=${GPIPE_BUILD:-build}
tests/setup/packages.sh chromium chromium-driver python3-venv
tests/setup/python.sh "$build/venv" tests/browser/requirements.txt
GPIPE=${GPIPE:-$build/gpipe} exec "$build/venv/bin/python" -B -m pytest -q -p no:cacheprovider \
    tests/browser "$@"
