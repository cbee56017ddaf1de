package telemetry

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyAUsableEndpointTurnsExportOn(t *testing.T) {
	t.Parallel()
	const (
		prefix   = "OTEL_EXPORTER_OTLP_"
		endpoint = prefix + "ENDPOINT=http://127.0.0.1:1 "
	)
	for variables, want := range map[string]struct {
		wanted  bool
		refusal string
	}{
		"":                          {},
		"OTEL_TRACES_EXPORTER=otlp": {},
		endpoint:                    {wanted: true},
		prefix + "TRACES_ENDPOINT=https://127.0.0.1:1/spans": {wanted: true},
		endpoint + "OTEL_SDK_DISABLED=TRUE":                  {},
		endpoint + "OTEL_SDK_DISABLED=false":                 {wanted: true},
		endpoint + "OTEL_TRACES_EXPORTER=none":               {},
		endpoint + prefix + "PROTOCOL=grpc":                  {refusal: "PROTOCOL must be http/protobuf"},
		endpoint + prefix + "TRACES_ENDPOINT=http://%":       {refusal: "TRACES_ENDPOINT must be an http"},
		prefix + "ENDPOINT=127.0.0.1:1":                      {refusal: "must be an http"},
		prefix + "ENDPOINT=http://:1":                        {refusal: "must be an http"},
		prefix + "ENDPOINT=http://127.0.0.1:1?key=k":         {refusal: "no credentials and no query"},
	} {
		env := map[string]string{}
		for variable := range strings.FieldsSeq(variables) {
			name, value, _ := strings.Cut(variable, "=")
			env[name] = value
		}
		wanted, err := exportWanted(func(name string) string { return env[name] })
		require.Equal(t, want.wanted, wanted, variables)
		if want.refusal == "" {
			require.NoError(t, err, variables)
		} else {
			require.ErrorContains(t, err, want.refusal, variables)
		}
	}
}

func TestOnlyOneValidTraceparentIsTaken(t *testing.T) {
	t.Parallel()
	const ids = "-7a3f0c5e91d24b68a0e1f2c3d4b5a697-5c1d2e3f4a5b6c7d-"
	for given, want := range map[string]string{
		"":                     "",
		"00" + ids + "03":      "00" + ids + "03",
		"00" + ids + "fe":      "00" + ids + "02",
		"00" + ids + "FE":      "",
		"01" + ids + "01-more": "00" + ids + "01",
		"00" + ids + "01-more": "",
		"ff" + ids + "01":      "",
		"00-" + strings.Repeat("0", 32) + "-5c1d2e3f4a5b6c7d-01": "",
		"00" + ids + "01 00" + ids + "01":                        "",
	} {
		taken, _ := TraceContext(http.Header{"Traceparent": strings.Fields(given)})
		require.Equal(t, want, taken, given)
	}
}
