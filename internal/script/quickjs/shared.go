package quickjs

import (
	"math/bits"
	"os"
	"slices"
	"sync"
	"sync/atomic"
)

// maxChangedBytes is how much a VM may change before swapping it costs more than its own heap would.
const maxChangedBytes = 256 << 10

// lineBytes is the unit in which changes are kept. A page has as many lines as a uint64 has bits.
const lineBytes = pageBytes / 64

type (
	line [lineBytes / wordBytes]uint64
	page [pageBytes / lineBytes]line
)

var systemPageBytes = uintptr(os.Getpagesize())

// SharedHeap is one copy of an image in which many VMs run, one at a time. A VM that is not running keeps only what it
// changed, and the copy is put back to the image's bytes before the next VM is let in.
//
// To find the changes without reading the whole copy, its pages are read-only until a VM needs to write one. Go cannot
// resume after such a fault, so that VM is lost, and its owner must make it again. Runs of the same code write the same
// few pages, so faults soon cease.
//
// A copy of an image that holds a bundle such as zod costs more than the rest of a short run, and takes 3 MiB. A run's
// changes take 10 to 50 KiB.
type SharedHeap struct {
	region     []byte
	imageBytes uintptr // in whole pages; the rest of the region is always writable
	gone       atomic.Bool

	mu       sync.Mutex // held while a VM is swapped in
	writable []writablePage
}

// writablePage is a page of the image that VMs may change.
type writablePage struct {
	offset   uintptr
	original *page
	// usual has a bit for each line that a VM has changed before. Once those are put back, one fast comparison of
	// the whole page mostly shows that there are no others.
	usual uint64
}

// changes is how a VM's memory differs from its shared heap's image.
type changes struct {
	lines []changedLine
	added []byte // what follows the image
}

type changedLine struct {
	offset  uintptr
	content line
}

var changesPool = sync.Pool{New: func() any { return new(changes) }}

func (c *changes) size() int { return len(c.lines)*(wordBytes+lineBytes) + len(c.added) }

// newSharedHeap is given the offsets of pages that are known to be written.
func newSharedHeap(img *Image, writable []uintptr) (*SharedHeap, error) {
	region, err := mapPages(img.regionBytes())
	if err != nil {
		return nil, err
	}
	s := &SharedHeap{region: region, imageBytes: (img.extent + systemPageBytes - 1) &^ (systemPageBytes - 1)}
	v := &VM{}
	v.heap.init(region)
	img.restore(v)
	if err := setWritable(region[:s.imageBytes], false); err != nil {
		unmapPages(region)
		return nil, err
	}
	for _, offset := range writable {
		s.allowWrites(offset)
	}
	return s, nil
}

// isBusy is only a hint, as it may change at once.
func (s *SharedHeap) isBusy() bool {
	if !s.mu.TryLock() {
		return true
	}
	s.mu.Unlock()
	return false
}

// close waits for the VM that is swapped in. The others never can be again.
func (s *SharedHeap) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.gone.Swap(true) {
		unmapPages(s.region)
		s.writable = nil
	}
}

// newVM is given the heap's image.
func (s *SharedHeap) newVM(img *Image) *VM {
	v := &VM{}
	v.heap.init(s.region)
	img.attach(v)
	v.shared, v.changes = s, changesPool.Get().(*changes)
	v.changes.lines, v.changes.added = v.changes.lines[:0], v.changes.added[:0]
	return v
}

// SwapIn waits for v's shared heap, if it has one, and puts v's changes in it. It is false if that heap is gone.
func (v *VM) SwapIn() bool {
	s := v.shared
	if s == nil {
		return true
	}
	if s.mu.Lock(); s.gone.Load() {
		s.mu.Unlock()
		return false
	}
	for i := range v.changes.lines {
		changed := &v.changes.lines[i]
		*at[line](address(s.region) + changed.offset) = changed.content
	}
	copy(s.region[s.imageBytes:], v.changes.added)
	return true
}

// SwapOut takes v's changes out of its shared heap, if it has one, and lets the next VM in.
func (v *VM) SwapOut() {
	s, c := v.shared, v.changes
	if s == nil {
		return
	}
	c.lines = c.lines[:0]
	base := address(s.region)
	for i := range s.writable {
		p := &s.writable[i]
		if c.takeLines(base, p, p.usual); *at[page](base + p.offset) != *p.original {
			p.usual |= c.takeLines(base, p, ^p.usual)
		}
	}
	top := min(v.heap.top-base, uintptr(len(s.region))) // It is elsewhere once the region is full.
	c.added = append(c.added[:0], s.region[s.imageBytes:max(top, s.imageBytes)]...)
	s.mu.Unlock()
}

// takeLines moves to c the changes in those lines of a page whose bits are set in mask, and gives the bits of the lines
// that had any.
func (c *changes) takeLines(base uintptr, p *writablePage, mask uint64) (changed uint64) {
	for ; mask != 0; mask &= mask - 1 {
		i := uintptr(bits.TrailingZeros64(mask))
		offset := p.offset + i*lineBytes
		a, b := at[line](base+offset), &p.original[i]
		// This takes half the time of *a != *b, which is a call.
		if (a[0]^b[0])|(a[1]^b[1])|(a[2]^b[2])|(a[3]^b[3])|(a[4]^b[4])|(a[5]^b[5])|(a[6]^b[6])|(a[7]^b[7]) != 0 {
			c.lines = append(c.lines, changedLine{offset, *a})
			*a, changed = *b, changed|1<<i
		}
	}
	return changed
}

// WroteReadOnly takes what the code of a VM panicked with, before that is swapped out, and reports whether it was a
// write to a read-only page of s. If so v is broken, and later VMs may write the page.
func (s *SharedHeap) WroteReadOnly(v *VM, panicked any) bool {
	fault, isFault := panicked.(interface{ Addr() uintptr })
	if !isFault || v.heap.revoked || fault.Addr()-address(s.region) >= s.imageBytes {
		return false
	}
	if v.shared == nil {
		return true
	}
	s.allowWrites((fault.Addr() - address(s.region)) &^ (systemPageBytes - 1))
	return true
}

// allowWrites does nothing if the system refuses. Runs then fault again, and end up with heaps of their own.
func (s *SharedHeap) allowWrites(offset uintptr) {
	known := slices.ContainsFunc(s.writable, func(p writablePage) bool { return p.offset == offset })
	if known || offset%systemPageBytes != 0 || setWritable(s.region[offset:][:systemPageBytes], true) != nil {
		return
	}
	for end := offset + systemPageBytes; offset < end; offset += pageBytes {
		s.writable = append(s.writable, writablePage{offset: offset, original: new(*at[page](address(s.region) + offset))})
	}
}

// writableOffsets may be called only once the heap is gone, and forgets them.
func (s *SharedHeap) writableOffsets() (offsets []uintptr) {
	for _, p := range s.writable {
		offsets = append(offsets, p.offset)
	}
	s.writable = nil
	return offsets
}

// KeepHeap makes the shared heap in which v is running v's own, so that no other VM waits for it. Those VMs can never
// be swapped in again. It may be called while v runs, but not at once with SwapOut.
func (v *VM) KeepHeap() {
	if s := v.shared; s != nil {
		_ = setWritable(s.region, true) // It joins mappings, and so needs nothing that the system could refuse.
		s.gone.Store(true)
		v.shared, v.changes = nil, nil
		s.mu.Unlock()
	}
}

// SharedHeap gives the one that v lives in, or nil.
func (v *VM) SharedHeap() *SharedHeap { return v.shared }

// ChangedBytes is how much a VM in a SharedHeap has changed. Its Size also counts the spare room of reused buffers.
func (v *VM) ChangedBytes() int { return v.changes.size() }

// OutgrewSharing reports whether a VM in a SharedHeap has changed so much that it is costly to swap.
func (v *VM) OutgrewSharing() bool { return v.heap.extra != nil || v.ChangedBytes() > maxChangedBytes }
