package quickjs

import qjs "modernc.org/libquickjs"

// A Map, a Set and their weak kinds file a record whose key is an object or a symbol under a hash of the key's address.
// As with shapes, such records are taken out of their tables in an image, and filed again in each copy. The order in
// which code sees the records is kept in a list apart from the table.

// unhashedRecord is a record of the image, and the state of the collection that it belongs to.
type unhashedRecord struct{ collection, record uintptr }

// bucketOf gives the place in a collection's table of a key that is an object or a symbol, by the engine's own hash.
func bucketOf(collection *qjs.TJSMapState, key Value) *uintptr {
	const factor = 0x61c8864680b583eb
	hash := (*payload[uint64](&key) ^ uint64(uint32(key.c.Ftag))) * factor >> (64 - collection.Fhash_bits)
	return at[uintptr](collection.Fhash_table + uintptr(hash)*wordBytes)
}

// unhashRecords reports false if a record was not where bucketOf would put it, as a copy would then lose it.
func (v *VM) unhashRecords() (records []unhashedRecord, known bool) {
	for o := range v.objects() {
		switch o.Class() {
		case qjs.EJS_CLASS_MAP, qjs.EJS_CLASS_SET, qjs.EJS_CLASS_WEAKMAP, qjs.EJS_CLASS_WEAKSET:
		default:
			continue
		}
		collection := at[qjs.TJSMapState](o.data())
		table := wordsAt(collection.Fhash_table, uintptr(collection.Fhash_size)*wordBytes)
		for i := range table {
			for link := &table[i]; *link != 0; {
				record := at[qjs.TJSMapRecord](*link)
				if tag := record.Fkey.Ftag; tag != qjs.EJS_TAG_OBJECT && tag != qjs.EJS_TAG_SYMBOL {
					link = &record.Fhash_next
					continue
				}
				if bucketOf(collection, Value{record.Fkey}) != &table[i] {
					return nil, false
				}
				records = append(records, unhashedRecord{o.data(), *link})
				*link, record.Fhash_next = record.Fhash_next, 0
			}
		}
	}
	return records, true
}

func rehashRecords(records []unhashedRecord, shift uintptr) {
	for _, r := range records {
		record := at[qjs.TJSMapRecord](r.record + shift)
		bucket := bucketOf(at[qjs.TJSMapState](r.collection+shift), Value{record.Fkey})
		record.Fhash_next, *bucket = *bucket, r.record+shift
	}
}
