package script

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

// FuzzValue passes JSON through workflow code. What comes out is JSON, which passing through again does not change.
func FuzzValue(f *testing.F) {
	for _, seed := range []string{
		`[9007199254740993,-0,1e21,"\udc59\u0000",{"__proto__":1,"1":2,"a":1,"a":[]}]`, `"12345678901234567890"`, `1e999`,
	} {
		f.Add([]byte(seed))
	}
	s := newSandbox(f, testLimits)
	program, err := s.Compile(workflow(`return [input]`))
	require.NoError(f, err)
	through := func(value []byte) *End {
		r, turn := s.Start(program, value, testEnv)
		defer r.Close()
		return turn.End
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		if !json.Valid(value) || !utf8.Valid(value) {
			return
		}
		end := through(value)
		if end.Error != nil { // An infinity cannot leave, nor can what is too deep.
			require.Regexp(t, "Infinity|--max-value-depth", end.Error.Message)
			return
		}
		require.True(t, json.Valid(end.Value) && utf8.Valid(end.Value), "%q", end.Value)
		again := through(bytes.Clone(end.Value[1 : len(end.Value)-1]))
		require.Nil(t, again.Error)
		require.Equal(t, string(end.Value), string(again.Value))
	})
}

// FuzzSource checks that any source is either taken, or refused with a position that it has.
func FuzzSource(f *testing.F) {
	for _, seed := range []string{
		workflow(`return 1`), "import a from 'a'", "await new Promise(() => {})", "\n{",
		workflow(`a: for await (const x of [1]) break a`),
	} {
		f.Add(seed)
	}
	limits := testLimits
	limits.Time, limits.MemoryBytes = time.Second, 8<<20
	s := newSandbox(f, limits)
	f.Fuzz(func(t *testing.T, source string) {
		if _, err := s.Compile(source); err != nil && utf8.ValidString(source) {
			var mistake *SourceError
			require.ErrorAs(t, err, &mistake)
			require.True(t, mistake.Line >= 1 && mistake.Column >= 1 && mistake.Line <= 1+len(source))
			require.NotEmpty(t, strings.TrimSpace(mistake.Message))
		}
	})
}

// FuzzSourceMap checks that no map, and no position looked up in it, puts anything but plain text into a stack.
func FuzzSourceMap(f *testing.F) {
	f.Add(secondLine, uint16(2), uint16(1))
	f.Add(`{"version":3,"sections":[{"offset":{"line":1},"map":{"sources":["\u001b"],"mappings":"AAAA"}}]}`,
		uint16(2), uint16(0))
	f.Fuzz(func(t *testing.T, text string, line, column uint16) {
		stack := readSourceMap(withMap("", text)).translate(fmt.Sprintf("at f (%s:%d:%d)", sourceFile, line, column))

		require.Regexp(t, `^at f \(.+:-?\d+:-?\d+\)$`, stack)
		require.True(t, utf8.ValidString(stack) && !strings.ContainsFunc(stack, unicode.IsControl), "%q", stack)
	})
}

// FuzzStartOptions checks that a child's options reach the host as the code gave them, or are refused.
func FuzzStartOptions(f *testing.F) {
	f.Add(" a  b ", "1 2", "", 1e-7, uint8(5))
	f.Add("a\x00b", "__proto__", "\x00", 1e21, uint8(0))
	s := newSandbox(f, testLimits)
	program, err := s.Compile(workflow(`
		const [lane, name, value, delay, priority] = input;
		await workflows.child(null, { lane, delay, priority, labels: { [name]: value } })`))
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, lane, name, value string, delay float64, priority uint8) {
		input, err := json.Marshal([]any{lane, name, value, delay, priority%5 + 1})
		if err != nil || !utf8.ValidString(lane+" "+name+" "+value) {
			return
		}
		r, turn := s.Start(program, input, testEnv)
		defer r.Close()
		if len(turn.Commands) == 0 {
			require.NotNil(t, turn.End.Error)
			return
		}
		require.Equal(t, &StartOptions{
			Lane: lane, Priority: int(priority%5 + 1), Delay: max(delay, 0), Labels: map[string]string{name: value},
		}, turn.Commands[0].Options)
	})
}
