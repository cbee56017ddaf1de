package cli

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	satay "github.com/satay-go/satay/clients/go"
)

// inCommandTerms turns the routes and fields that the service's advice names into commands and flags.
var inCommandTerms = strings.NewReplacer(
	"GET /v1/runs lists", `"satay runs list" shows`, `query parameter "to"`, "the second id",
	"send force: true", "give --force", "name it under harmless", "name it with --harmless",
	"send from: last_failure", "give --from last_failure", "from: last_failure", "--from last_failure",
	"fork_point_seq and from", "--fork-point-seq and --from",
	"a mended code_version", "mended code (--code-version newest)",
	"before_task", "--before-task", "before_ordinal", "--before-ordinal", "before_key", "--before-key",
	"fork_point_seq", "--fork-point-seq", "code_version", "--code-version",
)

// explain gives an error's text, with what to try on the command line.
func explain(err error) string {
	if unreachable(err) {
		return err.Error() + "; check that the service is running, and --url or --data-dir"
	}
	problem, ok := errors.AsType[*satay.Problem](err)
	if !ok {
		return err.Error()
	}
	detail := inCommandTerms.Replace(problem.Detail)
	switch problem.Code {
	case "UnauthorizedError":
		detail = `the token is missing or wrong; give it with --token or SATAY_TOKEN. ` +
			`Unless the service was given one, it is in the file "token" in that service's data directory`
	case "UnknownRouteError":
		detail = "the service has no such route; check that --url ends before /v1, and that the service is up to date"
	}
	return strings.Replace(err.Error(), problem.Detail, detail, 1)
}

// unreachable reports whether a request failed before it had a connection.
func unreachable(err error) bool {
	request, ok := errors.AsType[*url.Error](err)
	if !ok {
		return false
	}
	operation, ok := errors.AsType[*net.OpError](request)
	return ok && operation.Op == "dial"
}

// unsure adds to the error of a request that was not refused that it may all the same have taken effect.
func unsure(err error, keyed bool) error {
	problem, answered := errors.AsType[*satay.Problem](err)
	if (answered && problem.Status < http.StatusInternalServerError) || unreachable(err) {
		return err
	}
	if keyed {
		return fmt.Errorf("%w; the request may have taken effect, and is safe to repeat", err)
	}
	return fmt.Errorf("%w; the request may have taken effect, so look before you repeat it, "+
		"and use --idempotency-key next time", err)
}
