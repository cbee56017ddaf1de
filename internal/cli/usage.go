package cli

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/alecthomas/kong"
)

// afterScheme matches from a URL to the end of the message, since a mistyped password may hold any character. Only
// where a flag's own check has quoted the URL is its end known, and the explanation that follows kept.
var afterScheme = regexp.MustCompile(`(?s)://(?:(?:[^"\\]|\\.)*(" is not a )|.*)`)

// parse reads a command line. If it is wrong, parse says why on stderr and returns nil.
func parse(parser *kong.Kong, args []string) *kong.Context {
	// The parser would replace such bytes, and so change an input or make two keys the same.
	if at := slices.IndexFunc(args, func(arg string) bool { return !utf8.ValidString(arg) }); at >= 0 {
		parser.Errorf("argument %d is not UTF-8; convert it, or the file that it came from", at+1)
		return nil
	}
	line, err := parser.Parse(respell(args))
	if failure, ok := errors.AsType[*kong.ParseError](err); ok {
		line = failure.Context
	} else {
		err = refuseEmpty(line)
	}
	if err == nil {
		return line
	}
	command := cmp.Or(line.Selected(), parser.Model.Node)
	if line.Error == nil && !command.Leaf() {
		parser.Stdout = parser.Stderr
		_ = line.PrintUsage(false) // There is nowhere else to report it.
		return nil
	}
	// The parser quotes the argument that it could not place, which may be a database URL.
	message := escapeLines(afterScheme.ReplaceAllString(err.Error(), "://…$1"))
	parser.Errorf("%s (see %q)", message, command.FullPath()+" --help")
	return nil
}

// respell accepts "help" and "--version", as other programs have them.
func respell(args []string) []string {
	switch {
	case len(args) > 0 && args[0] == "help":
		return slices.Concat(args[1:], []string{"--help"})
	case len(args) > 0 && args[0] == "--version":
		return slices.Concat([]string{"version"}, args[1:])
	}
	return args
}

// refuseEmpty catches what an unset variable of a script leaves behind. Taken as left out, an empty --env would deploy
// the defaults, an empty --token would send the admin's, and an empty --idempotency-key would guard nothing.
// The service's own settings keep the rules that they have in satay-server.
func refuseEmpty(line *kong.Context) error {
	command := line.Selected().Name
	for _, given := range line.Path {
		var name string
		switch {
		case given.Positional != nil:
			name = "<" + given.Positional.Name + ">"
		case given.Flag == nil, command == "serve", command == "dev" && !inGroup(given.Flag, "Project"):
			continue
		default:
			name = "--" + given.Flag.Name
		}
		if hasEmptyText(reflect.Indirect(line.Value(given))) {
			return fmt.Errorf("%s is empty; if it comes from a variable, check that it is set", name)
		}
	}
	return nil
}

func hasEmptyText(value reflect.Value) bool {
	if value.Kind() == reflect.Slice {
		texts, _ := value.Interface().([]string)
		return slices.Contains(texts, "")
	}
	return value.Kind() == reflect.String && value.Len() == 0
}

func inGroup(flag *kong.Flag, group string) bool { return flag.Group != nil && flag.Group.Key == group }
