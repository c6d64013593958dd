#!/usr/bin/env bash
# Sets up if needed, then runs a sweep.    launch/sweep.sh launch/sweeps/table1.toml --root=runs/t1
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# For GPUs, first run `launch/setup.sh cuda`: this keeps whichever JAX is there.
"$root/launch/setup.sh" slurm
exec "$root/.venv/bin/python" -m advae_jax.sweep "$@"
