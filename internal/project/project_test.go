package project

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABundleIsTheSameInAnyFolderAndFromAnyEditor(t *testing.T) {
	t.Parallel()
	bundle := func(save func(string) string) string {
		dir := filepath.Join(t.TempDir(), "my project")
		require.NoError(t, os.MkdirAll(filepath.Join(dir, "src"), 0o700))
		for name, text := range map[string]string{
			FileName:      "workflows:\n  w: src/w.ts\n",
			"src/w.ts":    "import { text } from './text';\nexport default (): string => text;\n",
			"src/text.js": "export const text = `two\nlines`; /*! kept\n comment */\n",
		} {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(save(text)), 0o600))
		}
		p := Load(Options{Path: dir})
		require.Empty(t, p.Mistakes)
		return string(p.definitions[0].body)
	}
	unix := bundle(func(text string) string { return text })
	require.Contains(t, unix, `two\nlines`)
	require.Equal(t, unix, bundle(strings.NewReplacer("\n", "\r\n", "import", "\uFEFFimport", "src/", `src\`).Replace))
}
