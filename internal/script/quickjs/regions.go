package quickjs

import (
	"slices"
	"sync"
	"time"
)

const (
	maxPooledBytes = 256 * chunkBytes
	pooledLife     = time.Second // how long a region may go unused, at least, before it is given back
)

// RegionPool keeps the regions of finished VMs for the next ones, because faulting in new pages costs more than a
// short run does. A region carries no state: the image overwrites all that a VM will read.
type RegionPool struct {
	mu      sync.Mutex
	regions [][]byte // a stack, so that the busy ones stay in the processor's cache
	bytes   int
	unused  int // how many at the bottom have not been taken since the last sweep
	sweep   *time.Timer
	closed  bool
}

func (p *RegionPool) take(size uintptr) []byte {
	if region := p.takeKept(int(size)); region != nil {
		return region
	}
	return mustMapPages(size)
}

func (p *RegionPool) takeKept(size int) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, region := range slices.Backward(p.regions) {
		if len(region) == size {
			if i < p.unused {
				p.unused--
			}
			p.regions, p.bytes = slices.Delete(p.regions, i, i+1), p.bytes-size
			return region
		}
	}
	return nil
}

func (p *RegionPool) put(region []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || p.bytes+len(region) > maxPooledBytes {
		unmapPages(region)
		return
	}
	p.regions, p.bytes = append(p.regions, region), p.bytes+len(region)
	if p.sweep == nil {
		p.sweep = time.AfterFunc(pooledLife, p.dropUnused)
	}
}

func (p *RegionPool) dropUnused() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop(p.unused)
	if len(p.regions) == 0 {
		p.sweep = nil
		return
	}
	p.sweep.Reset(pooledLife)
}

func (p *RegionPool) drop(n int) {
	for _, region := range p.regions[:n] {
		p.bytes -= len(region)
		unmapPages(region)
	}
	p.regions = slices.Delete(p.regions, 0, n)
	p.unused = len(p.regions)
}

// Close frees the regions that are kept, and any that come later.
func (p *RegionPool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.drop(len(p.regions))
	if p.sweep != nil {
		p.sweep.Stop()
	}
}
