#!/usr/bin/env bash
# Installs the last commit as a user would, in a new environment outside the checkout, edits with a
# shipped model and trains to a report.
#   launch/check_install.sh wheel|git|floors [flags of train]
# `floors` takes the oldest release of each dependency that setup.py allows, and also runs tests.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
from=${1:?Say where to install from: wheel, git or floors.}
shift
"$root/launch/setup.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
"$root/.venv/bin/python" -m venv env

case $from in
  wheel) # by the README's first block of commands, in which pip builds a wheel
    git clone --quiet "$root" source
    awk '/^```/ { if (inside) exit; inside = 1; next } inside' source/README.md > install.sh
    (cd source && PATH=$scratch/env/bin:$PATH PIP_QUIET=1 bash -e ../install.sh)
    rm -rf source
    ;;
  git) env/bin/pip install --quiet "git+file://$root" ;;
  floors)
    git clone --quiet "$root" source
    env/bin/pip install --quiet uv
    env/bin/uv pip install --quiet --python env --resolution lowest-direct "./source[gcs]" \
      "pytest>=9.2" "hypothesis>=6.177"
    ;;
  *) echo "Error: install from wheel, git or floors, not '$from'." >&2; exit 1 ;;
esac
# With the network out of reach, and without the parser.
http_proxy=http://127.0.0.1:9 https_proxy=http://127.0.0.1:9 no_proxy='' env/bin/python - <<'PYTHON'
import sys
import time

sys.modules["spacy"] = None
began = time.monotonic()
import advae_jax

a, b = "A woman is talking on a train.", "People are sitting on the beach."
edit = advae_jax.pretrained("snli").swap(a, b, "subj")
assert edit.text == "People are talking on a train.", edit.text
print(f"The shipped model made its first edit in {time.monotonic() - began:.1f} s.")
PYTHON
env/bin/python -m advae_jax.install_parser
env/bin/python - <<'PYTHON'
import advae_jax

edit = advae_jax.pretrained("snli").edit("Maria is reading a book.", subj="Two NASA engineers")
assert edit.text == "Two NASA engineers are reading a book.", edit.text
PYTHON
env/bin/python -m advae_jax.train --config=quickstart --workdir=run "$@"
test -s run/eval/report.html
if [ "$from" = floors ]; then
  env/bin/pytest --quiet "$root"/tests/test_{released,reference,exports,encodings}.py
  env/bin/pytest --quiet "$root/tests/test_platforms.py" -k bucket
fi
echo "The install from $from trained to a report."
