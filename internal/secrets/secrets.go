// Package secrets finds the value for which a ${secret:NAME} stands: in a folder of files, or in the environment.
package secrets

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/satay-go/satay/internal/journal"
)

const (
	// maxFileBytes leaves room for a bundle of every public certificate authority.
	maxFileBytes = 1 << 20
	// replaceTime is how long a file may be empty or gone and still count as being replaced. A shell's ">" empties it
	// first, and an editor moves it away.
	replaceTime = 2 * time.Second
)

// Source is safe for concurrent use.
type Source struct {
	dir string
	log *slog.Logger

	last     sync.Map // by name, the value that its file last held
	reported sync.Map // by name, the error that was last logged of its file
}

// Open returns the secrets of the environment and, unless dir is empty, of that folder.
func Open(dir string, log *slog.Logger) (*Source, error) {
	if dir != "" {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			// The path is not quoted, since it may be a secret that was given to the wrong flag.
			return nil, errors.New("--secrets-dir must be a folder that exists, with a file for each secret")
		}
	}
	return &Source{dir: dir, log: log}, nil
}

// Lookup gives a secret by its NAME, which must be letters, digits and _. A file wins over a variable, since only the
// file can change. It is read at every use: a file's time and size can both stay the same through a change.
func (s *Source) Lookup(name string) (string, bool) {
	if s.dir == "" {
		return os.LookupEnv(journal.SecretPrefix + name)
	}
	path := filepath.Join(s.dir, name)
	value, err := read(path)
	gone := errors.Is(err, fs.ErrNotExist)
	last, had := s.last.Load(name)
	switch {
	case value != "":
		if last != value {
			s.last.Store(name, value)
			s.reported.Delete(name)
		}
		return value, true
	case had && (err == nil && justChanged(path) || gone && justChanged(s.dir)):
		return last.(string), true
	}
	s.last.Delete(name)
	if gone {
		return os.LookupEnv(journal.SecretPrefix + name)
	}
	if err != nil {
		if before, _ := s.reported.Swap(name, err.Error()); before != err.Error() {
			s.log.Warn("a file in --secrets-dir cannot be read, so its secret is unset", "error", err)
		}
	}
	return "", false
}

func read(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileBytes { // Opening a pipe would block.
		return "", fmt.Errorf("%s is not a plain file of at most %d bytes", path, maxFileBytes)
	}
	text, err := os.ReadFile(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(string(text)), nil
}

// justChanged is false for a path that is gone, so that removing the folder unsets its secrets.
func justChanged(path string) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()).Abs() < replaceTime
}
