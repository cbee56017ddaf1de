package simulation

import (
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/feeds"
	"github.com/satay-go/satay/internal/journal"
)

// follower is a client of a run's feed. Each time it comes back, to any node, it names the last message that it had.
type follower struct {
	had feeds.ID
	got []string
}

// hasFeed holds for the first runs of the workflows that tell each of their states and values once.
func (r *run) hasFeed() bool {
	return r.first == r && (r.workflow == "talker" || r.workflow == "payer")
}

func (n *node) readAnyFeed() {
	if found := slices.DeleteFunc(slices.Clone(n.order), func(r *run) bool { return !r.hasFeed() }); len(found) > 0 {
		n.readFeed(pick(n.simulation, found...), 1+n.random.IntN(3))
	}
}

// readFeed hangs up once it has taken so many messages.
func (n *node) readFeed(r *run, most int) {
	f := &r.follower
	reader, err := n.Feeds.Open(n.t.Context(), r.id, f.had, nil)
	require.NoError(n.t, err)
	defer reader.Close()
	want, progress := r.wholeFeed(), feeds.More
	for progress == feeds.More {
		var messages []feeds.Message
		messages, progress, err = reader.Read(n.t.Context())
		require.NoError(n.t, err)
		for _, m := range messages {
			f.had, f.got = m.ID, append(f.got, feedEntry(&m.Event))
			require.Equal(n.t, want[:min(len(f.got), len(want))], f.got, "the feed of %s", r.id)
			n.note(feedFollowed)
			if most--; most == 0 {
				return
			}
		}
	}
	require.Len(n.t, f.got, len(want), "the feed of %s leaves something out", r.id)
	completed := journal.Is[journal.WorkflowCompleted](*n.successor(r).last())
	require.Equal(n.t, completed, progress == feeds.Over, "whether the feed of %s is over", r.id)
}

func feedEntry(e *journal.Event) string {
	if journal.Is[journal.Ending](*e) { // A feed does not show the result.
		return journal.TypeName(e.Body)
	}
	return journal.TypeName(e.Body) + " " + string(e.Value.Data)
}

// wholeFeed has each state and value of a run and those that follow it, once, and each end that is no continuation.
func (r *run) wholeFeed() (entries []string) {
	for r != nil {
		for i := range r.events {
			switch e := &r.events[i]; e.Body.(type) {
			case journal.WorkflowStateSet, journal.WorkflowEmitted:
				if !slices.Contains(entries, feedEntry(e)) {
					entries = append(entries, feedEntry(e))
				}
			case journal.Ending:
				if r.continuedAs() == "" {
					entries = append(entries, feedEntry(e))
				}
			}
		}
		r = r.next()
	}
	return entries
}

func checkFeeds(s *simulation) {
	for _, r := range s.order {
		if r.hasFeed() {
			s.nodes[0].readFeed(r, -1)
		}
	}
}
