package examples_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/docs/doctest"
	"github.com/satay-go/satay/tests/harness"
)

const graceful = `{"graceful":true}`

func startOrder(s *harness.Server, order, members string) {
	s.StartRun("saga", fmt.Sprintf(`{"order":%q,"cents":4200,%s}`, order, members), fmt.Sprintf(`"run_id":%q`, order))
}

func ledger(t *testing.T, s *harness.Server, order string) string {
	return strings.TrimSpace(doctest.Shell(t, "curl "+s.URL()+"/demo/saga/orders/"+order))
}

const (
	shipped  = `{"actions":["reserve","charge","ship"],"paid":4200}`
	released = `{"actions":["reserve","release"],"paid":0}`
	refunded = `{"actions":["reserve","charge","refund","release"],"paid":0}`
	recalled = `{"actions":["reserve","charge","ship","recall","refund","release"],"paid":0}`
)

// The clock stands still, so each kill finds the money moved and the workflow not knowing it.
func TestTheSagaRefundsOnceThoughKilledWhileTheChargeAndTheRefundAreInDoubt(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--demo"), harness.ManualClock())
	startOrder(s, "failed", `"card":"good"`)
	startOrder(s, "cancelled", `"card":"good","address":"here"`)
	ends := []string{"failed", "cancelled"}

	for _, failures := range [][]int{{1, 1}, {3, 2}} {
		for i, order := range ends {
			s.AwaitEvents(order, "TaskAttemptFailed", failures[i])
		}
		s.Post("/v1/runs/cancelled/cancel", graceful).Expect(http.StatusOK)
		s.Restart()
		s.Advance(1)
	}

	for _, order := range ends {
		require.Equal(t, order, s.Settle(order).Status)
		require.Equal(t, refunded, ledger(t, s, order), order)
	}
}

func TestEveryOrderIsCarriedOutOrUndoneOnceThroughRandomKills(t *testing.T) {
	t.Parallel()
	const rounds = 4
	s, random := harness.Start(t, harness.Flags("--demo")), harness.Random(t)
	kinds := []struct{ name, members, status, ledger string }{
		{"declined", `"card":"declined"`, "failed", released},
		{"shipped", `"card":"good","address":"here"`, "completed", shipped},
		{"withdrawn", `"card":"good","address":"here","hold":3600`, "cancelled", refunded},
		{"undeliverable", `"card":"good"`, "failed", refunded},
	}

	for round := range rounds {
		for _, kind := range kinds {
			startOrder(s, fmt.Sprint(kind.name, round), kind.members)
		}
		withdrawn := fmt.Sprint("withdrawn", round)
		s.AwaitEvents(withdrawn, "TaskScheduled", 2)
		s.Post("/v1/runs/"+withdrawn+"/cancel", graceful).Expect(http.StatusOK)
		s.AwaitEvents(fmt.Sprint("undeliverable", round), "TaskScheduled", 2+random.IntN(4))
		s.Restart()
	}

	for round := range rounds {
		for _, kind := range kinds {
			order := fmt.Sprint(kind.name, round)
			require.Equal(t, kind.status, s.Result(order).Status, order)
			require.Equal(t, kind.ledger, ledger(t, s, order), order)
		}
	}
}

func TestACancelDuringAnyStepUndoesThatStepAndThoseBeforeIt(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--demo"))
	ledgers := map[string]string{"reserve_stock": released, "create_charge": refunded, "ship_parcel": recalled}
	for task, want := range ledgers {
		s.Post("/v1/tasks/"+task+"/pause", "").Expect(http.StatusOK)
		startOrder(s, task, `"card":"good","address":"here"`)
		harness.Until(t, "the order has reached "+task, func() bool {
			return s.Get("/v1/runs/"+task+"/tasks/"+task+":0").Status == http.StatusOK
		})

		s.Post("/v1/runs/"+task+"/cancel", graceful).Expect(http.StatusOK)
		s.Post("/v1/tasks/"+task+"/resume", "").Expect(http.StatusOK)

		require.Equal(t, "cancelled", s.Result(task).Status)
		require.Equal(t, want, ledger(t, s, task), task)
	}
}
