package tester

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/project"
)

// These bound the report of one failure.
const (
	shownFailures = 30
	shownRuns     = 4
	shownEvents   = 60
)

// inTestTerms takes out the engine's offer of "real", which a test file does not have.
var inTestTerms = strings.NewReplacer(`give it one, or "real" to have it sent`, "give it an outcome")

// entry is an event, and the run that has it.
type entry struct {
	satay.Event
	runID string
}

func readJournal(ctx context.Context, client *satay.Client, runID string) (entries []entry, _ error) {
	for event, err := range client.Events(ctx, runID, satay.ListRunEventsParams{}) {
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry{event, runID})
	}
	return entries, nil
}

// lastOfChain follows continueAsNew.
func lastOfChain(ctx context.Context, client *satay.Client, runID string) (*satay.Run, error) {
	for {
		run, err := client.Get(ctx, runID)
		if err != nil || run.ContinuedAs == nil {
			return run, err
		}
		runID = *run.ContinuedAs
	}
}

// tally is what all the runs of a test did.
type tally struct {
	runs []satay.RunSummary // the oldest first
	// inputs and attempts are by task, and started by workflow.
	inputs            map[string][]any
	attempts, started map[string]int
}

func (t *trial) tally(ctx context.Context) (*tally, error) {
	all := &tally{inputs: map[string][]any{}, attempts: map[string]int{}, started: map[string]int{}}
	for run, err := range t.client.Runs(ctx, satay.ListRunsParams{}) {
		if err != nil {
			return nil, err
		}
		all.runs = append(all.runs, run)
		all.started[run.WorkflowName]++
	}
	slices.Reverse(all.runs)
	var entries []entry
	for i := range all.runs {
		own, err := readJournal(ctx, t.client, all.runs[i].RunID)
		if err != nil {
			return nil, err
		}
		entries = append(entries, own...)
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return a.TS.Compare(b.TS) })
	for i := range entries {
		e := &entries[i]
		if task := valueOf(e.Payload.TaskName); e.Type == satay.EventTypeTaskScheduled {
			all.inputs[task] = append(all.inputs[task], decode(e.Payload.InputRef))
		} else if e.Type == satay.EventTypeTaskAttemptStarted {
			all.attempts[task]++
		}
	}
	return all, nil
}

// judge compares what happened with what the test expects.
func (t *trial) judge(ctx context.Context, result *Result) (err error) {
	if result.run, err = lastOfChain(ctx, t.client, t.runID); err != nil {
		return err
	}
	all, err := t.tally(ctx)
	if err != nil {
		return err
	}
	t.judgeStubs(all)
	t.judgeRun(result.run)
	t.judgeCounts(all)
	isOther := func(failure string) bool { return !strings.HasPrefix(failure, "result") }
	result.onlyResultDiffers = !slices.ContainsFunc(t.failures, isOther)
	if more := len(t.failures) - shownFailures; more > 0 {
		t.failures = append(t.failures[:shownFailures], fmt.Sprintf("and %d more", more))
	}
	if len(t.failures) > 0 {
		result.Details, err = t.details(ctx, result.run, all)
	}
	return err
}

// judgeStubs fails a test with a stub that is missing or misspelt, whatever it expects.
func (t *trial) judgeStubs(all *tally) {
	defined := t.project.Names(satay.DefinitionKindTask)
	for _, task := range slices.Sorted(maps.Keys(t.test.Stubs)) {
		if !slices.Contains(defined, task) && len(all.inputs[task]) == 0 {
			t.failf("stubs: the project has no task %q, and none was called; %s", task, project.Suggest(task, defined))
		}
	}
	if unmatched := t.stubs.firstUnmatched(); unmatched != "" {
		t.failf("stubs: %s", unmatched)
	}
	for i := range all.runs {
		if err := all.runs[i].Error; err != nil && err.Type == journal.UnstubbedTaskError {
			t.failf("stubs: %s: %s", err.Type, inTestTerms.Replace(err.Message))
			return
		}
	}
}

func (t *trial) judgeRun(run *satay.Run) {
	want := &t.test.Expect
	if string(run.Status) != want.Status {
		t.failf("status: expected %s, got %s", want.Status, run.Status)
		return
	}
	if want.Result != nil {
		t.failures = append(t.failures, differences("result", decode(want.Result), decode(run.Result))...)
	}
	if got := valueOf(run.Error); want.Error != nil {
		if run.Error == nil || want.Error.Type != "" && want.Error.Type != got.Type {
			t.failf("error.type: expected %s, got %s", cmp.Or(want.Error.Type, "one"), cmp.Or(got.Type, "no error"))
		}
		if !strings.Contains(got.Message, want.Error.Message) {
			t.failf("error.message: expected it to hold %q, got %q", want.Error.Message, got.Message)
		}
	}
	if elapsed := valueOf(cmp.Or(run.FinishedAt, &t.now)).Sub(t.began); want.Elapsed != nil &&
		elapsed != duration(*want.Elapsed) {
		t.failf("elapsed: expected %s, got %s", span(duration(*want.Elapsed)), span(elapsed))
	}
}

func (t *trial) judgeCounts(all *tally) {
	want := &t.test.Expect
	tasks := slices.AppendSeq(t.project.Names(satay.DefinitionKindTask), maps.Keys(t.test.Stubs))
	// A misspelt name would pass for one that was never called.
	isKnown := func(field, name string, known []string) bool {
		if !slices.Contains(known, name) {
			t.failf("%s: there is no %q; %s", field, name, project.Suggest(name, known))
		}
		return slices.Contains(known, name)
	}
	for _, task := range slices.Sorted(maps.Keys(want.Calls)) {
		inputs := append([]any{}, all.inputs[task]...)
		switch list, isList := decode(want.Calls[task]).([]any); {
		case !isKnown("calls", task, tasks):
		case isList:
			t.failures = append(t.failures, differences("calls."+task, list, inputs)...)
		case string(want.Calls[task]) != fmt.Sprint(len(inputs)):
			t.failf("calls.%s: expected %s, got %d, in %d attempt(s), with the inputs %s",
				task, want.Calls[task], len(inputs), all.attempts[task], show(inputs))
		}
	}
	compare := func(field string, want, got map[string]int, known []string) {
		for _, name := range slices.Sorted(maps.Keys(want)) {
			if isKnown(field, name, known) && want[name] != got[name] {
				t.failf("%s.%s: expected %d, got %d", field, name, want[name], got[name])
			}
		}
	}
	compare("attempts", want.Attempts, all.attempts, tasks)
	compare("runs", want.Runs, all.started, t.project.Names(satay.DefinitionKindWorkflow))
}

// details gives how the run ended, what was left undone, and the timelines of the runs that say most.
func (t *trial) details(ctx context.Context, run *satay.Run, all *tally) (string, error) {
	lines := slices.Clone(t.notes)
	if run.Status == satay.RunStatusCompleted {
		lines = append(lines, "The result: "+show(decode(run.Result)))
	}
	for event, err := range t.client.Unread(ctx, satay.ListUnreadEventsParams{}) {
		if err != nil {
			return "", err
		}
		lines = append(lines, fmt.Sprintf(`No wait took the event %q. One that is for a child needs its key, or "to: any".`,
			event.EventType))
	}
	rank := func(r *satay.RunSummary) int {
		return slices.Index([]bool{r.RunID == run.RunID, r.Status != satay.RunStatusCompleted, true}, true)
	}
	runs := slices.Clone(all.runs)
	slices.SortStableFunc(runs, func(a, b satay.RunSummary) int { return rank(&a) - rank(&b) })
	for i := range min(len(runs), shownRuns) {
		timeline, err := satay.Read(t.client.API.GetRunTimeline(ctx, runs[i].RunID, nil))
		if err != nil {
			return "", err
		}
		lines = append(lines, "")
		if err := runs[i].Error; err != nil {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s: %s: %s\n%s",
				runs[i].WorkflowName, err.Type, err.Message, valueOf(err.Stack))))
		}
		events := strings.Split(strings.TrimSpace(string(timeline)), "\n")
		if over := len(events) - shownEvents; over > 1 {
			events = slices.Replace(events, shownEvents/3, shownEvents/3+over, fmt.Sprintf("  … %d more", over))
		}
		lines = append(lines, events...)
	}
	if more := len(runs) - shownRuns; more > 0 {
		lines = append(lines, "", fmt.Sprintf("The test had %d more run(s).", more))
	}
	return inTestTerms.Replace(strings.TrimSpace(strings.Join(lines, "\n"))), nil
}
