package tests

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/pgtest"
)

// deploy gives what the deploy says of each definition that it does not list.
func deploy(s *harness.Server, members ...string) (unlisted []string) {
	var plan satay.Plan
	s.Post("/v1/deployments", harness.Object(members...)).Expect(http.StatusOK).Decode(&plan)
	for _, u := range plan.Unlisted {
		line := fmt.Sprint(u.Kind, " ", u.Name)
		if u.Delete {
			line += ": deleted"
		} else if u.Reason != nil {
			line += ": " + *u.Reason
		}
		unlisted = append(unlisted, line)
	}
	return unlisted
}

func source(body string) string { return fmt.Sprintf(`{"source":%q}`, script(body)) }

func definitionsOf(s *harness.Server) (all string) {
	for _, kind := range []string{"tasks", "workflows", "crons", "hooks"} {
		all += s.Get("/v1/" + kind).Expect(http.StatusOK).Body
	}
	return all
}

func TestAProjectDeletesOnlyWhatItDeployedAndNothingUses(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock(), harness.Env("SATAY_SECRET_HOOK=a-long-enough-secret"))
	task := `{"url":"` + harness.NewHandler(t).URL + `"}`
	const shop, crm = `"project":"shop"`, `"project":"crm"`
	tick := `"workflows":{"tick":` + source("return 1") + `}`
	deploy(s, shop, `"tasks":{"late":`+task+`,"deep":`+task+`,"idle":`+task+`,"shared":`+task+`}`,
		`"workflows":{"tick":`+source("return 1")+`,"child":`+source("return tasks.deep()")+`,"unused":{"steps":["idle"]},
			"slow":`+source("await ctx.sleep(7200); await tasks.late(); return ctx.workflows.child()")+`}`,
		`"crons":{"hourly":{"cron":"@hourly","workflow":"tick"}}`,
		`"hooks":{"in":{"workflow":"tick","scheme":"token","secret":"${secret:HOOK}"}}`)
	deploy(s, crm, `"tasks":{"shared":`+task+`}`, `"workflows":{"sync":{"steps":["shared"]}}`,
		`"crons":{"sync":{"cron":"@hourly","workflow":"sync"}}`)
	slow := s.StartRun("slow", "null").ID
	require.Equal(t, "waiting", s.Settle(slow).Status)

	before := definitionsOf(s)
	for body, want := range map[string]string{
		crm + `,"crons":{"hourly":{"cron":"@hourly","workflow":"tick"}}`:                "belongs to the project shop",
		crm + `,"workflows":{"tick":` + source("return 2") + `}`:                        "belongs to the project shop",
		shop + `,"workflows":{"new":` + source("return tasks.nope()") + `}`:             "there is no task nope",
		shop + `,"workflows":{"new":` + source("return ctx.workflows.nope()") + `}`:     "there is no workflow nope",
		shop + `,"prune":true,"workflows":{"new":` + source("await tasks.idle()") + `}`: "would delete the task idle",
		shop + `,"prune":true,"crons":{"c":{"cron":"@daily","workflow":"unused"}}`:      "would delete the workflow unused",
		`"prune":true`: "name",
	} {
		require.Contains(t, s.Post("/v1/deployments", "{"+body+"}").Problem(422).Detail, want)
	}
	require.Equal(t, before, definitionsOf(s))

	require.NotContains(t, fmt.Sprint(deploy(s, tick)), "deleted", "a deploy with no name deletes nothing")
	require.Subset(t, deploy(s, shop, tick),
		[]string{"task idle", "cron hourly: deleted", "cron sync", "hook in: deleted"})
	s.Get("/v1/hooks/in").Expect(http.StatusNotFound)
	s.Advance(3600)
	require.Empty(t, s.Runs("workflow=tick"))
	require.Len(t, s.Runs("workflow=sync"), 1)
	s.Settle(s.Runs("workflow=sync")[0].ID)

	require.Equal(t, []string{
		"task deep: workflow child uses it", "task idle: deleted", "task late: live runs of slow call it",
		"task shared: workflow sync uses it", "workflow child: live runs of slow call it",
		"workflow slow: it has live runs", "workflow sync", "workflow unused: deleted", "cron sync",
	}, deploy(s, shop, tick, `"prune":true`))
	s.Advance(3600)
	require.Equal(t, "completed", s.Settle(slow).Status)

	deploy(s, `"project":"renamed"`, `"adopt":true`, `"crons":{"sync":{"cron":"@daily","workflow":"sync"}}`)
	require.Contains(t, deploy(s, crm), "cron sync")
	require.Contains(t, deploy(s, `"project":"renamed"`), "cron sync: deleted")
}

// release is a deploy in which every definition shows the same number.
func release(n int, url string) string {
	return fmt.Sprintf(`{"project":"p","tasks":{"t":{"url":%q,"retries":%d}},
		"workflows":{"w":{"steps":["t"],"concurrency":%[2]d}},
		"crons":{"c%[2]d":{"cron":"@yearly","workflow":"w"}}}`, url, n)
}

func TestADeployThatFailsOrIsKilledPartWayLeavesNothing(t *testing.T) {
	t.Parallel()
	url := harness.NewHandler(t).URL
	if harness.OnPostgres() {
		database := pgtest.Shared(t).Database(t)
		link := harness.NewLink(t, database)
		s, peer := harness.Start(t, harness.Database(link.URL)), harness.Start(t, harness.Database(database))
		s.Post("/v1/deployments", release(1, url)).Expect(http.StatusOK)
		before := definitionsOf(peer)
		reached := link.SilenceAt("@yearly") // The task and the workflow have been written by then.
		var sending sync.WaitGroup
		sending.Go(func() { _, _ = s.Try(t.Context(), http.MethodPost, "/v1/deployments", release(2, url)) })
		reached()
		s.Kill()
		link.Cut()
		sending.Wait()
		require.Equal(t, before, definitionsOf(peer))
		peer.Post("/v1/deployments", release(2, url)).Expect(http.StatusOK)
		return
	}
	s := harness.Start(t)
	s.Post("/v1/deployments", release(1, url)).Expect(http.StatusOK)
	before := definitionsOf(s)
	_, err := openSQLite(t, s).Exec(`
		CREATE TRIGGER last_write BEFORE DELETE ON crons BEGIN SELECT RAISE(ABORT, 'no'); END`)
	require.NoError(t, err)

	require.GreaterOrEqual(t, s.Post("/v1/deployments", release(2, url)).Status, http.StatusInternalServerError)

	require.Equal(t, before, definitionsOf(s))
	s.Kill()
	s.Restart()
	require.Equal(t, before, definitionsOf(s))
}

func TestDeploysThatRaceDoNotMix(t *testing.T) {
	t.Parallel()
	s, url := harness.Start(t), harness.NewHandler(t).URL
	var racing sync.WaitGroup
	for n := range 4 {
		racing.Go(func() {
			assert.NoError(t, s.TryInto(new(satay.Plan), http.MethodPost, "/v1/deployments", release(n+1, url)))
		})
	}
	racing.Wait()
	var task satay.Task
	s.Get("/v1/tasks/t").Decode(&task)
	var plan satay.Plan
	s.Post("/v1/plan", release(task.Retries, url)).Decode(&plan)
	require.Empty(t, plan.Unlisted)
	for _, d := range plan.Definitions {
		require.Equal(t, satay.PlanActionUnchanged, d.Action, d.Name)
	}
}

// A prune reads what other projects' definitions use, and they may go while it does.
func TestProjectsThatPruneAtOnceDoNotFailOneAnother(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	var racing sync.WaitGroup
	for project := range 4 {
		racing.Go(func() {
			for n := range 20 {
				name := fmt.Sprintf(`"p%d-%d"`, project, n)
				body := harness.Object(fmt.Sprintf(`"project":"p%d","prune":true`, project),
					`"workflows":{`+name+`:`+source("return 1")+`}`,
					`"crons":{`+name+`:{"cron":"0 0 1 1 *","workflow":`+name+`}}`)
				for _, path := range []string{"/v1/plan", "/v1/deployments"} {
					if answer, err := s.Try(t.Context(), http.MethodPost, path, body); assert.NoError(t, err) {
						assert.Contains(t, []int{http.StatusOK, http.StatusServiceUnavailable}, answer.Status, answer.Body)
					}
				}
			}
		})
	}
	racing.Wait()
}
