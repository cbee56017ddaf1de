package project

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	satay "github.com/satay-go/satay/clients/go"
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

func TestChangesGoInOrderOfUseAndStopAtAFailure(t *testing.T) {
	t.Parallel()
	definitions, mistakes := parse("f", []byte(`
crons: {c: }
workflows: {parent: {steps: [t]}, child: {steps: [t]}}
tasks: {same: , t: }`), Options{})
	require.Empty(t, mistakes)

	// The service goes away between its plan and the third put.
	puts := make(chan string, len(definitions))
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			_, _ = w.Write([]byte(`{"definitions": [
				{"kind": "task", "name": "same", "action": "unchanged"}, {"kind": "task", "name": "t", "action": "change"},
				{"kind": "workflow", "name": "child", "action": "create"},
				{"kind": "workflow", "name": "parent", "action": "change"}, {"kind": "cron", "name": "c", "action": "create"}]}`))
		} else if puts <- r.URL.Path; len(puts) == 3 {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer service.Close()
	client, err := satay.New(service.URL, "")
	require.NoError(t, err)

	changes, _, err := (&Project{definitions: definitions}).Plan(t.Context(), client)
	require.NoError(t, err)
	require.ErrorContains(t, Apply(t.Context(), client, changes), "put workflow parent")
	require.Len(t, puts, 3)
	require.Equal(t, []string{"/v1/tasks/t", "/v1/workflows/child", "/v1/workflows/parent"},
		[]string{<-puts, <-puts, <-puts})
	var applied []string
	for _, c := range changes {
		if c.Applied {
			applied = append(applied, c.Name)
		}
	}
	require.Equal(t, []string{"t", "child"}, applied)
}
