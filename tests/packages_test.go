package tests

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func outputIn(t *testing.T, dir, program string, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "TZ=UTC", "NODE_ENV=production", "LANG=en_US.UTF-8"}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return out
}

func TestPackagesGiveWhatNodeGivesAlsoAfterAKill(t *testing.T) {
	t.Parallel()
	harness.NeedNode(t)
	if harness.Race() {
		t.Skip("-race slows the engine past --script-timeout")
	}
	dir := filepath.Join(harness.Root(t), "tests", "packages")
	var fromNode map[string]map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(outputIn(t, dir, "node", "--input-type=module", "--eval", `
		import { readFileSync } from "node:fs";
		const results = {};
		for (const [file, name] of readFileSync("satay.yaml", "utf8").matchAll(/(\w+)\.js/g)) {
			results[name] = await (await import("./" + file)).default(null, { tasks: { hold() {} } });
		}
		console.log(JSON.stringify(results))`), &fromNode))
	require.NotEmpty(t, fromNode)

	s, hanging := harness.Start(t), harness.NewHandler(t, harness.Hang)
	outputIn(t, dir, harness.CLIBinary(t), "deploy", "--url", s.URL(), "--token", s.Token(), "--var", "HOLD="+hanging.URL)
	runs := map[string]string{}
	for i, name := range slices.Sorted(maps.Keys(fromNode)) {
		runs[name] = s.StartRun(name, "null").ID
		harness.Until(t, name+" calls its task", func() bool {
			run := s.Run(runs[name])
			require.Zero(t, run.Error, name)
			return hanging.Count() > i
		})
	}
	s.PutTask("hold", harness.NewHandler(t).URL)
	s.Restart()

	for i, name := range slices.Sorted(maps.Keys(fromNode)) {
		run := s.Result(runs[name])
		require.Zero(t, run.Error, name)
		assert.JSONEq(t, hanging.Requests()[i].Body, string(run.Result), "the replay of %s", name)
		var got map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(run.Result), &got))
		delete(fromNode[name], "random")
		for library, want := range fromNode[name] {
			assert.JSONEq(t, string(want), string(got[library]), library)
		}
	}
}

// newProject is what "satay init" writes, with the checkout's packages, and more files in the folder workflows.
func newProject(t *testing.T, files map[string]string) string {
	t.Helper()
	harness.NeedNode(t)
	dir := t.TempDir()
	outputIn(t, dir, harness.CLIBinary(t), "init")
	require.NoError(t, os.Symlink(filepath.Join(harness.Root(t), "node_modules"), filepath.Join(dir, "node_modules")))
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "workflows", name), []byte(text), 0o600))
	}
	return dir
}

func TestAProjectsTypesDescribeThePlatform(t *testing.T) {
	t.Parallel()
	dir := newProject(t, map[string]string{"platform.ts": `
		export default async function () {
			await using _open = { async [Symbol.asyncDispose]() {} };
			await new Promise((resolve) => setTimeout(resolve, 1));
			await new Promise<void>((resolve) => clearTimeout(setTimeout(resolve)));
			AbortSignal.any([new AbortController().signal]).addEventListener("abort", (event) => console.log(event.type));
			const query: [string, string][] = [...structuredClone(new URL("a:b")).searchParams];
			const text: string = new TextDecoder().decode(crypto.getRandomValues(new TextEncoder().encode(atob(""))));
			return [query, text, performance.now(), await Array.fromAsync([1]), new Intl.Collator("de"), self.Math];
		}`, "absent.ts": `
		// @ts-expect-error
		export const a = fetch;
		// @ts-expect-error
		export const b = process;
		// @ts-expect-error
		export const c = crypto.subtle;`})
	tsc := filepath.Join(dir, "node_modules", ".bin", "tsc")
	outputIn(t, dir, tsc, "-p", "workflows", "--skipLibCheck", "false", "--skipDefaultLibCheck")

	// A larger project around it, which has the DOM's types, does not see ours.
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tsconfig.json"), []byte("{}"), 0o600))
	listed := string(outputIn(t, dir, tsc, "--listFilesOnly"))
	require.Contains(t, listed, "satay.d.ts")
	require.NotContains(t, listed, ".platform.d.ts")
}
