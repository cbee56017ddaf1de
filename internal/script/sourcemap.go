package script

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-sourcemap/sourcemap"
)

const (
	// parsedMapGrowth is about how many times larger a source map is in memory than as JSON.
	parsedMapGrowth  = 5
	maxFileNameBytes = 1024
	base64Alphabet   = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
)

var inlineMapStart = regexp.MustCompile(`^//# sourceMappingURL=data:application/json;(?:charset=[\w-]{1,32};)?base64,`)

// SplitSourceMap parts a source into its code and the base64 of the inline map on its last line, if it has one.
func SplitSourceMap(source string) (code, encodedMap string) {
	trimmed := strings.TrimRight(source, " \t\r\n")
	start := strings.LastIndexByte(trimmed, '\n') + 1
	prefix := inlineMapStart.FindString(trimmed[start:])
	encodedMap = trimmed[start+len(prefix):]
	if prefix == "" || strings.Trim(encodedMap, base64Alphabet) != "" {
		return source, ""
	}
	// Space after the map counts as part of it, so that every byte of the source is in one part or is the prefix.
	return source[:start], source[start+len(prefix):]
}

// sourceMap leads from a bundled source back to the files that its author wrote. A nil one leads nowhere.
type sourceMap struct {
	consumer *sourcemap.Consumer
	bytes    int
}

// readSourceMap reads the map on a source's last line. A broken map is a comment like any other: it gives nil.
func readSourceMap(source string) *sourceMap {
	_, encoded := SplitSourceMap(source)
	text, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
	if err != nil || len(text) == 0 {
		return nil
	}
	defer ignorePanic()
	consumer, err := sourcemap.Parse("", text)
	if err != nil {
		return nil
	}
	return &sourceMap{consumer, len(text) * parsedMapGrowth}
}

// ignorePanic is deferred around the library, which trusts a map's sections and indexes.
func ignorePanic() { _ = recover() }

func (m *sourceMap) size() int {
	if m == nil {
		return 0
	}
	return m.bytes
}

// find gives the origin of a position, or no file if it has none. Lines and columns count from 1.
func (m *sourceMap) find(sourceLine, sourceColumn int) (file string, line, column int) {
	if m == nil {
		return "", 0, 0
	}
	defer ignorePanic()
	file, _, line, column, _ = m.consumer.Source(sourceLine, sourceColumn-1)
	return strings.Map(spaceForControl, cleanText(file, maxFileNameBytes)), line, column + 1
}

// translate puts each frame of a stack at its origin.
func (m *sourceMap) translate(stack string) string {
	if m == nil {
		return stack
	}
	return cleanText(framePosition.ReplaceAllStringFunc(stack, func(frame string) string {
		position := framePosition.FindStringSubmatch(frame)
		line, _ := strconv.Atoi(position[1])
		column, _ := strconv.Atoi(position[2])
		if file, line, column := m.find(line, column); file != "" {
			return fmt.Sprintf("%s:%d:%d", file, line, column)
		}
		return frame
	}), maxErrorBytes)
}

// Place gives the words with which a SourceError at a byte of a source would begin.
func Place(source string, offset int) string {
	before := source[:offset]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	mistake := &SourceError{Line: 1 + strings.Count(before, "\n"), Column: 1 + utf8.RuneCountInString(line)}
	return mistake.at(readSourceMap(source)).Error()
}
