package harness

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"
)

// Wait is the query that holds a reply until its run has ended. It runs out just before the client's Patience.
const Wait = "?wait=55"

// PutTask defines a task. Each member is written as `"name":value`, such as `"retries":2`.
func (c *Client) PutTask(name, url string, members ...string) {
	c.t.Helper()
	body := Object(append([]string{`"url":` + Quote(url)}, members...)...)
	c.Put("/v1/tasks/"+name, body).Expect(http.StatusOK, http.StatusCreated)
}

// PutWorkflow defines a workflow by its source, with settings that are each written as `"name":value`.
func (c *Client) PutWorkflow(name, source string, settings ...string) Workflow {
	c.t.Helper()
	return c.putWorkflow(name, append(settings, `"source":`+Quote(source))...)
}

// PutSteps defines a workflow as a list of tasks.
func (c *Client) PutSteps(name string, tasks ...string) Workflow {
	c.t.Helper()
	return c.putWorkflow(name, `"steps":["`+strings.Join(tasks, `","`)+`"]`)
}

func (c *Client) putWorkflow(name string, members ...string) Workflow {
	c.t.Helper()
	var workflow Workflow
	c.Put("/v1/workflows/"+name, Object(members...)).Expect(http.StatusOK, http.StatusCreated).Decode(&workflow)
	return workflow
}

// StartBody is the body of a start. Each further member is written as `"name":value`.
func StartBody(workflow string, input Raw, members ...string) Raw {
	return Object(append([]string{`"workflow":` + Quote(workflow), `"input":` + input}, members...)...)
}

// StartRun starts a run and does not wait for it.
func (c *Client) StartRun(workflow string, input Raw, members ...string) Run {
	c.t.Helper()
	return c.Post("/v1/runs", StartBody(workflow, input, members...)).Run()
}

// Execute starts a run and waits for its end.
func (c *Client) Execute(workflow string, input Raw, members ...string) Run {
	c.t.Helper()
	response := c.Post("/v1/runs"+Wait, StartBody(workflow, input, members...))
	run := response.Run()
	require.False(c.t, run.FinishedAt.IsZero(), "the run did not end: %s", response)
	return run
}

// Result waits for a run's end.
func (c *Client) Result(runID string) Run {
	c.t.Helper()
	return c.Get("/v1/runs/" + runID + "/result" + Wait).Expect(http.StatusOK).Run()
}

// Run reads a run as it stands.
func (c *Client) Run(runID string) Run {
	c.t.Helper()
	return c.Get("/v1/runs/" + runID).Run()
}

// Runs lists all the runs that match a query such as "status=failed", following the cursor.
func (c *Client) Runs(query string) []Run {
	c.t.Helper()
	var runs []Run
	for cursor := ""; ; {
		var page struct {
			Runs []Run  `json:"runs"`
			Next string `json:"next_cursor"`
		}
		c.Get("/v1/runs?" + strings.TrimPrefix(query+cursor, "&")).Expect(http.StatusOK).Decode(&page)
		runs = append(runs, page.Runs...)
		if page.Next == "" {
			return runs
		}
		cursor = "&cursor=" + page.Next
	}
}

// Events reads a run's whole journal.
func (c *Client) Events(runID string) Journal {
	c.t.Helper()
	var journal Journal
	for after := 0; ; {
		var page struct {
			Events Journal `json:"events"`
			Next   *int    `json:"next_after"`
		}
		c.Get(fmt.Sprintf("/v1/runs/%s/events?after=%d", runID, after)).Expect(http.StatusOK).Decode(&page)
		journal = append(journal, page.Events...)
		if page.Next == nil {
			return journal
		}
		after = *page.Next
	}
}

// AwaitEvents waits until a run's journal has at least n events of a type, and returns those that it has.
func (c *Client) AwaitEvents(runID, eventType string, n int) Journal {
	c.t.Helper()
	var found Journal
	Until(c.t, fmt.Sprintf("run %s has %d %s", runID, n, eventType), func() bool {
		c.t.Helper()
		journal := c.Events(runID)
		found = journal.Of(eventType)
		if last := journal[len(journal)-1]; len(found) < n && last.Ends() {
			require.FailNow(c.t, "the run ended too soon", "awaiting %s in %v: %+v", eventType, journal.Types(), last)
		}
		return len(found) >= n
	})
	return found
}

// AwaitStatus waits until a run has a status.
func (c *Client) AwaitStatus(runID, status string) {
	c.t.Helper()
	Until(c.t, fmt.Sprintf("run %s is %s", runID, status), func() bool {
		c.t.Helper()
		run := c.Run(runID)
		require.True(c.t, run.Status == status || run.FinishedAt.IsZero(), "the run ended before it was %s: %+v", status, run)
		return run.Status == status
	})
}

// AwaitChildren waits until a run has started at least n children, and returns the ids of those that it has.
func (c *Client) AwaitChildren(runID string, n int) []string {
	c.t.Helper()
	var ids []string
	for _, event := range c.AwaitEvents(runID, "ChildWorkflowScheduled", n) {
		ids = append(ids, event.Payload.ChildID)
	}
	return ids
}

// EventsPath is where events for a run are sent, or with no run id those for whichever run waits for them.
func EventsPath(runID string) string {
	if runID == "" {
		return "/v1/events"
	}
	return "/v1/runs/" + runID + "/events"
}

// EventBody is the body of an event. Each further member is written as `"name":value`.
func EventBody(eventType string, payload Raw, members ...string) Raw {
	return Object(append([]string{`"event_type":` + Quote(eventType), `"payload":` + payload}, members...)...)
}

// Send sends an event to a run, or with no run id to whichever run waits for it.
func (c *Client) Send(runID, eventType string, payload Raw, members ...string) {
	c.t.Helper()
	c.Post(EventsPath(runID), EventBody(eventType, payload, members...)).Expect(http.StatusAccepted)
}

// Cancel cancels a run.
func (c *Client) Cancel(runID string) Run {
	c.t.Helper()
	return c.Post("/v1/runs/"+runID+"/cancel", "").Run()
}

// StartFork forks a run and does not wait for the fork.
func (c *Client) StartFork(runID string, members ...string) Run {
	c.t.Helper()
	return c.Post("/v1/runs/"+runID+"/fork", Object(members...)).Expect(http.StatusCreated).Run()
}

// Fork forks a run and waits for the fork's end.
func (c *Client) Fork(runID string, members ...string) Run {
	c.t.Helper()
	return c.Post("/v1/runs/"+runID+"/fork"+Wait, Object(members...)).Expect(http.StatusCreated).Run()
}

// Retry retries a run and waits for the retry's end.
func (c *Client) Retry(runID string, members ...string) Run {
	c.t.Helper()
	return c.Post("/v1/runs/"+runID+"/retry"+Wait, Object(members...)).Run()
}

// Timeline reads a run's text timeline.
func (c *Client) Timeline(runID string) string {
	c.t.Helper()
	return c.Get("/v1/runs/" + runID + "/timeline").Expect(http.StatusOK).Body
}

// Settle drives a run on the manual clock for as far as it goes.
func (c *Client) Settle(runID string) Run {
	c.t.Helper()
	return c.Post("/v1/runs/"+runID+"/settle", "").Run()
}

// Advance moves the manual clock.
func (c *Client) Advance(seconds float64) {
	c.t.Helper()
	c.Post("/v1/clock/advance", fmt.Sprintf(`{"seconds":%g}`, seconds)).Expect(http.StatusOK)
}
