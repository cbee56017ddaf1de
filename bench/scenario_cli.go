package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/satay-go/satay/bench/wire"
)

// commandLine times "satay runs show" for a W3 run, from starting the process to its end.
//
// The command runs again and again, first through the service and then from the store's files. Its output is checked.
var commandLine = scenario{
	name: "cli", systems: []system{sataySQLite}, measure: measureCommandLine,
	rows: []row{
		{title: "runs show, from the service: p50 (ms)", figure: "service p50", format: "%.1f"},
		{title: "runs show, from the service: p99 (ms)", figure: "service p99", format: "%.1f"},
		{title: "runs show, from the files: p50 (ms)", figure: "files p50", format: "%.1f"},
		{title: "runs show, from the files: p99 (ms)", figure: "files p99", format: "%.1f"},
	},
}

func measureCommandLine(ctx context.Context, r *rig, svc *service) (figures, error) {
	runID, _, err := svc.api.execute(ctx, "w3", wire.Value{})
	if err != nil {
		return nil, err
	}
	want, err := svc.api.exchange(ctx, http.MethodGet, "/v1/runs/"+runID+"/timeline", nil)
	if err != nil {
		return nil, err
	}
	dataDir, measured := filepath.Join(svc.dir, ".satay"), figures{}
	show := func(ctx context.Context, _ int) error {
		cmd := exec.CommandContext(ctx, r.cli, "runs", "show", runID, "--data-dir", dataDir)
		cmd.Env = []string{}
		if got, err := cmd.CombinedOutput(); err != nil || !bytes.Equal(got, want) {
			return errors.Join(err, fmt.Errorf("%s did not print the timeline, but:\n%s", r.cli, got))
		}
		return nil
	}
	measure := func(source string) error {
		shown, err := closedLoop(ctx, 1, r.duration, show)
		if err == nil {
			measured[source+" p50"] = milliseconds(shown.percentile(50))
			measured[source+" p99"] = milliseconds(shown.percentile(99))
		}
		return err
	}
	if err := measure("service"); err != nil {
		return nil, err
	}
	// Without the address, the command takes the service for stopped and reads its files.
	if err := os.Remove(filepath.Join(dataDir, "address")); err != nil {
		return nil, err
	}
	return measured, measure("files")
}
