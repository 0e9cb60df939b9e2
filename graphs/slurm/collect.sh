#!/bin/sh
#SBATCH --job-name=gpipe-collect
#SBATCH --cpus-per-task=1
#SBATCH --output=gpipe-%j.log
#
# usage: sbatch --dependency=afterok:ARRAY --mem=4G collect.sh GRAPH [GPIPE-ARGUMENT...]
# Writes the collected tables from the shards' records. It needs the shards' graph and parameters.
set -eu
exec "${GPIPE:-gpipe}" run "$@" --resume --backend cpu --threads "${SLURM_CPUS_PER_TASK:-1}"
