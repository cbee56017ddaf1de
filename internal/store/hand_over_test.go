package store_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

func TestAnEncryptedMessageThatIsGivenToAnotherRunIsDamage(t *testing.T) {
	t.Parallel()
	for _, to := range []string{"payee", "chain", ""} {
		s := openEncrypted(t)
		create(t, s, newRun("payee"))
		create(t, s, newRun("chain")).continueAs(newRun("successor"))
		stranger := create(t, s, newRun("stranger"))
		send(t, s, delivery(to, `900`))

		store.Exec(t, s, `UPDATE inbox SET run_id = 'stranger'`)

		wait := journal.Wait{Types: []string{"approve"}, Key: "k"}
		_, err := s.NextMessage(t.Context(), "stranger", &wait, nil)
		require.ErrorContains(t, err, "damaged", "a message for %q", to)
		stranger.continueAs(newRun("heir"))
		_, err = s.NextMessage(t.Context(), "heir", &wait, nil)
		require.ErrorContains(t, err, "damaged", "a message for %q that was handed over", to)
	}
}

func TestAnEncryptedCancelOrPauseThatIsGivenToAnotherRunIsNotObeyed(t *testing.T) {
	t.Parallel()
	s := openEncrypted(t)
	child := newRun("child")
	child.Chain = "child"
	create(t, s, child)
	create(t, s, newRun("stranger"))
	signals := []journal.Signal{
		journal.Cancel{Reason: "no", FromParent: true}, journal.Cancel{Reason: "no"}, journal.SetPaused{Paused: true},
	}
	create(t, s, newRun("parent")).step(journal.Change{
		Signals: []journal.AddressedSignal{{To: "child", Signal: signals[0]}},
	})
	for _, signal := range signals[1:] {
		_, _, err := s.SignalChain("child", signal, epoch)
		require.NoError(t, err)
	}
	offered := func() (found []journal.Signal) {
		offers, err := s.Front(t.Context(), inputs, 10)
		require.NoError(t, err)
		for _, offer := range offers {
			found = append(found, offer.Signal)
		}
		return found
	}
	require.Equal(t, signals, offered())

	store.Exec(t, s, `UPDATE work SET run_id = 'stranger'`)

	unknown := journal.UnknownSignal{}
	require.Equal(t, []journal.Signal{unknown, unknown, unknown}, offered())
}

func TestMoreEncryptedMessagesThanAreMovedAtOnceAllReachTheSuccessor(t *testing.T) {
	t.Parallel()
	s := openEncrypted(t)
	first := create(t, s, newRun("first"))
	var change journal.Change
	for i := range 1025 {
		change.Messages = append(change.Messages,
			journal.AddressedMessage{To: "first", Message: delivery("", strconv.Itoa(i)).Message})
	}
	create(t, s, newRun("sender")).step(change)

	first.continueAs(newRun("second"))

	page, _, err := s.ListUnread(t.Context(), store.UnreadFilter{RunID: new("second")}, "", 2000, epoch)
	require.NoError(t, err)
	require.Len(t, page, 1025)
	for i := range page {
		require.Equal(t, fmt.Sprint(i), string(page[i].Payload.Data))
	}
}
