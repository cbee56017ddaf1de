package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"time"

	"github.com/satay-go/satay/bench/wire"
)

const (
	agentTurns     = 950
	agentTurnBytes = 1 << 10
	agentMemoryMiB = 200
	// agentForkMiB is about a hundredth of the inputs of all the turns.
	agentForkMiB = 5
)

const agentSource = `export default async function ({ n }, { tasks }) {
  const messages = [];
  await tasks.greet().catch(() => {});
  while (messages.length < n) messages.push(await tasks.model(messages));
  return tasks.publish({ n, pad: messages.at(-1) });
}
`

// agent is a loop that sends its whole history with each call and fails at its end, and then its forks, retries and
// comparison. It also gets past a failure at its start, from which one retry goes on.
//
// The loop makes 950 calls. Each sends all the earlier replies and gets one more of 1 KiB, so the inputs add up to 440
// MiB, and the scenario needs 8 GB of memory. The service is restarted before each of these steps, so that each peak is
// that step's own:
//   - A fork before the first call, with reuse_results, must make none of the 950 calls. The two failing tasks are then
//     mended.
//   - A fork before the last call, and a retry, must each make only the last call.
//   - A retry of the first fork, from its first failure, must make the last call and none of the 950.
//   - A comparison of the run with its second fork, without paging, must have every turn's input and output whole on
//     both sides. Its time includes that check.
//
// The loop and each step must peak under 200 MiB. Each fork and retry must add under 5 MiB to the store.
var agent = scenario{
	name: "agent", systems: []system{sataySQLite}, optional: []system{satayPostgres}, once: true, measure: measureAgent,
	rows: slices.Concat(
		[]row{{title: "turns", figure: "turns", format: "%.0f"}},
		agentRows("the loop", "loop"), []row{{title: "the loop: store added", figure: "stored/loop", format: "%.1f MiB"}},
		agentForkRows("fork that reuses every result", "reuse"), agentForkRows("fork", "fork"),
		agentForkRows("retry", "retry"), agentForkRows("retry from the first failure", "redo"),
		agentRows("compare", "compare"),
	),
}

func agentRows(title, step string) []row {
	return []row{
		{title: title + ": time", figure: "time/" + step, format: "%.1f s"},
		{title: title + ": peak memory", figure: "peak/" + step, format: "%.0f MiB", target: under(agentMemoryMiB)},
	}
}

func agentForkRows(title, step string) []row {
	return append(agentRows(title, step),
		row{title: title + ": store added", figure: "stored/" + step, format: "%.1f MiB", target: under(agentForkMiB)})
}

// modelReply depends on every byte of the history, so the last reply is right only if every input was.
func modelReply(history []byte) string {
	return seededPadding(int(crc32.ChecksumIEEE(history)), agentTurnBytes)
}

// agentMessages are the replies that a loop of that many turns must get.
func agentMessages(turns int) []string {
	messages, history := make([]string, turns), []byte("[")
	for i := range messages {
		messages[i] = modelReply(append(history, ']'))
		if i > 0 {
			history = append(history, ',')
		}
		history = append(history, `"`+messages[i]+`"`...)
	}
	return messages
}

// agentRuns does the steps of the scenario, and checks each.
type agentRuns struct {
	rig                  *rig
	api                  *client
	messages             []string
	source, fork, reused string // run ids
}

func measureAgent(ctx context.Context, r *rig, svc *service) (figures, error) {
	a := &agentRuns{rig: r, api: svc.api, messages: agentMessages(r.size(agentTurns))}
	err := errors.Join(
		a.api.putTask(ctx, "model", r.handler.url+"/model"), a.api.putTask(ctx, "publish", r.handler.url+"/down"),
		a.api.putTask(ctx, "greet", r.handler.url+"/down"), a.api.putWorkflow(ctx, "agent", agentSource),
	)
	if err != nil {
		return nil, err
	}
	measured := figures{"turns": float64(len(a.messages))}
	// Each step gets a fresh process, so that its peak holds nothing that the step before left behind.
	stored, err := svc.restartForSize(ctx)
	if err != nil {
		return nil, err
	}
	for _, step := range []struct {
		name  string
		calls int
		do    func(context.Context) error
	}{
		{"loop", len(a.messages), a.loop}, {"reuse", 0, a.reuse}, {"fork", 1, a.forkIt}, {"retry", 1, a.retry},
		{"redo", 1, a.redo}, {"compare", 0, a.compare},
	} {
		began, before := time.Now(), stored
		err := r.expectCalls(ctx, step.calls, func() error { return step.do(ctx) })
		measured["time/"+step.name] = time.Since(began).Seconds()
		if err == nil {
			measured["peak/"+step.name], err = svc.peakMiB()
		}
		if err == nil {
			stored, err = svc.restartForSize(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", step.name, err)
		}
		measured["stored/"+step.name] = (stored - before) / (1 << 20)
	}
	return measured, nil
}

func (a *agentRuns) loop(ctx context.Context) (err error) {
	a.source, err = a.fail(ctx, "/v1/runs", startRequest{Workflow: "agent", Input: counter{len(a.messages)}})
	return err
}

// reuse forks the source before its first call, which fails in the same way, and then mends the tasks.
func (a *agentRuns) reuse(ctx context.Context) (err error) {
	a.reused, err = a.fail(ctx, "/v1/runs/"+a.source+"/fork",
		map[string]any{"before_task": "greet", "reuse_results": true})
	return errors.Join(err,
		a.api.putTask(ctx, "greet", a.rig.handler.url+"/now"), a.api.putTask(ctx, "publish", a.rig.incrementURL()))
}

// fail makes a run that must fail at its last call.
func (a *agentRuns) fail(ctx context.Context, path string, request any) (runID string, err error) {
	var run satayRun
	if err = a.api.do(ctx, http.MethodPost, path+"?wait=300", request, &run); err == nil && run.Status != "failed" {
		err = fmt.Errorf("run %s is %s, though its last call fails", run.ID, run.Status)
	}
	return run.ID, err
}

func (a *agentRuns) forkIt(ctx context.Context) (err error) {
	a.fork, err = a.recover(ctx, a.source+"/fork", map[string]string{"before_task": "publish"})
	return err
}

func (a *agentRuns) retry(ctx context.Context) error {
	_, err := a.recover(ctx, a.source+"/retry", nil)
	return err
}

func (a *agentRuns) redo(ctx context.Context) error {
	_, err := a.recover(ctx, a.reused+"/retry", map[string]any{"from": "first_failure", "force": true})
	return err
}

// recover forks or retries a run, and checks the new run's result.
func (a *agentRuns) recover(ctx context.Context, path string, request any) (runID string, err error) {
	var (
		run    satayRun
		result wire.Value
	)
	if err = a.api.do(ctx, http.MethodPost, "/v1/runs/"+path+"?wait=300", request, &run); err == nil {
		err = run.result(&result)
	}
	if turns := len(a.messages); err == nil && result != (wire.Value{N: turns + 1, Pad: a.messages[turns-1]}) {
		err = fmt.Errorf("run %s did not give the last turn's message", run.ID)
	}
	return run.ID, err
}

type comparedSide struct{ Input, Output json.RawMessage }

// compare checks that both sides have every turn whole, and that only the last call differs.
func (a *agentRuns) compare(ctx context.Context) error {
	var comparison struct {
		Rows []struct {
			Verdict string
			A, B    comparedSide
		}
	}
	if err := a.api.do(ctx, http.MethodGet, "/v1/runs/"+a.source+"/compare?to="+a.fork, nil, &comparison); err != nil {
		return err
	}
	rows, turns := comparison.Rows, len(a.messages)
	if len(rows) != turns+2 || rows[turns+1].Verdict != "changed" {
		return fmt.Errorf("its %d rows are not a call, %d turns and then a changed call", len(rows), turns)
	}
	rows = rows[1:]
	for i, message := range a.messages {
		whole := func(s comparedSide) bool {
			return modelReply(s.Input) == message && string(s.Output) == `"`+message+`"`
		}
		if rows[i].Verdict != "reused" || !whole(rows[i].A) || !whole(rows[i].B) {
			return fmt.Errorf("turn %d is %q, and should be reused and whole on both sides", i, rows[i].Verdict)
		}
	}
	return nil
}
