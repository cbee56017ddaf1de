package redaction

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// DefaultPatterns are the parts of names that mark a value as sensitive unless the operator gives others.
var DefaultPatterns = []string{
	"password", "passwd", "passphrase", "secret", "token", "api_key", "apikey", "access_key", "accesskey",
	"private_key", "credential", "authorization", "cookie", "jwt",
}

// switchWords are what people and templates write to mean "on", "off" or "unset". Taken as a pattern, each would
// match next to nothing.
var switchWords = []string{
	"none", "on", "off", "true", "false", "yes", "no", "0", "1", "all", "default", "null", "nil", "undefined",
}

// ParsePatterns reads a list with commas. A list that is blank gives DefaultPatterns, and only "none" gives none.
// Anything doubtful is an error, because a pattern that matches nothing would turn redaction off unnoticed.
func ParsePatterns(list string) ([]string, error) {
	switch {
	case strings.TrimSpace(list) == "":
		return DefaultPatterns, nil
	case list == "none":
		return nil, nil
	}
	patterns := strings.Split(list, ",")
	for i := range patterns {
		patterns[i] = strings.Trim(patterns[i], " ")
		if err := checkPattern(patterns[i]); err != nil {
			return nil, fmt.Errorf("pattern %d %w; write a list such as password,token,iban, "+
				"or none alone to turn redaction off", i+1, err)
		}
	}
	return patterns, nil
}

func checkPattern(pattern string) error {
	for _, c := range pattern {
		if !unicode.In(c, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune("_-.", c) {
			return fmt.Errorf("holds %+q, and may hold only letters, digits, dots, - and _", c)
		}
	}
	switch {
	case len(fold(nil, []byte(pattern))) == 0:
		return errors.New("is empty")
	case slices.Contains(switchWords, strings.ToLower(pattern)):
		return fmt.Errorf("is %q, which would be taken for a part of a name", pattern)
	default:
		return nil
	}
}
