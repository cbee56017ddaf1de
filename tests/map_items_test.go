package tests

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestTheItemsOfMapsAreCountedByHowTheyEnded(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutTask("login", harness.NewHandler(t).URL)
	s.PutTask("refuse", harness.NewHandler(t, harness.Fail("Locked", "later")).URL, `"retries":0`)
	s.PutWorkflow("nested", script(`const each = { key: (name) => name, collect: true, concurrency: 1 };
		await ctx.map(async (outer) => {
			if (outer === "quotes") throw new Error(JSON.stringify(input));
			await ctx.map(ctx.tasks.refuse, [outer === "fails" ? "x2" : "x1"], { ...each, collect: outer === "recovers" });
		}, ["recovers", "quotes", "fails"], each);`))
	s.PutWorkflow("plain", script(`await ctx.tasks.login(1);`))

	run := s.Execute("nested", `{"password":"`+secret+`"}`)

	const locked = `"error":{"type":"Locked","message":"later"}`
	require.JSONEq(t, `{"diverged":false,"maps":[
		{"map":0,"items":3,"completed":1,"unfinished":[],"failures":[
			{"item":"0:quotes","error":{"type":"Error","message":"{\"password\":\"***REDACTED***\"}"}},
			{"item":"0:fails","identity":"refuse:key:x2",`+locked+`}]},
		{"map":1,"items":1,"completed":0,"unfinished":[],"failures":[
			{"item":"0:recovers/x1","identity":"refuse:key:x1",`+locked+`}]},
		{"map":2,"items":1,"completed":0,"unfinished":[],"failures":[
			{"item":"0:fails/x2","identity":"refuse:key:x2",`+locked+`}]}]}`,
		s.Get("/v1/runs/"+run.ID+"/maps").Expect(http.StatusOK).Body)
	require.JSONEq(t, `{"diverged":false,"maps":[]}`, s.Get("/v1/runs/"+s.Execute("plain", "null").ID+"/maps").Body)
}
