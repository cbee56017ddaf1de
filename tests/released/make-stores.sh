#!/usr/bin/env bash
# Builds the server of a released commit, and has it make a store on each database, in testdata/COMMIT.
set -euo pipefail
cd "$(dirname "$0")/../.."

: "${1:?name the released commit, as in: make released-stores COMMIT=5ace3e4}"
commit=$(git rev-parse --verify --short=7 "$1^{commit}")
source=$(mktemp -d)
trap 'rm -rf "$source"' EXIT
git archive "$commit" | tar -x -C "$source"
go build -C "$source" -buildvcs=false -o server ./cmd/server

# CI=true makes a missing PostgreSQL a failure, where it would otherwise be a skip.
export CI=true SATAY_TEST_RELEASE=$commit SATAY_TEST_RELEASED_SERVER=$source/server
for store in sqlite postgres; do
  SATAY_TEST_STORE=$store go test -count=1 -run TestMakeFixture ./tests/released
done
