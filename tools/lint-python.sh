#!/usr/bin/env bash
# Lints and type-checks the Python example. The tools come from conda-forge if micromamba is there, or else from PyPI.
set -euo pipefail
cd "$(dirname "$0")/.."

ruff=0.16.9
mypy=2.3.0
prefix=$PWD/bin/python-lint-$ruff-$mypy

if [ ! -x "$prefix/bin/ruff" ] || [ ! -x "$prefix/bin/mypy" ]; then
  if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "ruff=$ruff" "mypy=$mypy"
  else
    python3 -m venv "$prefix"
    "$prefix/bin/pip" install --quiet "ruff==$ruff" "mypy==$mypy"
  fi
fi

cd examples/handlers/python
"$prefix/bin/ruff" check --no-cache --quiet
"$prefix/bin/ruff" format --no-cache --quiet --diff
"$prefix/bin/mypy" --cache-dir "$prefix/cache" --no-error-summary .
