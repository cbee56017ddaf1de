package project

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	satay "github.com/satay-go/satay/clients/go"
)

// Change is what a deploy does to one definition.
type Change struct {
	Kind   satay.DefinitionKind `json:"kind"`
	Name   string               `json:"name"`
	Action satay.PlanAction     `json:"action"`
	// Fields are those that differ from the service's.
	Fields      []string `json:"fields"`
	CodeVersion *string  `json:"code_version"`
	Paused      bool     `json:"paused"`
	// Applied says that the service has stored the change.
	Applied bool `json:"applied"`

	body json.RawMessage
}

const (
	jsonType = "application/json"
	// planBundleBytes is how much bundled code shares one request for a plan.
	planBundleBytes = 1 << 20
)

// Plan asks the service what deploying a project without Mistakes would do. It returns the changes in the order in
// which to apply them, or else what the service would refuse.
func (p *Project) Plan(ctx context.Context, client *satay.Client) ([]Change, []Mistake, error) {
	judged, err := p.judge(ctx, client)
	if err != nil {
		return nil, nil, err
	}
	var changes []Change
	var refusals []Mistake
	for _, d := range p.definitions {
		planned, ok := judged[definitionKey{d.kind, d.name}]
		if !ok {
			return nil, nil, fmt.Errorf("the service's plan leaves out %s %q", d.kind, d.name)
		}
		if planned.Problem != nil {
			refusals = append(refusals, p.place(d, planned.Problem))
		}
		changes = append(changes, Change{
			Kind: d.kind, Name: d.name, Action: planned.Action, Fields: planned.Fields,
			CodeVersion: planned.CodeVersion, Paused: planned.Paused, body: d.body,
		})
	}
	if len(refusals) > 0 {
		return nil, tidy(refusals), nil
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return a.turn() - b.turn() })
	return handlersFirst(changes), nil, nil
}

type definitionKey struct {
	kind satay.DefinitionKind
	name string
}

// judge gives the service's verdict on each definition.
func (p *Project) judge(ctx context.Context, client *satay.Client) (map[definitionKey]satay.PlannedDefinition, error) {
	judged := map[definitionKey]satay.PlannedDefinition{}
	for _, request := range p.planRequests() {
		body, err := marshal(request)
		if err != nil {
			return nil, err
		}
		plan, err := satay.Decode[satay.Plan](client.API.PlanDefinitionsWithBody(ctx, jsonType, bytes.NewReader(body)))
		if err != nil {
			return nil, err
		}
		for _, planned := range plan.Definitions {
			// A later request may name a workflow again, as a failure handler, without its body.
			key := definitionKey{planned.Kind, planned.Name}
			if _, known := judged[key]; !known || string(request[string(key.kind)+"s"][key.name]) != nameOnly {
				judged[key] = planned
			}
		}
	}
	return judged, nil
}

// planRequest has the bodies of definitions, by section and name.
type planRequest map[string]map[string]json.RawMessage

// nameOnly is the body of a workflow that is in a request only so that others may refer to it.
const nameOnly = "{}"

// planRequests makes one request with every definition. Each bundle has its own copy of its packages, so together they
// can pass the limit on a body. Those that do not fit are only named there, for crons and hooks, and follow singly.
func (p *Project) planRequests() []planRequest {
	requests, room := []planRequest{{}}, planBundleBytes
	for _, d := range p.definitions {
		body := d.body
		if d.entry != "" {
			if room -= len(body); room < 0 {
				single := map[string]json.RawMessage{}
				if slices.Contains(p.names(satay.DefinitionKindWorkflow), d.onFailure) {
					single[d.onFailure] = json.RawMessage(nameOnly)
				}
				single[d.name], body = body, json.RawMessage(nameOnly)
				requests = append(requests, planRequest{"workflows": single})
			}
		}
		section := string(d.kind) + "s"
		if requests[0][section] == nil { // An older service refuses a section that it does not know, even an empty one.
			requests[0][section] = map[string]json.RawMessage{}
		}
		requests[0][section][d.name] = body
	}
	return requests
}

// turn puts what may be called before what may call it, for the runs that start in the middle of a deploy: tasks, new
// workflows, the other workflows, crons and hooks.
func (c *Change) turn() int {
	switch {
	case c.Kind == satay.DefinitionKindTask:
		return 0
	case c.Kind == satay.DefinitionKindCron, c.Kind == satay.DefinitionKindHook:
		return 3
	case c.Action == satay.PlanActionCreate:
		return 1
	default:
		return 2
	}
}

// Apply stores the changes one by one and marks them, up to the first that fails.
func Apply(ctx context.Context, client *satay.Client, changes []Change) error {
	var unfinished []*Change // Workflows that were stored without their failure handlers, which came after them.
	for i := range changes {
		c := &changes[i]
		switch {
		case c.Action == satay.PlanActionUnchanged:
		case c.newHandler(changes[i:]) >= 0:
			body, err := c.withoutHandler()
			if err == nil {
				err = c.put(ctx, client, body)
			}
			if unfinished = append(unfinished, c); err != nil {
				return err
			}
		default:
			if err := c.put(ctx, client, c.body); err != nil {
				return err
			}
			c.Applied = true
		}
	}
	for _, c := range unfinished {
		if err := c.put(ctx, client, c.body); err != nil {
			return err
		}
		c.Applied = true
	}
	return nil
}

func (c *Change) put(ctx context.Context, client *satay.Client, body json.RawMessage) error {
	put := client.API.PutTaskWithBody
	switch c.Kind {
	case satay.DefinitionKindWorkflow:
		put = client.API.PutWorkflowWithBody
	case satay.DefinitionKindCron:
		put = client.API.PutCronWithBody
	case satay.DefinitionKindHook:
		put = client.API.PutHookWithBody
	}
	//nolint:bodyclose // Read closes it.
	if _, err := satay.Read(put(ctx, c.Name, jsonType, bytes.NewReader(body))); err != nil {
		return fmt.Errorf("put %s %s: %w", c.Kind, c.Name, err)
	}
	return nil
}

var (
	// A refusal starts with the field at fault, or with the place in a workflow's source.
	refusedField  = regexp.MustCompile(`^(?:field ")?([\w.-]+)`)
	refusedSource = regexp.MustCompile(`(?s)^(?:source, line \d+, column \d+|(.+?):(\d+):(\d+)): (.*)`)
)

// place finds the line that a refusal is about. Failing that, it is the line of the definition's name.
func (p *Project) place(d *definition, problem *satay.Problem) Mistake {
	field, detail := "", problem.Detail
	if match := refusedField.FindStringSubmatch(detail); match != nil {
		field = match[1]
	}
	switch problem.Code {
	case "InvalidSourceError":
		if match := refusedSource.FindStringSubmatch(detail); match != nil {
			line, _ := strconv.Atoi(match[2])
			column, _ := strconv.Atoi(match[3])
			return Mistake{p.near(cmp.Or(match[1], d.entry)), line, column, inPackage(match[1], match[4])}
		}
	case "UnknownWorkflowError":
		if field, detail = "workflow", p.unknown(d, satay.DefinitionKindWorkflow, detail); d.onFailure != "" {
			field = onFailureField
		}
	case "UnknownTaskError":
		field, detail = "steps", p.unknown(d, satay.DefinitionKindTask, detail)
	}
	for d.places[field] == nil {
		field = field[:max(0, strings.LastIndexByte(field, '.'))]
	}
	return mistakeAt(p.file, d.places[field], "%s %.128s: %s", d.kind, d.name, detail)
}

// unknown rewords the refusal of a name that d uses, with the nearest one that the project defines.
func (p *Project) unknown(d *definition, kind satay.DefinitionKind, detail string) string {
	for _, name := range d.uses {
		if strings.Contains(detail, " "+name+";") {
			return fmt.Sprintf("there is no %s %q, here or on the service; %s", kind, name, Suggest(name, p.names(kind)))
		}
	}
	return detail
}
