package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/xhit/go-str2duration/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/satay-go/satay/internal/journal"
)

// input is the flags that give a workflow's input.
type input struct {
	Input     *string `xor:"input" placeholder:"JSON" help:"The input."`
	InputFile *string `xor:"input" placeholder:"FILE" predictor:"file" help:"A JSON file with the input, or - for stdin."`
}

// readValue reads the JSON that was given to a flag, or in the file given to its twin. It is nil if neither was given.
func readValue(ctx context.Context, flag string, text, path *string) (json.RawMessage, error) {
	switch {
	case text != nil:
		value, err := parseValue([]byte(*text))
		if err != nil {
			return nil, &exitError{fmt.Errorf(`%s %w; text is written '"like this"', and a file goes to %s-file`,
				flag, err, flag), exitUsage}
		}
		return value, nil
	case path == nil:
		return nil, nil
	}
	name, saved, err := readFile(ctx, *path)
	if err != nil {
		return nil, fmt.Errorf("%s-file: %w", flag, err)
	}
	value, err := parseValue(saved)
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	return value, nil
}

// readFile reads stdin if path is "-". name is what to call it in a message.
func readFile(ctx context.Context, path string) (name string, data []byte, err error) {
	name, read := path, func() ([]byte, error) { return os.ReadFile(path) }
	if path == "-" {
		name, read = "stdin", func() ([]byte, error) { return io.ReadAll(os.Stdin) }
	}
	data, err = interruptibly(ctx, read)
	return name, data, err
}

// interruptibly lets Ctrl-C end a command that waits on a terminal or a pipe. The read ends with the process.
func interruptibly(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// parseValue checks that text is one JSON value. Its errors give a place and never quote the text, which may be secret.
func parseValue(saved []byte) (value json.RawMessage, err error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("is not UTF-8; save it as UTF-8, or as UTF-16 with a byte-order mark")
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errors.New("is empty, and must be JSON such as null or {}")
	}
	// The added space tells a text that ends too soon from one whose last character is wrong.
	err = json.Unmarshal(append(text, ' '), &value)
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return value, err
	}
	if syntax.Offset > int64(len(text)) {
		return nil, errors.New("is not JSON: it ends too soon")
	}
	before, rest := text[:syntax.Offset-1], text[syntax.Offset-1:]
	return nil, fmt.Errorf("is not JSON: %s at line %d, column %d", journal.JSONMistake(before, rest),
		1+bytes.Count(before, []byte("\n")), 1+utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]))
}

// label is a flag written name=value. Without any "=", it may be written name:value as in the API.
type label struct{ name, value string }

func (l *label) UnmarshalText(text []byte) error {
	at := bytes.IndexByte(text, '=')
	if at < 0 {
		at = bytes.IndexByte(text, ':')
	}
	if at < 1 {
		return errors.New("write a label as name=value")
	}
	l.name, l.value = string(text[:at]), string(text[at+1:])
	return nil
}

// moment is a flag written as an RFC 3339 time, or as how long ago it was.
type moment time.Time

func (m *moment) UnmarshalText(text []byte) error {
	at, err := time.Parse(time.RFC3339, string(text))
	if err != nil {
		ago, err := str2duration.ParseDuration(string(text))
		if err != nil || ago < 0 {
			return fmt.Errorf("%q is not a time like 2026-01-31T09:00:00Z, or a time ago like 90m or 7d", text)
		}
		at = time.Now().Add(-ago)
	}
	*m = moment(at.UTC())
	return nil
}

// instant is a flag written as an RFC 3339 time.
type instant time.Time

func (i *instant) UnmarshalText(text []byte) error {
	if (*time.Time)(i).UnmarshalText(text) != nil {
		return fmt.Errorf("%q is not a time like 2026-01-31T09:00:00Z or 2026-01-31T17:00:00+08:00", text)
	}
	return nil
}

// seconds is a flag written as a number of seconds, or with units up to days and weeks.
type seconds float64

func (s *seconds) UnmarshalText(text []byte) error {
	written := string(text)
	if _, err := strconv.ParseFloat(written, 64); err == nil {
		written += "s"
	}
	length, err := str2duration.ParseDuration(written)
	if err != nil || length < 0 {
		return fmt.Errorf("%q is not a number of seconds, or a length of time like 90s, 1h30m or 7d", text)
	}
	*s = seconds(length.Seconds())
	return nil
}
