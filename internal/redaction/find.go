package redaction

import (
	"bytes"
	"slices"
)

// finder goes through a stretch of JSON from left to right, and finds the values that their names say to hide.
type finder struct {
	redactor *Redactor
	doc      []byte // up to the end of the stretch
	from, at int
	// Up to usageTo the finder is inside usage, where every number stays. Up to countsTo it is under a name that
	// only numbers may be shown under.
	usageTo, countsTo int
	// pairs is made at the first member called "value", since few documents have one.
	pairs     map[int]sensitivity
	havePairs bool
}

func (r *Redactor) find(doc []byte, from, to int) finder {
	return finder{redactor: r, doc: doc[:to], from: from, at: from}
}

// next gives the bounds of the next value that must be hidden.
func (f *finder) next() (start, end int, ok bool) {
	for f.at < len(f.doc) {
		if f.doc[f.at] != '"' {
			f.at++
			continue
		}
		start, f.at = f.at, StringEnd(f.doc, f.at)
		value, isName := afterColon(f.doc, f.at)
		if !isName && start < f.countsTo {
			return start, f.at, true
		}
		if isName && value < len(f.doc) && f.hides(f.doc[start:f.at], value) {
			f.at = valueEnd(f.doc, value)
			return value, f.at, true
		}
	}
	return 0, 0, false
}

// hides reports whether the whole of a member's value must be hidden, and notes what its name means for the inside.
func (f *finder) hides(quotedName []byte, value int) bool {
	v, kind := f.redactor.classify(unquote(quotedName))
	switch {
	case kind == usageName && value >= f.usageTo:
		f.usageTo = valueEnd(f.doc, value)
	case kind == pairValue && v == harmless:
		if !f.havePairs {
			f.pairs, f.havePairs = f.redactor.pairs(f.doc, f.from), true
		}
		v = f.pairs[value]
	}
	switch {
	case v == harmless:
		return false
	case v == sensitive && value >= f.usageTo:
		return true
	case value < f.countsTo:
		return false
	}
	end := valueEnd(f.doc, value)
	if !holdsCount(f.doc[value:end]) {
		return true
	}
	f.countsTo = end
	return false
}

// holdsCount reports whether a value is a number or null, or an object or array with a number in it. A mask may have
// been one, and counts as one so that redacting twice is redacting once.
func holdsCount(value []byte) bool {
	if len(value) == 0 || value[0] != '{' && value[0] != '[' {
		return string(value) == "null" || len(value) > 0 && startsNumber(value[0])
	}
	for start, end := range scalars(value) {
		if value[start] != '"' || string(value[start:end]) == quotedMask {
			return true
		}
	}
	return false
}

// pairs finds the objects like {"name":"DB_PASSWORD","value":"x"}, in which one member's text is the name of another's
// value. It gives what each such name says, by the position of that value. The members may come in any order.
func (r *Redactor) pairs(doc []byte, from int) (found map[int]sensitivity) {
	type object struct {
		sensitivity sensitivity
		firstValue  int // in values
	}
	var (
		open   = make([]object, 1, 16) // The first stands for whatever began before from.
		values = make([]int, 0, 16)    // of the open objects
	)
	closeObject := func() {
		last := open[len(open)-1]
		for _, value := range values[last.firstValue:] {
			if last.sensitivity != harmless {
				if found == nil {
					found = map[int]sensitivity{}
				}
				found[value] = last.sensitivity
			}
		}
		open, values = open[:len(open)-1], values[:last.firstValue]
	}
	for i := from; i < len(doc); i++ {
		switch c := doc[i]; {
		case c == '{':
			open = append(open, object{firstValue: len(values)})
		case c == '}' && len(open) > 1:
			closeObject()
		case c == '"':
			end := StringEnd(doc, i)
			if value, isName := afterColon(doc, end); isName && value < len(doc) {
				switch kind := kindOf(unquote(doc[i:end])); {
				case kind == pairValue:
					values = append(values, value)
				case kind == pairName && doc[value] == '"':
					last := &open[len(open)-1]
					last.sensitivity = max(last.sensitivity, r.sensitivityOf(unquote(doc[value:StringEnd(doc, value)])))
				}
			}
			i = end - 1
		}
	}
	for len(open) > 0 { // The document may be cut short.
		closeObject()
	}
	return found
}

// nameKind marks the names that bear on how other members are judged.
type nameKind int

const (
	plainName nameKind = iota
	usageName
	pairName
	pairValue
)

var pairNames = []string{"name", "key"}

func kindOf(name []byte) nameKind {
	var buffer [nameBytes]byte
	return kindOfFolded(fold(buffer[:0], name))
}

func kindOfFolded(folded []byte) nameKind {
	switch {
	case string(folded) == "value":
		return pairValue
	case slices.Contains(pairNames, string(folded)):
		return pairName
	case bytes.HasPrefix(folded, []byte("usage")):
		return usageName
	default:
		return plainName
	}
}
