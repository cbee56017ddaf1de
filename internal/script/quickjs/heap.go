package quickjs

import (
	"math/bits"
	"slices"
	"sync"
	"unsafe"
)

// The engine packs small objects into blocks of 4 KiB by itself, so a heap sees few requests and no tiny ones.
const (
	chunkBytes    = 1 << 20   // the unit in which blocks up to maxClassBytes are mapped
	minClassBytes = 512       // then four classes to each doubling
	maxClassBytes = 256 << 10 // a larger block is a mapping of its own
	classCount    = 37
	headerBytes   = 8 // before each block, holding its capacity
	wordBytes     = 8
	pageBytes     = 4 << 10
)

// heap is all the memory of one VM, outside Go's own. Owning it is what lets a VM be copied from an image, measured,
// stopped in the middle of native code, and thrown away in any state.
type heap struct {
	region   []byte // the first mapping, which starts with the image
	top, end uintptr
	free     [classCount]uintptr // each the head of a list linked through the blocks
	touched  uintptr             // bytes taken from chunks or mapped, whether or not they are free now

	// A heap that is to become an image keeps large blocks in its region too. holes lists those that were freed.
	contiguous bool
	holes      []uintptr

	// mu guards the mappings against revoke, the only method that may be called while the VM runs.
	mu      sync.Mutex
	extra   map[uintptr][]byte // every mapping but region
	revoked bool
}

// at gives the T at an address that the engine handed out.
func at[T any](p uintptr) *T { return *(**T)(unsafe.Pointer(&p)) }

func bytesAt(p, n uintptr) []byte { return unsafe.Slice(at[byte](p), n) }

func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

func capacity(block uintptr) uintptr { return *at[uintptr](block - headerBytes) }

// sizeClass gives the class of a request of at most maxClassBytes, and the capacity of that class's blocks.
func sizeClass(n uintptr) (class int, size uintptr) {
	if n <= minClassBytes {
		return 0, minClassBytes
	}
	shift := bits.Len(uint(n-1)) - 3
	steps := (n-1)>>shift + 1
	return (shift-7)*4 + int(steps) - 4, steps << shift
}

func (h *heap) init(region []byte) {
	h.region, h.top, h.end = region, address(region), address(region)+uintptr(len(region))
}

func (h *heap) inRegion(p uintptr) bool { return p-address(h.region) < uintptr(len(h.region)) }

// alloc gives a block of at least n bytes, or 0 if that would take the heap past ceiling.
func (h *heap) alloc(n, ceiling uintptr) uintptr {
	if n > maxClassBytes {
		size := (n + headerBytes + pageBytes - 1) &^ (pageBytes - 1)
		if h.touched+size > ceiling {
			return 0
		}
		if h.contiguous && h.top+size <= h.end {
			h.top += size
			return h.carve(h.top-size, size-headerBytes)
		}
		return h.carve(h.grow(size), size-headerBytes)
	}
	class, size := sizeClass(n)
	if block := h.free[class]; block != 0 {
		h.free[class] = *at[uintptr](block)
		return block
	}
	if h.touched+size > ceiling {
		return 0
	}
	if h.top+headerBytes+size > h.end {
		chunk := h.grow(chunkBytes)
		if chunk == 0 {
			return 0
		}
		h.top, h.end = chunk, chunk+chunkBytes
	}
	start := h.top
	h.top += headerBytes + size
	return h.carve(start, size)
}

func (h *heap) carve(start, size uintptr) uintptr {
	if start == 0 {
		return 0
	}
	*at[uintptr](start) = size
	h.touched += headerBytes + size
	return start + headerBytes
}

func (h *heap) grow(size uintptr) uintptr {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.revoked {
		return 0
	}
	pages := mustMapPages(size) // Code could catch a failed allocation, and would take another path on replay.
	if h.extra == nil {
		h.extra = map[uintptr][]byte{}
	}
	h.extra[address(pages)] = pages
	return address(pages)
}

func mustMapPages(size uintptr) []byte {
	pages, err := mapPages(size)
	if err != nil {
		panic(memoryRefused(err))
	}
	return pages
}

func (h *heap) release(block uintptr) {
	size := capacity(block)
	if size <= maxClassBytes {
		class, _ := sizeClass(size)
		*at[uintptr](block) = h.free[class]
		h.free[class] = block
		return
	}
	h.touched -= headerBytes + size
	if h.inRegion(block) {
		h.holes = append(h.holes, block)
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	unmapPages(h.extra[block-headerBytes])
	delete(h.extra, block-headerBytes)
}

// size is how many bytes the heap holds. A hole cannot be given back before the whole region is.
func (h *heap) size() uintptr {
	size := h.touched
	for _, block := range h.holes {
		size += capacity(block)
	}
	return size
}

// span is a range of offsets in a region.
type span struct{ start, end uintptr }

// usedSpans gives, in order, the parts of the region that a copy needs: all but the unused bytes of the free blocks.
func (h *heap) usedSpans() (spans []span) {
	free := slices.Clone(h.holes)
	for _, block := range h.free {
		for ; block != 0; block = *at[uintptr](block) {
			free = append(free, block)
		}
	}
	slices.Sort(free)
	base, start := address(h.region), uintptr(0)
	for _, block := range free {
		spans = append(spans, span{start, block - base + wordBytes}) // The first word links it to the next.
		start = block - base + capacity(block)
	}
	return append(spans, span{start, h.top - base})
}

// revoke makes the whole heap inaccessible, so that the goroutine that is using it faults.
func (h *heap) revoke() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.revoked = true
	forbidPages(h.region)
	for _, pages := range h.extra {
		forbidPages(pages)
	}
}

// close gives the memory back. The region goes to the pool, unless it is revoked, or is a single chunk of which the
// next VM would need far less than is resident. A larger region is for a large image, which will fill it again.
func (h *heap) close(regions *RegionPool) {
	if regions == nil || h.revoked || len(h.region) == chunkBytes && (h.extra != nil || h.touched > chunkBytes/2) {
		unmapPages(h.region)
	} else {
		regions.put(h.region)
	}
	h.unmapExtra()
	h.region = nil
}

func (h *heap) unmapExtra() {
	for _, pages := range h.extra {
		unmapPages(pages)
	}
	h.extra = nil
}
