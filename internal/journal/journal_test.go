package journal_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

func TestACallsKeyIsTheHashOfItsRunTaskAndPosition(t *testing.T) {
	t.Parallel()
	// The digests are those of: printf 'run\0charge\0%s' POSITION | sha256sum
	plain := journal.Identity{Kind: journal.KindCall, Name: "charge"}
	require.Equal(t, "df6329d5f7467abb5aa2068b82ba9def39ec9885b69bdfa56088a8d6f184736b", plain.CallKey("run"))
	keyed := journal.Identity{Kind: journal.KindCall, Name: "charge", Key: "0"}
	require.Equal(t, "f9ee2be6f0c0196309a096e0e363ba47fa1feb2cfe3c054e1b2f6bb5b971faf6", keyed.CallKey("run"))
}

func TestFingerprintsIgnoreOnlyHowAValueIsWritten(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{`{"a":1,"b":[{"y":2,"x":3}]}`, "{ \"b\": [ {\"x\":3, \"y\":2} ],\r\n \"a\": 1 }", true},
		{`"é"`, `"\u00e9"`, true},
		{`{"a":"\udc59","b":1}`, `{"b":1, "a":"\udc59"}`, true},
		{`"\udc59"`, `"\udc58"`, false},
		{`9007199254740993`, `9007199254740992`, false},
		{`[1,2]`, `[2,1]`, false},
		{`"1"`, `1`, false},
	} {
		require.Equal(t, c.same, journal.Fingerprint([]byte(c.a)) == journal.Fingerprint([]byte(c.b)), "%s, %s", c.a, c.b)
	}
}

func TestAPublicPayloadHasTheValueAndANullDelay(t *testing.T) {
	t.Parallel()
	call := journal.Call{Identity: "t:0", TaskName: "t"}
	failed := journal.Event{Body: journal.TaskAttemptFailed{Call: call, Attempt: 1}, Value: journal.JSON([]byte(`"<&>"`))}
	payload, err := failed.PublicPayload()
	require.NoError(t, err)
	require.Equal(t, `{"identity":"t:0","task_name":"t","attempt":1,"next_delay":null,"body_ref":"<&>"}`, string(payload))
}

func TestAPublicPayloadHasNoNonceTracestateOrEchoes(t *testing.T) {
	t.Parallel()
	created := journal.Event{
		Body: journal.WorkflowCreated{Nonce: "n", Tracestate: "a=b"}, Value: journal.JSON(journal.Null),
		Echoes: []string{"e"},
	}
	payload, err := created.PublicPayload()
	require.NoError(t, err)
	require.Equal(t, `{"input_ref":null}`, string(payload))
}

func TestValuesAreCheckedJustUnderAndJustOverTheLimits(t *testing.T) {
	t.Parallel()
	limits := journal.Limits{ValueBytes: 20, ValueDepth: 2}
	require.NoError(t, limits.CheckValue("input", []byte(`[{"a":"[[\"[["},[]]`)))
	require.ErrorContains(t, limits.CheckValue("input", []byte(`[{"a\\":[]}]`)), "--max-value-depth")
	require.NoError(t, limits.CheckValue("input", []byte(strings.Repeat("1", 20))))
	require.ErrorContains(t, limits.CheckValue("input", []byte(strings.Repeat("1", 21))), "--max-value-size")
}
