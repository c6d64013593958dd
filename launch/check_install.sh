#!/usr/bin/env bash
# Installs the last commit as a user would, in a new environment outside the checkout, and trains
# to a report there.    launch/check_install.sh wheel|git [flags of train]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
from=${1:?Say where to install from: wheel or git.}
shift
"$root/launch/setup.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
"$root/.venv/bin/python" -m venv env

case $from in
  wheel)
    git clone --quiet "$root" source
    env/bin/pip wheel --quiet --no-deps --wheel-dir dist ./source
    rm -rf source
    env/bin/pip install --quiet dist/*.whl
    ;;
  git) env/bin/pip install --quiet "git+file://$root" ;;
  *) echo "Error: install from wheel or git, not '$from'." >&2; exit 1 ;;
esac
env/bin/python -m advae_jax.install_parser
env/bin/python -m advae_jax.train --config=quickstart --workdir=run "$@"
test -s run/eval/report.html
echo "The install from $from trained to a report."
