#!/usr/bin/env bash
# One training over several nodes. NOT RUN ON A REAL CLUSTER: tested with stand-ins for Slurm.
#
#   launch/setup.sh cuda
#   sbatch launch/slurm_multinode.sh --config=released --config.data.path=DATA --workdir=SHARED_DIR
#
# Submit from the checkout. Ask for a task a GPU, as here or with --gpus-per-task, or for one task a
# node, which then takes all its GPUs. At the time limit, or when preempted, the run is saved and
# the job is requeued. DRY_RUN=1 prints the command instead.
#SBATCH --job-name=advae
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120
set -euo pipefail
[ $# -gt 0 ] || { echo "Error: give the flags of train, at least --workdir." >&2; exit 1; }

command=(srun "${PYTHON:-.venv/bin/python}" -m advae_jax.train --distributed "$@")
if [ -n "${DRY_RUN:-}" ]; then
  printf '%q ' "${command[@]}"
  echo
  exit
fi

# srun passes SIGUSR1 on to the trainers, which save and leave; SIGTERM would make it kill them.
# Bash runs a trap only while it waits for a command in the background.
warned=
"${command[@]}" &
step=$!
trap 'warned=1; kill -USR1 "$step" 2>/dev/null || true' USR1
trap 'kill -USR1 "$step" 2>/dev/null || true' TERM
while :; do
  status=0
  wait "$step" || status=$?
  kill -0 "$step" 2>/dev/null || break
done
# SIGTERM means a preemption, which Slurm itself requeues, or scancel.
if [ -n "$warned" ] && [ "$status" != 0 ]; then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
