package cluster

import (
	"context"
	"strings"
	"sync"
	"time"
)

const (
	// newsPause lets news gather between two notifications.
	newsPause = 5 * time.Millisecond
	// maxMessage is below PostgreSQL's limit for a notification, with room for one more run id.
	maxMessage = 7500
)

// The words of a message, after the sender's tag. A message with no word at all comes from a node that joined or left.
const (
	wordWork     = "!"
	prefixEnded  = "="
	prefixGrowth = "+"
)

// news is what other nodes may want to know of this node's commits. They would find it all by polling, only later.
type news struct {
	// Work says that a row of the scheduler table may be due.
	Work bool
	// Runs holds the runs whose journals grew, and whether each has ended.
	Runs map[string]bool
}

// outbox gathers news until it is sent.
type outbox struct {
	waiting chan struct{} // nil on a store that is not shared

	mu   sync.Mutex
	news news
}

func (o *outbox) add(change func(*news)) {
	if o.waiting == nil {
		return
	}
	o.mu.Lock()
	if o.news.Runs == nil {
		o.news.Runs = map[string]bool{}
	}
	change(&o.news)
	o.mu.Unlock()
	select {
	case o.waiting <- struct{}{}:
	default:
	}
}

// next waits until there is news or ctx ends, and takes all that there is.
func (o *outbox) next(ctx context.Context) (all news) {
	select {
	case <-o.waiting:
	case <-ctx.Done():
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	all, o.news = o.news, news{}
	return all
}

// WorkIsDue has this node's scheduler, and every other's, look at the scheduler table.
func (n *Node) WorkIsDue() {
	n.opts.Alarm.Ring()
	n.outbox.add(func(gathered *news) { gathered.Work = true })
}

// JournalGrew tells other nodes' watchers of a commit.
func (n *Node) JournalGrew(runID string, ended bool) {
	n.outbox.add(func(gathered *news) { gathered.Runs[runID] = ended })
}

func (n *Node) tell(ctx context.Context) error {
	gathered := n.outbox.next(ctx)
	if n.alone.Load() {
		return nil
	}
	for _, message := range encodeNews(n.tag, &gathered) {
		if err := n.opts.Store.Notify(ctx, message); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) listen(ctx context.Context) error {
	return n.opts.Store.Listen(ctx, func(message string) {
		tag, heard := decodeNews(message)
		if tag == n.tag {
			return
		}
		n.alone.Store(false)
		for runID, ended := range heard.Runs {
			n.opts.Watchers.Wake(runID, ended)
		}
		if heard.Work {
			if n.opts.Clock.IsManual() {
				_ = n.Refresh(ctx) // The next poll tries again, and reports a failure.
			}
			n.opts.Alarm.Ring()
		}
	})
}

// poll finds out what news could have told.
func (n *Node) poll(ctx context.Context) error {
	if err := n.Refresh(ctx); err != nil {
		return err
	}
	return n.opts.Watchers.Poll(ctx)
}

func encodeNews(tag string, n *news) (messages []string) {
	var words strings.Builder
	if n.Work {
		words.WriteString(" " + wordWork)
	}
	for runID, ended := range n.Runs {
		if words.Len() > maxMessage {
			messages = append(messages, tag+words.String())
			words.Reset()
		}
		if ended {
			words.WriteString(" " + prefixEnded + runID)
		} else {
			words.WriteString(" " + prefixGrowth + runID)
		}
	}
	if words.Len() > 0 {
		messages = append(messages, tag+words.String())
	}
	return messages
}

// decodeNews passes over words that it does not know, which a newer node may send.
func decodeNews(message string) (tag string, n news) {
	tag, words, _ := strings.Cut(message, " ")
	n = news{Work: words == "", Runs: map[string]bool{}}
	for word := range strings.FieldsSeq(words) {
		switch word[:1] {
		case wordWork:
			n.Work = true
		case prefixEnded, prefixGrowth:
			n.Runs[word[1:]] = word[:1] == prefixEnded
		}
	}
	return tag, n
}
