package script

import (
	"slices"
	"unsafe"
)

// pieceBytes is how much of an image is copied at a time: little enough to be in the processor's first cache still
// when its pointers are moved.
const pieceBytes = 16 << 10

// image is the memory of a VM that is not running. A copy of it is as isolated as a new VM, and far cheaper to make.
//
// The engine's pointers are absolute and each copy has another address, so nearly every page of a copy differs from the
// image. A copy-on-write mapping would share next to nothing, and its faults cost more than copying does.
type image struct {
	pieces  []piece
	extent  uintptr // the offset of the end of the last block
	touched uintptr // as in heap

	base    uintptr // where it was built; the addresses below are from that place too
	rt, ctx uintptr
	free    [classCount]uintptr
	shapes  []unfiledShape
	records []unfiledRecord
}

// piece is a part of an image.
type piece struct {
	offset   uintptr
	words    []uintptr
	pointers []uint16 // the indexes of the words that hold addresses within the image
}

// mapTwinHomes gives homes for the two VMs that newImage needs, in pages that the caller must unmap. The distance
// between them is an odd number of pages, so that a dead pointer of which more than the lowest byte has been
// overwritten does not pass for a pointer.
func mapTwinHomes(size uintptr) (pages []byte, homes [2][]byte, err error) {
	distance := size + chunkBytes + pageBytes
	if pages, err = mapPages(distance + size); err != nil {
		return nil, homes, err
	}
	return pages, [2][]byte{pages[:size], pages[distance:]}, nil
}

func wordsAt(p, bytes uintptr) []uintptr { return unsafe.Slice(at[uintptr](p), bytes/wordBytes) }

// newImage makes an image of v, given a twin that has done just the same in another place. The pointers are the words
// that point into v and differ by the distance between the two. Neither VM can run afterwards. It gives nil if they
// have outgrown their homes, or are not alike.
func newImage(v, twin *vm) *image {
	if v.heap.extra != nil || twin.heap.extra != nil {
		return nil
	}
	spans := v.heap.usedSpans()
	records, known := v.unfileRecords()
	twinRecords, _ := twin.unfileRecords()
	shapes, twinShapes := v.unfileShapes(), twin.unfileShapes()
	base := address(v.heap.home)
	distance := address(twin.heap.home) - base
	sameShape := func(a, b unfiledShape) bool { return b.address-a.address == distance }
	if !known || !slices.Equal(spans, twin.heap.usedSpans()) || len(records) != len(twinRecords) ||
		!slices.EqualFunc(shapes, twinShapes, sameShape) {
		return nil
	}

	img := &image{
		extent: v.heap.top - base, touched: v.heap.touched,
		base: base, rt: v.rt, ctx: v.ctx, free: v.heap.free, shapes: shapes, records: records,
	}
	for _, s := range spans {
		for offset := s.start; offset < s.end; offset += pieceBytes {
			size := min(pieceBytes, s.end-offset)
			p := piece{offset: offset, words: slices.Clone(wordsAt(base+offset, size))}
			for i, other := range wordsAt(base+distance+offset, size) {
				if word := p.words[i]; v.heap.inHome(word) && other-word == distance {
					p.pointers = append(p.pointers, uint16(i))
				}
			}
			img.pieces = append(img.pieces, p)
		}
	}
	return img
}

// size is how many bytes of memory the image holds.
func (img *image) size() int {
	size := cap(img.pieces)*int(unsafe.Sizeof(piece{})) + cap(img.shapes)*int(unsafe.Sizeof(unfiledShape{})) +
		cap(img.records)*int(unsafe.Sizeof(unfiledRecord{}))
	for _, p := range img.pieces {
		size += cap(p.words)*wordBytes + cap(p.pointers)*int(unsafe.Sizeof(uint16(0)))
	}
	return size
}

// homeBytes is the size of home that a copy needs. It leaves room for a short run, and is a whole number of chunks so
// that different images can use the same spares.
func (img *image) homeBytes() uintptr {
	const room = chunkBytes * 5 / 8
	return (img.extent + room + chunkBytes - 1) &^ (chunkBytes - 1)
}

// restore makes v a copy of the image, in the home of its heap.
func (img *image) restore(v *vm) {
	base := address(v.heap.home)
	shift := base - img.base
	for i := range img.pieces {
		p := &img.pieces[i]
		words := unsafe.Slice(at[uintptr](base+p.offset), len(p.words))
		copy(words, p.words)
		for _, i := range p.pointers {
			words[i] += shift
		}
	}
	img.attach(v)
	v.fileShapes(img.shapes, shift)
	fileRecords(img.records, shift)
}

// attach sets what v keeps outside its heap, whose home has a copy of the image.
func (img *image) attach(v *vm) {
	base := address(v.heap.home)
	shift := base - img.base
	for class, block := range img.free {
		if block != 0 {
			v.heap.free[class] = block + shift
		}
	}
	v.heap.touched, v.heap.top = img.touched, base+img.extent
	v.rt, v.ctx = img.rt+shift, img.ctx+shift
}

// valueIn gives v's own copy of an object of the image. It also takes undefined.
func (img *image) valueIn(v *vm, x value) value {
	if isUndefined(x) {
		return x
	}
	return (objectOf(x) + object(address(v.heap.home)-img.base)).value()
}
