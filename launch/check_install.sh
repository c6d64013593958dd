#!/usr/bin/env bash
# Installs the last commit as a user would, in a new environment outside the checkout, edits with a
# shipped model and trains to a report.    launch/check_install.sh wheel|git [flags of train]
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
# Before there is a parser, and with the network out of reach.
http_proxy=http://127.0.0.1:9 https_proxy=http://127.0.0.1:9 no_proxy='' env/bin/python - <<'PYTHON'
import time

began = time.monotonic()
import advae_jax

edit = advae_jax.pretrained("snli").edit("Maria is reading a book.", subj="Two NASA engineers")
assert edit.text == "Two NASA engineers are reading a book.", edit.text
print(f"The shipped model made its first edit in {time.monotonic() - began:.1f} s.")
PYTHON
env/bin/python -m advae_jax.install_parser
env/bin/python -m advae_jax.train --config=quickstart --workdir=run "$@"
test -s run/eval/report.html
echo "The install from $from trained to a report."
