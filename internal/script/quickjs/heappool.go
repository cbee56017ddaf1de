package quickjs

import (
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// maxSharedBytes bounds the memory of the shared heaps of all the pools that count it together.
	maxSharedBytes = 64 << 20
	// privateAfterMove is how many VMs start in heaps of their own after one that had to move to one, so that code
	// whose VMs mostly do so seldom pays for the move.
	privateAfterMove = 4
)

// HeapPool is the shared heaps of one image. It has no more than could run at once.
type HeapPool struct {
	max       int
	usedBytes *atomic.Int64

	mu            sync.Mutex
	image         *Image // nil once the pool is closed
	heaps         []*SharedHeap
	next          int
	writable      []uintptr // the pages that were so in the last heap to go
	privateStarts int
}

// NewHeapPool makes a pool of at most so many heaps, which the caller must close. It counts their memory in usedBytes.
func NewHeapPool(img *Image, heaps int, usedBytes *atomic.Int64) *HeapPool {
	return &HeapPool{image: img, max: heaps, usedBytes: usedBytes}
}

// NewVM makes a copy of the image in a shared heap, or gives nil if it should have a heap of its own.
func (p *HeapPool) NewVM() *VM {
	s, img := p.pick()
	if s == nil {
		return nil
	}
	return s.newVM(img)
}

func (p *HeapPool) pick() (*SharedHeap, *Image) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.heaps = slices.DeleteFunc(p.heaps, func(s *SharedHeap) bool {
		gone := s.gone.Load()
		if gone {
			p.writable = s.writableOffsets()
			p.usedBytes.Add(-int64(len(s.region)))
		}
		return gone
	})
	if p.image == nil || p.privateStarts > 0 {
		p.privateStarts--
		return nil, nil
	}
	for range p.heaps {
		if p.next = (p.next + 1) % len(p.heaps); !p.heaps[p.next].isBusy() {
			return p.heaps[p.next], p.image
		}
	}
	if len(p.heaps) == p.max {
		p.next = (p.next + 1) % len(p.heaps)
		return p.heaps[p.next], p.image
	}
	size := int64(p.image.regionBytes())
	if p.usedBytes.Add(size) <= maxSharedBytes {
		if s, err := newSharedHeap(p.image, p.writable); err == nil {
			p.heaps = append(p.heaps, s)
			return s, p.image
		}
	}
	p.usedBytes.Add(-size)
	return nil, nil
}

// NoteMove is told of each VM that began in a shared heap and went on in its own.
func (p *HeapPool) NoteMove() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.privateStarts = privateAfterMove
}

// Close frees the heaps, so that their VMs are lost, and lets go of the image.
func (p *HeapPool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.heaps {
		s.close()
		p.usedBytes.Add(-int64(len(s.region)))
	}
	p.heaps, p.image = nil, nil
}
