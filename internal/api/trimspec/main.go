// Command trimspec writes an OpenAPI document as JSON, without what only readers and generators need. The service loads
// that at each start, in a third of the time.
//
// Usage: trimspec FROM.yaml TO.json
package main

import (
	"encoding/json"
	"log"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

var prose = []string{"description", "summary", "example", "examples", "tags", "x-order"}

// namedMembers are the objects whose members have names of the document's choosing, which may be any of prose.
var namedMembers = []string{"properties", "schemas", "parameters", "headers", "responses"}

func trim(node any, named bool) {
	switch node := node.(type) {
	case map[string]any:
		for name, member := range node {
			if !named && (slices.Contains(prose, name) || strings.HasPrefix(name, "x-go-")) {
				delete(node, name)
			} else {
				trim(member, !named && slices.Contains(namedMembers, name))
			}
		}
	case []any:
		for _, item := range node {
			trim(item, false)
		}
	}
}

func run(from, to string) error {
	text, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	var document map[string]any
	if err := yaml.Unmarshal(text, &document); err != nil {
		return err
	}
	trim(document, false)
	if text, err = json.Marshal(document); err != nil {
		return err
	}
	return os.WriteFile(to, append(text, '\n'), 0o644)
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: trimspec FROM.yaml TO.json")
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}
