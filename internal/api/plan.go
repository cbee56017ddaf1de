package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

// planner judges the definitions of one request.
//
// A plan and a deploy are this one judgement. The store commits it only if the revision is still the one at which it
// was made, and for a prune only if no run has come to other code. Otherwise the request is judged again.
type planner struct {
	*server
	ctx        context.Context
	workflows  Definitions
	deployment *catalog.Deployment
}

func (s *server) PlanDefinitions(c echo.Context) error {
	request, err := s.bindPlan(c)
	if err != nil {
		return err
	}
	return whileRedefined(func() error {
		plan, _, err := s.plan(c, request)
		if err != nil {
			return err
		}
		return reply(c, http.StatusOK, plan)
	})
}

// bindPlan takes a body with many sources, since each bundle has its own copy of its packages.
func (s *server) bindPlan(c echo.Context) (*PlanRequest, error) {
	most := max(s.valueLimit().bodyBytes, s.sourceLimit().bodyBytes) * bodiesReceived / 2
	text, err := s.readText(c, bodyLimit{most, "all the definitions together", most, "it grows with --max-source-size"})
	if err != nil {
		return nil, err
	}
	var request PlanRequest
	return &request, s.decode(c, text, &request)
}

// plan judges a request. The deployment may be committed if the plan refuses nothing. A failure or a refusal may be
// due to a change that was made meanwhile, and is then store.ErrRedefined.
func (s *server) plan(c echo.Context, request *PlanRequest) (plan Plan, _ *catalog.Deployment, err error) {
	p := &planner{server: s, ctx: c.Request().Context(), workflows: valueOr(request.Workflows, nil)}
	groups := map[store.Kind]struct {
		bodies Definitions
		judge  func(*PlannedDefinition, []byte) error
	}{
		store.KindTask:     {valueOr(request.Tasks, nil), p.task},
		store.KindWorkflow: {p.workflows, p.workflow},
		store.KindCron:     {valueOr(request.Crons, nil), p.cron},
		store.KindHook:     {valueOr(request.Hooks, nil), p.hook},
	}
	var listed []store.Key
	for _, kind := range catalog.Kinds {
		for _, name := range slices.Sorted(maps.Keys(groups[kind].bodies)) {
			listed = append(listed, store.Key{Kind: kind, Name: name})
		}
	}
	p.deployment, err = s.Catalog.NewDeployment(p.ctx, catalog.Scope{
		Project: valueOr(request.Project, ""), Prune: valueOr(request.Prune, false), Adopt: valueOr(request.Adopt, false),
		OnFailure: s.OnFailure,
	}, listed)
	if err != nil {
		return plan, nil, err
	}
	plan.Definitions = make([]PlannedDefinition, len(listed))
	refusals := make([]error, len(listed))
	for i, key := range listed {
		plan.Definitions[i] = PlannedDefinition{Kind: DefinitionKind(key.Kind), Name: key.Name, Action: PlanActionCreate}
		group := groups[key.Kind]
		refusals[i] = group.judge(&plan.Definitions[i], valueOr(group.bodies[key.Name], Value("null")))
	}
	unlisted, err := p.deployment.Settle(p.ctx)
	if err != nil {
		return plan, nil, cmp.Or(p.deployment.CheckCurrent(p.ctx), err)
	}
	plan.Unlisted = convert(unlisted, showUnlisted)
	for i, refusal := range refusals {
		planned := &plan.Definitions[i]
		if refusal == nil && !s.Partial {
			planned.Doubts, refusal = p.deployment.CheckUses(listed[i])
		}
		if refusal != nil {
			if err := p.deployment.CheckCurrent(p.ctx); err != nil {
				return plan, nil, err
			}
			planned.Action = PlanActionRefuse
			if planned.Problem, _ = explain(c, refusal); planned.Problem.Status >= http.StatusInternalServerError {
				return plan, nil, refusal
			}
		}
	}
	return plan, p.deployment, nil
}

func showUnlisted(u *catalog.Unlisted) UnlistedDefinition {
	return UnlistedDefinition{
		Kind: DefinitionKind(u.Kind), Name: u.Name, Project: orNull(u.Project), Delete: u.Delete, Reason: orNull(u.KeptFor),
	}
}

func (d *PlannedDefinition) changes() bool { return d.Action != PlanActionUnchanged }

// read decodes a body as the definition's own PUT would.
func (p *planner) read(planned *PlannedDefinition, body []byte, request any) error {
	return p.unmarshal(body, p.spec.operations[route{http.MethodPut, "/v1/" + string(planned.Kind) + "s/:name"}], request)
}

func (p *planner) task(planned *PlannedDefinition, body []byte) error {
	var request PutTaskRequest
	if err := p.read(planned, body, &request); err != nil {
		return err
	}
	task := request.task(planned.Name)
	if err := cmp.Or(checkSameName(request.Name, task.Name), p.Catalog.CheckTask(&task)); err != nil {
		return err
	}
	present, exists := p.Catalog.Task(task.Name)
	task.Paused = valueOr(request.Paused, exists && present.Paused)
	var err error
	if planned.Paused = task.Paused; exists {
		err = planned.compare(showTask(present), showTask(&task))
	}
	return cmp.Or(err, p.deployment.AddTask(task, planned.changes()))
}

func (p *planner) workflow(planned *PlannedDefinition, body []byte) error {
	var request PutWorkflowRequest
	if err := p.read(planned, body, &request); err != nil {
		return err
	}
	source, steps, err := request.code()
	if err := cmp.Or(checkSameName(request.Name, planned.Name), err); err != nil {
		return err
	}
	workflow, err := p.Catalog.CheckWorkflow(planned.Name, source, steps)
	coming := slices.Collect(maps.Keys(p.workflows))
	if err := cmp.Or(err, p.Catalog.CheckSettings(request.settings(), coming)); err != nil {
		return err
	}
	planned.CodeVersion = &workflow.CodeVersion
	if newest, exists := p.Catalog.Newest(workflow.Name); exists {
		present, next := showSettings(p.Catalog.Settings(workflow.Name)), showSettings(request.settings())
		present.Source, next.Source = newest, workflow.CodeVersion // A version stands for its source.
		err = planned.compare(present, next)
	}
	return cmp.Or(err, p.deployment.AddWorkflow(workflow, request.settings(), planned.changes()))
}

func (p *planner) cron(planned *PlannedDefinition, body []byte) error {
	var request PutCronRequest
	if err := p.read(planned, body, &request); err != nil {
		return err
	}
	cron, err := p.cronOf(p.ctx, planned.Name, &request)
	if err != nil {
		return err
	}
	if cron, err = p.Catalog.CheckCron(cron, slices.Collect(maps.Keys(p.workflows))); err != nil {
		return err
	}
	planned.Paused = cron.Paused
	present, err := p.Catalog.Cron(p.ctx, cron.Name)
	if refusal, ok := errors.AsType[*journal.Refusal](err); ok && refusal.Code == catalog.UnknownCronError {
		return p.deployment.AddCron(cron, true)
	} else if err != nil {
		return err
	}
	cron.NextAt, cron.LastRunID = present.NextAt, present.LastRunID
	err = planned.compare(showCron(&present), showCron(&cron))
	return cmp.Or(err, p.deployment.AddCron(cron, planned.changes()))
}

// compare notes the fields in which two definitions differ. They may hold credentials, so only names are kept.
func (d *PlannedDefinition) compare(present, next any) error {
	var sides [2]map[string]json.RawMessage
	for i, definition := range []any{present, next} {
		text, err := encode(definition)
		if err == nil {
			err = json.Unmarshal(text, &sides[i])
		}
		if err != nil {
			return err
		}
	}
	d.Action = PlanActionUnchanged
	either := maps.Clone(sides[0])
	maps.Copy(either, sides[1])
	for _, field := range slices.Sorted(maps.Keys(either)) {
		if !bytes.Equal(sides[0][field], sides[1][field]) {
			d.Action, d.Fields = PlanActionChange, append(d.Fields, field)
		}
	}
	return nil
}
