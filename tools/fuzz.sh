#!/usr/bin/env bash
# Runs every fuzz target for the given time. Go keeps a finding under the package's testdata, where it is then a test.
# A TypeScript target prints its finding, which belongs among its examples.
set -euo pipefail
cd "$(dirname "$0")/.."

failed=0
while IFS=: read -r file declaration; do
  target=${declaration#func }
  echo "== $(dirname "$file") $target"
  go test "./$(dirname "$file")" -run '^$' -fuzz "^$target\$" -fuzztime "${1:-2m}" -fuzzminimizetime 5s "${@:2}" |
    tail -n 30 || failed=1
done < <(git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go')

echo "== tests/properties"
SATAY_TEST_FUZZ_TIME=${1:-2m} go test ./tests/properties -count=1 -timeout 0 -parallel 1 -v || failed=1
exit "$failed"
