#!/bin/sh
#SBATCH --job-name=gpipe-shard
#SBATCH --output=gpipe-%A_%a.log
#
# usage: sbatch --array=0-(SHARDS-1) --gres=gpu:1 --cpus-per-task=8 --mem=16G \
#            shard.sh SHARDS GRAPH [GPIPE-ARGUMENT...]
# Runs one share of a batch. SHARDS is not taken from the array's size, so that one task can be
# submitted again by itself. GPIPE names the program if it is not on the PATH.
set -eu
shards=$1
shift

# Slurm shows a task only its own GPU, as device 0. A task that got none must not take one.
if [ -n "${SLURM_JOB_GPUS-}" ]; then backend=cuda; else backend=cpu; fi

# With --cpus-per-gpu, only the second of these is set.
threads=${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-1}}

exec "${GPIPE:-gpipe}" run --backend "$backend" --threads "$threads" \
    --shard "${SLURM_ARRAY_TASK_ID:?submit this with --array}/$shards" --resume "$@"
