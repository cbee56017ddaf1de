package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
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
}

// Request says how a project is deployed.
type Request struct {
	// DryRun changes nothing. Prune and Adopt are as in the API.
	DryRun, Prune, Adopt bool
}

// Report is what a deploy did, or would do. If it has Mistakes, nothing was done.
type Report struct {
	Changes  []Change                   `json:"changes"`
	Mistakes []Mistake                  `json:"mistakes"`
	Warnings []Mistake                  `json:"warnings"`
	Unlisted []satay.UnlistedDefinition `json:"unlisted"`
}

// Report gives one that has only what is wrong in the project's files.
func (p *Project) Report() Report {
	return Report{
		Changes: []Change{}, Unlisted: []satay.UnlistedDefinition{},
		Mistakes: append([]Mistake{}, p.Mistakes...), Warnings: append([]Mistake{}, p.Warnings...),
	}
}

// Deploy puts a project without Mistakes on a service, in one transaction.
func (p *Project) Deploy(ctx context.Context, client *satay.Client, how Request) (Report, error) {
	request := p.request(how)
	if how.DryRun {
		return p.read(false)(client.Plan(ctx, request))
	}
	report, err := p.read(true)(client.Deploy(ctx, request))
	if problem, ok := errors.AsType[*satay.Problem](err); ok && problem.Status == http.StatusUnprocessableEntity {
		// That names only the first refusal.
		if all, _ := p.read(false)(client.Plan(ctx, request)); len(all.Mistakes) > 0 {
			return all, nil
		}
	}
	return report, err
}

func (p *Project) request(how Request) satay.PlanRequest {
	section := func(kind satay.DefinitionKind) *satay.Definitions {
		bodies := satay.Definitions{}
		for _, d := range p.definitions {
			if d.kind == kind {
				bodies[d.name] = &d.body
			}
		}
		return &bodies
	}
	return satay.PlanRequest{
		Project: &p.name, Prune: &how.Prune, Adopt: &how.Adopt,
		Tasks: section(satay.DefinitionKindTask), Workflows: section(satay.DefinitionKindWorkflow),
		Crons: section(satay.DefinitionKindCron), Hooks: section(satay.DefinitionKindHook),
	}
}

// read gives a function that turns the service's answer into a report, in the order of the file.
func (p *Project) read(applied bool) func(*satay.Plan, error) (Report, error) {
	return func(plan *satay.Plan, err error) (Report, error) {
		if err != nil {
			return p.Report(), err
		}
		report := p.Report()
		var changes []Change
		for _, d := range p.definitions {
			i := slices.IndexFunc(plan.Definitions, func(planned satay.PlannedDefinition) bool {
				return planned.Kind == d.kind && planned.Name == d.name
			})
			if i < 0 {
				return p.Report(), fmt.Errorf("the service's answer leaves out %s %q", d.kind, d.name)
			}
			planned := &plan.Definitions[i]
			if planned.Problem != nil {
				report.Mistakes = append(report.Mistakes, p.place(d, planned.Problem))
			}
			for _, doubt := range planned.Doubts {
				report.Warnings = append(report.Warnings, p.place(d, &satay.Problem{Code: "UnknownTaskError", Detail: doubt}))
			}
			changes = append(changes, Change{
				Kind: d.kind, Name: d.name, Action: planned.Action, Fields: planned.Fields, CodeVersion: planned.CodeVersion,
				Paused: planned.Paused, Applied: applied && planned.Action != satay.PlanActionUnchanged,
			})
		}
		if report.Mistakes, report.Warnings = tidy(report.Mistakes), tidy(report.Warnings); len(report.Mistakes) == 0 {
			report.Changes, report.Unlisted = append(report.Changes, changes...), append(report.Unlisted, plan.Unlisted...)
		}
		return report, nil
	}
}

var (
	// A refusal starts with the field at fault, or with the place in a workflow's source.
	refusedField  = regexp.MustCompile(`^(?:field ")?([\w.-]+)`)
	refusedSource = regexp.MustCompile(`(?s)^(?:source, line \d+, column \d+|(.+?):(\d+):(\d+)): (.*)`)
	refusedName   = regexp.MustCompile(`there is no (task|workflow) (\S+);.*`)
)

// place finds the line that a refusal is about. Failing that, it is the line of the definition's name.
func (p *Project) place(d *definition, problem *satay.Problem) Mistake {
	field, detail := "", problem.Detail
	if match := refusedField.FindStringSubmatch(detail); match != nil {
		field = match[1]
	}
	unknown := problem.Code == "UnknownTaskError" || problem.Code == "UnknownWorkflowError"
	if unknown {
		detail = p.withSuggestion(detail)
	}
	switch match := refusedSource.FindStringSubmatch(detail); {
	case match != nil && (problem.Code == "InvalidSourceError" || unknown && d.entry != ""):
		line, _ := strconv.Atoi(match[2])
		column, _ := strconv.Atoi(match[3])
		return Mistake{p.near(cmp.Or(match[1], d.entry)), line, column, inPackage(match[1], match[4])}
	case unknown:
		if detail = strings.TrimPrefix(detail, field+": "); field != "steps" && d.kind == satay.DefinitionKindWorkflow {
			field = "on_failure"
		} else if field != "steps" {
			field = "workflow"
		}
	}
	for d.places[field] == nil {
		field = field[:max(0, strings.LastIndexByte(field, '.'))]
	}
	return mistakeAt(p.file, d.places[field], "%s %.128s: %s", d.kind, d.name, detail)
}

// withSuggestion rewords the refusal of an unknown name, with the nearest one that the project defines.
func (p *Project) withSuggestion(detail string) string {
	match := refusedName.FindStringSubmatch(detail)
	if match == nil {
		return detail
	}
	kind, name := satay.DefinitionKind(match[1]), match[2]
	return strings.Replace(detail, match[0],
		fmt.Sprintf("there is no %s %q, here or on the service; %s", kind, name, Suggest(name, p.Names(kind))), 1)
}
