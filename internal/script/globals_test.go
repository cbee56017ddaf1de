package script

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestDateReadsTheTurnsTimeInUTC(t *testing.T) {
	t.Parallel()
	r, turn := start(t, newSandbox(t, testLimits), workflow(`
		class Day extends Date {}
		await tasks.a([Date.now(), new Date(), Date(), new Day(), new (new Date().constructor)(), new Date(2026, 6, 1),
			new Date("2026-07-01T12:00").getHours(), new Date().getTimezoneOffset(), new Day() instanceof Date,
			ctx.runId, ctx.scheduledAt]);
		return [Date.now(), ctx.runId, ctx.scheduledAt]`), "null")
	const now = `"2026-01-02T03:04:05.006Z"`
	require.Equal(t, `[1767323045006,`+now+`,"Fri Jan 02 2026 03:04:05 GMT+0000",`+now+`,`+now+
		`,"2026-07-01T00:00:00.000Z",12,0,true,"run-1",null]`, string(turn.Commands[0].Input))
	later := Env{RunID: "fork", Now: time.UnixMilli(5), ScheduledAt: time.UnixMilli(1)}
	require.Equal(t, `[5,"fork","1970-01-01T00:00:00.001Z"]`, result(t, r.Deliver(Outcome{ID: 1}, later)))
}

func TestDateIgnoresTheHostsZone(t *testing.T) {
	t.Parallel()
	again := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^TestDateReadsTheTurnsTimeInUTC$")
	again.Env = append(os.Environ(), "TZ=EST5EDT")
	output, err := again.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "--- PASS: TestDateReads")
}

func TestRandomNumbersFollowTheSeed(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	p, err := s.Compile(workflow(`for (;;) await tasks.a([Math.random(), crypto.randomUUID()])`))
	require.NoError(t, err)
	draw := func(seeds ...uint64) (drawn []string) {
		r, turn := s.Start(p, nil, Env{EngineVersion: EngineVersion, Seed: seeds[0]})
		defer r.Close()
		drawn = append(drawn, string(turn.Commands[0].Input))
		for i, seed := range seeds[1:] {
			drawn = append(drawn, string(r.Deliver(Outcome{ID: i + 1}, Env{Seed: seed}).Commands[0].Input))
		}
		return drawn
	}
	first := draw(0, 0, 2)
	require.Regexp(t, `^\[0\.\d+,"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"\]$`, first[0])
	require.Equal(t, first, draw(0, 0, 2))
	require.NotEqual(t, first[0], first[1])
	require.NotEqual(t, first[0], first[2])
	require.Equal(t, draw(2)[0], first[2])
	// Stored runs replay against this stream, so it must never change.
	require.Equal(t, `[0.46224697599393116,"b87a4210-b4ed-48b7-bd6b-59475f0cb751"]`, first[0])
}

func TestTheOutsideWorldIsAbsent(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	for code, want := range map[string]string{
		`fetch("/")`:                               "ctx.tasks",
		`new XMLHttpRequest()`:                     "ctx.tasks",
		`require("fs")`:                            "bundle",
		`process.env.HOME`:                         "input",
		`setInterval(() => {}, 1)`:                 "ctx.sleep",
		`eval("1")`:                                "eval is not available",
		`new Function("1")`:                        "not available",
		`(() => {}).constructor("1")`:              "not available",
		`(async () => {}).constructor("1")`:        "not available",
		`(function* () {}).constructor("1")`:       "not available",
		`(async function* () {}).constructor("1")`: "not available",
	} {
		require.Contains(t, failure(t, echo(t, s, workflow(code), "null")).Message, want, code)
	}
	require.Equal(t, "[]", result(t, echo(t, s, workflow(`return input.filter((name) => name in globalThis)`),
		`["WeakRef","FinalizationRegistry","Atomics","SharedArrayBuffer","host","std","os"]`)))
}

func TestConsoleGivesJSONArguments(t *testing.T) {
	t.Parallel()
	turn := echo(t, newSandbox(t, testLimits), workflow(`
		const cycle = {}; cycle.self = cycle;
		console.log("a", {token: 1n}); console.debug(); console.warn(NaN, cycle); console.error(new Error("m"));
		console.info("x".repeat(1e5))`), "null")
	args := func(texts ...string) (json [][]byte) {
		for _, text := range texts {
			json = append(json, []byte(text))
		}
		return json
	}
	require.Equal(t, []Log{
		{"info", args(`"a"`, `{"token":1}`)},
		{"debug", nil},
		{"warn", args(`"NaN"`, `"(a value that is not JSON)"`)},
		{"error", args(`{"name":"Error","message":"m"}`)},
		{"info", args(`"(a value that is too large to log)"`)},
	}, turn.Logs)
}

func TestATurnsLogsAreBounded(t *testing.T) {
	t.Parallel()
	for body, kept := range map[string]int{
		`for (let i = 0; i < 2000; i++) console.log(i)`:             maxTurnLogs,
		`for (let i = 0; i < 50; i++) console.log("x".repeat(5e4))`: maxTurnLogBytes / 50_002,
	} {
		r, turn := start(t, newSandbox(t, testLimits), workflow(body+`; await tasks.a(); console.log(1)`), "null")
		require.Len(t, turn.Logs, kept+1)
		require.Contains(t, string(turn.Logs[kept].Args[0]), "dropped")
		require.Len(t, r.Deliver(Outcome{ID: 1}, testEnv).Logs, 1)
	}
}
