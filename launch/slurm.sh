#!/usr/bin/env bash
#SBATCH --nodes=2 --ntasks-per-node=4 --gpus-per-node=4
# One process for each GPU; JAX finds its peers from Slurm. The workdir must be on a shared file system.
# `train` splits each batch among the processes, and `sweep` gives each process runs of its own.
#
#   sbatch launch/slurm.sh pesn-jax train --config=paper --workdir=/shared/pesn
#   sbatch launch/slurm.sh pesn-jax sweep --config=table1 --workdir=/shared/table1
set -euo pipefail
flags=(--coordinator=auto --config.data_parallel=true)
for word in "$@"; do
  if [[ $word == sweep ]]; then flags=(--coordinator=auto); fi
done
srun "$@" "${flags[@]}"
