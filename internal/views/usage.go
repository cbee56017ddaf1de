package views

import (
	"bytes"
	"encoding/json"
	"math/big"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/satay-go/satay/internal/journal"
)

// maxDigits bounds the text and the exponent of a number that is summed. It admits every float64, and keeps a handler's
// 1e999999999 from being written out.
const maxDigits = 400

// Usage is the totals of a run's usage entries. Each is a JSON object with the sum of every numeric member.
type Usage struct {
	// Total is Own, which the run spent itself, plus Copied, which a fork's source spent before the cut.
	Total, Own, Copied json.RawMessage
	// Children is a third part of Total, which only a Tally gives.
	Children json.RawMessage
	// ByTask and ByModel split Total, in the order of first use. An entry with no string "model" is in no model's share.
	ByTask, ByModel []Share
}

// Share is the total of one task or model.
type Share struct {
	Name  string
	Total json.RawMessage
}

// totalUsage sums a journal's usage. The events up to copiedThrough are a fork's copies.
func totalUsage(events []journal.Event, copiedThrough int64) Usage {
	usage := tallyOf(events, copiedThrough).Usage()
	usage.Children = nil
	return usage
}

// Tally sums the usage of a run and of its descendants.
type Tally struct {
	total, own, copied, children, byTask, byModel sum
}

// NewTally begins with the usage of the run whose tree and journal it is given.
func NewTally(tree *RunTree, outline []journal.Event) *Tally {
	if tree.Fork == nil {
		return tallyOf(outline, 0)
	}
	return tallyOf(outline, tree.Fork.Seq)
}

func tallyOf(events []journal.Event, copiedThrough int64) *Tally {
	t := &Tally{}
	for i := range events {
		if e := &events[i]; e.Seq <= copiedThrough {
			t.add(e, &t.copied)
		} else {
			t.add(e, &t.own)
		}
	}
	return t
}

// AddChild adds the journal of a descendant.
func (t *Tally) AddChild(outline []journal.Event) {
	for i := range outline {
		t.add(&outline[i], &t.children)
	}
}

func (t *Tally) add(e *journal.Event, part *sum) {
	for _, entry := range readEntries(e.Usage()) {
		t.total.add(&entry.sum)
		part.add(&entry.sum)
		t.byTask.member(e.Body.(journal.AboutCall).Subject().TaskName).add(&entry.sum)
		if entry.model != "" {
			t.byModel.member(entry.model).add(&entry.sum)
		}
	}
}

// Usage gives the totals so far.
func (t *Tally) Usage() Usage {
	return Usage{
		Total: t.total.appendObject(nil), Own: t.own.appendObject(nil), Copied: t.copied.appendObject(nil),
		Children: t.children.appendObject(nil), ByTask: t.byTask.shares(), ByModel: t.byModel.shares(),
	}
}

// sum is the total of the numbers found at one place in usage entries, and of those within the objects found there.
type sum struct {
	number  *big.Rat // nil if there was none
	names   []string // of members, in the order first seen
	members map[string]*sum
}

func (s *sum) member(name string) *sum {
	if s.members[name] == nil {
		if s.members == nil {
			s.members = map[string]*sum{}
		}
		s.names, s.members[name] = append(s.names, name), &sum{}
	}
	return s.members[name]
}

func (s *sum) add(other *sum) {
	if other.number != nil {
		if s.number == nil {
			s.number = new(big.Rat)
		}
		s.number.Add(s.number, other.number)
	}
	for _, name := range other.names {
		s.member(name).add(other.members[name])
	}
}

func (s *sum) shares() []Share {
	shares := make([]Share, len(s.names))
	for i, name := range s.names {
		shares[i] = Share{Name: name, Total: s.members[name].appendObject(nil)}
	}
	return shares
}

// appendObject writes the members' totals. A name that held both numbers and objects shows the sum of the numbers.
func (s *sum) appendObject(out []byte) []byte {
	out = append(out, '{')
	for i, name := range s.names {
		if i > 0 {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, name) // The decoder made it valid UTF-8.
		out = append(out, ':')
		if member := s.members[name]; member.number == nil {
			out = member.appendObject(out)
		} else {
			places, _ := member.number.FloatPrec() // A sum of decimals is a decimal, so this is exact.
			out = append(out, member.number.FloatString(places)...)
		}
	}
	return append(out, '}')
}

// entry is the numbers of one usage entry.
type entry struct {
	sum
	model string
}

// readEntries reads the objects in a usage list. The journal holds only valid JSON; anything else ends the list.
func readEntries(list []byte) (entries []entry) {
	if len(list) == 0 {
		return nil
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(list), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != ']' {
		if d.PeekKind() != '{' {
			err = d.SkipValue()
			continue
		}
		var e entry
		e.model, err = e.readObject(d)
		entries = append(entries, e)
	}
	return entries
}

// readObject adds the numbers of the decoder's next value, an object, and returns its "model" if that is a string.
func (s *sum) readObject(d *jsontext.Decoder) (model string, err error) {
	_, err = d.ReadToken()
	for err == nil && d.PeekKind() != '}' {
		var token jsontext.Token
		if token, err = d.ReadToken(); err != nil {
			return model, err
		}
		var found sum
		name := token.String()
		switch kind := d.PeekKind(); {
		case kind == '{':
			_, err = found.readObject(d)
		case kind == '0':
			var text jsontext.Value
			text, err = d.ReadValue()
			found.number = parseNumber(text)
		case kind == '"' && name == "model":
			token, err = d.ReadToken()
			model = token.String()
		default:
			err = d.SkipValue()
		}
		if found.number != nil || len(found.names) > 0 {
			s.member(name).add(&found)
		}
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return model, err
}

// parseNumber reads a JSON number exactly, or gives nil if it is beyond maxDigits.
func parseNumber(text []byte) *big.Rat {
	if len(text) > maxDigits {
		return nil
	}
	if at := bytes.IndexAny(text, "eE"); at >= 0 {
		if exponent, err := strconv.Atoi(string(text[at+1:])); err != nil || exponent > maxDigits || exponent < -maxDigits {
			return nil
		}
	}
	number, _ := new(big.Rat).SetString(string(text))
	return number
}
