// What these tests exercise is JavaScript, in which the race detector finds nothing.
//go:build !race

// Package properties fuzzes the parsers of the TypeScript client and of Studio. Each *.fuzz.js is a target. It tries a
// few hundred cases, or as many as fit into SATAY_TEST_FUZZ_TIME. SATAY_TEST_SEED repeats a run.
package properties

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	esbuild "github.com/evanw/esbuild/pkg/api"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestTypeScriptParsersKeepTheirProperties(t *testing.T) {
	harness.NeedNode(t)
	harness.NoteSources(t)
	length, err := time.ParseDuration(cmp.Or(os.Getenv("SATAY_TEST_FUZZ_TIME"), "0s"))
	require.NoError(t, err, "SATAY_TEST_FUZZ_TIME")
	targets, err := filepath.Glob("*.fuzz.js")
	require.NoError(t, err)
	require.NotEmpty(t, targets)

	for _, target := range targets {
		t.Run(strings.TrimSuffix(target, ".fuzz.js"), func(t *testing.T) {
			t.Parallel()
			// Node 20 does not read TypeScript.
			bundle := filepath.Join(t.TempDir(), "target.mjs")
			require.Empty(t, esbuild.Build(esbuild.BuildOptions{
				EntryPoints: []string{target}, Outfile: bundle, Bundle: true, Write: true,
				Platform: esbuild.PlatformNode, Format: esbuild.FormatESModule, Sourcemap: esbuild.SourceMapInline,
				Conditions: []string{"satay-source"}, MainFields: []string{"module", "main"},
			}).Errors)
			ctx, cancel := context.WithTimeout(t.Context(), length+harness.Patience)
			defer cancel()
			node := exec.CommandContext(ctx, "node", "--enable-source-maps", bundle,
				fmt.Sprint(harness.Random(t).Int32()), fmt.Sprint(length.Milliseconds()))
			node.Stdout, node.Stderr = t.Output(), t.Output()
			harness.DieWithTests(node)

			require.NoError(t, node.Run())
		})
	}
}
