package machine_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/recovery"
	"github.com/satay-go/satay/internal/redaction"
)

// TestScenarios plays the scripts in testdata/scenarios. A script is commands, each followed by the lines, starting
// with "  |", of what it led to. Other indented lines continue a workflow's source. The commands are in scenario.do.
func TestScenarios(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/scenarios/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			t.Parallel()
			want, err := os.ReadFile(path)
			require.NoError(t, err)
			got := playScenario(t, string(want), false)
			if *update {
				want = []byte(got)
				require.NoError(t, os.WriteFile(path, want, 0o644))
			}
			require.Equal(t, string(want), got)
			require.Equal(t, got, playScenario(t, got, true), "with every machine dropped after every step")
		})
	}
}

type scenario struct {
	*service
	*transcript
	paused map[string]bool
}

func playScenario(t *testing.T, text string, forgets bool) string {
	s := &scenario{newService(t, newSandbox(t)), newTranscript(t), map[string]bool{}}
	defer s.close()
	s.forget = func() bool { return forgets }
	s.admit = func(task string) bool { return !s.paused[task] }
	s.opened = s.describeOpening
	s.committed = func(r *run, step *machine.Ready) {
		s.audit(r, step)
		s.describeStep(r, step)
	}
	var commands []string
	for line := range strings.Lines(text) {
		switch {
		case strings.HasPrefix(line, "  |"):
		case strings.HasPrefix(line, " "):
			commands[len(commands)-1] += line
		default:
			commands = append(commands, line)
		}
	}
	for _, command := range commands {
		s.out.WriteString(command)
		if words := strings.Fields(command); len(words) > 0 && words[0] != "#" {
			s.do(parseCommand(command))
			s.runOn()
		}
	}
	return s.out.String()
}

// command is words without spaces. Those with an "=" are options.
type command struct {
	text    string
	words   []string
	options map[string]string
}

func parseCommand(text string) command {
	c := command{text: text, options: map[string]string{}}
	for _, word := range strings.Fields(text) {
		if name, value, isOption := strings.Cut(word, "="); isOption {
			c.options[name] = value
		} else {
			c.words = append(c.words, word)
		}
	}
	return c
}

func (c command) has(flag string) bool { return slices.Contains(c.words[1:], flag) }

func (c command) number(name string) int {
	n, _ := strconv.Atoi(c.options[name])
	return n
}

func (c command) value(name string) json.RawMessage {
	if value, ok := c.options[name]; ok {
		return json.RawMessage(value)
	}
	return nil
}

func (s *scenario) do(c command) {
	switch w := c.words; w[0] {
	case "task":
		policy := machine.Policy{
			Retries: c.number("retries"), BackoffBase: 1, BackoffCap: 60, NoRetryStatuses: []int{402},
			SideEffect: c.has("side_effect"), Idempotent: c.has("idempotent"),
			Timeout: float64(c.number("timeout")), HeartbeatTimeout: float64(c.number("heartbeat")),
			RetryFor: float64(c.number("retry_for")), MaxHold: float64(c.number("max_hold")),
		}
		for name := range strings.SplitSeq(w[1], ",") {
			s.tasks[name] = policy
		}
	case "workflow":
		s.deploy(w[1], module(strings.TrimPrefix(c.text, "workflow "+w[1])))
	case "delete":
		delete(s.tasks, w[1])
		delete(s.newest, w[1])
	case "pause", "resume":
		s.paused[w[1]] = w[0] == "pause"
	case "settings", "place", "merge", "begin":
		s.doLanes(c)
	case "redact":
		s.config.Values.Scrub = redaction.New(redaction.DefaultPatterns, nil)
	case "limit":
		s.config.Limits.Events, s.config.Limits.ChildDepth = c.number("events"), c.number("depth")
	case "start":
		s.doStart(c)
	case "ok", "fail":
		s.doOutcome(c)
	case "accept":
		s.doAccept(s.run(w[1]), w[2])
	case "result", "error", "heartbeat":
		s.doCallback(c)
	case "graceful":
		s.step(s.run(w[1]), requestCancel("asked"))
	case "tick":
		by, err := time.ParseDuration(w[1])
		require.NoError(s.t, err)
		s.now = s.now.Add(by)
		if c.has("then") { // The next command comes before the rows that are now due are offered.
			c.words = w[slices.Index(w, "then")+1:]
			s.do(c)
		}
	case "send":
		s.send(s.run(w[1]), w[2], c.options["key"], w[3])
		if c.has("then") {
			s.do(command{words: w[slices.Index(w, "then")+1:]})
		}
	case "crash":
		s.step(s.run(w[1]), s.crash(s.run(w[1])))
	case "cancel":
		s.step(s.run(w[1]), cancel("asked"))
	case "fork":
		s.doFork(c)
	case "retry":
		s.doRetry(c)
	case "show":
		s.describeRun(s.run(w[1]))
	case "fixture":
		s.keepFixture(w[1], s.run(w[2]))
	default:
		require.Fail(s.t, "unknown command", c.text)
	}
}

func (s *scenario) run(id string) *run {
	require.Contains(s.t, sortedKeys(s.runs), id, s.out.String())
	return s.runs[id]
}

func (s *scenario) doStart(c command) {
	start := &machine.Start{
		Workflow: c.words[2], Input: c.value("input"), Keyed: c.has("keyed"),
		EffectSafety: journal.EffectSafety(c.options["safety"]), Settings: s.Settings(c.words[2]),
		Options: machine.StartOptions{Deadline: float64(c.number("deadline"))},
	}
	for name, into := range map[string]any{"labels": &start.Labels, "stubs": &start.Stubs} {
		if value := c.value(name); value != nil {
			require.NoError(s.t, json.Unmarshal(value, into))
		}
	}
	s.start(c.words[1], start)
}

func (s *scenario) doOutcome(c command) {
	r, call := s.run(c.words[1]), c.words[2]
	require.Contains(s.t, sortedKeys(r.requests), call, s.out.String())
	outcome := &journal.Outcome{Usage: c.value("usage")}
	if c.words[0] == "ok" {
		outcome.Result = json.RawMessage(c.words[3])
	} else {
		outcome.Error = journal.Errorf("Down", "attempt %d", r.requests[call].Number)
		outcome.Status, outcome.Body, outcome.Final = c.number("status"), c.value("body"), c.has("final")
		outcome.RetryAfter = time.Duration(c.number("retry_after")) * time.Second
	}
	s.step(r, s.finishUnder(r, r.requests[call], outcome, machine.BreakerAnswer{Open: c.has("open")}))
}

// doAccept answers 202 to a call's last attempt, whether or not that is still in flight.
func (s *scenario) doAccept(r *run, call string) {
	for _, attempt := range slices.Backward(r.sent) {
		if attempt.Call == call {
			s.step(r, s.finish(r, attempt, &journal.Outcome{Accepted: true}))
			return
		}
	}
	require.Fail(s.t, "no such call was sent", call)
}

// doCallback takes "after_crash" for a callback that is the first input of a run whose attempts were lost.
func (s *scenario) doCallback(c command) {
	r, callback := s.run(c.words[1]), &journal.Callback{Identity: c.words[2], Heartbeat: c.words[0] == "heartbeat"}
	switch c.words[0] {
	case "result":
		callback.Result = json.RawMessage(c.words[3])
	case "error":
		callback.Attempt, callback.Final = c.number("attempt"), c.has("final")
		callback.Error = journal.Errorf("Down", "attempt %d", callback.Attempt)
	}
	if c.has("after_crash") {
		s.step(r, s.crash(r), s.callBack(r, callback))
	} else {
		s.step(r, s.callBack(r, callback))
	}
}

func (s *scenario) doFork(c command) {
	source := s.run(c.words[2])
	cut := recovery.Cut{BeforeTask: c.options["before"], BeforeKey: c.options["key"]}
	if c.value("ordinal") != nil {
		cut.BeforeOrdinal = new(c.number("ordinal"))
	}
	if c.value("seq") != nil {
		cut.ThroughSeq = new(int64(c.number("seq")))
	}
	plan := recovery.Fork{Input: c.value("input"), ReuseResults: c.has("results"), ReuseKeys: c.has("keys")}
	var err error
	if plan.Keep, plan.Before, err = cut.Find(source.events); err == nil {
		_, err = s.fork(c.words[1], source, plan)
	}
	if err != nil {
		var refusal *journal.Refusal
		require.ErrorAs(s.t, err, &refusal)
		require.Equal(s.t, journal.Invalid, refusal.Class)
		s.say("refused with %s: %s", refusal.Code, refusal.Detail)
	}
}

// doRetry tells the plan, and follows it unless it is refused or has "dry". With "mended" it takes the newest code.
func (s *scenario) doRetry(c command) {
	source := s.run(c.words[2])
	plan := recovery.Fork{Retry: &recovery.Retry{From: recovery.From(c.options["from"])}}
	if !c.has("mended") {
		plan.CodeVersion = source.CodeVersion
	}
	if harmless := c.options["harmless"]; harmless != "" {
		plan.Retry.Harmless = strings.Split(harmless, ",")
	}
	draft, err := s.draft(c.words[1], source, plan)
	if err != nil {
		s.say("refused: %s", err)
		return
	}
	review := draft.Review(s, s.now, true)
	s.describePlan(review)
	if !c.has("dry") && (review.Risk == "" && !review.Futile || c.has("force")) {
		s.begin(draft.NewRun)
	}
}

// runOn gives every run what is ready for it, until nothing more happens.
func (s *scenario) runOn() {
	for before := ""; before != s.progress(); {
		before = s.progress()
		for i := 0; i < len(s.order); i++ {
			r := s.order[i]
			for _, in := range s.offers(r) {
				s.step(r, in)
			}
			for _, call := range sortedKeys(r.requests) {
				if attempt := r.requests[call]; attempt.Stub != nil {
					s.step(r, s.finish(r, attempt, attempt.Stub))
				}
			}
		}
	}
}

func (s *scenario) progress() (mark string) {
	for _, r := range s.order {
		mark += fmt.Sprint(len(r.events), r.Status)
	}
	return mark
}
