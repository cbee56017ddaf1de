package main

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/satay-go/satay/bench/wire"
)

func TestPercentileIsByNearestRank(t *testing.T) {
	t.Parallel()
	var l load
	for i := range 200 {
		l.latencies = append(l.latencies, time.Duration(i+1))
	}
	if p50, p99 := l.percentile(50), l.percentile(99); p50 != 100 || p99 != 198 {
		t.Errorf("p50 = %d and p99 = %d, want 100 and 198", p50, p99)
	}
}

func TestShareIsTheMedianOfEachRoundsRatio(t *testing.T) {
	t.Parallel()
	rounds := [][]figures{
		{{"rate": 100}, {"rate": 50}},
		{{"rate": 200}, {"rate": 20}},
		{{"rate": 400}, {"rate": 160}},
	}
	if got := (row{figure: "rate", relative: true}).median(rounds, 1); got != 0.4 {
		t.Errorf("share = %v, want 0.4", got)
	}
	if got := (row{figure: "rate"}).median(rounds[:2], 1); got != 35 {
		t.Errorf("median of two rounds = %v, want 35", got)
	}
}

func TestW3RejectsASystemThatCheats(t *testing.T) {
	t.Parallel()
	neverCalled := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, 0) }))
	defer neverCalled.Close()
	r := &rig{handler: &process{url: neverCalled.URL}}

	for want, adds := range map[string]int{"gave 3, not 4": 2, "saw 0 calls for 1 runs": 3} {
		svc := &service{run: func(_ context.Context, _ string, in wire.Value) (wire.Value, error) {
			return wire.Value{N: in.N + adds}, nil
		}}
		if _, err := loadW3(t.Context(), r, svc, 1, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want one that says %q", err, want)
		}
	}
}

func TestScenariosAreChosenByName(t *testing.T) {
	t.Parallel()
	chosen, err := choose("outage,w3")
	if err != nil || len(chosen) != 2 || chosen[0].name != "outage" || chosen[1].name != "W3" {
		t.Errorf("chose %v, with error %v", chosen, err)
	}
	if chosen, err := choose("targets,flood"); err != nil || len(chosen) != len(headline) {
		t.Errorf("chose %d scenarios, with error %v; want each of the %d once", len(chosen), err, len(headline))
	}
	if _, err := choose("parked,nap"); err == nil || !strings.Contains(err.Error(), "sleeps") {
		t.Errorf("error = %v, want one that lists the scenarios", err)
	}
}

func TestForEachDoesEveryNumberOnce(t *testing.T) {
	t.Parallel()
	done := make([]int, 200)
	err := forEach(t.Context(), len(done), func(_ context.Context, n int) error {
		done[n]++
		return nil
	})
	if err != nil || slices.Min(done) != 1 || slices.Max(done) != 1 {
		t.Errorf("done = %v, with error %v", done, err)
	}
}

func TestASystemThatIsNotInstalledIsSkippedWithANote(t *testing.T) {
	t.Parallel()
	absent := system{name: "absent", available: func() error { return errors.New("not installed") }}
	var out strings.Builder
	err := scenario{name: "any", systems: []system{absent}}.run(t.Context(), &rig{options: options{rounds: 1}}, &out)
	if want := `skipped "absent": not installed`; err != nil || !strings.Contains(out.String(), want) {
		t.Errorf("output = %q, with error %v; want %q", out.String(), err, want)
	}
}

func TestPSSIsSummedOverProcesses(t *testing.T) {
	t.Parallel()
	if mib, err := sumPSS([]byte("Rss: 9 kB\nPss:  1024 kB\nPss_Anon: 7 kB\nPss: 512 kB\n")); mib != 1.5 || err != nil {
		t.Errorf("PSS = %v, with error %v; want 1.5", mib, err)
	}
}
