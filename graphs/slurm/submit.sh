#!/bin/bash
# Submits a batch as a job array, and a job that collects its tables. Prints the two job numbers.
set -euo pipefail

usage() {
    cat >&2 <<END
usage: submit.sh SHARDS [SBATCH-OPTION...] -- GRAPH [GPIPE-ARGUMENT...]

The sbatch options go to both jobs, except that --array and those about GPUs go
only to the shards. GPIPE_GRES is what each shard asks for (default: gpu:1; empty
for no GPU). GPIPE names the program.
END
    exit 2
}

[[ ${1-} =~ ^[1-9][0-9]*$ ]] || usage
shards=$1
shift

# The defaults are here, not in #SBATCH lines, because sbatch refuses some options together wherever
# they come from. Each is emptied when the user asks for the same thing in another way.
tasks=--array=0-$((shards - 1))
gres=${GPIPE_GRES-gpu:1}
shard_cpus=--cpus-per-task=8 shard_memory=--mem=16G collector_memory=--mem=4G
[ -z "${SBATCH_MEM_PER_NODE-}${SBATCH_MEM_PER_CPU-}" ] || shard_memory='' collector_memory=''
[ -z "${SBATCH_MEM_PER_GPU-}" ] || shard_memory=''
[ -z "${SBATCH_CPUS_PER_GPU-}" ] || shard_cpus=''

shard_options=() collector_options=()
while [ $# -gt 0 ] && [ "$1" != -- ]; do
    for_both=false
    # sbatch takes any unambiguous start of a long option.
    case $1 in
    -a* | --ar*) tasks='' ;;
    -G* | --gpus*) gres='' ;;
    --cpus-per-g*) shard_cpus='' ;;
    --mem-per-g*) shard_memory='' ;;
    --gpu-* | --ntasks-per-g*) ;;
    --mem-per-c*) shard_memory='' collector_memory='' for_both=true ;;
    *) for_both=true ;;
    esac
    shard_options+=("$1")
    if $for_both; then
        collector_options+=("$1")
    elif [[ $1 == -? || ($1 == --* && $1 != *=*) ]]; then # its value is the next word
        [[ $# -gt 1 && $2 != -- ]] || usage
        shift
        shard_options+=("$1")
    fi
    shift
done
[ $# -gt 1 ] || usage
shift

here=$(dirname "$(readlink -f "$0")")
array=$(sbatch --parsable ${tasks:+"$tasks"} ${gres:+--gres="$gres"} ${shard_cpus:+"$shard_cpus"} \
    ${shard_memory:+"$shard_memory"} ${shard_options[@]+"${shard_options[@]}"} \
    "$here/shard.sh" "$shards" "$@")
array=${array%%;*}
echo "shards: $array"
unset SBATCH_MEM_PER_GPU SBATCH_CPUS_PER_GPU
collector=$(sbatch --parsable ${collector_memory:+"$collector_memory"} \
    ${collector_options[@]+"${collector_options[@]}"} --dependency="afterok:$array" \
    --kill-on-invalid-dep=yes "$here/collect.sh" "$@")
echo "collector: ${collector%%;*}"
