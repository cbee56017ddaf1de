package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// fillCopies is how many times the runs that were really made stand in a filled store.
	fillCopies = 100
	// fillSpacing is the time between one copy and the next.
	fillSpacing   = 6 * time.Hour
	fillCustomers = 1_000
	// fillFailEvery makes one run in twenty fail.
	fillFailEvery = 20
)

const rareSource = `export default function () {
  throw Object.assign(new Error("once in a million"), { name: "RareError" });
}
`

// fill stores count finished runs, as if over 25 days. Making them all would take many minutes, so it makes a
// hundredth through the API, and copies their rows while the service is down. journal names the table of events.
func fill(ctx context.Context, r *rig, svc *service, count int, journal string) error {
	if err := makeOriginals(ctx, r, svc.api, max(fillFailEvery, count/fillCopies)); err != nil {
		return err
	}
	err := svc.restartAfter(ctx, func() error {
		script, err := copyScript(ctx, svc, journal)
		if err == nil {
			_, err = svc.sql(ctx, script)
		}
		syscall.Sync() // Otherwise the measurement would share the disk with these writes.
		return err
	})
	if err != nil {
		return err
	}
	svc.api.url = svc.url
	return checkCopy(ctx, svc.api)
}

// makeOriginals begins with the rare workflow's two runs, which are not copied and so stay the oldest of all.
func makeOriginals(ctx context.Context, r *rig, api *client, count int) error {
	start := func(ctx context.Context, workflow string, n int, labels map[string]string) (run satayRun, err error) {
		request := map[string]any{"workflow": workflow, "input": counter{n}, "labels": labels}
		err = api.do(ctx, http.MethodPost, "/v1/runs?wait=300", request, &run)
		return run, err
	}
	err := errors.Join(api.putTask(ctx, "fragile", r.handler.url+"/down"),
		api.putWorkflow(ctx, "outage", outageSource), api.putWorkflow(ctx, "rare", rareSource))
	if err != nil {
		return err
	}
	rare, err := start(ctx, "rare", 0, map[string]string{"customer": "rare"})
	if err == nil {
		err = api.do(ctx, http.MethodPost, "/v1/runs/"+rare.ID+"/retry?wait=300", map[string]bool{"force": true}, nil)
	}
	if err != nil {
		return err
	}
	return forEach(ctx, count, func(ctx context.Context, n int) error {
		workflow := "w3"
		if n%fillFailEvery == 1 {
			workflow = "outage"
		}
		_, err := start(ctx, workflow, n, map[string]string{"customer": strconv.Itoa(n % fillCustomers), "plan": "basic"})
		return err
	})
}

// copyScript moves the originals into the past, and adds copies up to the present. Their ids grow with time and sort
// before any new one, as real ids do.
func copyScript(ctx context.Context, svc *service, journal string) (string, error) {
	var script strings.Builder
	if svc.database == nil {
		script.WriteString("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000;\n")
	}
	fmt.Fprintf(&script, `UPDATE runs SET created_at = created_at - %[1]d, finished_at = finished_at - %[1]d;
		CREATE TEMPORARY TABLE original_runs AS SELECT * FROM runs WHERE workflow <> 'rare' ORDER BY position;
		CREATE TEMPORARY TABLE original_labels AS
			SELECT * FROM labels WHERE position IN (SELECT position FROM original_runs);
		CREATE TEMPORARY TABLE original_%[2]s AS
			SELECT * FROM %[2]s WHERE run_id IN (SELECT run_id FROM original_runs) ORDER BY 1, 2;
		CREATE TEMPORARY TABLE stride AS SELECT max(position) AS positions FROM runs;
	`, (fillCopies * fillSpacing).Microseconds(), journal)
	for _, table := range []string{"runs", "labels", journal} {
		sample, err := svc.sql(ctx, "SELECT * FROM "+table+" LIMIT 1;")
		if err != nil {
			return "", err
		}
		header, _, _ := strings.Cut(sample, "\n")
		for n := 1; n < fillCopies; n++ {
			fmt.Fprintf(&script, "INSERT INTO %[1]s SELECT %s FROM original_%[1]s;\n", table, copyColumns(header, n))
		}
	}
	if svc.database == nil {
		script.WriteString("PRAGMA journal_mode = WAL;\n")
	} else {
		// Autovacuum would have done as much in the time that the runs stand for.
		script.WriteString(`SELECT setval(pg_get_serial_sequence('runs', 'position'), max(position)) FROM runs;
			VACUUM ANALYZE; CHECKPOINT;`)
	}
	return script.String(), nil
}

// copyColumns selects the nth copy of rows whose columns are named in header.
func copyColumns(header string, n int) string {
	later := strconv.FormatInt((time.Duration(n) * fillSpacing).Microseconds(), 10)
	changed := map[string]string{
		"run_id":      fmt.Sprintf("'%08x' || substr(run_id, 9)", n),
		"position":    fmt.Sprintf("position + %d * (SELECT positions FROM stride)", n),
		"created_at":  "created_at + " + later,
		"finished_at": "finished_at + " + later,
	}
	columns := strings.Split(header, "|")
	for i, name := range columns {
		columns[i] = cmp.Or(changed[name], name)
	}
	return strings.Join(columns, ", ")
}

// checkCopy makes sure that the service takes a copied run for a whole one, by its label and by its journal.
func checkCopy(ctx context.Context, api *client) error {
	runs, _, err := api.list(ctx, "label=customer:0&limit=1")
	if err != nil {
		return err
	}
	if last := fmt.Sprintf("%08x", fillCopies-1); len(runs) == 0 || !strings.HasPrefix(runs[0].ID, last) {
		return fmt.Errorf("the newest runs are %v, and not of the last copy", runs)
	}
	var result counter
	if err := api.await(ctx, runs[0].ID, &result); err != nil {
		return err
	}
	if result.N%fillCustomers != w3Calls {
		return fmt.Errorf("a copied run of customer 0 gave %d", result.N)
	}
	return nil
}
