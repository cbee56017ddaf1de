package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"sync/atomic"

	"github.com/alecthomas/kong"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/server"
)

// errNoService means that no --url was given, and that no service runs on the data directory.
var errNoService = errors.New("no service is running")

// connection is the flags that say which service a command talks to. A command embeds it.
type connection struct {
	URL     string `group:"Connection" help:"The service's URL. Unset, that of the service on the data directory."`
	Token   string `group:"Connection" help:"The token to send. Unset, the data directory's, if the service is its own."`
	DataDir string `group:"Connection" default:"./.satay" placeholder:"DIR" help:"A local service's data directory."`
}

// AfterApply lets a --data-dir on the command line win over SATAY_URL, and over the token that goes with that URL.
func (c *connection) AfterApply(line *kong.Context) error {
	given := func(name string) bool {
		return slices.ContainsFunc(line.Path, func(p *kong.Path) bool { return p.Flag != nil && p.Flag.Name == name })
	}
	if given("url") && c.URL == "" {
		return errors.New("--url is empty; give the service's URL, or leave the flag out")
	}
	if c.URL != "" && given("data-dir") && !given("url") {
		c.URL = ""
		if !given("token") {
			c.Token = ""
		}
	}
	return nil
}

// client returns a client of the service. It sends nothing.
func (c *connection) client() (*satay.Client, error) {
	if err := checkPath("--data-dir", c.DataDir); err != nil {
		return nil, err
	}
	local, err := server.KeptAddress(c.DataDir)
	if c.URL == "" && err != nil {
		return nil, err
	}
	address, token := cmp.Or(c.URL, local), c.Token
	if address == "" {
		return nil, fmt.Errorf("%w on %s; start one with \"satay dev\", or give --url or --data-dir", errNoService, c.DataDir)
	}
	// The local admin token is never sent to another service.
	if token == "" && address == local {
		if token, err = server.KeptToken(c.DataDir); err != nil {
			return nil, err
		}
	}
	client, err := satay.New(address, token)
	if err != nil {
		return nil, err
	}
	contact := &contact{next: client.API.Client}
	client.API.Client, client.Resending = contact, func(error) bool { return contact.made.Load() }
	return client, nil
}

// contact notes whether the service was ever reached. If not, the address is more likely wrong than the service
// restarting, and a command fails at once.
type contact struct {
	next satay.HttpRequestDoer
	made atomic.Bool
}

func (c *contact) Do(request *http.Request) (*http.Response, error) {
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { c.made.Store(true) }}
	return c.next.Do(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
}

// explain adds to an error what to try on the command line.
func explain(err error) string {
	if unreachable(err) {
		return err.Error() + "; check that the service is running, and --url or --data-dir"
	}
	if problem, ok := errors.AsType[*satay.Problem](err); ok && problem.Status == http.StatusUnauthorized {
		return err.Error() + "; here, give it with --token or SATAY_TOKEN"
	}
	return err.Error()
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
