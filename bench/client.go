package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/satay-go/satay/bench/wire"
)

const (
	requestTimeout = 6 * time.Minute // Longer than the longest wait.
	// idleTimeout is below the 10 seconds after which Satay drops a connection that has sent nothing. A burst leaves
	// such connections in the pool, and a POST that took one just as it was dropped would fail.
	idleTimeout = 4 * time.Second
)

// statusError is an answer that is not a 2xx.
type statusError struct {
	status     int
	retryAfter string
	text       string
}

func (e *statusError) Error() string { return e.text }

// client exchanges JSON with one server.
type client struct {
	http       *http.Client
	url, token string
}

func newClient(url, token string) *client {
	transport := &http.Transport{
		MaxIdleConnsPerHost: wire.IdleConnections, IdleConnTimeout: idleTimeout, ResponseHeaderTimeout: requestTimeout,
	}
	return &client{http: &http.Client{Transport: transport}, url: url, token: token}
}

// do sends in and decodes the answer into out; either may be nil. Any answer but a 2xx is a *statusError.
func (c *client) do(ctx context.Context, method, path string, in, out any) error {
	answer, err := c.exchange(ctx, method, path, in)
	if err != nil || out == nil {
		return err
	}
	return json.Unmarshal(answer, out)
}

// exchange is do for an answer that need not be JSON.
func (c *client) exchange(ctx context.Context, method, path string, in any) ([]byte, error) {
	var body []byte
	if in != nil {
		var err error
		if body, err = json.Marshal(in); err != nil {
			return nil, err
		}
	}
	return c.exchangeBytes(ctx, method, path, body)
}

// exchangeBytes is exchange for a body that is already encoded.
func (c *client) exchangeBytes(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	resp, err := c.open(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return io.ReadAll(resp.Body)
}

// open is exchangeBytes for an answer that the caller reads and closes.
func (c *client) open(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.http.Do(req)
	if err != nil || resp.StatusCode/100 == 2 {
		return resp, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err == nil {
		err = &statusError{
			status: resp.StatusCode, retryAfter: resp.Header.Get("Retry-After"),
			text: fmt.Sprintf("%s %s: %s: %s", method, path, resp.Status, answer),
		}
	}
	return nil, err
}

// runner is a service's run for a system that takes each workflow's input at prefix and the workflow's name.
func (c *client) runner(prefix string) runFunc {
	return func(ctx context.Context, workflow string, in wire.Value) (out wire.Value, err error) {
		err = c.do(ctx, http.MethodPost, prefix+workflow, in, &out)
		return out, err
	}
}
