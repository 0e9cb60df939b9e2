#!/bin/bash
# Submits a batch as a job array, and a job that collects its tables. Prints the two job numbers.
set -euo pipefail

usage() {
    cat >&2 <<END
usage: submit.sh SHARDS [SBATCH-OPTION...] -- GRAPH [GPIPE-ARGUMENT...]

The sbatch options go to both jobs. GPIPE_GRES is what each shard asks for
(default: gpu:1; empty for no GPU). GPIPE names the program.
END
    exit 2
}

[[ ${1-} =~ ^[1-9][0-9]*$ ]] || usage
shards=$1
shift
options=(--parsable)
while [ $# -gt 0 ] && [ "$1" != -- ]; do
    options+=("$1")
    shift
done
[ $# -gt 1 ] || usage
shift

here=$(dirname "$(readlink -f "$0")")
gres=${GPIPE_GRES-gpu:1}
array=$(sbatch --array="0-$((shards - 1))" ${gres:+--gres="$gres"} "${options[@]}" \
    "$here/shard.sh" "$shards" "$@")
array=${array%%;*}
echo "shards: $array"
collector=$(sbatch "${options[@]}" --dependency="afterok:$array" --kill-on-invalid-dep=yes \
    "$here/collect.sh" "$@")
echo "collector: ${collector%%;*}"
