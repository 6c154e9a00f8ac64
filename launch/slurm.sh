#!/usr/bin/env bash
#SBATCH --nodes=2 --ntasks-per-node=4 --gpus-per-node=4
# One process for each GPU; JAX finds its peers from Slurm. The workdir must be on a shared file system.
#
#   sbatch launch/slurm.sh pesn-jax train --config=paper --workdir=/shared/pesn
set -euo pipefail
srun "$@" --coordinator=auto --config.data_parallel=true
