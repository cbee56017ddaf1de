package script

// unsafeDigits is the length of the shortest integer that a JavaScript number may not hold exactly.
const unsafeDigits = 16

// stringEnd gives the index of the quote that closes the string which opens at start.
func stringEnd(json []byte, start int) int {
	i := start + 1
	for ; i < len(json) && json[i] != '"'; i++ {
		if json[i] == '\\' {
			i++
		}
	}
	return i
}

// hasLongInteger is false if every integer in the JSON is safe as a number, and then the fast parser will do.
func hasLongInteger(json []byte) bool {
	digits, fraction := 0, false
	for i := 0; i < len(json); i++ {
		c := json[i]
		if c >= '0' && c <= '9' {
			if digits++; digits == unsafeDigits && !fraction {
				return true
			}
			continue
		}
		digits, fraction = 0, c == '.'
		if c == '"' {
			i = stringEnd(json, i)
		}
	}
	return false
}

func nestedDeeper(json []byte, limit int) bool {
	if len(json) <= 2*limit {
		return false
	}
	depth := 0
	for i := 0; i < len(json); i++ {
		switch json[i] {
		case '"':
			i = stringEnd(json, i)
		case '[', '{':
			if depth++; depth > limit {
				return true
			}
		case ']', '}':
			depth--
		}
	}
	return false
}
