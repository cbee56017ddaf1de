package redaction

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// FindMask gives the path of the first string or name in valid JSON that is the mask, however it is escaped.
func FindMask(doc []byte) (path []string, found bool) {
	if !bytes.Contains(doc, []byte(Mask)) && !bytes.Contains(doc, []byte(`\u00`)) {
		return nil, false
	}
	for start, end := range scalars(doc) {
		if end-start <= len(`\u0000`)*len(quotedMask) && string(scalarText(doc[start:end])) == Mask {
			decoder := jsontext.NewDecoder(bytes.NewBuffer(doc), jsontext.AllowDuplicateNames(true),
				jsontext.AllowInvalidUTF8(true))
			for err := error(nil); err == nil && decoder.InputOffset() < int64(end); {
				_, err = decoder.ReadToken()
			}
			return slices.Collect(decoder.StackPointer().Tokens()), true
		}
	}
	return nil, false
}

// MaskError says why a mask stands for nothing.
type MaskError struct {
	Path []string
	// Reason completes "the mask at Path cannot be filled in, because".
	Reason string
}

func (e *MaskError) Error() string { return e.Reason }

// Unmask takes a value that was read and then edited, and puts back for each mask what source has at that place. Both
// must be valid JSON. echoes are those that were masked in it. The error is a *MaskError.
func (r *Redactor) Unmask(edited, source []byte, echoes ...string) ([]byte, error) {
	return unmasker{r, NewEchoes(echoes)}.unmask(bytes.TrimSpace(edited), bytes.TrimSpace(source), nil)
}

// unmasker knows all that a read has masked in one value.
type unmasker struct {
	*Redactor
	echoes *Echoes
}

// unmask takes a source of nil for a place that the source lacks.
func (r unmasker) unmask(edited, source []byte, path []string) ([]byte, error) {
	switch {
	case !Holds(edited, Mask):
		return edited, nil
	case edited[0] == '"':
		return r.unmaskString(edited, source, path)
	case len(source) > 0 && source[0] != edited[0]:
		source = nil
	}
	if edited[0] == '[' {
		return r.unmaskArray(edited, source, path)
	}
	return r.unmaskObject(edited, source, path)
}

func (r unmasker) unmaskString(edited, source []byte, path []string) ([]byte, error) {
	text := string(unquote(edited))
	if text == Mask {
		if source == nil {
			return nil, &MaskError{path, "the source has no value at that place"}
		}
		return source, nil
	}
	if len(source) == 0 || source[0] != '"' {
		return edited, nil // The mask is a part of the user's own text.
	}
	original := string(unquote(source))
	switch shown := r.Conceal(r.echoes.Hide(original)); shown {
	case text:
		return source, nil
	case original:
		return edited, nil
	default:
		return nil, &MaskError{path, "the text around it was changed"}
	}
}

func (r unmasker) unmaskArray(edited, source []byte, path []string) ([]byte, error) {
	originals, out := entries(source), []byte("[")
	shownAt := map[string][]int{}
	for i, original := range originals {
		shown, _ := r.Value(r.WithoutEchoes(original.value, r.echoes))
		form := canonical(r.concealValue(shown))
		shownAt[form] = append(shownAt[form], i)
	}
	for i, item := range entries(edited) {
		place := append(slices.Clip(path), strconv.Itoa(i))
		var original []byte
		if i < len(originals) {
			original = originals[i].value
		}
		// Going by its new place would give an item its neighbour's secret.
		if was := shownAt[canonical(item.value)]; len(was) > 0 && item.value[0] != '"' && Holds(item.value, Mask) {
			if _, stayed := slices.BinarySearch(was, i); !stayed {
				return nil, &MaskError{place, "its item has moved within the list"}
			}
		}
		value, err := r.unmask(item.value, original, place)
		if err != nil {
			return nil, err
		}
		out = append(separate(out), value...)
	}
	return append(out, ']'), nil
}

func (r unmasker) unmaskObject(edited, source []byte, path []string) ([]byte, error) {
	members, originals, out := entries(edited), entries(source), []byte("{")
	byShownName := map[string][]entry{}
	for _, original := range originals {
		name := string(unquote(original.name))
		if !r.Matches(name) {
			name = r.echoes.hide(name, true)
		}
		name = r.Conceal(name)
		byShownName[name] = append(byShownName[name], original)
	}
	for _, member := range members {
		name := string(unquote(member.name))
		place, original := append(slices.Clip(path), name), entry{name: member.name}
		if alike := byShownName[name]; len(alike) > 0 {
			original, byShownName[name] = alike[0], alike[1:]
		} else if name == Mask {
			return nil, &MaskError{place, "the source has no member of a hidden name at that place"}
		}
		// Or whoever may fork could read a pair's value by giving it a harmless name.
		if kindOf([]byte(name)) == pairValue && Holds(member.value, Mask) &&
			r.pairSensitivity(members) < r.pairSensitivity(originals) {
			return nil, &MaskError{place, "the name beside it was changed to one that hides nothing"}
		}
		value, err := r.unmask(member.value, original.value, place)
		if err != nil {
			return nil, err
		}
		out = append(append(append(separate(out), original.name...), ':'), value...)
	}
	return append(out, '}'), nil
}

// pairSensitivity gives what an object's other members say of its member "value".
func (r *Redactor) pairSensitivity(members []entry) (v sensitivity) {
	for _, member := range members {
		if kindOf(unquote(member.name)) == pairName && member.value[0] == '"' {
			v = max(v, r.sensitivityOf(unquote(member.value)))
		}
	}
	return v
}

// entry is an array's item, or an object's member with its name in quotes.
type entry struct{ name, value []byte }

func entries(container []byte) (all []entry) {
	for at := 1; ; at++ { // The step passes a comma or the closing bracket.
		if at = skipSpace(container, at); at >= len(container)-1 {
			return all
		}
		var name []byte
		if container[0] == '{' {
			name = container[at:StringEnd(container, at)]
			at, _ = afterColon(container, at+len(name))
		}
		end := valueEnd(container, at)
		all, at = append(all, entry{name, container[at:end]}), skipSpace(container, end)
	}
}

// separate adds a comma, unless nothing follows the opening bracket yet.
func separate(out []byte) []byte {
	if len(out) > 1 {
		return append(out, ',')
	}
	return out
}

// canonical is the same for values that differ only in spelling and in the order of members.
func canonical(raw []byte) string {
	value := jsontext.Value(raw).Clone()
	_ = value.Canonicalize() // One that has no such form stays as it is.
	return string(value)
}
