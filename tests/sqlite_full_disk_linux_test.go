package tests

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

const diskBytes = 48 << 20

// smallDisk mounts a file system of diskBytes, and returns its directory.
func smallDisk(t *testing.T) string {
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=", diskBytes)); err != nil {
		t.Skipf("a full disk needs the right to mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { require.NoError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir
}

// fill uses up a small disk, and returns the function that frees it again.
func fill(t *testing.T, disk string) (free func()) {
	path := filepath.Join(disk, "filler")
	require.ErrorIs(t, os.WriteFile(path, make([]byte, diskBytes), 0o600), syscall.ENOSPC)
	return func() { require.NoError(t, os.Remove(path)) }
}

func TestAFullDiskUnderLoadDelaysRunsAndLosesNothing(t *testing.T) {
	t.Parallel()
	random, disk := harness.Random(t), smallDisk(t)
	s := harness.Start(t, onSQLite, harness.DataDir(filepath.Join(disk, "data")), forLoad)
	load := startLoad(t, s.Client)

	for range 3 {
		load.awaitRequests(20 + random.IntN(60))
		free := fill(t, disk)
		enough := load.refused.Load() + 3*loadCallers
		harness.Until(t, "starts are refused", func() bool { return load.refused.Load() >= enough })
		free()
	}
	load.awaitRequests(20)

	require.Zero(t, resumes(load.finish()), "the service did not die, so no attempt counts as a crash")
}

func TestAResultThatComesWhileTheDiskIsFullIsKept(t *testing.T) {
	t.Parallel()
	disk := smallDisk(t)
	s := harness.Start(t, onSQLite, harness.DataDir(filepath.Join(disk, "data")))
	gate := harness.NewGate()
	h := harness.NewHandler(t, gate.Then(harness.Echo))
	s.PutTask("work", h.URL)
	s.PutSteps("twice", "work", "work")
	run := s.StartRun("twice", "1")
	h.Await(1)

	free := fill(t, disk)
	gate.Open()

	s.AwaitLog(run.ID, "full")
	s.Post("/v1/runs", harness.StartBody("twice", "2", `"run_id":"refused"`)).Problem(http.StatusServiceUnavailable)
	s.Put("/v1/tasks/refused", `{"url":"`+h.URL+`"}`).Problem(http.StatusServiceUnavailable)
	require.Equal(t, "running", s.Run(run.ID).Status, "reading still works")
	require.Equal(t, 1, h.Count(), "nothing is sent that the journal cannot record")
	require.Equal(t, "StoreFullError", s.Get("/readyz").Problem(http.StatusServiceUnavailable).Code)
	require.Contains(t, s.Get("/metrics").Body, "\nsatay_store_full 1\n")

	free()

	s.AwaitReadiness(true)
	requireResult(t, "1", s.Result(run.ID))
	require.Equal(t, []string{"work:0", "work:1"}, collect(h.Requests(), harness.Request.Identity))
	s.Get("/v1/runs/refused").Problem(http.StatusNotFound)
	s.Get("/v1/tasks/refused").Problem(http.StatusNotFound)
	requireResult(t, "2", s.Execute("twice", "2", `"run_id":"refused"`))
}
