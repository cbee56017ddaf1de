package doctest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// pointProjectAt puts a program's real address in the session's satay.yaml, if it has one.
func (s *session) pointProjectAt(port string) {
	path := filepath.Join(s.dir, "satay.yaml")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	require.NoError(s.t, err)
	if own := strings.ReplaceAll(string(text), "127.0.0.1:"+port, s.programs[port].address); own != string(text) {
		require.NoError(s.t, os.WriteFile(path, []byte(own), 0o600))
	}
}

// linkPackages stands in for "npm install", so that a page needs no registry.
func (s *session) linkPackages(names []string) {
	harness.NeedNode(s.t)
	for _, name := range names {
		installed, link := filepath.Join(harness.Root(s.t), "node_modules", name), filepath.Join(s.dir, "node_modules", name)
		require.DirExists(s.t, installed)
		require.NoError(s.t, os.MkdirAll(filepath.Dir(link), 0o700))
		require.NoError(s.t, os.Symlink(installed, link))
	}
}

var undeployed = regexp.MustCompile(`"action":"(create|change)"`)

// awaitDeploy waits, as a reader does, for "satay dev" to deploy the last save. A broken save leaves nothing to deploy.
func (s *session) awaitDeploy(where string) {
	if service := s.programs[defaultPort]; service != nil && service.watches {
		harness.Until(s.t, "satay dev has deployed the project, after "+where, func() bool {
			return !undeployed.MatchString(s.output("satay deploy --dry-run --json || true", true, where))
		})
	}
}
