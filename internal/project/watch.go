package project

import (
	"context"
	"crypto/sha256"
	"maps"
	"os"
	"slices"
	"time"
)

// Files are compared, because notifications are lost on mounted folders and differ with each editor's way of saving.
const (
	watchInterval = 100 * time.Millisecond
	// brokenLooks is how many intervals pass before a project with mistakes is read again unasked: the fix may be a
	// file or a package that did not exist, and so is not among its inputs.
	brokenLooks = 10
)

// inputs has the digest of each file by its path. That of a file that could not be read is zero.
type inputs map[string][sha256.Size]byte

func (in inputs) read(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	var digest [sha256.Size]byte
	if err == nil {
		digest = sha256.Sum256(data)
	}
	// If a file changes between two readings, keeping the first makes the change show.
	if _, known := in[path]; !known {
		in[path] = digest
	}
	return data, err
}

func (in inputs) now() inputs {
	current := inputs{}
	for path := range in {
		_, _ = current.read(path) // A failure shows as a zero digest.
	}
	return current
}

// Watch calls use with the project at once, and again after each save, until ctx ends.
func Watch(ctx context.Context, options Options, use func(*Project)) {
	for p := Load(options); p != nil; p = p.next(ctx, options) {
		use(p)
	}
}

// next waits for the project to change, and returns it as it then is, or nil once ctx has ended.
func (p *Project) next(ctx context.Context, options Options) *Project {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	previous := p.inputs
	for looks := 1; ; looks++ {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		switch current := p.inputs.now(); {
		case !maps.Equal(current, previous): // A save may be half done.
			previous = current
		case !maps.Equal(current, p.inputs):
			return Load(options)
		case len(p.Mistakes) > 0 && looks%brokenLooks == 0:
			if again := Load(options); !slices.Equal(again.Mistakes, p.Mistakes) {
				return again
			}
		}
	}
}
