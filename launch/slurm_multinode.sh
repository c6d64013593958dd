#!/usr/bin/env bash
# One training over several nodes. NOT RUN ON A REAL CLUSTER: checked by shellcheck and a dry run.
#
#   launch/setup.sh cuda
#   sbatch launch/slurm_multinode.sh --config=released --config.data.path=DATA --workdir=SHARED_DIR
#
# Submit from the checkout. Under Slurm, JAX gives each task one GPU, so ask for a task a GPU.
# DRY_RUN=1 prints the command instead.
#SBATCH --job-name=advae
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=TERM@120
set -euo pipefail
[ $# -gt 0 ] || { echo "Error: give the flags of train, at least --workdir." >&2; exit 1; }

command=(srun --kill-on-bad-exit=1 "${PYTHON:-.venv/bin/python}" -m advae_jax.train --distributed "$@")
if [ -n "${DRY_RUN:-}" ]; then
  printf '%q ' "${command[@]}"
  echo
else
  "${command[@]}"
fi
