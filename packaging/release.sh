#!/usr/bin/env bash
# Builds satay for this machine's platform, and writes its archive and checksum into a folder, by default bin/release.
# The version is the one that Go stamps into the binary: the commit's tag, if it has one.
set -euo pipefail

top=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${1:-$top/bin/release}"
out=$(cd "${1:-$top/bin/release}" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cd "$top"

# Without cgo the build succeeds, and the binary then cannot open SQLite.
CGO_ENABLED=1 go build -ldflags='-s -w' -o "$stage/satay" ./cmd/satay
version=$(go version -m "$stage/satay" | awk '$1 == "mod" { gsub(/[()]/, "", $3); print $3 }')
name=satay_${version}_$(go env GOOS)_$(go env GOARCH)

mkdir -p "$stage/$name/docs"
mv "$stage/satay" "$stage/$name/"
cp README.md openapi.yaml packaging/satay.service "$stage/$name/"
cp docs/*.md docs/alerts.yml "$stage/$name/docs/"
chmod -R u=rwX,go=rX "$stage/$name"
tar -C "$stage" --owner=0 --group=0 --numeric-owner -czf "$out/$name.tar.gz" "$name"

cd "$out"
sha256sum "$name.tar.gz" >"$name.tar.gz.sha256"
echo "$out/$name.tar.gz"
