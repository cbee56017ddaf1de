// Package satay holds the description of the service's HTTP API, from which the server and the clients are generated.
package satay

import _ "embed"

// OpenAPI is the OpenAPI document, as YAML.
//
//go:embed openapi.yaml
var OpenAPI string
