package api

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// plan gives a line for each definition.
func (f *fixture) plan(body string) []string {
	f.t.Helper()
	var plan Plan
	got := f.do("POST /v1/plan", body).is(200)
	require.NotContains(f.t, got.body, marked)
	got.into(&plan)
	return convert(plan.Definitions, func(d *PlannedDefinition) string {
		if d.Problem != nil {
			return fmt.Sprint(d.Action, " ", d.Kind, " ", d.Name, ": ", d.Problem.Code)
		}
		return fmt.Sprint(d.Action, " ", d.Kind, " ", d.Name, " ", d.Fields, " paused=", d.Paused)
	})
}

func TestAPlanStoresNothingAndComparesWhatReadsHide(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withParts(t))
	const (
		task     = `{"url":"http://127.0.0.1:9/","headers":{"X-Api-Key":"hunter2%d"}}`
		workflow = `{"source":"export default () => %d"}`
		cron     = `{"cron":"@daily","workflow":"w","input":{"password":"hunter2","n":1844674407370955161%d}}`
	)
	all := func(n int) string {
		return fmt.Sprintf(`{"tasks":{"t":`+task+`},"workflows":{"w":`+workflow+`},"crons":{"c":`+cron+`}}`, n, n, n)
	}
	require.Equal(t, []string{
		"create task t [] paused=false", "create workflow w [] paused=false", "create cron c [] paused=false",
	}, f.plan(all(1)))

	f.do("PUT /v1/tasks/t", fmt.Sprintf(task, 1)).is(201)
	f.do("PUT /v1/workflows/w", fmt.Sprintf(workflow, 1)).is(201)
	f.do("PUT /v1/crons/c", fmt.Sprintf(cron, 1)).is(201)
	f.do("POST /v1/tasks/t/pause", "").is(200)
	require.Equal(t, []string{
		"change task t [headers] paused=true", "change workflow w [source] paused=false",
		"change cron c [input] paused=false",
	}, f.plan(all(2)))
	require.Equal(t, []string{
		"unchanged task t [] paused=true", "unchanged workflow w [] paused=false", "unchanged cron c [] paused=false",
	}, f.plan(all(1)))
}

func TestAPlanGivesEachDefinitionItsOwnRefusal(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withParts(t))
	require.Equal(t, []string{
		"refuse task a b: ValidationError",
		"create task good [] paused=false",
		"refuse task none: ValidationError",
		"refuse task secret: ValidationError",
		"refuse task typo: ValidationError",
		"refuse workflow broken: InvalidSourceError",
		"refuse workflow lost: UnknownTaskError",
		"create workflow steps [] paused=false",
		"refuse cron line: ValidationError",
		"refuse cron lost: UnknownWorkflowError",
	}, f.plan(`{
		"tasks": {
			"good": {"url": "http://127.0.0.1:9/"}, "a b": {"url": "http://127.0.0.1:9/"}, "none": null,
			"typo": {"ulr": "hunter2"}, "secret": {"url": "http://127.0.0.1:9/", "headers": {"A": "${secret:}"}}
		},
		"workflows": {"broken": {"source": "("}, "steps": {"steps": ["good"]}, "lost": {"steps": ["nowhere"]}},
		"crons": {"line": {"cron": "61 * * * *", "workflow": "steps"}, "lost": {"cron": "@daily", "workflow": "nowhere"}}
	}`))
}
