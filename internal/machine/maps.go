package machine

import (
	"math"

	"github.com/satay-go/satay/internal/journal"
)

// Map is how the items of one ctx.map stand. Those that it does not count or list have not begun.
type Map struct {
	Ordinal, Items, Completed int
	Unfinished, Failures      []MapItem
}

// MapItem is an item of a map. Cause is the identity of the op whose error it threw, or "".
type MapItem struct {
	Name, Cause string
	Error       *journal.Error
}

// TallyMaps replays a journal under its own code, to learn how the items of its maps ended. The journal has only their
// ops, so that a run pays nothing for what few readers ask. ok is false if the code parts from the journal.
func TallyMaps(config *Config, code Code, events []journal.Event, patches map[string]bool) (maps []Map, ok bool) {
	r := newReplay(config, code, events)
	defer r.close()
	r.quietThrough, r.tally, r.patches = math.MaxInt64, true, patches
	if r.catchUp() != nil {
		return nil, false
	}
	echoes := journal.EchoesOf(events)
	for ordinal, tally := range r.script.Maps() {
		m := Map{Ordinal: ordinal, Items: tally.Items}
		for _, item := range tally.Begun {
			if !item.Ended {
				m.Unfinished = append(m.Unfinished, MapItem{Name: item.Name})
			} else if item.Error == nil {
				m.Completed++
			}
		}
		for _, index := range tally.Failed {
			item := tally.Begun[index]
			err := runError(item.Error)
			err.Message = echoes.Hide(config.redactText(err.Message))
			m.Failures = append(m.Failures, MapItem{item.Name, r.failed[item.Error.Command], config.Storable(err)})
		}
		maps = append(maps, m)
	}
	return maps, true
}
