package flow

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Template gives a lane from an input: in its text, each {a.b} stands for that member of the input.
type Template string

var (
	placeholder = regexp.MustCompile(`\{[^{}]*\}`)
	memberPath  = regexp.MustCompile(`^[^.$\[\]\s\pC]+(\.[^.\[\]\s\pC]+)*$`)
)

// Members lists the names in the template's paths, or says why it is no template.
func (t Template) Members() (names []string, err error) {
	paths := placeholder.FindAllString(string(t), -1)
	switch rest := placeholder.ReplaceAllString(string(t), ""); {
	case strings.ContainsAny(rest, "{}"):
		return nil, errors.New("has a brace that is not one of a pair; write it as {customer.id}")
	case strings.Contains(string(t), "${"):
		return nil, errors.New("has a $ before a brace; write it as {customer.id}")
	case len(paths) == 0:
		return nil, errors.New("names no member of the input, so all work would be in one lane; write it as {customer.id}")
	}
	for _, path := range paths {
		if path = path[1 : len(path)-1]; !memberPath.MatchString(path) {
			return nil, errors.New("must have names or array indexes joined by dots between its braces, with no spaces, " +
				"as in {customer.id} or {items.0.sku}")
		}
		names = append(names, strings.Split(path, ".")...)
	}
	return names, nil
}

// Fill gives the lane of an input, which is "" for no template. Its error quotes no part of the input.
func (t Template) Fill(input []byte) (lane string, err error) {
	lane = placeholder.ReplaceAllStringFunc(string(t), func(path string) string {
		text, problem := memberText(input, path[1:len(path)-1])
		if problem != "" && err == nil {
			err = fmt.Errorf("the lane is %s, but the input's %s %s; give that member a string or a number, or give a lane",
				t, path[1:len(path)-1], problem)
		}
		return text
	})
	return lane, err
}

func memberText(value json.RawMessage, path string) (text, problem string) {
	for name := range strings.SplitSeq(path, ".") {
		var (
			members map[string]json.RawMessage
			items   []json.RawMessage
		)
		if index, err := strconv.Atoi(name); err == nil && json.Unmarshal(value, &items) == nil && index >= 0 &&
			index < len(items) {
			value = items[index]
		} else if json.Unmarshal(value, &members) != nil || members[name] == nil {
			return "", "is missing"
		} else {
			value = members[name]
		}
	}
	switch value[0] {
	case 'n':
		return "", "is null"
	case '{', '[':
		return "", "is an object or an array"
	case '"':
		if _ = json.Unmarshal(value, &text); text == "" { // It was just read as a string.
			return "", "is empty"
		}
		return text, ""
	}
	return string(value), ""
}
