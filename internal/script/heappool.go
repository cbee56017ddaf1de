package script

import (
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// maxSharedBytes bounds the memory of a sandbox's shared heaps.
	maxSharedBytes = 64 << 20
	// privateAfterMove is how many runs start in heaps of their own after one that had to move to one, so that code
	// whose runs mostly do so seldom pays for the move.
	privateAfterMove = 4
)

// heapPool is the shared heaps of one code image. It has no more than could run at once.
type heapPool struct {
	max       int
	usedBytes *atomic.Int64 // by all the pools of the sandbox

	mu            sync.Mutex
	heaps         []*sharedHeap
	next          int
	writable      []uintptr // the pages that were so in the last heap to go
	privateStarts int
	closed        bool
}

// pick gives the heap for a new run, or nil if the run should have its own.
func (p *heapPool) pick(img *image) *sharedHeap {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.heaps = slices.DeleteFunc(p.heaps, func(s *sharedHeap) bool {
		gone := s.gone.Load()
		if gone {
			p.writable = s.writableOffsets()
			p.usedBytes.Add(-int64(len(s.home)))
		}
		return gone
	})
	if p.closed || p.privateStarts > 0 {
		p.privateStarts--
		return nil
	}
	for range p.heaps {
		if p.next = (p.next + 1) % len(p.heaps); !p.heaps[p.next].isBusy() {
			return p.heaps[p.next]
		}
	}
	if len(p.heaps) == p.max {
		p.next = (p.next + 1) % len(p.heaps)
		return p.heaps[p.next]
	}
	size := int64(img.homeBytes())
	if p.usedBytes.Add(size) <= maxSharedBytes {
		if s, err := newSharedHeap(img, p.writable); err == nil {
			p.heaps = append(p.heaps, s)
			return s
		}
	}
	p.usedBytes.Add(-size)
	return nil
}

// noteMove is told of each run that began in a shared heap and went on in its own.
func (p *heapPool) noteMove() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.privateStarts = privateAfterMove
}

func (p *heapPool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.heaps {
		s.close()
		p.usedBytes.Add(-int64(len(s.home)))
	}
	p.heaps, p.closed = nil, true
}
