package docs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/docs/doctest"
	"github.com/satay-go/satay/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// pages lists the files that match the patterns, relative to the top of the checkout.
func pages(t *testing.T, patterns ...string) []string {
	var all []string
	for _, pattern := range patterns {
		found, err := fs.Glob(os.DirFS(harness.Root(t)), pattern)
		require.NoError(t, err)
		require.NotEmpty(t, found, pattern)
		all = append(all, found...)
	}
	return all
}

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(filepath.Join(harness.Root(t), path))
	require.NoError(t, err)
	return string(data)
}

func TestCommandsDoWhatThePagesShow(t *testing.T) {
	t.Parallel()
	for _, page := range pages(t, "README.md", "docs/*.md", "examples/README.md") {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			doctest.Run(t, page)
		})
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	for _, page := range pages(t, "README.md", "docs/*.md", "examples/README.md", "examples/*/README.md") {
		for _, match := range link.FindAllStringSubmatch(read(t, page), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(filepath.Join(harness.Root(t), target)); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s: %s has no heading #%s", page, target, anchor)
			}
		}
	}
}

func anchors(page string) []string {
	var all []string
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.+)$`).FindAllStringSubmatch(page, -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		all = append(all, strings.ReplaceAll(words, " ", "-"))
	}
	return all
}
