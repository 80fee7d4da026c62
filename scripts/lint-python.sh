#!/usr/bin/env bash
# Lints and type-checks the Python that Brine ships, and the Salt side of `npm run compat`. With --fix, also formats it.
set -euo pipefail
cd "$(dirname "$0")/.."

[ -x .venv/bin/pip ] || python3 -m venv .venv
.venv/bin/pip install --quiet --disable-pip-version-check ruff==0.17.8 mypy==2.5.0

# Ruff's cache keeps a file's verdict when only the files around it change, which can hide an error.
export RUFF_NO_CACHE=true

sources=(modules/extensions/python scripts/compat)
if [ "${1:-}" = --fix ]; then
  .venv/bin/ruff check --fix-only "${sources[@]}"
  .venv/bin/ruff format "${sources[@]}"
fi
.venv/bin/ruff check "${sources[@]}"
.venv/bin/ruff format --check "${sources[@]}"

# Apart, because `salt` means Brine's own package in the first, the file that leads to it in the second, and the real one,
# which has no types, in the third.
mypy=(.venv/bin/mypy --strict --cache-dir .venv/mypy-cache)
"${mypy[@]}" --exclude for-scripts modules/extensions/python
"${mypy[@]}" modules/extensions/python/for-scripts
"${mypy[@]}" --ignore-missing-imports scripts/compat
