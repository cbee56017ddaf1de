package starts

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/signals"
)

// NewestVersion stands in a request for the newest version of a workflow.
const NewestVersion = "newest"

// Request is a request to start a run.
type Request struct {
	Workflow string
	Input    json.RawMessage
	// CodeVersion is "" or NewestVersion for the newest.
	CodeVersion string
	// Key and RunID each make a repeated request resolve to the same run.
	Key, RunID   string
	EffectSafety journal.EffectSafety
	Labels       map[string]string
	// Stubs stand in for the handlers of some tasks. They need the manual clock.
	Stubs map[string][]Stub
	// Traceparent and Tracestate are the W3C trace context that the run's attempts belong to, or "".
	Traceparent, Tracestate string
	Options                 Options
	Sharing                 journal.Sharing
	// Message, if set, goes to the inbox of the run that the request makes or joins. Its RunID and key are not used.
	Message *signals.Message
	// Wait is how long to hold the answer for the run's end.
	Wait time.Duration

	// anyInput says that whatever has the same RunID is a repeat.
	anyInput bool
	// startID is the id that the request's own run has, or would have had. It is set as the request is resolved.
	startID string
}

// Options say where and when a run begins.
type Options = machine.StartOptions

// Stub is one attempt's outcome.
type Stub = machine.Stub

// Start starts a run, or finds the one that the same key or id started. It reports whether the run is new.
func (s *Service) Start(ctx context.Context, r Request) (run journal.Run, created bool, err error) {
	once, err := s.once(ctx, &r)
	if err != nil {
		return run, false, err
	}
	return s.CreateOnce(ctx, once)
}

// Ask is Start for a request that has a Message. It does not wait, and gives the ticket of the message's reply.
func (s *Service) Ask(ctx context.Context, r Request) (run journal.Run, created bool, ticket string, err error) {
	r.Wait, r.Message.WantsReply = 0, true
	once, err := s.once(ctx, &r)
	if err == nil {
		run, created, err = s.CreateOnce(ctx, once)
	}
	return run, created, r.ticket(), err
}

// ticket follows from the start's id, which is all that a repeat of a start finds out about the first.
func (r *Request) ticket() string { return ticketPrefix + r.startID }

const ticketPrefix = "start:"

// Found gives the run that the start with this ticket now has. It is nil if that start had no key and joined a run.
func (s *Service) Found(ctx context.Context, ticket string) (*journal.Run, error) {
	earlier, err := s.Store.FindStarted(ctx, "", "", strings.TrimPrefix(ticket, ticketPrefix))
	if err != nil || earlier == nil {
		return nil, err
	}
	return &earlier.Run, nil
}

// once checks a request, and says how to find its run and how to make it.
func (s *Service) once(ctx context.Context, r *Request) (Once, error) {
	if err := s.checkStart(r); err != nil {
		return Once{}, err
	}
	if r.CodeVersion == NewestVersion {
		r.CodeVersion = ""
	}
	var inbox []journal.Message
	if r.Message != nil {
		message, err := s.Signals.Prepare(r.Message)
		if inbox = append(inbox, message); err != nil {
			return Once{}, err
		}
	}
	keyed, fingerprint := r.Key != "" || r.RunID != "", ""
	if keyed {
		fingerprint = s.fingerprint(r, inbox)
	}
	return Once{
		Wait: r.Wait,
		Find: func() (*journal.Run, error) { return s.findStart(ctx, r, fingerprint) },
		Make: func() (*journal.NewRun, machine.Code, error) {
			codeVersion, code, err := s.Newest(ctx, r.Workflow) // It refuses a deleted workflow, whose versions stay.
			if err == nil && r.CodeVersion != "" {
				codeVersion = r.CodeVersion
				code.Program, err = s.Catalog.Program(ctx, r.Workflow, codeVersion)
			}
			if err != nil {
				return nil, code, err
			}
			var epoch journal.Epoch
			if r.RunID != "" {
				epoch = s.Names.chosen(r.RunID)
			} else {
				epoch = s.Names.Next(ctx)
			}
			n, err := machine.NewRun(s.Machine, &machine.Start{
				Workflow: r.Workflow, Input: r.Input, EffectSafety: cmp.Or(r.EffectSafety, s.EffectSafety),
				Keyed: keyed, Labels: r.Labels, Stubs: r.Stubs, Traceparent: r.Traceparent, Tracestate: r.Tracestate,
				Settings: s.Catalog.Settings(r.Workflow), Options: r.Options, Sharing: r.Sharing,
			}, codeVersion, epoch, s.Clock.Now())
			if r.startID = epoch.RunID; r.Message != nil && r.Message.WantsReply {
				inbox[0].Ticket = r.ticket()
			}
			if err == nil {
				n.StartKey, n.Fingerprint, n.Inbox = r.Key, fingerprint, inbox
			}
			return n, code, err
		},
	}, nil
}

// fingerprint tells a repeat of a request from another that has its key.
func (s *Service) fingerprint(r *Request, inbox []journal.Message) string {
	if r.anyInput {
		return journal.Digest("any input")
	}
	settings := r.Workflow
	if r.Options.Lane != "" {
		settings += "\x00lane\x00" + r.Options.Lane
	}
	if r.CodeVersion != "" {
		settings += "\x00version\x00" + r.CodeVersion
	}
	for _, m := range inbox {
		settings += "\x00" + s.Machine.Values.Fingerprint(m.Type+"\x00"+m.Key, m.Payload.Data)
	}
	return s.Machine.Values.Fingerprint(settings, r.Input)
}

func (s *Service) checkStart(r *Request) error {
	limits := &s.Machine.Limits
	var badID error
	if r.RunID != "" {
		badID = journal.CheckRunID(r.RunID)
	}
	return cmp.Or(
		journal.CheckName("workflow", r.Workflow), badID, limits.CheckKey("the idempotency key", r.Key),
		limits.CheckKey("code_version", r.CodeVersion),
		limits.CheckValue("input", r.Input), limits.CheckLabels(r.Labels), s.checkStubs(r.Stubs),
	)
}

func (s *Service) checkStubs(stubs map[string][]Stub) error {
	if len(stubs) > 0 && !s.Clock.IsManual() {
		return journal.Refuse(journal.Conflict, journal.RealClockError,
			"stubs are for tests; start the service with --clock manual to use them")
	}
	for task, outcomes := range stubs {
		err := journal.CheckName("a task's name in stubs", task)
		if err == nil && len(outcomes) == 0 {
			err = journal.Refuse(journal.Invalid, journal.ValidationError, "stubs.%s needs at least one outcome", task)
		}
		for _, stub := range outcomes {
			err = cmp.Or(err, s.Machine.Limits.CheckValue("a stub's result", stub.Result),
				s.Machine.Limits.CheckValue("a stub's body", stub.Body))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) findStart(ctx context.Context, r *Request, fingerprint string) (*journal.Run, error) {
	earlier, err := s.Store.FindStarted(ctx, r.Workflow, r.Key, r.RunID)
	switch {
	case err != nil || earlier == nil:
		return nil, err
	case earlier.Fingerprint != fingerprint:
		return nil, journal.Refuse(journal.Invalid, journal.KeyReusedError,
			"this key or run_id already started run %s, with another input, workflow, version, lane or event; "+
				"send the same request to get that run, or use a new key", earlier.Run.ID)
	case r.RunID != "" && r.RunID != earlier.ID, r.Key != "" && r.Key != earlier.StartKey:
		return nil, journal.Refuse(journal.Invalid, journal.KeyReusedError,
			"run %s was started with only one of this key and this run_id; send that one alone, or make both new",
			earlier.Run.ID)
	}
	r.startID = earlier.ID
	return &earlier.Run, nil
}

// Newest gives the version with which a new run of the workflow starts.
func (s *Service) Newest(ctx context.Context, workflow string) (string, machine.Code, error) {
	codeVersion, ok := s.Catalog.Newest(workflow)
	if !ok { // Another node may have just added it.
		if err := s.Cluster.Refresh(ctx); err != nil {
			return "", machine.Code{}, err
		}
		codeVersion, ok = s.Catalog.Newest(workflow)
	}
	if !ok {
		return "", machine.Code{}, journal.Refuse(journal.NotFound, journal.UnknownWorkflowError,
			"there is no workflow of that name; GET /v1/workflows lists them, and PUT /v1/workflows/{name} adds one")
	}
	program, err := s.Catalog.Program(ctx, workflow, codeVersion)
	return codeVersion, machine.Code{Program: program}, err
}
