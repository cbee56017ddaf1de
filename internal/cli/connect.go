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
	"strings"
	"sync/atomic"

	"github.com/alecthomas/kong"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/server"
)

// errNoService means that no --url was given, and that no service runs on the data directory.
var errNoService = errors.New("no service is running")

// connection is the flags that say which service a command talks to. A command embeds it.
type connection struct {
	URL     string `group:"Connection" placeholder:"URL" help:"The service's URL. Unset, that of the data directory's."`
	Token   string `group:"Connection" placeholder:"TOKEN" help:"The token. Unset, the data directory's, for its service."`
	DataDir string `group:"Connection" default:"./.satay" placeholder:"DIR" help:"A local service's data directory."`
}

// AfterApply lets a --data-dir on the command line win over SATAY_URL, and over the token that goes with that URL.
func (c *connection) AfterApply(line *kong.Context) error {
	given := func(name string) bool {
		return slices.ContainsFunc(line.Path, func(p *kong.Path) bool { return p.Flag != nil && p.Flag.Name == name })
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
	service, err := c.find()
	if err != nil {
		return nil, err
	}
	return service.client()
}

// service is where a command's requests go.
type service struct {
	address, token string
	// dataDir is set if the address or the token came from there.
	dataDir string
}

func (c *connection) find() (*service, error) {
	if err := checkPath("--data-dir", c.DataDir); err != nil {
		return nil, err
	}
	local, err := server.KeptAddress(c.DataDir)
	if c.URL == "" && err != nil {
		return nil, err
	}
	s := &service{address: cmp.Or(strings.TrimRight(c.URL, "/"), local), token: server.FirstToken(c.Token)}
	switch {
	case s.address == "":
		return nil, fmt.Errorf(`%w on %s; start one with "satay dev --app .", go to the folder where one runs, `+
			"or give --url or --data-dir", errNoService, c.DataDir)
	case s.token == "" && s.address == local: // The local admin token is never sent to another service.
		s.dataDir = c.DataDir
		s.token, err = server.KeptToken(c.DataDir)
		return s, err
	case c.URL == "":
		s.dataDir = c.DataDir
	}
	return s, nil
}

func (s *service) client() (*satay.Client, error) {
	client, err := satay.New(s.address, s.token)
	if err != nil {
		return nil, err
	}
	contact := &contact{service: s, next: client.API.Client}
	client.API.Client, client.Resending = contact, func(error) bool { return contact.made.Load() }
	return client, nil
}

// checkRunning fails if a service that was found in a data directory has stopped since. A command that waits for it to
// come back would otherwise send the token to whichever program took its port.
func (s *service) checkRunning() error {
	if s.dataDir == "" {
		return nil
	}
	local, err := server.KeptAddress(s.dataDir)
	if err == nil && local != s.address {
		return &net.OpError{Op: "dial", Net: "tcp", Err: fmt.Errorf("the service on %s has stopped", s.dataDir)}
	}
	return err
}

// contact notes whether the service was ever reached. If not, the address is more likely wrong than the service
// restarting, and a command fails at once.
type contact struct {
	service *service
	next    satay.HttpRequestDoer
	made    atomic.Bool
}

func (c *contact) Do(request *http.Request) (*http.Response, error) {
	if err := c.service.checkRunning(); err != nil {
		return nil, &url.Error{Op: request.Method, URL: request.URL.Redacted(), Err: err}
	}
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { c.made.Store(true) }}
	return c.next.Do(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
}
