package project

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// flowBytes is the most JSON that is written on one line.
const flowBytes = 80

// FormatTest gives the text of a file that has one test.
func FormatTest(t *Test) ([]byte, error) {
	text, err := marshal([]*Test{t})
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	node, err := nodeOf(decoder)
	if err != nil {
		return nil, err
	}
	node.Style, node.Content[0].Style = 0, 0
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err = encoder.Encode(node); err == nil {
		err = encoder.Close()
	}
	return out.Bytes(), err
}

var plainWord = regexp.MustCompile(`^[A-Za-z][\w.-]*$`)

// nodeOf reads the next JSON value, and keeps the order of its members and the digits of its numbers.
func nodeOf(decoder *json.Decoder) (*yaml.Node, error) {
	start := decoder.InputOffset()
	token, err := decoder.Token()
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch token := token.(type) {
	case string:
		node.Value = token
		if !plainWord.MatchString(token) || isBooleanWord(token) ||
			slices.Contains([]string{"null", "y", "n"}, strings.ToLower(token)) {
			node.Style = yaml.DoubleQuotedStyle
		}
	case json.Delim:
		if node.Kind = yaml.SequenceNode; token == '{' {
			node.Kind = yaml.MappingNode
		}
		for decoder.More() {
			item, err := nodeOf(decoder)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, item)
		}
		if _, err = decoder.Token(); decoder.InputOffset()-start <= flowBytes {
			node.Style = yaml.FlowStyle
		}
	default:
		text, _ := marshal(token) // A number, a boolean or null.
		node.Value = string(text)
	}
	return node, err
}
