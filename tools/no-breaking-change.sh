#!/usr/bin/env bash
# Fails if openapi.yaml, or the file given, would break a client of the released API.
# At a release, copy openapi.yaml over tools/openapi-released.yaml.
set -euo pipefail

tools=$(dirname "$0")
released=$tools/openapi-released.yaml
revised=${1:-$tools/../openapi.yaml}

# Building oasdiff is most of the cost, and an unchanged file does not need it.
if cmp -s "$released" "$revised"; then
  echo "The API is as it was released."
  exit
fi
# It is not in tools/go.mod, so that generating and tidying do not fetch its dependencies.
# The levels let a response gain an enum value, such as an event type, which the API tells its clients to expect.
go run github.com/oasdiff/oasdiff@v1.39.0 breaking --fail-on ERR --severity-levels "$tools/oasdiff-levels.txt" \
  --err-ignore "$tools/oasdiff-ignored.txt" "$released" "$revised"
