package webhook

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/satay-go/satay/internal/journal"
)

var (
	placeholder    = regexp.MustCompile(`\{[A-Za-z0-9_-]+\}`)
	percentEncoded = regexp.MustCompile(`^%[0-9A-Fa-f]{2}`)
	// urlParts finds the origin, the path, the query with its question mark, and the fragment.
	urlParts = regexp.MustCompile(`(?s)^([^/?#]*(?://[^/?#]*)?)([^?#]*)([^#]*)(.*)$`)
)

// SampleURL gives a task's URL as it might be once its placeholders and secrets are filled in, or says why they cannot
// be. The error does not quote the URL.
func SampleURL(template string) (string, error) {
	parts := urlParts.FindStringSubmatch(template)
	template = journal.ExpandSecrets(template, func(string) string { return "x" })
	sample := placeholder.ReplaceAllString(template, "x")
	switch {
	case journal.MentionsSecret(template):
		return "", errors.New("write a secret as ${secret:NAME}, where NAME is letters, digits and _")
	case journal.MentionsSecret(parts[1]) || journal.MentionsSecret(parts[4]):
		return "", errors.New("a ${secret:NAME} may stand only in the path or the query; write the host out, as in " +
			"https://chat.example/hooks/${secret:CHAT}")
	case placeholder.MatchString(parts[1]) || placeholder.MatchString(parts[4]):
		return "", errors.New("a {member} may stand only in the path or the query, so that no input can choose the host")
	case strings.ContainsAny(sample, "{}") || strings.Contains(template, "${"):
		return "", errors.New("write a placeholder as {member}, where the name is letters, digits, _ and -, with no $ " +
			"before it; write other braces as %7B and %7D")
	default:
		return sample, nil
	}
}

// escapeTemplate percent-encodes all that RFC 3986 does not allow in the path and the query of a task's URL, apart from
// the braces of its placeholders. net/url would send such a query raw, and would escape all of such a path anew, which
// makes a slash of %2F.
func escapeTemplate(template string) string {
	if !slices.ContainsFunc([]byte(template), func(c byte) bool { return !allowedInURL(c) }) {
		return template
	}
	parts := urlParts.FindStringSubmatch(template)
	escaped, rest := []byte(parts[1]), parts[2]+parts[3]
	for i, c := range []byte(rest) {
		if allowedInURL(c) || c == '%' && percentEncoded.MatchString(rest[i:]) {
			escaped = append(escaped, c)
		} else {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		}
	}
	return string(escaped)
}

func allowedInURL(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' ||
		strings.IndexByte("-._~!$&'()*+,;=:@/?{}", c) >= 0
}

// target is a task's URL with its placeholders filled.
type target struct {
	base, query string
}

// fill fills an escaped template's placeholders from members, and returns the members that none of them took.
func fill(template string, members []member) (_ target, rest []member, failure *journal.Error) {
	taken := map[string]bool{}
	replace := func(text string, inPath bool) string {
		return placeholder.ReplaceAllStringFunc(text, func(match string) string {
			name := match[1 : len(match)-1]
			taken[name] = true
			value, refusal := placeholderValue(members, name, inPath)
			if failure == nil {
				failure = refusal
			}
			return escape(value)
		})
	}
	parts := urlParts.FindStringSubmatch(template)
	filled := target{
		base:  parts[1] + replace(parts[2], true),
		query: replace(strings.TrimPrefix(parts[3], "?"), false),
	}
	return filled, slices.DeleteFunc(members, func(m member) bool { return taken[m.name] }), failure
}

// memberText is the text for a placeholder in the named part of a task.
func memberText(members []member, name, part string) (string, *journal.Error) {
	value := lookUp(members, name)
	if value == nil {
		return "", journal.Errorf(InvalidInputError,
			"the task's %s needs {%s}; call it with an object that has that member", part, name)
	}
	if kind := value.Kind(); kind == 'n' || kind == '{' || kind == '[' {
		return "", journal.Errorf(InvalidInputError,
			"the task's %s needs {%s} to be a string, a number or a boolean, not null, an object or an array", part, name)
	}
	return scalarText(value), nil
}

func placeholderValue(members []member, name string, inPath bool) (string, *journal.Error) {
	text, failure := memberText(members, name, "url")
	if failure != nil {
		return "", failure
	}
	// Escaping is no help: servers and proxies take %2E%2E for two dots.
	if inPath && (text == "" || text == "." || text == "..") {
		return "", journal.Errorf(InvalidInputError,
			"{%s} in the task's url cannot be empty, one dot or two dots, which would lead to another path", name)
	}
	return text, nil
}

// minSegmentBytes is the length from which one segment of a secret path is taken for a secret in its own right.
const minSegmentBytes = 16

// resolveURL fills in the secrets of a URL whose members are in place. Those are escaped, and so cannot name a secret.
// A secret in the path keeps its slashes, since a chat hook's has several segments.
func (a *attempt) resolveURL(filled string) (string, *journal.Error) {
	if !strings.Contains(filled, "${") {
		return filled, nil
	}
	resolve := func(text string, write func(secret string) string) (string, *journal.Error) {
		return expand(text, func(name string) (string, *journal.Error) {
			secret, failure := a.options.Secret.forHeader(name)
			written := write(secret)
			a.withhold(secret, written)
			return written, failure
		})
	}
	path, query, hasQuery := strings.Cut(filled, "?")
	path, inPath := resolve(path, func(secret string) string {
		segments := strings.Split(secret, "/")
		for i, segment := range segments {
			if segments[i] = url.PathEscape(segment); len(segments) > 1 && len(segment) >= minSegmentBytes {
				a.withhold(segment)
			}
		}
		return strings.Join(segments, "/")
	})
	query, inQuery := resolve(query, escape)
	if hasQuery {
		path += "?" + query
	}
	return path, within("url", cmp.Or(inPath, inQuery))
}

// escape leaves only letters, digits and -._~. With %20 for a space, path and form decoders both give the text back.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
