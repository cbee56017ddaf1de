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
	replacePoll = 2 * time.Millisecond
)

// Source is safe for concurrent use.
type Source struct {
	dir         string
	log         *slog.Logger
	replaceTime time.Duration

	held     sync.Map // by name, whether its file had a value when it was last read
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
	return &Source{dir: dir, log: log, replaceTime: replaceTime}, nil
}

// Lookup gives a secret by its NAME, which must be letters, digits and _. A file wins over a variable, since only the
// file can change. It is read at every use: a file's time and size can both stay the same through a change.
func (s *Source) Lookup(name string) (string, bool) {
	if s.dir == "" {
		return os.LookupEnv(journal.SecretPrefix + name)
	}
	value, err := s.readSettled(name)
	if errors.Is(err, fs.ErrNotExist) {
		return os.LookupEnv(journal.SecretPrefix + name)
	}
	if err == nil {
		s.reported.Delete(name)
	} else if before, _ := s.reported.Swap(name, err.Error()); before != err.Error() {
		s.log.Warn("a file in --secrets-dir cannot be read, so its secret is unset", "error", err)
	}
	return value, value != ""
}

// readSettled waits for a file that has just become empty or gone to be written again. To give its last value instead
// would let a token that was revoked long ago pass once more. Its time of change cannot tell the two cases apart, since
// a file system shows a file as empty before it updates that.
func (s *Source) readSettled(name string) (string, error) {
	for began := time.Now(); ; time.Sleep(replacePoll) {
		value, err := read(filepath.Join(s.dir, name))
		held, known := s.held.Load(name)
		wasSet := held == true
		emptied := value == "" && err == nil && (wasSet || !known)
		removed := errors.Is(err, fs.ErrNotExist) && wasSet
		if (emptied || removed) && time.Since(began) < s.replaceTime {
			continue
		}
		if !known || wasSet != (value != "") {
			s.held.Store(name, value != "")
		}
		return value, err
	}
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
