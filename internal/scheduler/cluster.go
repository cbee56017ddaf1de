package scheduler

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/satay-go/satay/internal/runs"
)

const (
	// maxBeat is the longest time between two renewals of the lease, or two looks for dead nodes and missed news.
	maxBeat = 500 * time.Millisecond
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

// cluster is this node's part among those that share a store.
type cluster struct {
	*Options
	tag  string
	beat time.Duration
	// alone spares a node with no peers the cost of notifying.
	alone atomic.Bool
}

func newCluster(o *Options, lease time.Duration) *cluster {
	return &cluster{Options: o, tag: rand.Text()[:8], beat: min(lease/5, maxBeat)}
}

// KeepLease renews the node's lease, and joins again whenever it has run out, until ctx ends. It needs neither an
// engine nor a gate, so it can begin as soon as the node has joined. It returns at once if the store is not shared.
func KeepLease(ctx context.Context, o *Options, lease time.Duration) {
	if o.Store.Shared() {
		c := newCluster(o, lease)
		c.repeat(ctx, "keep the lease", c.beat, c.keepLease)
	}
}

// RunCluster takes over from dead nodes and exchanges news with live ones, until ctx ends. It returns at once if the
// store is not shared.
func (s *Scheduler) RunCluster(ctx context.Context, lease time.Duration) {
	if !s.opts.Store.Shared() {
		return
	}
	c := newCluster(&s.opts, lease)
	var duties sync.WaitGroup
	duties.Go(func() { c.repeat(ctx, "look for dead nodes", c.beat, c.reap) })
	duties.Go(func() { c.repeat(ctx, "poll watched runs", c.beat, c.Engine.Poll) })
	duties.Go(func() { c.repeat(ctx, "notify other nodes", newsPause, c.tell) })
	duties.Go(func() { c.repeat(ctx, "listen to other nodes", c.beat, c.listen) })
	duties.Wait()
}

func (c *cluster) keepLease(ctx context.Context) error {
	if c.Store.Lease().Held() {
		return c.Store.Renew()
	}
	if err := c.Store.Join(ctx, c.Clock.Now()); err != nil {
		return err
	}
	c.Log.Warn("this node's lease ran out, so its runs were given up; it has joined again")
	c.Alarm.Ring()
	return nil
}

func (c *cluster) reap(ctx context.Context) error {
	reaped, live, err := c.Store.Reap(ctx, c.Clock.Now())
	if c.alone.Store(live == 1); err == nil {
		c.Gate.SetNodes(live)
	}
	if reaped > 0 {
		c.Log.Warn("took over from dead nodes", "nodes", reaped)
		c.Engine.WorkIsDue()
	}
	return err
}

func (c *cluster) tell(ctx context.Context) error {
	news := c.Engine.NextNews(ctx)
	if c.alone.Load() {
		return nil
	}
	for _, message := range encodeNews(c.tag, &news) {
		if err := c.Store.Notify(ctx, message); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) listen(ctx context.Context) error {
	return c.Store.Listen(ctx, func(message string) {
		if tag, news := decodeNews(message); tag != c.tag {
			c.alone.Store(false)
			c.Engine.Hear(ctx, &news)
		}
	})
}

func encodeNews(tag string, news *runs.News) (messages []string) {
	var words strings.Builder
	if news.Work {
		words.WriteString(" " + wordWork)
	}
	for runID, ended := range news.Runs {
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
func decodeNews(message string) (tag string, news runs.News) {
	tag, words, _ := strings.Cut(message, " ")
	news = runs.News{Work: words == "", Runs: map[string]bool{}}
	for word := range strings.FieldsSeq(words) {
		switch word[:1] {
		case wordWork:
			news.Work = true
		case prefixEnded, prefixGrowth:
			news.Runs[word[1:]] = word[:1] == prefixEnded
		}
	}
	return tag, news
}
