#!/usr/bin/env bash
# Runs one command on every host of a Cloud TPU slice; JAX finds its peers from the slice.
# Each host needs phrasewise, jax[tpu] and the data, and the workdir must be on a file system that all of them mount.
#
#   launch/tpu_slice.sh my-slice us-central2-b pesn-jax train --config=paper --workdir=/shared/pesn
set -euo pipefail
slice=$1 zone=$2
shift 2
gcloud compute tpus tpu-vm ssh "$slice" --zone="$zone" --worker=all \
  --command="$(printf '%q ' "$@") --platform=tpu --coordinator=auto --config.data_parallel=true"
