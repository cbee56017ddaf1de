package harness

import (
	"encoding/json"
	"net/http"
	"time"
)

// Tree is what a run did and when.
type Tree struct {
	Status      string          `json:"status"`
	Nodes       []Node          `json:"nodes"`
	Usage       json.RawMessage `json:"usage"`
	UsageOwn    json.RawMessage `json:"usage_own"`
	UsageCopied json.RawMessage `json:"usage_copied"`
	ByTask      json.RawMessage `json:"usage_by_task"`
	ByModel     json.RawMessage `json:"usage_by_model"`
}

// Node is a call, timer, wait or child in a tree.
type Node struct {
	Identity    string    `json:"identity"`
	Kind        string    `json:"kind"`
	Status      string    `json:"status"`
	Map         *int      `json:"map"`
	ChildID     string    `json:"child_run_id"`
	ScheduledAt time.Time `json:"scheduled_at"`
	FinishedAt  time.Time `json:"finished_at"`
}

// Tree reads a run's tree.
func (c *Client) Tree(runID string) Tree {
	c.t.Helper()
	var tree Tree
	c.Get("/v1/runs/" + runID + "/tree").Expect(http.StatusOK).Decode(&tree)
	return tree
}

// Row is what two runs have under one identity.
type Row struct {
	Identity string `json:"identity"`
	Verdict  string `json:"verdict"`
	A        *Side  `json:"a"`
	B        *Side  `json:"b"`
}

// Side is one run's part of a Row.
type Side struct {
	Input  json.RawMessage `json:"input"`
	Output json.RawMessage `json:"output"`
}

// Compare compares two runs.
func (c *Client) Compare(a, b string) []Row {
	c.t.Helper()
	var comparison struct {
		Rows []Row `json:"rows"`
	}
	c.Get("/v1/runs/" + a + "/compare?to=" + b).Expect(http.StatusOK).Decode(&comparison)
	return comparison.Rows
}

// RetryReport is the answer to a bulk retry.
type RetryReport struct {
	Retried int  `json:"retried"`
	Refused int  `json:"refused"`
	More    bool `json:"more"`
	Runs    []struct {
		ID        string `json:"run_id"`
		Outcome   string `json:"outcome"`
		RetriedAs string `json:"retried_as"`
		Code      string `json:"code"`
	} `json:"runs"`
}

// RetryAll retries the runs that match a filter. Each further member is written as `"name":value`.
func (c *Client) RetryAll(filter Raw, members ...string) RetryReport {
	c.t.Helper()
	var report RetryReport
	c.Post("/v1/retries", Object(append(members, `"filter":`+filter)...)).Expect(http.StatusOK).Decode(&report)
	return report
}
