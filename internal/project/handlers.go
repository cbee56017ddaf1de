package project

import (
	"encoding/json"
	"slices"

	satay "github.com/satay-go/satay/clients/go"
)

// The service refuses a workflow whose on_failure does not exist, so a new failure handler must be stored first.

const onFailureField = "on_failure"

// newHandler gives the place among changes of the failure handler that c needs and that is still to be made, or -1.
func (c *Change) newHandler(changes []Change) int {
	var settings struct {
		OnFailure string `json:"on_failure"`
	}
	if c.Kind != satay.DefinitionKindWorkflow || json.Unmarshal(c.body, &settings) != nil || settings.OnFailure == c.Name {
		return -1
	}
	return slices.IndexFunc(changes, func(other Change) bool {
		return other.Kind == c.Kind && other.Name == settings.OnFailure && other.Action == satay.PlanActionCreate
	})
}

// handlersFirst moves each new failure handler before the workflows that name it. Of those that name one another, the
// first is left with its handler after it.
func handlersFirst(changes []Change) (ordered []Change) {
	visited := make([]bool, len(changes))
	var visit func(i int)
	visit = func(i int) {
		if i >= 0 && !visited[i] {
			visited[i] = true
			visit(changes[i].newHandler(changes))
			ordered = append(ordered, changes[i])
		}
	}
	for i := range changes {
		visit(i)
	}
	return ordered
}

// withoutHandler gives a workflow's body without its on_failure.
func (c *Change) withoutHandler() (json.RawMessage, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(c.body, &fields); err != nil {
		return nil, err
	}
	delete(fields, onFailureField)
	return marshal(fields)
}
