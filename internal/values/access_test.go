package values

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
)

const (
	sensitive = `{"password":"hunter2"}`
	redacted  = `{"password":"` + redaction.Mask + `"}`
)

// storing gives an Access with write redaction on, and a reference to the one value that it can load.
func storing(text string) (*Access, journal.Value) {
	return &Access{
		Scrub: redaction.New(redaction.DefaultPatterns, nil),
		Load:  func(*journal.Ref) ([]byte, error) { return []byte(text), nil },
	}, journal.Value{Ref: NewRef([]byte(text))}
}

func TestRedactingAReferenceDropsItOnlyIfItsValueChanges(t *testing.T) {
	t.Parallel()
	a, ref := storing(sensitive)
	stored, changed := a.Redact(ref)
	require.True(t, changed)
	require.Equal(t, journal.JSON([]byte(redacted)), stored)

	a, ref = storing(`{"id":7}`)
	for _, v := range []journal.Value{ref, {}} {
		stored, changed = a.Redact(v)
		require.False(t, changed)
		require.Equal(t, v, stored)
	}
}

func TestWithoutRedactionOrEchoesNoReferenceIsRead(t *testing.T) {
	t.Parallel()
	a := &Access{Load: func(*journal.Ref) ([]byte, error) { return nil, ErrDamaged }}
	e := journal.Event{Body: journal.TaskCompleted{}, Value: journal.Value{Ref: NewRef([]byte(sensitive))}}
	require.False(t, a.RedactEvent(&e))
	a.MarkEchoes(&e, redaction.NewEchoes(nil))
	require.PanicsWithValue(t, ReadFailure{ErrDamaged}, func() { a.Read(e.Value) })
}

func TestEchoesAreFoundBehindAReferenceAndInTheCausesOfAnError(t *testing.T) {
	t.Parallel()
	a, ref := storing(`{"note":"first-secret"}`)
	echoes := redaction.NewEchoes([]string{"first-secret", "second-secret", "third-secret"})
	cause := &journal.Error{Data: []byte(`{"note":"second-secret"}`)}
	e := journal.Event{Body: journal.TaskFailed{Error: &journal.Error{Cause: cause}}, Value: ref}
	a.MarkEchoes(&e, echoes)
	require.ElementsMatch(t, []string{"first-secret", "second-secret"}, e.Echoes)

	stored, changed := a.RedactEchoes(ref, echoes)
	require.True(t, changed)
	require.Equal(t, journal.JSON([]byte(`{"note":"`+redaction.Mask+`"}`)), stored)
}

func TestEveryValueOfAnEventOrAnOutcomeIsRedacted(t *testing.T) {
	t.Parallel()
	a, ref := storing(sensitive)
	usage, redactedUsage := []byte("["+sensitive+"]"), []byte("["+redacted+"]")
	e := journal.Event{Body: journal.TaskCompleted{Usage: usage}, Value: ref}
	require.True(t, a.RedactEvent(&e))
	require.Equal(t, journal.TaskCompleted{Usage: redactedUsage}, e.Body)
	require.Equal(t, redacted, string(e.Value.Data))

	outcome := journal.Outcome{Result: []byte(sensitive), Body: []byte(sensitive), Usage: usage, Echoed: []string{"s"}}
	require.Equal(t, journal.Outcome{Result: []byte(redacted), Body: []byte(redacted), Usage: redactedUsage},
		a.RedactOutcome(outcome))
	require.Zero(t, a.RedactOutcome(journal.Outcome{}))
}

func TestAFingerprintSeesOnlyWhatWouldBeStored(t *testing.T) {
	t.Parallel()
	a, _ := storing("")
	require.Equal(t, a.Fingerprint("s", []byte(sensitive)), a.Fingerprint("s", []byte(`{"password":"other"}`)))
	require.Equal(t, a.Fingerprint("s", nil), a.Fingerprint("s", journal.Null))
	require.NotEqual(t, a.Fingerprint("s", nil), a.Fingerprint("t", nil))
}
