package script

import (
	"slices"
	"sync"
	"time"
)

const (
	maxSpares = 256
	spareLife = time.Second // how long a chunk may go unused, at least, before it is given back
)

// spares keeps the home chunks of finished VMs for the next ones, because faulting in new pages costs more than a
// short run does. A chunk carries no state: the image overwrites all that a VM will read.
type spares struct {
	mu     sync.Mutex
	chunks [][]byte // a stack, so that the busy ones stay in the processor's cache
	unused int      // how many at the bottom have not been taken since the last sweep
	sweep  *time.Timer
	closed bool
}

func (s *spares) take() ([]byte, error) {
	s.mu.Lock()
	last := len(s.chunks) - 1
	if last < 0 {
		s.mu.Unlock()
		return mapPages(chunkBytes)
	}
	defer s.mu.Unlock()
	chunk := s.chunks[last]
	s.chunks, s.unused = s.chunks[:last], min(s.unused, last)
	return chunk, nil
}

func (s *spares) put(chunk []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || len(s.chunks) == maxSpares {
		unmapPages(chunk)
		return
	}
	s.chunks = append(s.chunks, chunk)
	if s.sweep == nil {
		s.sweep = time.AfterFunc(spareLife, s.dropUnused)
	}
}

func (s *spares) dropUnused() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drop(s.unused)
	if len(s.chunks) == 0 {
		s.sweep = nil
		return
	}
	s.sweep.Reset(spareLife)
}

func (s *spares) drop(n int) {
	for _, chunk := range s.chunks[:n] {
		unmapPages(chunk)
	}
	s.chunks = slices.Delete(s.chunks, 0, n)
	s.unused = len(s.chunks)
}

func (s *spares) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.drop(len(s.chunks))
	if s.sweep != nil {
		s.sweep.Stop()
	}
}
