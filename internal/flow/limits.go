// Package flow says what may begin now. Most of it is pure: from a task's or workflow's Limits, the stored State of a
// lane and the time, it decides how much room there is, what goes first, where a start goes and whether a breaker
// opens.
// The store applies that inside each step's transaction. Gate and Admission are this node's own bounds.
package flow

import (
	"cmp"
	"time"
)

// WhenFull is what becomes of a start in a lane that is full.
type WhenFull string

// The choices. The zero value is WhenFullQueue.
const (
	WhenFullQueue   WhenFull = "queue"
	WhenFullJoin    WhenFull = "join"
	WhenFullReject  WhenFull = "reject"
	WhenFullReplace WhenFull = "replace"
)

// Limits holds back a task's attempts or a workflow's runs, on all nodes together. The zero value does not. Times are
// in seconds, and rates are a second.
type Limits struct {
	// Concurrency bounds the attempts that are in flight or await a callback, or the runs that have begun and not ended.
	Concurrency     int     `json:"concurrency,omitempty"`
	LaneConcurrency int     `json:"lane_concurrency,omitempty"`
	Rate            float64 `json:"rate,omitempty"`
	LaneRate        float64 `json:"lane_rate,omitempty"`

	// These are for a workflow.
	WhenFull WhenFull  `json:"when_full,omitempty"`
	Debounce *Debounce `json:"debounce,omitempty"`
	Batch    *Batch    `json:"batch,omitempty"`

	// These are for a task.
	Paused  bool     `json:"-"`
	Breaker *Breaker `json:"-"`
}

// Debounce has the starts in a lane share one queued run, which begins after Period of quiet or, unless that is 0,
// MaxWait after the first.
type Debounce struct {
	Period  float64 `json:"period"`
	MaxWait float64 `json:"max_wait,omitempty"`
}

// Batch has up to Size starts in a lane share one queued run, which begins when it is full or Period after the first.
type Batch struct {
	Size   int     `json:"size"`
	Period float64 `json:"period"`
}

// Workflow is a workflow's settings. It is stored as this JSON, so members may be added but never renamed.
type Workflow struct {
	Lane Template `json:"lane,omitempty"`
	Limits
	Deadline float64 `json:"deadline,omitempty"`
	// OnFailure is the workflow that is started when a run fails.
	OnFailure string `json:"on_failure,omitempty"`
}

// Any reports whether anything but a pause can hold work back.
func (l *Limits) Any() bool { return l.OfWhole() || l.OfLane() || l.Merges() }

// OfWhole reports whether there is a limit on all lanes together.
func (l *Limits) OfWhole() bool { return l.Concurrency > 0 || l.Rate > 0 || l.Breaker != nil }

// OfLane reports whether there is a limit on each lane.
func (l *Limits) OfLane() bool { return l.LaneLimit() > 0 || l.LaneRate > 0 || l.Breaker != nil }

// Merges reports whether starts share a queued run.
func (l *Limits) Merges() bool { return l.Debounce != nil || l.Batch != nil }

// ActsWhenFull reports whether a start in a full lane does anything but queue.
func (l *Limits) ActsWhenFull() bool { return cmp.Or(l.WhenFull, WhenFullQueue) != WhenFullQueue }

// LaneLimit is the concurrency of each lane, given or implied, or 0.
func (l *Limits) LaneLimit() int {
	if l.LaneConcurrency == 0 && l.ActsWhenFull() {
		return 1
	}
	return l.LaneConcurrency
}

// Seconds converts a setting to whole microseconds, which is what the store keeps.
func Seconds(s float64) time.Duration { return time.Duration(s*1e6+0.5) * time.Microsecond }

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
