package satay_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/tests/harness"
)

func TestADryRunAndARefusalGiveThePlanAndNoRun(t *testing.T) {
	r := newRig(t, none)
	r.server.PutTask("ship", harness.NewHandler(t, harness.Fail("Lost", "no van"), harness.OK("1")).URL)
	r.server.PutTask("alert", harness.NewHandler(t).URL)
	r.server.PutWorkflow("order", `export default (_, { tasks }) => tasks.ship().catch(async (error) => {
		await tasks.alert();
		throw error;
	})`)
	id := r.server.Execute("order", "null").ID
	ship := satay.SentCall{RunID: id, Identity: "ship:0", TaskName: "ship", SameKey: true}

	_, err := r.Retry(r.ctx, id, satay.RetryRunRequest{})
	refusal := problemOf(t, err)
	require.Equal(t, new("ship:0"), refusal.Cut.Before)
	require.Equal(t, &satay.WouldSend{ship}, refusal.WouldSend)

	harmless := &satay.Harmless{"alert"}
	plan, err := r.PlanRetry(r.ctx, id, satay.RetryRunRequest{Harmless: harmless})
	require.NoError(t, err)
	require.Equal(t, &satay.WouldSend{ship}, plan.WouldSend)

	plan, err = r.PlanFork(r.ctx, id, satay.ForkRunRequest{BeforeTask: new("alert")})
	require.NoError(t, err)
	require.Equal(t, &satay.WouldSend{{RunID: id, Identity: "alert:0", TaskName: "alert"}}, plan.WouldSend)

	_, err = r.Retry(r.ctx, id, satay.RetryRunRequest{Harmless: harmless, DryRun: new(true)})
	require.ErrorContains(t, err, "PlanRetry")
	_, err = r.Fork(r.ctx, id, satay.ForkRunRequest{DryRun: new(true)}, "")
	require.ErrorContains(t, err, "PlanFork")
	require.Len(t, r.server.Runs(""), 1)

	report, err := r.RetryAll(r.ctx, satay.RetryRunsRequest{RunIds: &[]string{id, "nobody"}, Harmless: harmless})
	require.NoError(t, err)
	require.Equal(t, "completed", r.server.Result(*report.Runs[0].RetriedAs).Status)
	require.Equal(t, new("UnknownRunError"), report.Runs[1].Code)
}

func TestTheRefusalOfAWideRunIsReadWhole(t *testing.T) {
	calls := slices.Repeat(satay.WouldSend{{RunID: "wide", Identity: "load:key:a", TaskName: "load"}}, 20_000)
	r := newRig(t, func(_ int64, w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(http.StatusConflict)
		_ = json.NewEncoder(w).Encode(satay.Problem{Code: "MayHaveCompensatedError", WouldSend: &calls})
	})
	_, err := r.Retry(r.ctx, "wide", satay.RetryRunRequest{})
	require.Equal(t, "MayHaveCompensatedError", problemOf(t, err).Code)
	require.Len(t, *problemOf(t, err).WouldSend, len(calls))
}
