// Package hooks turns a third party's webhook into a run: it verifies the raw bytes, and hands over a start.
//
// Anyone can send a delivery. Until one is verified, it causes no read or write of the store, and its sender learns
// nothing, not even whether the hook exists.
package hooks

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/hooks/signature"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/large"
	"github.com/satay-go/satay/internal/starts"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/telemetry"
)

// ErrUnverified is all that a sender without the secret is told.
var ErrUnverified = errors.New("the delivery is not verified")

// Service is safe for concurrent use. Other nodes learn of its refusals only while it is Run.
type Service struct {
	Store   *store.Store
	Catalog *catalog.Catalog
	Starts  *starts.Service
	Clock   *clock.Clock
	Limits  journal.Limits
	Log     *slog.Logger
	Metrics *telemetry.Metrics

	refusals refusals
}

// Delivery is a request that is known to come from its hook's provider.
type Delivery struct {
	Hook    *catalog.Hook
	request *signature.Request
	keys    [][]byte
}

// Receipt says what became of a delivery.
type Receipt struct {
	starts.Delivered
	// Challenge is set, and nothing else is, if Slack has asked for it to be sent back.
	Challenge string
}

// A request that no key can verify is checked against these, so that its answer takes as long as any other refusal.
var (
	decoyScheme = signature.Scheme{Name: signature.GitHub}
	decoyKeys   = [][]byte{[]byte(rand.Text())}
)

// Verify returns ErrUnverified unless a request is proven to be for the hook of that name. It uses the real time, since
// the provider does.
func (s *Service) Verify(name string, r *signature.Request) (*Delivery, error) {
	hook := s.Catalog.Hook(name)
	if hook == nil {
		_ = decoyScheme.Verify(r, decoyKeys, time.Now())
		return nil, ErrUnverified
	}
	keys, err := s.Catalog.HookKeys(hook)
	if err != nil {
		_ = decoyScheme.Verify(r, decoyKeys, time.Now())
	} else if err = hook.Verify(r, keys, time.Now()); err == nil {
		return &Delivery{hook, r, keys}, nil
	}
	s.Refuse(name, err.Error())
	return nil, ErrUnverified
}

// Deliver returns once a delivery is on disk, or is found to be there already.
func (s *Service) Deliver(ctx context.Context, d *Delivery) (Receipt, error) {
	receipt, err := s.deliver(ctx, d)
	switch refusal, explained := errors.AsType[*journal.Refusal](err); {
	case err == nil && receipt.Challenge == "":
		s.Metrics.Delivered(d.Hook.Workflow, receipt.Outcome)
	case explained:
		s.refuse(d.Hook, telemetry.DeliveryFailed, "it was verified, but not stored: "+refusal.Detail)
	case err != nil:
		s.refuse(d.Hook, telemetry.DeliveryFailed, "it was verified, but its request was cut short or met a fault")
	}
	return receipt, err
}

func (s *Service) deliver(ctx context.Context, d *Delivery) (Receipt, error) {
	end := large.Begin(ctx, len(d.request.Body))
	input, err := d.input(&s.Limits)
	if err != nil {
		end()
		return Receipt{}, err
	}
	challenge, id := d.challenge(input), d.id(input)
	if end(); challenge != "" {
		return Receipt{Challenge: challenge}, nil
	}
	delivered, err := s.Starts.Deliver(ctx, &starts.Delivery{
		Hook: d.Hook.Name, Workflow: d.Hook.Workflow, ID: id, Input: input,
	})
	return Receipt{Delivered: delivered}, err
}

// id gives what a redelivery has in common with this one, or "". The hook's template goes before the scheme's own id.
func (d *Delivery) id(input json.RawMessage) string {
	if id := fill(d.Hook.ID, input); id != "" {
		return id
	}
	if member := d.Hook.IDMember(); member != "" {
		return fill(flow.Template("{body."+member+"}"), input)
	}
	return d.Hook.DeliveryID(d.request.Header)
}

// challenge gives what Slack sends to check a URL before it will use it.
func (d *Delivery) challenge(input json.RawMessage) string {
	if d.Hook.Scheme.Name != signature.Slack || fill("{body.type}", input) != "url_verification" {
		return ""
	}
	return fill("{body.challenge}", input)
}

// fill gives "" if the input lacks a member.
func fill(template flow.Template, input json.RawMessage) string {
	text, err := template.Fill(input)
	if err != nil {
		return ""
	}
	return text
}
