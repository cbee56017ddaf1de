package quickjs

import (
	"runtime"
	"slices"
	"unsafe"
)

// pieceBytes is how much of an image is copied at a time: little enough to be in the processor's first cache still
// when its pointers are moved.
const pieceBytes = 16 << 10

// Image is the memory of a VM that is not running. A copy of it is as isolated as a new VM, and far cheaper to make.
//
// The engine's pointers are absolute and each copy has another address, so nearly every page of a copy differs from the
// image. A copy-on-write mapping would share next to nothing, and its faults cost more than copying does.
type Image struct {
	pieces  []piece
	extent  uintptr // the offset of the end of the last block
	touched uintptr // as in heap

	base    uintptr // where it was built; the addresses below are from that place too
	rt, ctx uintptr
	free    [classCount]uintptr
	shapes  []unhashedShape
	records []unhashedRecord
}

// piece is a part of an image.
type piece struct {
	offset   uintptr
	words    []uintptr // in pages that are unmapped once the Image is unreachable
	pointers []uint16  // the indexes of the words that hold addresses within the image
}

// BuildImage calls fill with two VMs, one after the other, which must end up alike, and gives an image of the first.
// They are copies of from, or else empty and in need of Init. It gives nil if fill is false, if a VM outgrows maxBytes
// or meets its memory limit, or if they differ.
func BuildImage(maxBytes uintptr, from *Image, fill func(*VM) bool) *Image {
	// An odd number of pages, so that a dead pointer of which more than the lowest byte has been overwritten does not
	// pass for a pointer.
	distance := maxBytes + chunkBytes + pageBytes
	pages := mustMapPages(distance + maxBytes)
	defer unmapPages(pages)
	var twins [2]VM
	for i, region := range [][]byte{pages[:maxBytes], pages[distance:]} {
		v := &twins[i]
		v.heap.init(region)
		defer v.heap.unmapExtra()
		if from != nil {
			v.heap.contiguous = true
			from.restore(v)
		}
		if !fill(v) || v.heap.revoked || v.heap.extra != nil || v.refused {
			return nil
		}
	}
	return newImage(&twins[0], &twins[1])
}

// NewVM makes a copy of the image in a region of its own.
func (img *Image) NewVM(regions *RegionPool) *VM {
	v := &VM{}
	v.heap.init(regions.take(img.regionBytes()))
	img.restore(v)
	return v
}

func wordsAt(p, bytes uintptr) []uintptr { return unsafe.Slice(at[uintptr](p), bytes/wordBytes) }

// newImage makes an image of v, given a twin that has done just the same in another place. The pointers are the words
// that point into v and differ by the distance between the two. Neither VM can run afterwards. It gives nil if they
// are not alike.
func newImage(v, twin *VM) *Image {
	spans := v.heap.usedSpans()
	records, known := v.unhashRecords()
	twinRecords, _ := twin.unhashRecords()
	shapes, twinShapes := v.unhashShapes(), twin.unhashShapes()
	base := address(v.heap.region)
	distance := address(twin.heap.region) - base
	sameShape := func(a, b unhashedShape) bool { return b.address-a.address == distance }
	if !known || !slices.Equal(spans, twin.heap.usedSpans()) || len(records) != len(twinRecords) ||
		!slices.EqualFunc(shapes, twinShapes, sameShape) {
		return nil
	}

	img := &Image{
		extent: v.heap.top - base, touched: v.heap.touched,
		base: base, rt: v.rt, ctx: v.ctx, free: v.heap.free, shapes: shapes, records: records,
	}
	// In Go's heap, the words would also let as much garbage again gather between collections.
	memory := mustMapPages(img.extent)
	runtime.AddCleanup(img, unmapPages, memory)
	room := wordsAt(address(memory), img.extent)
	for _, s := range spans {
		for offset := s.start; offset < s.end; offset += pieceBytes {
			size := min(pieceBytes, s.end-offset)
			count := copy(room, wordsAt(base+offset, size))
			p := piece{offset: offset, words: room[:count:count]}
			room = room[count:]
			for i, other := range wordsAt(base+distance+offset, size) {
				if word := p.words[i]; v.heap.inRegion(word) && other-word == distance {
					p.pointers = append(p.pointers, uint16(i))
				}
			}
			img.pieces = append(img.pieces, p)
		}
	}
	return img
}

// Size is how many bytes of memory the image holds.
func (img *Image) Size() int {
	size := cap(img.pieces)*int(unsafe.Sizeof(piece{})) + cap(img.shapes)*int(unsafe.Sizeof(unhashedShape{})) +
		cap(img.records)*int(unsafe.Sizeof(unhashedRecord{}))
	for _, p := range img.pieces {
		size += cap(p.words)*wordBytes + cap(p.pointers)*int(unsafe.Sizeof(uint16(0)))
	}
	return size
}

// regionBytes is the size of region that a copy needs. It leaves room for a short run, and is a whole number of chunks
// so that different images can use the same RegionPool.
func (img *Image) regionBytes() uintptr {
	const room = chunkBytes * 5 / 8
	return (img.extent + room + chunkBytes - 1) &^ (chunkBytes - 1)
}

// restore makes v a copy of the image, in the region of its heap.
func (img *Image) restore(v *VM) {
	base := address(v.heap.region)
	shift := base - img.base
	for i := range img.pieces {
		p := &img.pieces[i]
		words := unsafe.Slice(at[uintptr](base+p.offset), len(p.words))
		copy(words, p.words)
		for _, i := range p.pointers {
			words[i] += shift
		}
	}
	runtime.KeepAlive(img)
	img.attach(v)
	v.rehashShapes(img.shapes, shift)
	rehashRecords(img.records, shift)
}

// attach sets what v keeps outside its heap, whose region has a copy of the image.
func (img *Image) attach(v *VM) {
	base := address(v.heap.region)
	shift := base - img.base
	for class, block := range img.free {
		if block != 0 {
			v.heap.free[class] = block + shift
		}
	}
	v.heap.touched, v.heap.top = img.touched, base+img.extent
	v.rt, v.ctx = img.rt+shift, img.ctx+shift
}

// ValueIn gives v's own copy of an object of the image's first VM. It also takes undefined.
func (img *Image) ValueIn(v *VM, x Value) Value {
	if x.IsUndefined() {
		return x
	}
	return (x.Object() + Object(address(v.heap.region)-img.base)).Value()
}
