#!/usr/bin/env bash
# Sets up if needed, trains on the built-in corpus, evaluates, and says where the report is.
# Arguments go on to `python -m advae_jax.train`.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
"$root/launch/setup.sh"
exec "$root/.venv/bin/python" -m advae_jax.train \
  --config=quickstart --workdir="$root/runs/quickstart" "$@"
