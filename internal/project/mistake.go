package project

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v4"
)

// Mistake is something wrong in one of a project's files. Line and Column count from 1, and are 0 if unknown.
type Mistake struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
}

// String gives one line that editors can follow, and that is safe to print.
func (m Mistake) String() string {
	place := m.File
	if m.Line > 0 {
		place += fmt.Sprintf(":%d:%d", m.Line, max(m.Column, 1))
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, place+": "+m.Message)
}

func mistakeAt(file string, node *yaml.Node, format string, args ...any) Mistake {
	return Mistake{file, node.Line, node.Column, fmt.Sprintf(format, args...)}
}

// tidy sorts mistakes by place. An anchor or a module that is used twice would have its mistakes listed twice.
func tidy(mistakes []Mistake) []Mistake {
	slices.SortFunc(mistakes, func(a, b Mistake) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(mistakes)
}

// maxNameBytes is the length of the longest name that can be right.
const maxNameBytes = 128

// Suggest says what to write in place of an unknown name: the nearest known one, or all of them if none is near.
func Suggest(name string, known []string) string {
	if len(known) == 0 {
		return "the file defines none"
	}
	known = slices.Sorted(slices.Values(known))
	nearest, fewest := "", max(2, len(name)/2)+1
	for _, candidate := range known {
		if max(len(name), len(candidate)) > maxNameBytes {
			continue
		}
		written, right := strings.ToLower(name), strings.ToLower(candidate)
		typos := levenshtein.ComputeDistance(written, right)
		// A shared start counts in favour: "retry" is nearer to "retries" than to "rate", and "prod" to "production".
		for i := 0; i < min(len(written), len(right)) && written[i] == right[i]; i++ {
			typos--
		}
		if typos < fewest {
			nearest, fewest = candidate, typos
		}
	}
	if nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return fmt.Sprintf("use one of %.400s", strings.Join(known, ", "))
}
