package server

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// addressFile is where, in the data directory, a running service keeps its URL for the command line to find.
const addressFile = "address"

// KeptAddress returns the URL of the service that runs on a data directory, or "" if none does. A service that was
// killed leaves its URL behind.
func KeptAddress(dataDir string) (string, error) {
	kept, err := os.ReadFile(filepath.Join(dataDir, addressFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("read the service's address: %w", err)
	}
	return strings.TrimSpace(string(kept)), nil
}

// keepAddress records the URL, and returns what removes it. Failing is no reason not to serve: a node on PostgreSQL
// may have no data directory at all.
func (p *parts) keepAddress(dataDir, base string) (forget func()) {
	path := filepath.Join(dataDir, addressFile)
	if err := os.WriteFile(path, []byte(base+"\n"), 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
		p.Log.Warn("could not keep the address in the data directory, so commands need --url", "error", err)
	}
	return func() {
		// Nodes on PostgreSQL may share a data directory, and the address may by now be another's.
		if kept, _ := KeptAddress(dataDir); kept == base {
			_ = os.Remove(path) // One that stays is no worse than after a kill.
		}
	}
}
