#!/usr/bin/env bash
# Runs a release's own tests of its two clients, its manual and its examples against the checkout's service and command
# line. testdata/COMMIT/steps.patch first takes the steps of CHANGELOG.md for them, and nothing else may differ.
# Arguments after the commit go to "go test".
set -euo pipefail
cd "$(dirname "$0")/../.."

commit=${1:?name the released commit, as in: tests/released/programs.sh 5ace3e4}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
release=$work/release
mkdir "$release"
git archive "$commit" | tar -x -C "$release"
git -C "$release" apply --allow-empty <"tests/released/testdata/$commit/steps.patch"
ln -s "$PWD/node_modules" "$release/"

# The examples are compiled into the demo, so the service is built with the release's in place of its own.
node - "$PWD/examples" "$release/examples" >"$work/overlay.json" <<'JS'
const fs = require("node:fs"), path = require("node:path");
const [own, released] = process.argv.slice(2);
/** @param {string} dir */
const files = (dir) => fs.readdirSync(dir, { recursive: true }).filter((f) => fs.statSync(path.join(dir, f)).isFile());
console.log(JSON.stringify({ Replace: Object.fromEntries([
  ...files(own).map((f) => [path.join(own, f), ""]),
  ...files(released).map((f) => [path.join(own, f), path.join(released, f)]),
]) }));
JS
go build -buildvcs=false -overlay "$work/overlay.json" -o "$work/bin/" ./cmd/server ./cmd/satay

# The release's harness copies those programs where it would build its own.
cd "$release"
sed -i.old -E 's|exec.Command\("go", "build".*"./cmd/([a-z]+)"\)|exec.Command("cp", "'"$work"'/bin/\1", path)|' \
  tests/harness/{build,cli}.go
test "$(cat tests/harness/{build,cli}.go | grep -c 'exec.Command("cp"')" = 2

# CI=true makes a missing Node or PostgreSQL a failure. The list of flags is no program, and each release has its own.
CI=true go test -count=1 -timeout 30m -skip TestConfigurationListsEveryFlag "${@:2}" ./clients/... ./docs ./examples/...
