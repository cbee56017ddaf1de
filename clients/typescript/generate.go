// Package typescript ties the TypeScript client to "go generate", and gives Go the types of a workflow.
package typescript

import _ "embed"

//go:generate make --silent -C ../.. node_modules/.package-lock.json
//go:generate npm run --silent generate

// WorkflowTypes is workflow.d.ts, which needs no other file.
//
//go:embed workflow.d.ts
var WorkflowTypes string
