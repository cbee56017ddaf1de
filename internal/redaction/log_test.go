package redaction_test

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"testing"
	"testing/slogtest"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/redaction"
)

type account struct{}

func (account) LogValue() slog.Value { return slog.GroupValue(slog.String("password", "hunter2")) }

func TestLogAttributesAreRedacted(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	log := slog.New(standard.Handler(slog.NewJSONHandler(&out, nil)))
	log.With("token", "hunter2").Info("hello",
		"account", account{}, "max_tokens", 7, slog.Group("secrets", "a", "hunter2"),
		"value", json.RawMessage(`{"n":1.0,"apiKey":"hunter2"}`),
		"args", []json.RawMessage{[]byte(`{"secret":"hunter2"}`)},
		"labels", map[string]string{"token": "hunter2"})
	log.WithGroup("credentials").Info("hello", "a", "hunter2")

	require.Contains(t, out.String(), masks(`"token":§,"account":{"password":§},"max_tokens":7,"secrets":§,`+
		`"value":{"n":1.0,"apiKey":§},"args":[{"secret":§}],"labels":{"token":§}}`))
	require.Contains(t, out.String(), masks(`"credentials":{"a":§}`))
}

func TestTheServicesOwnAttributesSurviveAnyPattern(t *testing.T) {
	t.Parallel()
	for _, name := range []string{
		"run_id", "key", "task_name", "ordinal", "identity", "code_version", "event_id", "error",
	} {
		var out bytes.Buffer
		slog.New(redaction.New([]string{name}, nil).Handler(slog.NewTextHandler(&out, nil))).Info("", name, 1, name+"2", 2)
		require.Contains(t, out.String(), name+"=1 "+name+"2="+redaction.Mask)
	}
}

func TestHandlerKeepsTheRulesOfSlog(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	slogtest.Run(t, func(*testing.T) slog.Handler {
		out.Reset()
		return standard.Handler(slog.NewJSONHandler(&out, nil))
	}, func(t *testing.T) (line map[string]any) {
		require.NoError(t, json.Unmarshal(out.Bytes(), &line))
		return line
	})
}
