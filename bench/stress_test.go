package main

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/satay-go/satay/bench/wire"
)

func TestOnlyA429OrA503WithRetryAfterIsAProperRefusal(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status     int
		retryAfter string
		refused    bool
	}{{429, "2", true}, {503, "2", true}, {429, "", false}, {503, "soon", false}, {500, "2", false}} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", c.retryAfter)
			w.WriteHeader(c.status)
		}))
		_, outcome := newClient(server.URL, "").start(t.Context(), "any", nil)
		server.Close()
		refused, wait, err := shed(outcome)
		if refused != c.refused || (err == nil) != c.refused || refused && wait != 2*time.Second {
			t.Errorf("%+v: refused = %v for %s, with error %v", c, refused, wait, err)
		}
	}
}

func TestSoakFailsOnALeakAndNotOnWarmUpOrASpike(t *testing.T) {
	t.Parallel()
	verdict := func(leaking string) error {
		samples := make([]figures, soakSamples)
		for i := range samples {
			samples[i] = figures{}
			for _, g := range soakGauges {
				samples[i][g.name] = g.floor + float64(min(50, 3*i))
				if g.name == leaking {
					samples[i][g.name] += float64(i) * (1 + g.floor/50)
				}
			}
		}
		samples[soakSamples-1]["PSS"] = 500
		return staysFlat(&rig{options: options{soak: shortestSoak}}, growthOf(samples))
	}
	if err := verdict(""); err != nil {
		t.Errorf("with no leak: %v", err)
	}
	for _, g := range soakGauges {
		if err := verdict(g.name); err == nil || !strings.Contains(err.Error(), g.name+" grew") {
			t.Errorf("error = %v, want one that says %s grew", err, g.name)
		}
	}
}

func TestSoakTurnsKeepTheWeights(t *testing.T) {
	t.Parallel()
	left := map[string]int{}
	for _, kind := range soakMix {
		left[kind.workflow] += kind.weight
	}
	for _, turn := range soakTurns() {
		left[turn.workflow]--
	}
	for workflow, missing := range left {
		if missing != 0 {
			t.Errorf("%s is short of %d turns", workflow, missing)
		}
	}
}

func TestAVerdictFailsTheCommandAfterTheTable(t *testing.T) {
	t.Parallel()
	grew := errors.New("grew")
	idle := system{name: "idle", start: func(context.Context, *rig) (*service, error) {
		return &service{process: &process{dir: t.TempDir(), cancel: func() {}, cmd: &exec.Cmd{}}}, nil
	}}
	var out strings.Builder
	err := scenario{
		name: "any", systems: []system{idle},
		measure: func(context.Context, *rig, *service) (figures, error) { return figures{"size": 13}, nil },
		rows:    []row{{title: "size", figure: "size", format: "%.0f", target: atMost(12)}},
		verdict: func(*rig, figures) error { return grew },
	}.run(t.Context(), &rig{options: options{rounds: 1}}, &out)
	if !errors.Is(err, grew) || !strings.Contains(out.String(), "13 MISSED") {
		t.Errorf("output = %q, with error %v", out.String(), err)
	}
}

func TestOnlyAMeasuredFigureMeetsItsTarget(t *testing.T) {
	t.Parallel()
	s := scenario{systems: []system{ceiling, sataySQLite}, rows: []row{{figure: "x", format: "%.0f", target: atMost(2)}}}
	if cells := s.figureLines([][]figures{{{}, {"x": 2}}})[1]; cells[1] != "" || cells[2] != "2 met" {
		t.Errorf("cells = %q, want a blank and then 2 met", cells)
	}
}

func TestOpenLoopDoesNotWaitForEarlierOps(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	lastBegun := make(chan struct{})
	l, err := openLoop(ctx, 1000, 10*time.Millisecond, func(ctx context.Context, n int) error {
		if n == 9 {
			close(lastBegun)
		}
		select {
		case <-lastBegun:
		case <-ctx.Done():
		}
		return nil
	})
	if err != nil || len(l.latencies) != 10 {
		t.Errorf("%d ops, with error %v; want 10", len(l.latencies), err)
	}
}

func TestARatioIsAgainstTheBestRivalAndNeedsThemAll(t *testing.T) {
	t.Parallel()
	s := scenario{systems: []system{sataySQLite, dbosSQLite, restateSingleNode}, ratios: []ratio{
		{figure: "x", format: "%.0f", of: sataySQLite, rivals: []system{dbosSQLite, restateSingleNode}},
		{figure: "x", format: "%.0f", of: sataySQLite, rivals: []system{dbosSQLite, restateSingleNode}, lowerIsBetter: true},
		{figure: "x", format: "%.0f", of: sataySQLite, rivals: peers},
	}}
	lines := s.ratioLines([][]figures{{{"x": 12}, {"x": 2}, {"x": 4}}})
	if len(lines) != 2 || lines[0][1] != "3" || lines[1][1] != "6" {
		t.Errorf("lines = %q, want ratios of 3 and 6", lines)
	}
}

func TestNoPeerStartsWhereThereIsANetwork(t *testing.T) {
	t.Parallel()
	if wire.RequireIsolation() == nil {
		t.Skip("this machine has loopback alone")
	}
	_, err := (&rig{scratch: t.TempDir()}).startPeer(t.Context(), announced, "no-such-program")
	if err == nil || !strings.Contains(err.Error(), "loopback alone") {
		t.Errorf("error = %v, want a refusal", err)
	}
}

func TestSmokeAndTheDefaultsStartNoPeer(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"--smoke"}, nil} {
		opts, err := parseOptions(args)
		if err != nil || len(opts.chosen) == 0 {
			t.Fatalf("%v chose %d scenarios, with error %v", args, len(opts.chosen), err)
		}
		for _, s := range opts.chosen {
			if s.hasPeer() {
				t.Errorf("%v chose %s", args, s.name)
			}
		}
	}
}
