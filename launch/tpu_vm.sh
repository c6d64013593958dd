#!/usr/bin/env bash
# One training over every worker of a TPU VM. NOT RUN ON A REAL TPU: checked by shellcheck and a
# dry run.
#
#   TPU_NAME=my-tpu ZONE=us-central2-b launch/tpu_vm.sh --config=released --workdir=gs://bucket/a
#
# The last commit is copied to the workers. With several workers, the workdir must be in a bucket
# or on a shared disk. DRY_RUN=1 prints the commands instead.
set -euo pipefail
: "${TPU_NAME:?Set TPU_NAME to the name of the TPU VM.}" "${ZONE:?Set ZONE to its zone.}"
[ $# -gt 0 ] || { echo "Error: give the flags of train, at least --workdir." >&2; exit 1; }

run() {
  if [ -n "${DRY_RUN:-}" ]; then printf '%q ' "$@"; echo; else "$@"; fi
}
on_workers() { run gcloud compute tpus tpu-vm "$@" --zone="$ZONE" --worker=all; }

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
run git -C "$(dirname "$0")/.." archive --prefix=advae-jax/ --output="$scratch/advae-jax.tar" HEAD
on_workers scp "$scratch/advae-jax.tar" "$TPU_NAME:"
# The stock image has Python 3.10, so uv fetches a newer one.
uv="python3 -m uv"
install="python3 -m pip install --quiet --user uv && $uv python install 3.12"
install+=" && PYTHON=\$($uv python find 3.12) advae-jax/launch/setup.sh tpu,gcs"
on_workers ssh "$TPU_NAME" --command="tar xf advae-jax.tar && $install"
on_workers ssh "$TPU_NAME" \
  --command="advae-jax/.venv/bin/python -m advae_jax.train --distributed $(printf '%q ' "$@")"
