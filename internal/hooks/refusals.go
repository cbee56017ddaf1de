package hooks

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/telemetry"
)

// savePause is the time between two saves of refusals. However many deliveries a node refuses, it writes to the store,
// and logs a line for each hook, no more often than this.
const savePause = 2 * time.Second

// refusals holds each hook's latest refusal until it is saved.
type refusals struct {
	mu      sync.Mutex
	unsaved map[string]store.HookRefusal
}

func (r *refusals) note(name string, refusal store.HookRefusal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unsaved == nil {
		r.unsaved = map[string]store.HookRefusal{}
	}
	r.unsaved[name] = refusal
}

func (r *refusals) list() map[string]store.HookRefusal {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.unsaved)
}

// forget drops those that were saved, and keeps any that have come since.
func (r *refusals) forget(saved map[string]store.HookRefusal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.unsaved, func(name string, refusal store.HookRefusal) bool { return saved[name] == refusal })
}

// Refuse notes, in memory, why a request to a hook was not verified. The reason must quote nothing of the request.
func (s *Service) Refuse(name, reason string) {
	if hook := s.Catalog.Hook(name); hook != nil {
		s.refuse(hook, telemetry.DeliveryRefused, reason)
	}
}

func (s *Service) refuse(hook *catalog.Hook, outcome telemetry.DeliveryOutcome, reason string) {
	s.Metrics.Delivered(hook.Workflow, outcome)
	s.refusals.note(hook.Name, store.HookRefusal{At: s.Clock.Now().Truncate(time.Microsecond), Reason: reason})
}

// Refusals gives, by name, the latest refusal of each hook that has had one: this node's, or one that any has saved.
func (s *Service) Refusals(ctx context.Context) (map[string]store.HookRefusal, error) {
	unsaved := s.refusals.list() // First, or one that is saved meanwhile would be in neither.
	latest, err := s.Store.HookRefusals(ctx)
	if err != nil {
		return nil, err
	}
	for name, refusal := range unsaved {
		if !refusal.At.Before(latest[name].At) {
			latest[name] = refusal
		}
	}
	return latest, nil
}

// Run saves refusals until ctx ends, and once more then.
func (s *Service) Run(ctx context.Context) {
	clock.Repeat(ctx, s.Log, "save the hooks' latest refusals", savePause, s.save)
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), savePause)
	defer cancel()
	_ = s.save(last) // The metrics have counted them, and a stop must not wait for a store that is down.
}

func (s *Service) save(ctx context.Context) error {
	unsaved := s.refusals.list()
	if len(unsaved) == 0 {
		return nil
	}
	for name, refusal := range unsaved {
		if s.Store.Encrypts() { // A reason may quote the delivery, and the log is not encrypted.
			refusal.Reason = "see GET /v1/hooks/" + name
		}
		s.Log.Warn("a hook refused a delivery", "hook", name, "reason", refusal.Reason)
	}
	if err := s.Store.SaveHookRefusals(ctx, unsaved); err != nil {
		return err
	}
	s.refusals.forget(unsaved)
	return nil
}

// Delete removes a hook and its refusal. The runs that it has started go on.
func (s *Service) Delete(ctx context.Context, name string) error {
	err := s.Catalog.DeleteHook(ctx, name)
	if err == nil {
		s.Forget(name)
	}
	return err
}

// Forget drops the refusal that this node holds for a hook that has been deleted.
func (s *Service) Forget(name string) {
	s.refusals.forget(map[string]store.HookRefusal{name: s.refusals.list()[name]})
}
