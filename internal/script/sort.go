package script

import qjs "modernc.org/libquickjs"

// hostSort takes an array and a comparator, and gives a sorted copy; prelude/sort.js says why. It is not Go's own sort,
// whose steps may change: a replay must call the comparator with the same items in the same order.
func (r *Script) hostSort(args []value) value {
	v, items, compare := r.vm, args[0], args[1]
	item := func(index uint32) value { return qjs.XJS_GetPropertyUint32(v.tls, v.ctx, items, index) }
	verdict := v.tls.Alloc(8)
	defer v.tls.Free(8)

	length := toInt(v.property(items, "length"))
	order, merged := make([]uint32, length), make([]uint32, length)
	for i := range order {
		order[i] = uint32(i)
	}
	for width := 1; width < length; width, order, merged = 2*width, merged, order {
		for next := 0; next < length; {
			middle, end := min(next+width, length), min(next+2*width, length)
			left, right := order[next:middle], order[middle:end]
			for ; len(left) > 0 && len(right) > 0; next++ {
				result := v.call(compare, item(right[0]), item(left[0]))
				failed := isException(result) || qjs.XJS_ToFloat64(v.tls, v.ctx, verdict, result) < 0
				if v.free(result); failed {
					return thrown
				}
				if *at[float64](verdict) < 0 {
					merged[next], right = right[0], right[1:]
				} else {
					merged[next], left = left[0], left[1:]
				}
			}
			next += copy(merged[next:], left)
			next += copy(merged[next:], right)
		}
	}

	sorted := qjs.XJS_NewArray(v.tls, v.ctx)
	for i, index := range order {
		if isException(sorted) || qjs.XJS_SetPropertyUint32(v.tls, v.ctx, sorted, uint32(i), item(index)) < 0 {
			v.free(sorted)
			return thrown
		}
	}
	return sorted
}
