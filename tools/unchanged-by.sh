#!/usr/bin/env bash
# Runs a command, and fails if it changed, added or removed any file that git does not ignore.
set -euo pipefail

checksums() {
  git ls-files -z --cached --others --exclude-standard | while IFS= read -r -d '' file; do
    if [ -f "$file" ]; then cksum "$file"; fi
  done
}

before=$(checksums)
"$@"
if ! diff <(echo "$before") <(checksums); then
  echo "The files above were out of date. '$*' has rewritten them; commit the result." >&2
  exit 1
fi
