package cli

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	satay "github.com/satay-go/satay/clients/go"
)

// progressEvery is how often the progress line is drawn, and so how long work takes before it has one.
const progressEvery = 500 * time.Millisecond

// clearLine is what removes a progress line from w.
func clearLine(w io.Writer) string {
	if !isTerminal(w) {
		return ""
	}
	return "\r\x1b[K"
}

// showStatus keeps one line on a terminal up to date, until the function that it returns is called.
func showStatus(w io.Writer, status func() string) (stop func()) {
	if !isTerminal(w) {
		return func() {}
	}
	began, stopped := time.Now(), make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for pace := time.Tick(progressEvery); ; {
			select {
			case <-pace:
				fmt.Fprintf(w, "%s%s  %s", clearLine(w), time.Since(began).Truncate(time.Second), status())
			case <-stopped:
				fmt.Fprint(w, clearLine(w))
				return
			}
		}
	})
	return func() {
		close(stopped)
		drawing.Wait()
	}
}

// showProgress is showStatus for a run, whose events it counts.
func showProgress(ctx context.Context, w io.Writer, client *satay.Client, runID string) (stop func()) {
	if !isTerminal(w) {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	quiet := *client
	quiet.Resending = nil // The wait itself reports a lost service.
	var (
		counts    tally
		following sync.WaitGroup
	)
	following.Go(func() { counts.follow(ctx, &quiet, runID) })
	stopStatus := showStatus(w, counts.String)
	return func() {
		cancel()
		following.Wait()
		stopStatus()
	}
}

// tally is how far a run has come. Its children count as calls.
type tally struct {
	paused                    atomic.Bool
	scheduled, done, failures atomic.Int64
	latest                    atomic.Value // the last event's satay.EventType
}

func (t *tally) follow(ctx context.Context, client *satay.Client, runID string) {
	for next := &runID; next != nil; {
		stream := client.Follow(ctx, *next, 0)
		next = nil
		for event, err := range stream {
			if err != nil {
				return
			}
			t.count(event.Type)
			next = event.Payload.ContinuedAs
		}
	}
}

func (t *tally) count(event satay.EventType) {
	switch event {
	case satay.EventTypeWorkflowPaused, satay.EventTypeWorkflowUnpaused, satay.EventTypeWorkflowUpgraded:
	default:
		t.latest.Store(event)
	}
	switch event {
	case satay.EventTypeTaskScheduled, satay.EventTypeChildWorkflowScheduled:
		t.scheduled.Add(1)
	case satay.EventTypeTaskCompleted, satay.EventTypeTaskFailed,
		satay.EventTypeChildWorkflowCompleted, satay.EventTypeChildWorkflowFailed:
		t.done.Add(1)
	case satay.EventTypeWorkflowPaused, satay.EventTypeWorkflowUnpaused, satay.EventTypeRunForked:
		t.paused.Store(event == satay.EventTypeWorkflowPaused)
	case satay.EventTypeTaskAttemptFailed:
		t.failures.Add(1)
	}
}

func (t *tally) String() string {
	status := satay.RunStatusRunning
	switch t.latest.Load() {
	case satay.EventTypeWorkflowCreated, satay.EventTypeStartMerged:
		status = satay.RunStatusQueued
	case satay.EventTypeWorkflowWaiting:
		status = satay.RunStatusWaiting
	}
	if t.paused.Load() {
		status = satay.RunStatusPaused
	}
	return fmt.Sprintf("%s: %d of %d call(s) done, %d failed attempt(s)",
		status, t.done.Load(), t.scheduled.Load(), t.failures.Load())
}
