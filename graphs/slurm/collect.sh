#!/bin/sh
#SBATCH --job-name=gpipe-collect
#SBATCH --cpus-per-task=1
#SBATCH --mem=4G
#SBATCH --output=gpipe-%j.log
#
# usage: sbatch --dependency=afterok:ARRAY collect.sh GRAPH [GPIPE-ARGUMENT...]
# Writes the collected tables from the shards' records. It needs the shards' graph and parameters.
set -eu
exec "${GPIPE:-gpipe}" run "$@" --resume --backend cpu --threads "${SLURM_CPUS_PER_TASK:-1}"
