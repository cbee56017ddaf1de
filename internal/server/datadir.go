package server

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

// checkDataDir refuses the slips that name a folder which nobody meant, where the service would start an empty store.
func checkDataDir(dir string) error {
	switch {
	case dir == "":
		return errors.New("--data-dir is empty; if it comes from a variable, check that it is set")
	case strings.ContainsFunc(dir, unicode.IsControl):
		return fmt.Errorf("--data-dir %q has a control character; save the file that sets it with Unix line endings", dir)
	case strings.HasPrefix(dir, "~/") || strings.HasPrefix(dir, `"`) || strings.HasPrefix(dir, "'"):
		return fmt.Errorf("--data-dir %q has a ~ or quotes that no shell has read; give the plain, full path", dir)
	}
	return nil
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// hideFromGit keeps the token and the store out of a repository. It is only for a folder that the service has made,
// since any other may hold the user's own files.
func (p *parts) hideFromGit(dataDir string) {
	err := os.WriteFile(filepath.Join(dataDir, ".gitignore"), []byte("*\n"), 0o600)
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // A node on PostgreSQL may have made no folder.
		p.Log.Warn("could not tell git to ignore the data directory", "error", err)
	}
}
