package project

import (
	"encoding/json"

	satay "github.com/satay-go/satay/clients/go"
)

// CheckRequest gives the request that tries the code of a workflow, in a project without Mistakes, on stored runs.
func (p *Project) CheckRequest(workflow string) (request satay.CheckWorkflowRequest, err error) {
	for _, d := range p.definitions {
		if d.kind == satay.DefinitionKindWorkflow && d.name == workflow {
			err = json.Unmarshal(d.body, &request)
		}
	}
	return request, err
}
