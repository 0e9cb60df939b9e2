#!/bin/sh
# usage: python.sh FOLDER REQUIREMENTS
# Makes a Python environment that has the packages in a requirements file. It sees those of the
# system, so it needs the network only for what the system lacks.
set -eu
[ -x "$1/bin/pip" ] || python3 -m venv --system-site-packages "$1"
"$1/bin/python" -m pip install --quiet --disable-pip-version-check --retries 1 --requirement "$2"
