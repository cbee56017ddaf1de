package machine

import (
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/script"
)

// A run learns its echoes (see redaction.Echoes) from its events. Values keep them, because code and handlers compute
// with those, and each event lists the ones that it holds for reads to mask. Log lines and the texts of errors lose
// them at once.

// hideInTexts masks the run's echoes in the message and stack of an error and of its causes.
func (m *Machine) hideInTexts(err *journal.Error) *journal.Error {
	echoes := &m.state.echoes
	if err == nil || echoes.Empty() {
		return err
	}
	kept := *err
	// Names go first, since an echo may be a part of one.
	kept.Message, kept.Stack = echoes.Hide(m.config.redactText(err.Message)), echoes.Hide(m.config.redactText(err.Stack))
	kept.Cause = m.hideInTexts(err.Cause)
	return &kept
}

// hideInLogs masks the run's echoes in lines that its code has just written.
func (m *Machine) hideInLogs(logs []script.Log) {
	if m.state.echoes.Empty() {
		return
	}
	r := m.config.Redactor
	for _, line := range logs {
		for i, arg := range line.Args {
			// A string may quote JSON, whose names must be judged before an echo is taken out of one.
			byName := r.EditVisible(arg, func(text string, _ bool) string { return r.Text(text) })
			line.Args[i] = r.WithoutEchoes(byName, &m.state.echoes)
		}
	}
}

// PassEchoes has a fork hide the echoes of its source, which may come with its twins, or as a new input of an
// unfinished call. With write redaction on, it takes them out of the twins instead.
func (c *Config) PassEchoes(n *journal.NewRun, echoes *redaction.Echoes) {
	if echoes.Empty() {
		return
	}
	if scrub := c.Values.Scrub; scrub != nil {
		for i := range n.Twins {
			twin := &n.Twins[i]
			twin.Output, _ = c.Values.RedactEchoes(twin.Output, echoes)
			twin.Error = twin.Error.WithoutEchoes(scrub, echoes)
		}
		return
	}
	for i := range n.Events {
		if journal.Is[journal.TaskScheduled](n.Events[i]) {
			c.Values.MarkEchoes(&n.Events[i], echoes)
		}
	}
	n.Events[len(n.Events)-1].Echoes = echoes.List()
}
