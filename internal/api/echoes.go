package api

import (
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/views"
)

// The response writer knows names and tasks' secrets, but not whose values it is given. So a run's own echoes are
// masked here, before its values are shown.

// hideEchoes masks the echoes in events that were just read.
func (s *server) hideEchoes(events []journal.Event) {
	for i := range events {
		events[i] = events[i].WithoutEchoes(s.Redactor)
	}
}

// hideEchoesOfNode masks echoes in one side of a comparison, whose verdict needed the real values.
func (s *server) hideEchoesOfNode(node *views.Node, echoes *redaction.Echoes) {
	if node == nil {
		return
	}
	node.Error = node.Error.WithoutEchoes(s.Redactor, echoes)
	for _, v := range node.Values() {
		v.Data = s.Redactor.WithoutEchoes(v.Data, echoes)
	}
}
