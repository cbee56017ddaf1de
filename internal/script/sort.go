package script

import "github.com/satay-go/satay/internal/script/quickjs"

// hostSort takes an array and a comparator, and gives a sorted copy; prelude/sort.js says why. It is not Go's own sort,
// whose steps may change: a replay must call the comparator with the same items in the same order.
func (r *Script) hostSort(args []value) value {
	v, items, compare := r.vm, args[0], args[1]
	item := func(index uint32) value { return v.GetIndex(items, index) }

	length := v.GetNamed(items, "length").Int()
	order, merged := make([]uint32, length), make([]uint32, length)
	for i := range order {
		order[i] = uint32(i)
	}
	for width := 1; width < length; width, order, merged = 2*width, merged, order {
		for next := 0; next < length; {
			middle, end := min(next+width, length), min(next+2*width, length)
			left, right := order[next:middle], order[middle:end]
			for ; len(left) > 0 && len(right) > 0; next++ {
				result := v.Call(compare, item(right[0]), item(left[0]))
				if result.IsException() {
					return quickjs.Thrown
				}
				verdict, ok := v.ToFloat(result)
				if v.Free(result); !ok {
					return quickjs.Thrown
				}
				if verdict < 0 {
					merged[next], right = right[0], right[1:]
				} else {
					merged[next], left = left[0], left[1:]
				}
			}
			next += copy(merged[next:], left)
			next += copy(merged[next:], right)
		}
	}

	sorted := v.NewArray()
	for i, index := range order {
		if sorted.IsException() || !v.SetIndex(sorted, uint32(i), item(index)) {
			v.Free(sorted)
			return quickjs.Thrown
		}
	}
	return sorted
}
