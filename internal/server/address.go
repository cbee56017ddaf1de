package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	// addressFile is where, in the data directory, a running service keeps its URL for the command line to find.
	addressFile = "address"
	// addressLock is held by the service whose URL that is. The system frees it however the service ends.
	addressLock = "address.lock"
	addressPoll = 200 * time.Millisecond
)

// KeptAddress returns the URL of the service that runs on a data directory, or "" if none does. It disregards the URL
// that a killed service left: any program may have that port by now, and would be sent the token.
func KeptAddress(dataDir string) (string, error) {
	probe := flock.New(filepath.Join(dataDir, addressLock), flock.SetFlag(os.O_RDONLY))
	switch free, err := probe.TryRLock(); {
	case free:
		return "", probe.Unlock()
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", fmt.Errorf("look for the service: %w", err)
	}
	kept, err := os.ReadFile(filepath.Join(dataDir, addressFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("read the service's address: %w", err)
	}
	return strings.TrimSpace(string(kept)), nil
}

// keepAddress records the URL, and returns what removes it. Nodes on PostgreSQL may share a data directory, and then
// take turns. Failing is no reason not to serve: such a node may have no data directory at all.
func (p *parts) keepAddress(ctx context.Context, dataDir, base string) (forget func()) {
	path, lock := filepath.Join(dataDir, addressFile), flock.New(filepath.Join(dataDir, addressLock))
	write := func(locked bool, err error) (done bool) {
		if locked {
			err = os.WriteFile(path, []byte(base+"\n"), 0o600)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, context.Canceled) {
			p.Log.Warn("could not keep the address in the data directory, so commands need --url", "error", err)
		}
		return locked || err != nil
	}
	ctx, cancel := context.WithCancel(ctx)
	var waiting sync.WaitGroup
	if !write(lock.TryLock()) {
		waiting.Go(func() { write(lock.TryLockContext(ctx, addressPoll)) })
	}
	return func() {
		cancel()
		if waiting.Wait(); lock.Locked() {
			_, _ = os.Remove(path), lock.Unlock() // What stays is no worse than after a kill.
		}
	}
}
