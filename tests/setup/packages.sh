#!/bin/sh
# usage: packages.sh PACKAGE...
# Installs those of the Debian or Ubuntu packages that are missing, and says which.
set -eu

if ! command -v apt-get >/dev/null; then
    echo "== This is not Debian or Ubuntu. Its counterparts of these are needed: $*"
    exit 1
fi

missing=
for package in "$@"; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0

if [ "$(id -u)" = 0 ]; then
    as_root="env"
elif command -v sudo >/dev/null; then
    as_root="sudo env"
else
    echo "== There is no sudo. Ask an administrator for: apt-get install$missing"
    exit 1
fi

echo "== Installing$missing"
# One unreachable source fails the update, yet the others may have all that is needed.
$as_root apt-get update -qq || true
# shellcheck disable=SC2086 # several words
$as_root DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing >/dev/null
