package tester

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/satay-go/satay/internal/journal"
)

// anyValue, in what a test expects, matches whatever is there.
const anyValue = "<any>"

// shownRunes bounds a value in a message.
const shownRunes = 400

// decode reads a value that is known to be JSON, or empty for null.
func decode(text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

func encode(value any) json.RawMessage {
	text, _ := journal.Marshal(value) // It was decoded from JSON.
	return text
}

func show(value any) string {
	if text := []rune(string(encode(value))); len(text) > shownRunes {
		return string(text[:shownRunes]) + "…"
	}
	return string(encode(value))
}

// differences gives a line for each place at which two values differ. The order of members does not count.
func differences(path string, want, got any) (lines []string) {
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		if !ok {
			break
		}
		either := maps.Clone(want)
		maps.Copy(either, object)
		for _, name := range slices.Sorted(maps.Keys(either)) {
			wanted, isWanted := want[name]
			switch there, isThere := object[name]; {
			case !isThere:
				lines = append(lines, fmt.Sprintf("%s.%s: expected %s, but it is missing", path, name, show(wanted)))
			case !isWanted:
				lines = append(lines, fmt.Sprintf("%s.%s: not expected, but got %s", path, name, show(there)))
			default:
				lines = append(lines, differences(path+"."+name, wanted, there)...)
			}
		}
		return lines
	case []any:
		list, ok := got.([]any)
		if !ok {
			break
		}
		if len(list) != len(want) {
			lines = []string{fmt.Sprintf("%s: expected %d item(s), got %d: %s", path, len(want), len(list), show(list))}
		}
		for i := range min(len(want), len(list)) {
			lines = append(lines, differences(fmt.Sprintf("%s[%d]", path, i), want[i], list[i])...)
		}
		return lines
	default:
		if want == anyValue || want == got || sameNumber(want, got) {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s: expected %s, got %s", path, show(want), show(got))}
}

// numberBits tells apart integers of up to 600 digits.
const numberBits = 2048

// sameNumber takes 1.50 for 1.5, but not one long integer for its neighbour.
func sameNumber(a, b any) bool {
	var numbers [2]*big.Float
	for i, value := range []any{a, b} {
		text, _ := value.(json.Number)
		var err error
		if numbers[i], _, err = big.ParseFloat(string(text), 10, numberBits, big.ToNearestEven); err != nil {
			return false
		}
	}
	return numbers[0].Cmp(numbers[1]) == 0
}

// loosen gives want with anyValue wherever it differs from got.
func loosen(want, got any) any {
	if len(differences("", want, got)) == 0 {
		return want
	}
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		if slices.Equal(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(object))) && object != nil {
			for name := range want {
				want[name] = loosen(want[name], object[name])
			}
			return want
		}
	case []any:
		if list, ok := got.([]any); ok && len(list) == len(want) {
			for i := range want {
				want[i] = loosen(want[i], list[i])
			}
			return want
		}
	}
	return anyValue
}

// withoutText gives a value with anyValue in place of each string that holds a text.
func withoutText(value any, text string) any {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			value[name] = withoutText(member, text)
		}
	case []any:
		for i, item := range value {
			value[i] = withoutText(item, text)
		}
	case string:
		if strings.Contains(value, text) {
			return anyValue
		}
	}
	return value
}
