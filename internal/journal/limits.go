package journal

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits bounds what users may send and what a run may do. Each is a flag, which refusals name.
type Limits struct {
	ValueBytes  int // --max-value-size
	ValueDepth  int // --max-value-depth
	SourceBytes int // --max-source-size
	Events      int // --max-events
	MapItems    int // --max-map-items
	ChildDepth  int // --max-child-depth
	KeyBytes    int // --max-key-size
	Labels      int // --max-labels
}

// DefaultLimits are the limits of a service started without flags.
var DefaultLimits = Limits{
	ValueBytes:  16 << 20,
	ValueDepth:  200,
	SourceBytes: 1 << 20,
	Events:      1_000_000,
	MapItems:    100_000,
	ChildDepth:  32,
	KeyBytes:    255,
	Labels:      32,
}

// CheckValue refuses a JSON value that is too large or too deep. what names it in the refusal.
func (l *Limits) CheckValue(what string, value []byte) error {
	if len(value) > l.ValueBytes {
		return Refuse(TooLarge, LimitExceededError,
			"%s is %d bytes, over the limit of %d (--max-value-size); pass a reference to the data instead",
			what, len(value), l.ValueBytes)
	}
	if nestedDeeper(value, l.ValueDepth) {
		return Refuse(Invalid, LimitExceededError,
			"%s is nested deeper than the limit of %d (--max-value-depth); flatten it", what, l.ValueDepth)
	}
	return nil
}

func nestedDeeper(value []byte, limit int) bool {
	if bytes.Count(value, []byte("["))+bytes.Count(value, []byte("{")) <= limit {
		return false // Counting is dozens of times faster than what follows.
	}
	depth, quoted := 0, false
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			if depth++; depth > limit {
				return true
			}
		case c == ']' || c == '}':
			depth--
		}
	}
	return false
}

// CheckKey refuses a key, an event type or half of a label that is too long or is not plain text. It allows "".
func (l *Limits) CheckKey(what, key string) error {
	if len(key) > l.KeyBytes {
		return Refuse(Invalid, LimitExceededError,
			"%s is %d bytes, over the limit of %d (--max-key-size); shorten or hash it", what, len(key), l.KeyBytes)
	}
	if !utf8.ValidString(key) || strings.ContainsFunc(key, unicode.IsControl) {
		return Refuse(Invalid, ValidationError, "%s must be UTF-8 text without control characters", what)
	}
	return nil
}

// CheckLabels refuses too many labels, and any whose name or value is no good as a key.
func (l *Limits) CheckLabels(labels map[string]string) error {
	if len(labels) > l.Labels {
		return Refuse(Invalid, LimitExceededError,
			"labels has %d entries, over the limit of %d (--max-labels); drop some", len(labels), l.Labels)
	}
	for name, value := range labels {
		if name == "" {
			return Refuse(Invalid, ValidationError, "a label's name must not be empty")
		}
		if err := l.CheckKey("a label's name", name); err != nil {
			return err
		}
		if err := l.CheckKey("a label's value", value); err != nil {
			return err
		}
	}
	return nil
}

var (
	namePattern  = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]{0,127}$`)
	runIDPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.:-]{0,127}$`)
)

// CheckName refuses what cannot name a task or a workflow.
func CheckName(what, name string) error {
	if !namePattern.MatchString(name) {
		return Refuse(Invalid, ValidationError,
			"%s must start with a letter or _ and go on with at most 127 letters, digits or _ . -", what)
	}
	return nil
}

// CheckRunID refuses what cannot be a run's id.
func CheckRunID(id string) error {
	if !runIDPattern.MatchString(id) {
		return Refuse(Invalid, ValidationError,
			"run_id must start with a letter or digit and go on with at most 127 letters, digits or _ . : -")
	}
	return nil
}
