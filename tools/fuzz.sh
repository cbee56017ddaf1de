#!/usr/bin/env bash
# Runs every fuzz target for the given time. Go keeps a finding under the package's testdata, where it is then a test.
set -euo pipefail
cd "$(dirname "$0")/.."

failed=0
while IFS=: read -r file declaration; do
  target=${declaration#func }
  echo "== $(dirname "$file") $target"
  go test "./$(dirname "$file")" -run '^$' -fuzz "^$target\$" -fuzztime "${1:-2m}" -fuzzminimizetime 5s "${@:2}" |
    tail -n 30 || failed=1
done < <(git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go')
exit "$failed"
