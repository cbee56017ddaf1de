package script

import (
	"slices"
	"sync"
	"time"
)

const (
	maxSpareBytes = 256 * chunkBytes
	spareLife     = time.Second // how long a chunk may go unused, at least, before it is given back
)

// spares keeps the home chunks of finished VMs for the next ones, because faulting in new pages costs more than a
// short run does. A chunk carries no state: the image overwrites all that a VM will read.
type spares struct {
	mu     sync.Mutex
	chunks [][]byte // a stack, so that the busy ones stay in the processor's cache
	bytes  int
	unused int // how many at the bottom have not been taken since the last sweep
	sweep  *time.Timer
	closed bool
}

func (s *spares) take(size uintptr) ([]byte, error) {
	if chunk := s.takeKept(int(size)); chunk != nil {
		return chunk, nil
	}
	return mapPages(size)
}

func (s *spares) takeKept(size int) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, chunk := range slices.Backward(s.chunks) {
		if len(chunk) == size {
			if i < s.unused {
				s.unused--
			}
			s.chunks, s.bytes = slices.Delete(s.chunks, i, i+1), s.bytes-size
			return chunk
		}
	}
	return nil
}

func (s *spares) put(chunk []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.bytes+len(chunk) > maxSpareBytes {
		unmapPages(chunk)
		return
	}
	s.chunks, s.bytes = append(s.chunks, chunk), s.bytes+len(chunk)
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
		s.bytes -= len(chunk)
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
