package cli

import (
	"cmp"
	"errors"
	"fmt"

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

// client returns a client of the service. It sends nothing.
func (c *connection) client() (*satay.Client, error) {
	if err := checkPath("--data-dir", c.DataDir); err != nil {
		return nil, err
	}
	local, err := server.KeptAddress(c.DataDir)
	if c.URL == "" && err != nil {
		return nil, err
	}
	url, token := cmp.Or(c.URL, local), c.Token
	if url == "" {
		return nil, fmt.Errorf("%w on %s; start one with \"satay dev\", or give --url or --data-dir", errNoService, c.DataDir)
	}
	// The local admin token is never sent to another service.
	if token == "" && url == local {
		if token, err = server.KeptToken(c.DataDir); err != nil {
			return nil, err
		}
	}
	return satay.New(url, token)
}
