#!/bin/bash
# usage: sanitize.sh memcheck|racecheck [SUITE...]
# Runs the kernels' suites under compute-sanitizer. With none named, or with `jobs`, it also runs
# tables, tiles, Zarr and the library on the GPU. Needs a GPU, and a tree after `make check`.
set -euo pipefail
case ${1-} in
memcheck | racecheck) tool=$1 && shift ;;
*) echo "usage: $0 memcheck|racecheck [SUITE...]" >&2 && exit 2 ;;
esac
build=$(readlink -f "${GPIPE_BUILD:-$(dirname "$0")/../../build}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

watched() {
    compute-sanitizer --tool "$tool" --error-exitcode 1 "$@"
}

# One piece and tiles must write the same table.
from_zarr_to_zarr_and_tables() {
    "$build/gpipe" sample sample.tif --pages 2 --size 1024 --quiet
    cat >store.yaml <<END
nodes:
  raw: {op: load, path: sample.tif}
  out: {op: save, in: raw, path: in.ome.zarr}
END
    cat >job.yaml <<'END'
params: {output: null}
nodes:
  raw:    {op: load, path: in.ome.zarr}
  soft:   {op: blur, in: raw, sigma: 1.5}
  mask:   {op: threshold, in: soft, method: otsu, per: plane}
  apart:  {op: split, in: mask, size: 11, per: plane}
  rows:   {op: measure, in: apart, intensity: [raw], shape: true}
  large:  {op: filter_rows, in: rows, where: area > 30}
  kept:   {op: filter_objects, in: apart, table: large}
  areas:  {op: paint, in: apart, table: large, value: area}
  totals: {op: measure, in: kept, intensity: [areas]}
  out1:   {op: save, in: kept, path: $output/kept.ome.zarr}
  out2:   {op: save, in: totals, path: $output/totals.csv}
END
    "$build/gpipe" run store.yaml --backend cpu --quiet
    watched "$build/gpipe" run job.yaml output=whole --backend cuda
    watched "$build/gpipe" run job.yaml output=tiled --backend cuda --memory 8M
    cmp whole/totals.csv tiled/totals.csv
}

through_the_library() {
    mkdir in
    "$build/gpipe" sample in/A01.tif --pages 1 --size 64 --quiet
    watched "$build/tests/support/caller" cuda
}

names=("$@")
[ $# -gt 0 ] || mapfile -t names < <("$build/tests/suites" --backend cuda --list && echo jobs)
for name in "${names[@]}"; do
    if [ "$name" = jobs ]; then
        from_zarr_to_zarr_and_tables
        through_the_library
    else
        GPIPE_BRIEF=1 CK_FORK=no watched "$build/tests/suites" --backend cuda "$name"
    fi
done
