package quickjs

import (
	"slices"
	"unsafe"

	qjs "modernc.org/libquickjs"
)

// The engine lets objects share shapes through a table, in which a shape is filed under a hash of its prototype's
// address and its properties. That hash depends on an address without being one, so the shapes are taken out of the
// table in the image, and filed again in each copy. The table is only a cache: were the hash below to differ from the
// engine's, runs would be slower, not wrong.

// hashFactor is the engine's: each step of its hash adds a word and multiplies by this.
const hashFactor = 0x9e370001

// unhashedShape is a shape of the image, whose hash is rest + weight × the hash of its prototype's address.
type unhashedShape struct {
	address      uintptr
	rest, weight uint32
}

func hashAddress(p uintptr) uint32 { return ((1+uint32(p))*hashFactor + uint32(p>>32)) * hashFactor }

func (v *VM) shapeTable() []uintptr {
	return unsafe.Slice(at[uintptr](v.runtime().Fshape_hash), v.runtime().Fshape_hash_size)
}

func (v *VM) unhashShapes() (shapes []unhashedShape) {
	var addresses []uintptr
	for _, p := range v.shapeTable() {
		for ; p != 0; p = at[qjs.TJSShape](p).Fshape_hash_next {
			addresses = append(addresses, p)
		}
	}
	slices.Sort(addresses)
	clear(v.shapeTable())
	for _, p := range addresses {
		shape, weight := at[qjs.TJSShape](p), uint32(1)
		for range 2 * shape.Fprop_count { // a step for each name, and one for its flags
			weight *= hashFactor
		}
		shapes = append(shapes, unhashedShape{p, shape.Fhash - weight*hashAddress(shape.Fproto), weight})
		shape.Fhash, shape.Fshape_hash_next = 0, 0
	}
	return shapes
}

func (v *VM) rehashShapes(shapes []unhashedShape, shift uintptr) {
	table, bits := v.shapeTable(), v.runtime().Fshape_hash_bits
	for _, s := range shapes {
		shape := at[qjs.TJSShape](s.address + shift)
		shape.Fhash = s.rest + s.weight*hashAddress(shape.Fproto)
		bucket := &table[shape.Fhash>>(32-bits)]
		shape.Fshape_hash_next, *bucket = *bucket, s.address+shift
	}
}
