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
)

// planner judges the definitions of one request.
type planner struct {
	*server
	ctx              context.Context
	tasks, workflows Definitions
}

func (s *server) PlanDefinitions(c echo.Context) error {
	limit := s.valueLimit()
	limit.bodyBytes += s.sourceLimit().bodyBytes
	text, err := s.readText(c, limit)
	if err != nil {
		return err
	}
	var request PlanRequest
	if err := s.decode(c, text, &request); err != nil {
		return err
	}
	p := planner{s, c.Request().Context(), valueOr(request.Tasks, nil), valueOr(request.Workflows, nil)}
	var plan Plan
	for _, group := range []struct {
		kind   DefinitionKind
		bodies Definitions
		judge  func(*PlannedDefinition, []byte) error
	}{
		{DefinitionKindTask, p.tasks, p.task},
		{DefinitionKindWorkflow, p.workflows, p.workflow},
		{DefinitionKindCron, valueOr(request.Crons, nil), p.cron},
		{DefinitionKindHook, valueOr(request.Hooks, nil), p.hook},
	} {
		for _, name := range slices.Sorted(maps.Keys(group.bodies)) {
			planned := PlannedDefinition{Kind: group.kind, Name: name, Action: PlanActionCreate}
			if err := group.judge(&planned, valueOr(group.bodies[name], Value("null"))); err != nil {
				planned.Action = PlanActionRefuse
				if planned.Problem, _ = explain(c, err); planned.Problem.Status >= http.StatusInternalServerError {
					return err
				}
			}
			plan.Definitions = append(plan.Definitions, planned)
		}
	}
	return reply(c, http.StatusOK, plan)
}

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
	if planned.Paused = task.Paused; !exists {
		return nil
	}
	return planned.compare(showTask(present), showTask(&task))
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
	for _, step := range steps {
		if _, exists := p.Catalog.Task(step); !exists && p.tasks[step] == nil {
			return problemf(http.StatusUnprocessableEntity, journal.UnknownTaskError,
				"steps: there is no task %s; define it, or correct the name", step)
		}
	}
	planned.CodeVersion = &workflow.CodeVersion
	newest, exists := p.Catalog.Newest(workflow.Name)
	if !exists {
		return nil
	}
	present, next := showSettings(p.Catalog.Settings(workflow.Name)), showSettings(request.settings())
	present.Source, next.Source = newest, workflow.CodeVersion // A version stands for its source.
	return planned.compare(present, next)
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
		return nil
	} else if err != nil {
		return err
	}
	cron.NextAt, cron.LastRunID = present.NextAt, present.LastRunID
	return planned.compare(showCron(&present), showCron(&cron))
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
