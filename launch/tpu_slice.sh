#!/usr/bin/env bash
# Runs one command on every host of a Cloud TPU slice; JAX finds its peers from the slice.
# Each host needs phrasewise, jax[tpu] and the data, and the workdir must be on a file system that all of them mount.
# `train` splits each batch among the chips, and `sweep` gives each chip runs of its own.
#
#   launch/tpu_slice.sh my-slice us-central2-b pesn-jax train --config=paper --workdir=/shared/pesn
#   launch/tpu_slice.sh my-slice us-central2-b pesn-jax sweep --config=table1 --workdir=/shared/table1
set -euo pipefail
slice=$1 zone=$2
shift 2
flags=(--coordinator=auto --config.data_parallel=true)
for word in "$@"; do
  if [[ $word == sweep ]]; then flags=(--coordinator=auto); fi
done
gcloud compute tpus tpu-vm ssh "$slice" --zone="$zone" --worker=all \
  --command="$(printf '%q ' "$@" --platform=tpu "${flags[@]}")"
