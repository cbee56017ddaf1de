package server

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"
	"github.com/prometheus/common/model"
)

// Size is a flag's number of bytes, written as 16MiB, 500kB or 1024.
type Size int

// UnmarshalText reads a size above 0.
func (s *Size) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	if err != nil || bytes == 0 || bytes > math.MaxInt {
		return fmt.Errorf("%q is not a size; use a number of bytes above 0, or one like 512KiB or 16MiB", text)
	}
	*s = Size(bytes)
	return nil
}

func (s Size) String() string {
	return strings.NewReplacer(".0 ", "", " ", "").Replace(humanize.IBytes(uint64(s)))
}

// Count is a flag's whole number above 0.
type Count int

// UnmarshalText reads a count.
func (c *Count) UnmarshalText(text []byte) error {
	count, err := strconv.Atoi(string(text))
	if err != nil || count < 1 {
		return fmt.Errorf("%q is not a whole number above 0", text)
	}
	*c = Count(count)
	return nil
}

// Duration is a flag's length of time, written as 20s, 1m30s, or a number of seconds.
type Duration time.Duration

// UnmarshalText reads a duration that is not negative.
func (d *Duration) UnmarshalText(text []byte) error {
	written := string(text)
	if _, err := strconv.ParseFloat(written, 64); err == nil {
		written += "s"
	}
	parsed, err := time.ParseDuration(written)
	if err != nil || parsed < 0 {
		return fmt.Errorf("%q is not a duration; use a number of seconds, or one like 500ms, 20s or 2h", text)
	}
	*d = Duration(parsed)
	return nil
}

// Retention is how long ended runs are kept, written as 30d or 1d12h, or 0 for ever. Unlike a Duration it needs a
// unit: whoever writes 30 means days, and would lose everything older than half a minute.
type Retention time.Duration

// minRetention leaves a caller who waits for a run the time to read its result.
const minRetention = time.Second

// UnmarshalText reads a retention.
func (r *Retention) UnmarshalText(text []byte) error {
	parsed, err := model.ParseDuration(cmp.Or(string(text), "0"))
	if err != nil || parsed != 0 && time.Duration(parsed) < minRetention {
		return fmt.Errorf("%q is not a retention; use a whole number and a unit (s, m for minutes, h, d, w or y), "+
			"like 30d or 1d12h, of at least 1s, or 0 to keep everything", text)
	}
	*r = Retention(parsed)
	return nil
}

// Switch is a flag that is on when it is given alone, and also takes a word such as on or off.
type Switch bool

var switchWords = map[string]Switch{
	"on": true, "true": true, "yes": true, "1": true, "off": false, "false": false, "no": false, "0": false, "": false,
}

// IsBool tells kong that the flag needs no value.
func (s *Switch) IsBool() bool { return true }

// Decode reads the flag's value, whether it follows "=" or a space.
func (s *Switch) Decode(ctx *kong.DecodeContext) error {
	next := ctx.Scan.Peek()
	word := fmt.Sprint(next.Value)
	value, known := switchWords[strings.ToLower(word)]
	switch {
	case known && !next.IsEOL():
		ctx.Scan.Pop()
		*s = value
	case next.Type == kong.FlagValueToken:
		return fmt.Errorf("must be on or off, not %q", word)
	default:
		*s = true
	}
	return nil
}
