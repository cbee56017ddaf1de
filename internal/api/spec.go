package api

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay"
	"github.com/satay-go/satay/internal/redaction"
)

// spec is openapi.yaml, arranged for use on each request. It never changes once loaded.
type spec struct {
	document   *openapi3.T
	operations map[route]*operation
	// undeclared stands for every route that the document lacks. It needs a token, and is redacted.
	undeclared *operation
	// value is the schema of users' values, which are neither decoded nor validated.
	value *openapi3.Schema
}

// route is a method and a path as the router spells it.
type route struct{ method, path string }

// routerPath turns "/runs/{id}" into "/runs/:id".
var routerPath = strings.NewReplacer("{", ":", "}", "").Replace

type operation struct {
	public bool
	// access is the least role that may use an operation that is not public.
	access Role
	// takesFeedToken says that a feed token may use it, for the run in its path.
	takesFeedToken bool
	// reveals says that the operation takes revealParameter.
	reveals bool
	// takesMask says that the handler itself deals with a mask in the body.
	takesMask bool
	// strict says that query parameters other than queryNames are refused.
	strict     bool
	queryNames []string
	parameters []*openapi3.Parameter
	body       *openapi3.Schema // of a JSON body, if the operation takes one
	role       func(name string) redaction.Role
}

// trimmedSpec is openapi.yaml without its prose and examples.
//
//go:embed spec.gen.json
var trimmedSpec []byte

// specAsJSON gives the whole of openapi.yaml.
var specAsJSON = sync.OnceValues(func() ([]byte, error) {
	document, err := openapi3.NewLoader().LoadFromData([]byte(satay.OpenAPI))
	if err != nil {
		return nil, err
	}
	return document.MarshalJSON()
})

var loadSpec = sync.OnceValues(parseSpec)

func parseSpec() (*spec, error) {
	document, err := openapi3.NewLoader().LoadFromData(trimmedSpec)
	if err != nil {
		return nil, fmt.Errorf("load openapi.yaml: %w", err)
	}
	s := &spec{document: document, operations: map[route]*operation{}}
	s.value = document.Components.Schemas["Value"].Value
	roles := s.memberRoles()
	s.undeclared = &operation{access: RoleRead, role: roles.of}

	for path, item := range document.Paths.Map() {
		for method, declared := range item.Operations() {
			s.operations[route{method, routerPath(path)}] = newOperation(item, declared, roles)
		}
	}
	return s, nil
}

func newOperation(item *openapi3.PathItem, declared *openapi3.Operation, roles memberRoles) *operation {
	op := &operation{public: declared.Security != nil && len(*declared.Security) == 0, role: roles.of}
	op.access = RoleAdmin
	if marked, _ := declared.Extensions["x-access"].(string); Role(marked).Valid() {
		op.access = Role(marked)
	}
	// Browsers and monitors add query parameters of their own to pages and probes.
	op.strict = !op.public
	for _, list := range []openapi3.Parameters{item.Parameters, declared.Parameters} {
		for _, parameter := range list {
			op.parameters = append(op.parameters, parameter.Value)
			if parameter.Value.In == openapi3.ParameterInQuery {
				op.queryNames = append(op.queryNames, parameter.Value.Name)
			}
		}
	}
	op.reveals = slices.Contains(op.queryNames, revealParameter)
	op.takesFeedToken = declared.Extensions["x-feed-token"] == true
	op.takesMask = declared.Extensions["x-takes-mask"] == true
	if declared.RequestBody != nil {
		op.body = declared.RequestBody.Value.Content.Get(echo.MIMEApplicationJSON).Schema.Value
	}
	if showsMasked(declared) {
		op.role = roles.ofMasked
	}
	return op
}

// walkSchema visits a schema and every schema within it, each once.
func walkSchema(ref *openapi3.SchemaRef, seen map[*openapi3.Schema]bool, visit func(*openapi3.Schema)) {
	if ref == nil || seen[ref.Value] {
		return
	}
	schema := ref.Value
	seen[schema] = true
	visit(schema)
	for _, property := range schema.Properties {
		walkSchema(property, seen, visit)
	}
	single := openapi3.SchemaRefs{schema.Items, schema.AdditionalProperties.Schema}
	for _, parts := range []openapi3.SchemaRefs{single, schema.AllOf, schema.OneOf, schema.AnyOf} {
		for _, part := range parts {
			walkSchema(part, seen, visit)
		}
	}
}
