package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"time"
)

const (
	millionRuns = 1_000_000
	listTries   = 5
)

// listFilters has every filter, with many, few or no matches. The few are the oldest runs, which a list that reads from
// the newest finds last. -Nd stands for the time N days ago.
var listFilters = []struct {
	query   string
	matches bool
}{
	{"limit=100", true},
	{"workflow=w3", true},
	{"workflow=rare", true},
	{"status=completed", true},
	{"status=failed", true},
	{"status=cancelled", false},
	{"label=plan:basic", true},
	{"label=customer:7", true},
	{"label=customer:rare", true},
	{"error_type=HTTPError", true},
	{"error_type=RareError", true},
	{"retried=false", true},
	{"retried=true", true},
	{"finished_after=-30d", true},
	{"finished_after=-1d", true},
	{"finished_after=-0d", false},
	{"finished_before=-0d", true},
	{"finished_before=-12d", true},
	{"finished_before=-24d", true},
	{"finished_before=-30d", false},
	{"finished_after=-13d&finished_before=-12d", true},
	{"status=failed&error_type=HTTPError&retried=false", true},
	{"status=failed&finished_after=-1d", true},
	{"status=completed&finished_before=-24d", true},
	{"workflow=w3&status=failed", false},
	{"workflow=rare&label=plan:basic", false},
	{"label=customer:7&label=plan:basic", true},
}

// million is W3 and the lists, on a store that holds a million finished runs.
//
// 10,000 labelled runs are made through the API: W3, and one in twenty that fails. The service is stopped, and their
// rows, journals included, are copied until there are a million, spread over 25 days. Two runs of a rare workflow stay
// the oldest. This needs sqlite3 and 3 GB of disk.
//
// Each of listFilters is timed, as the median of five requests for its first page, and checked only for being empty or
// not. Last, 64 clients run W3 on an empty store and on the full one in turn, three times. The store is in the page
// cache throughout, if the machine has room for it.
var million = scenario{
	name: "million", systems: []system{withSQLiteShell(sataySQLite)}, optional: []system{satayPostgres}, once: true,
	measure: measureMillion, rows: millionRows(),
}

func withSQLiteShell(sys system) system {
	sys.available = func() error {
		_, err := exec.LookPath("sqlite3")
		return err
	}
	return sys
}

func millionRows() []row {
	rows := []row{
		{title: "runs stored", figure: "runs", format: "%.0f"},
		{title: "their tables and indexes", figure: "size", format: "%.0f MiB"},
		{title: "time to fill", figure: "fill", format: "%.0f s"},
		{title: "time to ready", figure: "ready", format: "%.0f ms"},
		{title: "W3 on an empty store: runs/s", figure: "empty", format: "%.0f"},
		{title: "W3 on the full store: runs/s", figure: "full", format: "%.0f"},
		{title: "full over empty", figure: "kept", format: "%.2f", target: atLeast(0.8)},
	}
	for _, f := range listFilters {
		rows = append(rows, row{title: "`" + f.query + "`", figure: f.query, format: "%.1f ms", target: under(50)})
	}
	return rows
}

func measureMillion(ctx context.Context, r *rig, svc *service) (figures, error) {
	began := time.Now()
	if err := fill(ctx, r, svc, r.size(millionRuns), "journal"); err != nil {
		return nil, fmt.Errorf("fill the store: %w", err)
	}
	measured := figures{"fill": time.Since(began).Seconds(), "ready": milliseconds(svc.readyIn)}
	counted, err := svc.sql(ctx, "SELECT count(*) AS runs FROM runs WHERE finished_at IS NOT NULL;")
	if err != nil {
		return nil, err
	}
	var stored float64
	if _, err := fmt.Sscanf(counted, "runs\n%f", &stored); err != nil {
		return nil, fmt.Errorf("count the runs in %q: %w", counted, err)
	}
	measured["runs"] = stored
	if measured["size"], _, err = svc.storeMiB(ctx); err != nil {
		return nil, err
	}
	for _, f := range listFilters {
		if measured[f.query], err = timeFirstPage(ctx, svc.api, f.query, f.matches); err != nil {
			return nil, err
		}
	}
	return measured, compareWithEmpty(ctx, r, svc, measured)
}

var daysAgo = regexp.MustCompile(`-\d+d`)

// timeFirstPage gives the median in milliseconds.
func timeFirstPage(ctx context.Context, api *client, query string, matches bool) (float64, error) {
	dated := daysAgo.ReplaceAllStringFunc(query, func(offset string) string {
		days, _ := strconv.Atoi(offset[:len(offset)-1]) // The pattern has only digits there.
		return time.Now().UTC().AddDate(0, 0, days).Format(time.RFC3339)
	})
	times := make([]float64, listTries)
	for i := range times {
		began := time.Now()
		runs, _, err := api.list(ctx, dated)
		if err != nil {
			return 0, err
		}
		if (len(runs) > 0) != matches {
			return 0, fmt.Errorf("%s listed %d runs", query, len(runs))
		}
		times[i] = milliseconds(time.Since(began))
	}
	return median(times), nil
}

// compareWithEmpty loads a fresh service and the full one in turn.
func compareWithEmpty(ctx context.Context, r *rig, full *service, measured figures) error {
	var emptyRates, fullRates, kept []float64
	for range r.rounds {
		empty, err := full.system.start(ctx, r)
		if err != nil {
			return err
		}
		onEmpty, err := measureUnderLoad(ctx, r, empty, 64, r.duration, empty.checkedW3)
		if err := errors.Join(err, empty.stop()); err != nil {
			return err
		}
		onFull, err := measureUnderLoad(ctx, r, full, 64, r.duration, full.checkedW3)
		if err != nil {
			return err
		}
		emptyRates, fullRates = append(emptyRates, onEmpty["rate"]), append(fullRates, onFull["rate"])
		kept = append(kept, onFull["rate"]/onEmpty["rate"])
	}
	measured["empty"], measured["full"], measured["kept"] = median(emptyRates), median(fullRates), median(kept)
	return nil
}
