#!/usr/bin/env bash
# Makes .venv/ with the package, any extras named in the first argument, and the parser.
# It does nothing when those are in place. PYTHON chooses the interpreter.
set -euo pipefail
cd "$(dirname "$0")/.."
extras=${1:-}

fail() { echo "Error: $*" >&2; exit 1; }
is_new_enough() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }

if ! is_new_enough .venv/bin/python || [ ! -x .venv/bin/pip ]; then
  python=${PYTHON:-python3}
  if [ -z "${PYTHON:-}" ]; then
    for candidate in python3 python3.13 python3.12 python3.11; do
      if is_new_enough "$candidate"; then python=$candidate; break; fi
    done
  fi
  is_new_enough "$python" || fail "advae-jax needs Python 3.11 or newer, but $python is" \
    "$("$python" --version 2>&1 || true). Install a newer one and name it: PYTHON=/path/to/python"
  "$python" -m venv --clear .venv || fail "can't make .venv. On Debian, install python3-venv."
fi

stamp=.venv/installed-${extras:-base}
wanted="$PWD $(cksum setup.py)"
if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
  echo "Installing into .venv/; this takes a few minutes, once." >&2
  .venv/bin/python -m pip install --quiet --editable ".${extras:+[$extras]}" \
    || fail "pip failed; see its message above."
  echo "$wanted" > "$stamp"
fi
.venv/bin/python -m advae_jax.install_parser
