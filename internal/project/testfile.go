package project

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// Test is one entry of a *.test.yaml file. Its JSON has the file's names, and its times are in seconds from its start.
type Test struct {
	File string `json:"-"`
	Line int    `json:"-"`

	Name     string          `json:"name"`
	Workflow string          `json:"workflow"`
	RunID    string          `json:"run_id,omitempty"`
	Now      time.Time       `json:"now,omitzero"`
	Input    json.RawMessage `json:"input,omitempty"`

	Stubs     map[string][]Outcome `json:"stubs,omitempty"`
	Events    []TestEvent          `json:"events,omitempty"`
	Starts    []TestStart          `json:"starts,omitempty"`
	Cancel    *TestCancel          `json:"cancel,omitempty"`
	StopAfter *float64             `json:"stop_after,omitempty"`
	Expect    Expectation          `json:"expect"`
}

// Outcome is that of one attempt: a Result or an Error. With an Input, it is only for calls that have that input.
type Outcome struct {
	Input  json.RawMessage `json:"input,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *OutcomeError   `json:"error,omitempty"`
}

// OutcomeError is the API's StubError.
type OutcomeError struct {
	Status  int             `json:"status,omitempty"`
	Body    json.RawMessage `json:"body,omitempty"`
	Type    string          `json:"type,omitempty"`
	Message string          `json:"message,omitempty"`
	Final   bool            `json:"final,omitempty"`
}

// Where a TestEvent goes.
const (
	ToRun = "run" // to the inbox of the test's run
	ToAny = "any" // to whichever run waits for it first
)

// TestEvent is an event that a test sends. To is "" for ToAny with a Key, and for ToRun without.
type TestEvent struct {
	After     float64         `json:"after"`
	EventType string          `json:"event_type"`
	Key       string          `json:"key,omitempty"`
	Payload   json.RawMessage `json:"payload,omitempty"`
	To        string          `json:"to,omitempty"`
}

// TestStart is a further start, by default of the test's workflow.
type TestStart struct {
	After    float64         `json:"after"`
	Workflow string          `json:"workflow,omitempty"`
	Input    json.RawMessage `json:"input,omitempty"`
}

// TestCancel cancels the test's run.
type TestCancel struct {
	After    float64 `json:"after"`
	Graceful bool    `json:"graceful,omitempty"`
}

// Expectation is what must hold at a test's end. Calls, Attempts and Runs count over all of its runs.
type Expectation struct {
	Status string          `json:"status"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *ExpectedError  `json:"error,omitempty"`
	// Calls has, for each task, a count or the list of inputs.
	Calls    map[string]json.RawMessage `json:"calls,omitempty"`
	Attempts map[string]int             `json:"attempts,omitempty"`
	Runs     map[string]int             `json:"runs,omitempty"`
	Elapsed  *float64                   `json:"elapsed,omitempty"`
}

// ExpectedError has an error's type, and a part of its message.
type ExpectedError struct {
	Type    string `json:"type,omitempty"`
	Message string `json:"message,omitempty"`
}

// maxTestSeconds is a hundred years, which keeps every time of a test within a time.Duration.
const maxTestSeconds = 100 * 365 * 24 * 60 * 60

var testStatuses = []string{"completed", "failed", "cancelled", "waiting", "queued", "running"}

// ParseTests reads the text of a test file: a list of tests, or one alone.
func ParseTests(file string, text []byte) (tests []Test, _ []Mistake) {
	r := newReader(file, text, Options{})
	r.noVariables = true
	lines := map[string]int{}
	for _, node := range r.oneOrMore(r.document(text)) {
		test := r.test(node)
		if first, repeated := lines[test.Name]; repeated && test.Name != "" {
			r.failf(node, "the test on line %d has the same name; give each its own", first)
		}
		lines[test.Name], tests = node.Line, append(tests, test)
	}
	if len(tests)+len(r.mistakes) == 0 {
		r.failf(&yaml.Node{}, `has no tests; begin each with "- name:"`)
	}
	if len(r.mistakes) > 0 {
		return nil, tidy(r.mistakes)
	}
	return tests, nil
}

// oneOrMore gives the items of a list, and takes anything else for a list of one.
func (r *reader) oneOrMore(node *yaml.Node) (items []*yaml.Node) {
	if node = r.follow(node); isNull(node) {
		return nil
	}
	if node.Kind != yaml.SequenceNode {
		return []*yaml.Node{node}
	}
	for _, item := range node.Content {
		items = append(items, r.follow(item))
	}
	return items
}

// record is a mapping whose names are known.
type record struct {
	*reader
	node   *yaml.Node
	what   string
	values map[string]*yaml.Node
	// sound says that the mapping was read without a mistake, so that what it lacks is really missing.
	sound bool
}

func (r *reader) record(node *yaml.Node, what string, known ...string) record {
	values, before := map[string]*yaml.Node{}, len(r.mistakes)
	for _, m := range r.members(node, what) {
		if name := m.key.Value; slices.Contains(known, name) {
			values[name] = m.value
		} else if !strings.HasPrefix(name, "x-") {
			r.failf(m.key, "%s has no field %.64q; %s", what, name, Suggest(name, known))
		}
	}
	return record{r, node, what, values, len(r.mistakes) == before}
}

// get gives a field's node, which is null if it is left out.
func (f record) get(name string) *yaml.Node {
	if node := f.values[name]; node != nil {
		return node
	}
	return &yaml.Node{}
}

// fieldOf gives a field's value, or zero if it is left out. One that is there and empty is a mistake, since a test
// would then check less than it seems to.
func fieldOf[T any](f record, name string) (value T) {
	if node := f.values[name]; node != nil {
		value, _ = f.scalar(node, reflect.TypeFor[T]().Kind(), name).(T)
	}
	return value
}

func (f record) required(name string) string {
	before := len(f.mistakes)
	text := fieldOf[string](f, name)
	if text == "" && f.sound && len(f.mistakes) == before {
		f.failf(f.node, "%s needs %q", f.what, name)
	}
	return text
}

func (f record) choice(name string, choices ...string) string {
	text := fieldOf[string](f, name)
	if text != "" && !slices.Contains(choices, text) {
		f.failf(f.get(name), "%s cannot be %.64q; %s", name, text, Suggest(text, choices))
	}
	return text
}

func (f record) json(name string) json.RawMessage {
	if node := f.values[name]; node != nil {
		return f.appendJSON(nil, node)
	}
	return nil
}

func (f record) seconds(name string) float64 {
	seconds := fieldOf[float64](f, name)
	if seconds < 0 || seconds > maxTestSeconds {
		f.failf(f.get(name), "%s must be from 0 to a hundred years", name)
	}
	return seconds
}

func (f record) optionalSeconds(name string) *float64 {
	if f.values[name] == nil {
		return nil
	}
	return new(f.seconds(name))
}

func (r *reader) test(node *yaml.Node) Test {
	f := r.record(node, "a test",
		"name", "workflow", "run_id", "now", "input", "stubs", "events", "starts", "cancel", "stop_after", "expect")
	t := Test{
		File: r.file, Line: node.Line, Name: f.required("name"), Workflow: f.required("workflow"),
		RunID: fieldOf[string](f, "run_id"), Input: f.json("input"), StopAfter: f.optionalSeconds("stop_after"),
		Stubs: map[string][]Outcome{}, Expect: r.expectation(f.get("expect")),
	}
	if isNull(f.get("expect")) && f.sound {
		r.failf(node, `a test needs "expect", such as expect: {status: completed}`)
	}
	if now := fieldOf[string](f, "now"); now != "" {
		var err error
		if t.Now, err = time.Parse(time.RFC3339, now); err != nil || t.Now.Year() < 1971 || t.Now.Year() > 8000 {
			r.failf(f.get("now"), "now must be a time after 1970 with its zone, such as 2026-03-01T09:00:00Z")
		}
	}
	for _, m := range r.members(f.get("stubs"), "stubs") {
		for _, outcome := range r.oneOrMore(m.value) {
			t.Stubs[m.key.Value] = append(t.Stubs[m.key.Value], r.outcome(outcome))
		}
		if t.Stubs[m.key.Value] == nil {
			r.failf(m.key, "a stub needs an outcome, such as [{result: null}]")
		}
	}
	for _, item := range r.oneOrMore(f.get("events")) {
		e := r.record(item, "an event", "after", "event_type", "key", "payload", "to")
		t.Events = append(t.Events, TestEvent{
			e.seconds("after"), e.required("event_type"), fieldOf[string](e, "key"), e.json("payload"),
			e.choice("to", ToRun, ToAny),
		})
	}
	for _, item := range r.oneOrMore(f.get("starts")) {
		s := r.record(item, "a start", "after", "workflow", "input")
		t.Starts = append(t.Starts, TestStart{s.seconds("after"), fieldOf[string](s, "workflow"), s.json("input")})
	}
	if cancel := f.values["cancel"]; cancel != nil {
		c := r.record(cancel, "cancel", "after", "graceful")
		t.Cancel = &TestCancel{c.seconds("after"), fieldOf[bool](c, "graceful")}
	}
	return t
}

func (r *reader) outcome(node *yaml.Node) Outcome {
	if node.Kind == yaml.ScalarNode {
		r.failf(node, "an outcome is {result: VALUE} or {error: {status: STATUS}}; a test sends no real request")
		return Outcome{}
	}
	f := r.record(node, "an outcome", "input", "result", "error")
	o := Outcome{Input: f.json("input"), Result: f.json("result")}
	if f.sound && (o.Result == nil) == (f.values["error"] == nil) {
		r.failf(node, `an outcome needs exactly one of "result" and "error"; begin each outcome with a dash`)
	}
	if f.values["error"] == nil {
		return o
	}
	before := len(r.mistakes)
	e := r.record(f.get("error"), "an error", "status", "body", "type", "message", "final")
	o.Error = &OutcomeError{
		int(fieldOf[int64](e, "status")), e.json("body"), fieldOf[string](e, "type"), fieldOf[string](e, "message"),
		fieldOf[bool](e, "final"),
	}
	if status := o.Error.Status; len(r.mistakes) == before && (status < 300 || status > 599) &&
		(status != 0 || o.Error.Type == "") {
		r.failf(node, `an error needs a "status" from 300 to 599, or a "type"`)
	}
	return o
}

func (r *reader) expectation(node *yaml.Node) Expectation {
	f := r.record(node, "expect", "status", "result", "error", "calls", "attempts", "runs", "elapsed")
	x := Expectation{
		Status: f.choice("status", testStatuses...), Result: f.json("result"), Elapsed: f.optionalSeconds("elapsed"),
		Calls: map[string]json.RawMessage{}, Attempts: map[string]int{}, Runs: map[string]int{},
	}
	if failure := f.values["error"]; failure != nil {
		e := r.record(failure, "an expected error", "type", "message")
		x.Error = &ExpectedError{fieldOf[string](e, "type"), fieldOf[string](e, "message")}
	}
	if x.Status == "" && x.Error != nil {
		x.Status = "failed"
	} else if x.Status == "" {
		x.Status = "completed"
	}
	for _, m := range r.members(f.get("calls"), "calls") {
		if m.value.Kind == yaml.SequenceNode {
			x.Calls[m.key.Value] = r.appendJSON(nil, m.value)
		} else {
			x.Calls[m.key.Value], _ = marshal(r.count(m.value, "each of calls, unless it is a list of inputs,"))
		}
	}
	for name, counts := range map[string]map[string]int{"attempts": x.Attempts, "runs": x.Runs} {
		for _, m := range r.members(f.get(name), name) {
			counts[m.key.Value] = r.count(m.value, "each of "+name)
		}
	}
	return x
}

func (r *reader) count(node *yaml.Node, what string) int {
	n, _ := r.scalar(node, reflect.Int, what).(int64)
	return int(n)
}
