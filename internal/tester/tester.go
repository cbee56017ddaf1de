// Package tester runs a project's test files. Each test has the real service to itself, within this process, and is
// driven through the API while the clock skips from one due time to the next.
package tester

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/xhit/go-str2duration/v2"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/project"
	"github.com/satay-go/satay/internal/server"
)

const (
	// maxSkips and patience end a test whose workflow loops for ever, with timers or without.
	maxSkips = 10_000
	patience = time.Minute
)

// Result is how one test went.
type Result struct {
	Test *project.Test
	// Failures is empty if the test passed. Details then is too, and otherwise has the error and the timelines.
	Failures []string
	Details  string
	Took     time.Duration

	run               *satay.Run // the last of the test's chain, if it started
	onlyResultDiffers bool
}

// RefusedError is the error of a project that the service does not take.
type RefusedError []project.Mistake

func (r RefusedError) Error() string { return fmt.Sprintf("%d mistake(s); no test was run", len(r)) }

// trial is one test in progress.
type trial struct {
	project *project.Project
	test    *project.Test
	service *server.Offline
	client  *satay.Client
	stubs   *stubs
	// began and now are on the test's clock.
	began, now time.Time
	runID      string

	failures []string
	// notes help to explain a failure, and are none themselves.
	notes []string
}

func (t *trial) failf(format string, args ...any) {
	t.failures = append(t.failures, fmt.Sprintf(format, args...))
}

// Run runs one test. An error says that it could not be run, and is no verdict on it.
func Run(ctx context.Context, p *project.Project, test *project.Test) (_ *Result, err error) {
	started := time.Now()
	t := &trial{project: p, test: test, stubs: newStubs(test.Stubs), began: clock.Origin}
	if !test.Now.IsZero() {
		t.began = test.Now.Truncate(time.Microsecond)
	}
	t.now = t.began
	if t.service, err = server.OpenOffline(ctx, &server.OfflineOptions{Now: t.began, Answer: t.stubs.answer}); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, t.service.Close()) }()
	if t.client, err = satay.New(server.OfflineURL, "", satay.WithHTTPClient(t.service)); err != nil {
		return nil, err
	}
	report, err := p.Offline(slices.Sorted(maps.Keys(t.stubs.byInput))).Deploy(ctx, t.client, project.Request{})
	if err != nil {
		return nil, err
	} else if len(report.Mistakes) > 0 {
		return nil, RefusedError(report.Mistakes)
	}

	playing, stop := context.WithTimeout(ctx, patience)
	defer stop()
	if err := t.play(playing); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if playing.Err() != nil {
		t.failf("the test was stopped after %s of real time; does the workflow loop without ever waiting?", patience)
	} else if err != nil {
		t.failf("%v", err)
	}
	result := &Result{Test: test}
	if t.runID != "" {
		if err := t.judge(ctx, result); err != nil {
			return nil, err
		}
	}
	result.Failures, result.Took = t.failures, time.Since(started)
	return result, nil
}

// action is something that a test does at a time.
type action struct {
	after float64
	what  string
	do    func(context.Context) error
}

func (t *trial) actions() (all []action) {
	for _, s := range t.test.Starts {
		workflow := cmp.Or(s.Workflow, t.test.Workflow)
		all = append(all, action{s.After, "the start of " + workflow, func(ctx context.Context) error {
			_, err := t.start(ctx, workflow, s.Input, "")
			return err
		}})
	}
	for _, e := range t.test.Events {
		all = append(all, action{e.After, "the event " + e.EventType, func(ctx context.Context) (err error) {
			request := satay.SendEventRequest{EventType: e.EventType, Key: orNil(e.Key), Payload: e.Payload}
			if e.To == project.ToAny || e.To == "" && e.Key != "" {
				_, err = t.client.Send(ctx, request, "")
			} else {
				_, err = t.client.SendTo(ctx, t.runID, request, "")
			}
			return err
		}})
	}
	if c := t.test.Cancel; c != nil {
		all = append(all, action{c.After, "the cancel", func(ctx context.Context) error {
			_, err := t.client.Cancel(ctx, t.runID, satay.CancelRunRequest{Graceful: &c.Graceful})
			return err
		}})
	}
	slices.SortStableFunc(all, func(a, b action) int { return cmp.Compare(a.after, b.after) })
	return all
}

func (t *trial) start(ctx context.Context, workflow string, input []byte, runID string) (string, error) {
	if known := t.project.Names(satay.DefinitionKindWorkflow); !slices.Contains(known, workflow) {
		return "", fmt.Errorf("the project has no workflow %q; %s", workflow, project.Suggest(workflow, known))
	}
	run, err := t.client.Start(ctx, satay.StartRunRequest{
		Workflow: workflow, Input: input, RunID: orNil(runID), Stubs: &t.stubs.forStart,
	})
	if err != nil {
		return "", fmt.Errorf("start %s: %w", workflow, err)
	}
	return run.RunID, nil
}

// play starts the run, and lets time pass until nothing more can happen or the test says to stop.
func (t *trial) play(ctx context.Context) (err error) {
	if t.runID, err = t.start(ctx, t.test.Workflow, t.test.Input, t.test.RunID); err != nil {
		return err
	}
	actions := t.actions()
	for range maxSkips + len(actions) + 1 { // One more finds that nothing is left.
		next, err := t.service.NextDue(ctx)
		if err != nil {
			return err
		}
		// What comes due at the very time of an action goes first.
		acts := len(actions) > 0 && (next.IsZero() || t.at(actions[0].after).Before(next))
		if acts {
			next = t.at(actions[0].after)
		}
		if stop := t.test.StopAfter; next.IsZero() || stop != nil && next.After(t.at(*stop)) {
			return nil
		}
		t.now = next
		if t.service.MoveTo(next); !acts {
			continue
		}
		err = actions[0].do(ctx)
		if problem, ok := errors.AsType[*satay.Problem](err); ok && problem.Status == http.StatusConflict {
			t.notes = append(t.notes,
				fmt.Sprintf("After %s, %s was refused: %v", span(t.now.Sub(t.began)), actions[0].what, err))
		} else if err != nil {
			return fmt.Errorf("%s: %w", actions[0].what, err)
		}
		actions = actions[1:]
	}
	return fmt.Errorf(`timers and retries were still coming due after %d of them, %s into the test; if the workflow is `+
		`meant to go on, give the test "stop_after"`, maxSkips, span(t.now.Sub(t.began)))
}

func (t *trial) at(seconds float64) time.Time { return t.began.Add(duration(seconds)) }

func duration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Microsecond)
}

func span(d time.Duration) string { return str2duration.String(d) }

func orNil[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
