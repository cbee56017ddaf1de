package script

import (
	"math/bits"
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
	pageBytes     = 4 << 10
)

// heap is all the memory of one VM, outside Go's own. Owning it is what lets a VM be copied from an image, measured,
// stopped in the middle of native code, and thrown away in any state.
type heap struct {
	home     []byte // the first chunk, which starts with the image
	top, end uintptr
	free     [classCount]uintptr // each the head of a list linked through the blocks
	touched  uintptr             // bytes taken from chunks or mapped, whether or not they are free now

	// mu guards the mappings against revoke, the only method that may be called while the VM runs.
	mu      sync.Mutex
	extra   map[uintptr][]byte // every mapping but home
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

func (h *heap) init(home []byte) {
	h.home, h.top, h.end = home, address(home), address(home)+chunkBytes
}

// alloc gives a block of at least n bytes, or 0 if that would take the heap past ceiling.
func (h *heap) alloc(n, ceiling uintptr) uintptr {
	if n > maxClassBytes {
		size := (n + headerBytes + pageBytes - 1) &^ (pageBytes - 1)
		if h.touched+size > ceiling {
			return 0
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
	pages, err := mapPages(size)
	if err != nil {
		panic(memoryRefused(err)) // Workflow code could catch a failed allocation, and would take another path on replay.
	}
	if h.extra == nil {
		h.extra = map[uintptr][]byte{}
	}
	h.extra[address(pages)] = pages
	return address(pages)
}

func (h *heap) release(block uintptr) {
	size := capacity(block)
	if size <= maxClassBytes {
		class, _ := sizeClass(size)
		*at[uintptr](block) = h.free[class]
		h.free[class] = block
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	unmapPages(h.extra[block-headerBytes])
	delete(h.extra, block-headerBytes)
	h.touched -= headerBytes + size
}

// revoke makes the whole heap inaccessible, so that the goroutine that is using it faults.
func (h *heap) revoke() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.revoked = true
	forbidPages(h.home)
	for _, pages := range h.extra {
		forbidPages(pages)
	}
}

// close gives the memory back. The home chunk goes to spares, unless it is revoked or much of it is resident.
func (h *heap) close(spares *spares) {
	for _, pages := range h.extra {
		unmapPages(pages)
	}
	if h.revoked || h.extra != nil || h.touched > chunkBytes/2 {
		unmapPages(h.home)
	} else {
		spares.put(h.home)
	}
	h.home, h.extra = nil, nil
}
