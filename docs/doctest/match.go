package doctest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// Match says how a command's output differs from what a page shows, or returns nil.
//
// In text, and in a JSON string, "…" stands for anything within a line; a line of it alone stands for any lines.
// The format "json" is a series of documents, whose objects may leave members out. Numbers are compared as text.
func Match(format, shown, got string) error {
	if format != "json" {
		return matchText("the output", strings.TrimSpace(shown), strings.TrimSpace(got))
	}
	shownDocuments, err := documents(shown)
	if err != nil {
		return fmt.Errorf("the page's JSON: %w", err)
	}
	gotDocuments, err := documents(got)
	if err != nil {
		return fmt.Errorf("the output is not JSON: %w", err)
	}
	return matchJSON("documents", shownDocuments, gotDocuments)
}

func matchText(path, shown, got string) error {
	pattern := strings.NewReplacer("\n…\n", `\n(?:.*\n)*`, "…", ".*").Replace(regexp.QuoteMeta(shown))
	if !regexp.MustCompile(`\A` + pattern + `\z`).MatchString(got) {
		return fmt.Errorf("%s is\n%s\nbut the page shows\n%s", path, got, shown)
	}
	return nil
}

func documents(text string) ([]any, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var all []any
	for {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		all = append(all, document)
	}
}

func matchJSON(path string, shown, got any) error {
	switch shown := shown.(type) {
	case string:
		if got, ok := got.(string); ok {
			return matchText(path, shown, got)
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(shown) {
			var errs []error
			for i := range shown {
				errs = append(errs, matchJSON(fmt.Sprintf("%s[%d]", path, i), shown[i], got[i]))
			}
			return errors.Join(errs...)
		}
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			return matchMembers(path, shown, got)
		}
	default:
		if shown == got {
			return nil
		}
	}
	return fmt.Errorf("%s is %v, but the page shows %v", path, got, shown)
}

func matchMembers(path string, shown, got map[string]any) error {
	var errs []error
	for name, value := range shown {
		if member, ok := got[name]; ok {
			errs = append(errs, matchJSON(path+"."+name, value, member))
		} else {
			errs = append(errs, fmt.Errorf("%s has no member %q", path, name))
		}
	}
	return errors.Join(errs...)
}
