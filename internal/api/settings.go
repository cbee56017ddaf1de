package api

import (
	"cmp"

	"github.com/satay-go/satay/internal/flow"
)

// settings gives those of a workflow's JSON.
func (r *PutWorkflowRequest) settings() *flow.Workflow {
	s := &flow.Workflow{
		Lane: flow.Template(valueOr(r.Lane, "")), Deadline: valueOr(r.Deadline, 0),
		OnFailure: valueOr(r.OnFailure, ""),
		Limits: flow.Limits{
			Concurrency: valueOr(r.Concurrency, 0), LaneConcurrency: valueOr(r.LaneConcurrency, 0),
			Rate: valueOr(r.Rate, 0), LaneRate: valueOr(r.LaneRate, 0), WhenFull: flow.WhenFull(valueOr(r.WhenFull, "")),
		},
	}
	if d := r.Debounce; d != nil {
		s.Debounce = &flow.Debounce{Period: d.Period, MaxWait: valueOr(d.MaxWait, 0)}
	}
	if b := r.Batch; b != nil {
		s.Batch = &flow.Batch{Size: b.Size, Period: b.Period}
	}
	return s
}

// showSettings gives a workflow that has only its settings.
func showSettings(s *flow.Workflow) Workflow {
	shown := Workflow{
		Lane: orNull(string(s.Lane)), Concurrency: orNull(s.Concurrency), LaneConcurrency: orNull(s.LaneConcurrency),
		WhenFull: WhenFull(cmp.Or(s.WhenFull, flow.WhenFullQueue)), Rate: orNull(s.Rate), LaneRate: orNull(s.LaneRate),
		Deadline: orNull(s.Deadline), OnFailure: orNull(s.OnFailure),
	}
	if d := s.Debounce; d != nil {
		shown.Debounce = &Debounce{Period: d.Period, MaxWait: orNull(d.MaxWait)}
	}
	if b := s.Batch; b != nil {
		shown.Batch = &Batch{Size: b.Size, Period: b.Period}
	}
	return shown
}

func (r *BreakerRequest) breaker() *flow.Breaker {
	if r == nil {
		return nil
	}
	return &flow.Breaker{
		Failures: valueOr(r.Failures, flow.DefaultFailures), Cooldown: valueOr(r.Cooldown, flow.DefaultCooldown),
		MaxHold: valueOr(r.MaxHold, flow.DefaultMaxHold),
	}
}

func showBreaker(b *flow.Breaker) *Breaker {
	if b == nil {
		return nil
	}
	return &Breaker{Failures: b.Failures, Cooldown: b.Cooldown, MaxHold: b.MaxHold}
}
