#!/usr/bin/env bash
# Trains the runs behind a table of docs/papers.md, into runs/NAME, and prints their scores.
#   launch/reproduce.sh cpu/table1 --config.data.path=SNLI_FOLDER
# Further arguments go on to `python -m advae_jax.sweep`. The same command resumes.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
name=${1:-}
if [ ! -f "$root/launch/sweeps/$name.toml" ]; then
  names=$(cd "$root/launch/sweeps" && echo ./*.toml ./*/*.toml | sed 's/\.toml//g; s/\.\///g')
  echo "Error: name a sweep first. Choose from: $names." >&2
  exit 1
fi
shift
"$root/launch/sweep.sh" "$root/launch/sweeps/$name.toml" --root="$root/runs/$name" "$@"
case " $* " in *" --dry_run "* | *" --noevaluate "*) exit ;; esac
exec "$root/.venv/bin/python" -m advae_jax.aggregate "$root/runs/$name"/* --published
