package cli

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	satay "github.com/satay-go/satay/clients/go"
)

type queues struct {
	remote
}

func (c *queues) Run(ctx context.Context, out console) error {
	client, err := c.connect(out)
	if err != nil {
		return err
	}
	found, err := client.Queues(ctx)
	switch {
	case err != nil:
		return err
	case c.JSON:
		for i := 0; i < len(found) && err == nil; i++ {
			err = printJSON(out.stdout, found[i])
		}
		return err
	case len(found) == 0:
		_, err = fmt.Fprintln(out.stdout, "Nothing is queued.")
		return err
	}
	return printQueues(out.stdout, found)
}

func printQueues(w io.Writer, found []satay.Queue) error {
	list, anyLanes := newTable(w, 0, "KIND", "NAME", "BACKLOG", "OLDEST", "SCHEDULED", "ACTIVE", "STATE"), false
	for _, q := range found {
		var oldest, active string
		if q.Backlog > 0 {
			oldest = age(q.OldestAge)
		}
		if q.Active != nil {
			active = strconv.Itoa(*q.Active)
		}
		list.row(string(q.Kind), q.Name, strconv.Itoa(q.Backlog), oldest, strconv.Itoa(q.Scheduled), active, queueState(&q))
		anyLanes = anyLanes || len(q.Lanes) > 0
	}
	if err := list.Flush(); err != nil || !anyLanes {
		return err
	}
	fmt.Fprintln(w)
	list = newTable(w, 0, "KIND", "NAME", "LANE", "BACKLOG", "OLDEST", "QUEUED FOR")
	for _, q := range found {
		for _, l := range q.Lanes {
			list.row(string(q.Kind), q.Name, valueOf(l.Lane), strconv.Itoa(l.Backlog), age(l.OldestAge), awaited(l.QueuedFor))
		}
	}
	return list.Flush()
}

func age(seconds float64) string { return (time.Duration(seconds) * time.Second).String() }

func queueState(q *satay.Queue) string {
	switch {
	case q.Paused:
		return "paused"
	case q.Breaker == satay.BreakerStatusOpen:
		return "breaker open"
	case q.OpenLanes > 0:
		return fmt.Sprintf("breaker open in %d lane(s)", q.OpenLanes)
	}
	return ""
}

// awaited completes the words "queued for".
func awaited(hold *satay.QueuedFor) string {
	switch {
	case hold == nil:
		return ""
	case hold.Until == nil:
		return string(hold.Limit)
	}
	return fmt.Sprintf("%s, until %s", hold.Limit, hold.Until.Format(time.RFC3339))
}
