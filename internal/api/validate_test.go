package api

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

func TestWrongBodiesAreRefusedByField(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const start, task, workflow = "POST /v1/runs", "PUT /v1/tasks/t", "PUT /v1/workflows/w"
	for _, wrong := range []struct{ line, body, mention string }{
		{start, ``, `field "workflow" is required`},
		{start, `{"workflow":null}`, `field "workflow" is required`},
		{start, `["hunter2"]`, `the body must be a JSON object`},
		{start, `null`, `the body must be a JSON object`},
		{start, `{"workflow":"w","password":"hunter2"}`, `unknown field "password"; use only code_version, `},
		{start, `{"workflow":"w","inptu":"hunter2"}`, `unknown field "inptu"; did you mean "input"?`},
		{start, `{"Workflow":"w"}`, `did you mean "workflow"?`},
		{start, `{"workflow":"w","nope":null}`, `unknown field "nope"`},
		{start, `{"workflow":"w","a\u001b\n":1}`, `unknown field "a\x1b\n"`},
		{start, `{"workflow":"w","input":1,"\u0069nput":2}`, `field "input" is given twice`},
		{start, `{"workflow":"w","run_id":null,"run_id":"a"}`, `field "run_id" is given twice`},
		{start, `{"workflow":{"password":"hunter2"}}`, `field "workflow" must be a string`},
		{start, `{"workflow":"hunter2!"}`, `field "workflow" must start with a letter or _`},
		{start, `{"workflow":"w","run_id":""}`, `field "run_id" must start with a letter or digit`},
		{start, `{"workflow":"w","effect_safety":"hunter2"}`, `must be one of off, warn, strict`},
		{start, `{"workflow":"w","idempotency_key":""}`, `field "idempotency_key" must not be empty`},
		{start, `{"workflow":"w","idempotency_key":"hunter2\ud800"}`, `"idempotency_key" has half of a surrogate`},
		{start, `{"workflow":"w","labels":{"a":null}}`, `field "labels.a" must be a string`},
		{start, `{"workflow":"w","labels":{"a":"1","a":"2"}}`, `field "labels.a" is given twice`},
		{task, `{"url":"u","retries":"hunter2"}`, `field "retries" must be an integer`},
		{task, `{"url":"u","retries":1.5}`, `field "retries" must be an integer`},
		{task, `{"url":"u","retries":-1}`, `field "retries" must be at least 0 and at most 1000000`},
		{task, `{"url":"u","timeout":0}`, `field "timeout" must be more than 0`},
		{task, `{"url":"u","timeout":1e999}`, `field "timeout" must be a finite number`},
		{task, `{"url":"u","idempotent":"true"}`, `field "idempotent" must be true or false`},
		{task, `{"url":"u","backoff":{"bace":1}}`, `unknown field "backoff.bace"; did you mean "base"?`},
		{task, `{"url":"u","no_retry_statuses":[404,4]}`, `field "no_retry_statuses.1" must be at least 100`},
		{task, `{"url":"u","name":"hunter2"}`, `field "name" differs`},
		{workflow, `{}`, `"source" or the field "steps"`},
		{workflow, `{"steps":[]}`, `field "steps" must not be empty`},
		{workflow, `{"steps":["a"],"source":"hunter2"}`, `not both`},
		{workflow, `{"steps":[` + strings.Repeat(`"a",`, maxFields) + `"a"]}`, `more than 100100 fields`},
		{"POST /v1/clock/advance", `{"seconds":1e30}`, `at most 3200000000`},
	} {
		f.do(wrong.line, wrong.body).isProblem(422, journal.ValidationError, wrong.mention)
	}
}

func TestALongUnknownNameIsCutShort(t *testing.T) {
	t.Parallel()
	got := newFixture(t).do("POST /v1/runs", `{"`+strings.Repeat("é", 1<<20)+`":1}`)
	got.isProblem(422, journal.ValidationError, "unknown field")
	require.Less(t, len(got.body), 500)
}

func TestWrongParametersAreRefusedByName(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for line, mention := range map[string]string{
		"POST /v1/runs?wait=hunter2":            `"wait" must be a finite number`,
		"POST /v1/runs?wait=NaN":                `"wait" must be a finite number`,
		"POST /v1/runs?wait=300.5":              `"wait" must be at least 0 and at most 300`,
		"POST /v1/runs?wait=1&wait=2":           `"wait" is given twice`,
		"POST /v1/runs?wiat=hunter2":            `unknown query parameter "wiat"; did you mean "wait"?`,
		"GET /v1/tasks?limit=1":                 `takes none`,
		"GET /v1/runs?status=hunter2":           `"status" must be one of queued, `,
		"GET /v1/runs?label=a:b&label=hunter2":  `"label" must be written name:value`,
		"GET /v1/runs?label=a:b&label=a:c":      `two values`,
		"GET /v1/runs?finished_after=hunter2":   `"finished_after" must be an RFC 3339 time`,
		"GET /v1/runs?retried=1":                `"retried" must be true or false`,
		"GET /v1/runs?error_type=%ff":           `"error_type" must be UTF-8`,
		"GET /v1/runs?limit=0":                  `"limit" must be at least 1`,
		"GET /v1/runs/r/events?after=-1":        `"after" must be at least 0`,
		"PUT /v1/tasks/hunter2%00":              `path parameter "name" must start with a letter`,
		"DELETE /v1/workflows/hunter2%2Fnested": `path parameter "name" must start with a letter`,
	} {
		f.do(line, "").isProblem(422, journal.ValidationError, mention)
	}
	f.do("GET /v1/runs?workflow=%zz", "").isProblem(400, codeMalformed, "percent-encode")
}

func TestWrongIdempotencyKeysAreRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for mention, headers := range map[string][]string{
		"is empty":     {"Idempotency-Key: "},
		"give it a":    {`Idempotency-Key: ""`},
		"badly quoted": {`Idempotency-Key: "hunter2`},
		"differ":       {"Idempotency-Key: hunter2"},
		"given twice":  {"Idempotency-Key: k", "Idempotency-Key: hunter2"},
	} {
		f.do("POST /v1/runs", `{"workflow":"w","idempotency_key":"k"}`, headers...).
			isProblem(422, journal.ValidationError, "Idempotency-Key", mention)
	}
}
