package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/project"
	"github.com/satay-go/satay/internal/views"
)

type runsStart struct {
	Workflow string `arg:"" help:"The workflow's name."`
	input
	IdempotencyKey *string             `placeholder:"KEY" help:"Make the start safe to repeat: it gives the same run."`
	RunID          *string             `placeholder:"ID" help:"The run's id. It also makes the start safe to repeat."`
	CodeVersion    *string             `placeholder:"VERSION" help:"The workflow version to run. Unset, the newest."`
	Label          []label             `sep:"none" placeholder:"NAME=VALUE" help:"A label. May be repeated."`
	EffectSafety   *satay.EffectSafety `enum:"off,warn,strict" placeholder:"MODE" help:"One of ${enum}."`
	placement
	startEvent
	making
	remote
}

// placement is the flags that say where and when a run begins.
type placement struct {
	Lane     *string  `placeholder:"LANE" help:"The run's lane, in place of what the workflow's template gives."`
	Priority *int     `placeholder:"N" help:"From 1, which goes first, to 5. Unset, 3."`
	Delay    *seconds `xor:"begin" placeholder:"TIME" help:"Begin after this long, like 90s or 2d."`
	StartAt  *instant `xor:"begin" placeholder:"TIME" help:"Begin at this RFC 3339 time."`
	Deadline *seconds `placeholder:"TIME" help:"Fail the run if it has not ended this long from now."`
}

// startEvent is the flags of an event that goes with a start.
//
//nolint:lll // A tag cannot be wrapped.
type startEvent struct {
	Event            *string  `placeholder:"TYPE" help:"Send an event to the run that the start makes or joins."`
	EventKey         *string  `placeholder:"KEY" help:"The event's key."`
	EventPayload     *string  `xor:"payload" placeholder:"JSON" help:"The event's payload."`
	EventPayloadFile *string  `xor:"payload" placeholder:"FILE" predictor:"file" help:"A JSON file with the event's payload, or - for stdin."`
	EventTTL         *seconds `name:"event-ttl" placeholder:"DURATION" help:"Drop the event if it is still unread by then."`
	Reply            bool     `help:"Wait for the event's handler, and print its reply in place of the run's id."`
}

func (e *startEvent) read(ctx context.Context) (event *satay.SendEventRequest, err error) {
	if e.Event != nil {
		event = &satay.SendEventRequest{EventType: *e.Event, Key: e.EventKey, TTL: (*float64)(e.EventTTL)}
		event.Payload, err = readValue(ctx, "--event-payload", e.EventPayload, e.EventPayloadFile)
	}
	return event, err
}

func (c *runsStart) Validate() error {
	switch {
	case c.Event == nil && c.startEvent != startEvent{}:
		return errors.New("--event-key, --event-ttl, --event-payload, --event-payload-file and --reply need --event")
	case c.Reply && (c.Wait || c.NoFollow):
		return errors.New("--reply waits for the event's handler, so it takes no --wait or --no-follow")
	case valueOf(c.InputFile) == "-" && valueOf(c.EventPayloadFile) == "-":
		return errors.New("only one of --input-file and --event-payload-file can read stdin")
	}
	return nil
}

func (c *runsStart) Run(ctx context.Context, out console) error {
	labels := satay.Labels{}
	for _, label := range c.Label {
		if _, twice := labels[label.name]; twice {
			return &exitError{fmt.Errorf("the label %q is given twice", label.name), exitUsage}
		}
		labels[label.name] = label.value
	}
	input, err := readValue(ctx, "--input", c.Input, c.InputFile)
	if err != nil {
		return err
	}
	event, err := c.read(ctx)
	if err != nil {
		return err
	}
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	request := satay.StartRunRequest{
		Workflow: c.Workflow, Input: input, IdempotencyKey: c.IdempotencyKey, RunID: c.RunID, CodeVersion: c.CodeVersion,
		Labels: &labels, EffectSafety: c.EffectSafety, Lane: c.Lane, Priority: c.Priority, Event: event,
		Delay: (*float64)(c.Delay), StartAt: (*time.Time)(c.StartAt), Deadline: (*float64)(c.Deadline),
	}
	if c.Reply {
		return printReply(ctx, out, c.format, c.Timeout, func(ctx context.Context) (json.RawMessage, error) {
			return askByStart(ctx, out, client, &request)
		})
	}
	run, err := client.Start(ctx, request)
	// An unknown version has the same code.
	problem, refused := errors.AsType[*satay.Problem](err)
	if refused && problem.Code == "UnknownWorkflowError" && c.CodeVersion == nil {
		problem.Detail = fmt.Sprintf("there is no workflow %q; %s", c.Workflow, c.suggest(ctx, client))
	}
	if err != nil {
		return unsure(err, c.IdempotencyKey != nil || c.RunID != nil)
	}
	return c.report(ctx, out, client, c.format, run)
}

func askByStart(
	ctx context.Context, out console, client *satay.Client, request *satay.StartRunRequest,
) (json.RawMessage, error) {
	run, err := client.StartAndAsk(ctx, *request)
	if run == nil {
		return nil, err
	}
	fmt.Fprintf(out.stderr, "Run %s\n", views.Escape(run.RunID))
	if err == nil && run.Reply == nil {
		err = cmp.Or(outcome(run), errors.New("the run completed, and no handler took the event"))
	}
	return run.Reply, err
}

// suggest says what to do about a workflow that the service does not have.
func (c *runsStart) suggest(ctx context.Context, client *satay.Client) string {
	const deploy = `"satay deploy" adds those of a project`
	ctx, cancel := context.WithTimeout(ctx, lastLook)
	defer cancel()
	list, err := satay.Decode[satay.WorkflowList](client.API.ListWorkflows(ctx))
	if err != nil || len(list.Workflows) == 0 {
		return deploy
	}
	var names []string
	for _, workflow := range list.Workflows {
		names = append(names, workflow.Name)
	}
	return project.Suggest(c.Workflow, names) + " (" + deploy + ")"
}
