package starts

import (
	"context"
	"encoding/json"
	"time"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/signals"
	"github.com/satay-go/satay/internal/telemetry"
)

// hookLabel is the label that holds the name of the hook that started a run.
const hookLabel = "hook"

// Delivery is a webhook that a hook has verified.
type Delivery struct {
	Hook, Workflow string
	// ID is the same in a redelivery. If it is "", every delivery is new.
	ID    string
	Input json.RawMessage
}

// Delivered says where a delivery has gone.
type Delivered struct {
	RunID   string
	Outcome telemetry.DeliveryOutcome
	// startID is the id that its own run has, or would have had.
	startID string
}

// Deliver is Start for a sender that cannot mend its request, and may never send it again. A repeat of an id finds its
// run whatever its input, and neither a full lane nor the lack of one refuses it. Code gets the delivery once: as an
// event if it joins a live run, and otherwise as input.
func (s *Service) Deliver(ctx context.Context, d *Delivery) (Delivered, error) {
	r := &Request{
		Workflow: d.Workflow, Input: d.Input, Labels: map[string]string{hookLabel: d.Hook}, anyInput: true,
		Sharing: journal.NeverRejected, Message: &signals.Message{Type: catalog.HookEvent(d.Hook), Payload: d.Input},
	}
	if d.ID != "" { // A start key would be lost when the hook is pointed at another workflow.
		r.RunID = s.Names.delivery(d.Hook, d.ID)
	}
	once, err := s.once(ctx, r)
	if err != nil {
		return Delivered{}, err
	}
	done := Delivered{Outcome: telemetry.DeliveryJoined, startID: r.RunID}
	run, created, err := s.CreateOnce(ctx, Once{
		Find: func() (*journal.Run, error) {
			earlier, err := once.Find()
			if earlier != nil {
				done.Outcome = telemetry.DeliveryRepeated
			}
			return earlier, err
		},
		Make: func() (*journal.NewRun, machine.Code, error) {
			n, code, err := once.Make()
			if n != nil && journal.Refused(err, journal.Invalid) {
				n, code, err = makeInOwnLane(r, once, n.Run.ID, s.Catalog.Settings(d.Workflow).Lane)
			}
			if err == nil {
				// With a fingerprint, the store remembers which run has the delivery even if that has no id.
				n.InboxIfJoined, n.Fingerprint, done.startID = true, s.fingerprint(r, nil), n.Run.ID
			}
			return n, code, err
		},
	})
	if done.RunID = run.ID; created {
		done.Outcome = telemetry.DeliveryStarted
	}
	return done, err
}

// AwaitDelivered waits for the end of the run that has a delivery, and gives the last run of its chain. If a run
// completes without reading the delivery, its result is no answer to it, so d moves on to the run that is made for it.
func (s *Service) AwaitDelivered(ctx context.Context, d *Delivered, wait time.Duration) (journal.Run, error) {
	for deadline := time.Now().Add(wait); ; {
		run, err := s.Watchers.Await(ctx, d.RunID, time.Until(deadline))
		if err == nil {
			run, err = s.Watchers.Follow(ctx, &run, deadline)
		}
		if err != nil || run.Status != journal.Completed || d.RunID == d.startID {
			return run, err
		}
		holder, err := s.Store.FindStarted(ctx, "", "", d.startID)
		if err != nil || holder == nil || holder.Run.ID == d.RunID {
			return run, err
		}
		d.RunID = holder.Run.ID
	}
}

// makeInOwnLane makes the run of a delivery for which its workflow's template gives no lane, such as a provider's ping.
// In one lane for all such deliveries, they would join, replace or wait for one another though they are unrelated.
func makeInOwnLane(r *Request, once Once, lane string, template flow.Template) (*journal.NewRun, machine.Code, error) {
	r.Options.Lane = lane
	defer func() { r.Options.Lane = "" }() // The request may be made again, under other settings.
	n, code, err := once.Make()
	if err == nil {
		n.Run.Warnings = append(n.Run.Warnings, journal.Warning{
			Code: journal.WarnMissingLane,
			Message: "the workflow's lane is " + string(template) + ", which gives none for this delivery, so its run has " +
				"a lane to itself; check the template, or have the provider send only deliveries that have those members",
		})
	}
	return n, code, err
}
