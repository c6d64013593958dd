#!/usr/bin/env bash
# Sets up if needed, then lints, checks types and tests. Arguments go on to pytest.
# --quick leaves out the slow tests, for use between commits.
set -euo pipefail
cd "$(dirname "$0")/.."
launch/setup.sh test

# The browser tests need Chromium or Chrome. Without one they skip, saying so.
if ! command -v chromium chromium-browser google-chrome >/dev/null \
  && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium >/dev/null
fi

.venv/bin/ruff check .
.venv/bin/ruff format --check .
.venv/bin/shellcheck launch/*.sh .ci/run
.venv/bin/lint-imports --no-cache
.venv/bin/mypy
.venv/bin/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder "$@"
