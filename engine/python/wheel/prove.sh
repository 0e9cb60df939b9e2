#!/bin/bash
# usage: prove.sh WHEEL [SUITE [MIRROR]]
# Installs the wheel on a minimal Debian (bookworm by default) that has no compiler, and runs the
# command and the README's first Python example there. Needs root, debootstrap and pip.
set -euo pipefail

if [ ! -f "${1-}" ] || [ "$(id -u)" != 0 ] || ! command -v debootstrap >/dev/null; then
    echo "usage: $0 WHEEL [SUITE [MIRROR]], as root and with debootstrap installed" >&2
    exit 2
fi
readme=$(dirname "$(readlink -f "$0")")/../../../README.md
example=$(awk '/^```python$/ { inside = 1; next } inside && /^```/ { exit } inside' "$readme")
if [ -z "$example" ]; then
    echo "$0: README.md has no Python example" >&2
    exit 1
fi
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT

# Mounts are made in a namespace of their own, so that none outlasts its command.
inside() {
    unshare --mount --pid --fork --mount-proc --root="$root" --wd=/trial \
        env -i PATH=/venv/bin:/usr/bin:/bin "$@"
}

echo "== Installing Debian"
unshare --mount debootstrap --variant=minbase --include=python3-venv "${2-bookworm}" "$root" \
    "${@:3}" >/dev/null
mkdir "$root/trial" "$root/wheels"
inside sh -c '! command -v cc && ! command -v gcc'

echo "== Installing the wheel"
# NumPy is fetched outside, where pip is configured.
python=$(inside python3 -c 'import platform; print(platform.python_version())')
python3 -m pip download --quiet --dest "$root/wheels" --python-version "$python" \
    --only-binary :all: "$1"
inside python3 -m venv /venv
inside pip install --quiet --no-index --find-links /wheels "/wheels/$(basename "$1")"

echo "== Running it"
inside gpipe sample sample.tif --channels 2
inside python -c "$example"
echo "== The wheel works"
