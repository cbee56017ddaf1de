package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Client calls the API. Bodies are text in both directions, so a test sees the very bytes that a user would.
// A response that openapi.yaml does not describe fails the test.
//
// Only Try and TryInto may be called outside the test's own goroutine, as the others end the test when they fail.
type Client struct {
	t     testing.TB
	url   func() string
	token string
	http  *http.Client
	// unchecked is set for a server that openapi.yaml does not describe.
	unchecked bool
}

func newClient(t testing.TB, url func() string, token string) *Client {
	return &Client{t: t, url: url, token: token, http: &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 64},
		Timeout:       Patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// In is the same client for use in a subtest.
func (c *Client) In(t testing.TB) *Client {
	other := *c
	other.t = t
	return &other
}

// WithToken is the same client with another token, or with none.
func (c *Client) WithToken(token string) *Client {
	other := *c
	other.token = token
	return &other
}

// Token is the token that the client sends.
func (c *Client) Token() string { return c.token }

// Try sends a request, and returns an error if no whole response came. Each header is "Name: value".
func (c *Client) Try(ctx context.Context, method, path, body string, headers ...string) (*Response, error) {
	c.t.Helper()
	base := c.url()
	if base == "" {
		return nil, errors.New("the server is not running")
	}
	request, err := http.NewRequestWithContext(ctx, method, base+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	// Go would silently resend a request that has an Idempotency-Key, perhaps to a port that has changed hands.
	request.GetBody = nil
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	setHeaders(request.Header, headers)
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	raw, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer raw.Body.Close()
	data, err := io.ReadAll(raw.Body)
	if err != nil {
		return nil, err
	}
	response := &Response{
		t: c.t, request: method + " " + path, Status: raw.StatusCode, Header: raw.Header, Body: string(data),
	}
	if err := checkAgainstSpec(request, response); err != nil && !c.unchecked {
		c.t.Errorf("a response departs from openapi.yaml: %.600s\n%s", err, response)
	}
	return response, nil
}

// TryInto is Try for a request that must succeed. It reads the answer into a struct, unless into is nil.
func (c *Client) TryInto(into any, method, path, body string, headers ...string) error {
	c.t.Helper()
	response, err := c.Try(c.t.Context(), method, path, body, headers...)
	switch {
	case err != nil:
		return err
	case response.Status >= http.StatusMultipleChoices:
		return errors.New(response.String())
	case into == nil:
		return nil
	}
	return json.Unmarshal([]byte(response.Body), into)
}

func setHeaders(header http.Header, lines []string) {
	given := http.Header{}
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ":")
		given.Add(name, strings.TrimSpace(value))
	}
	maps.Copy(header, given)
}

// Do sends a request and requires a response, of any status.
func (c *Client) Do(method, path, body string, headers ...string) *Response {
	c.t.Helper()
	response, err := c.Try(c.t.Context(), method, path, body, headers...)
	require.NoError(c.t, err)
	return response
}

// Get is Do with GET.
func (c *Client) Get(path string, headers ...string) *Response {
	c.t.Helper()
	return c.Do(http.MethodGet, path, "", headers...)
}

// Post is Do with POST.
func (c *Client) Post(path, body string, headers ...string) *Response {
	c.t.Helper()
	return c.Do(http.MethodPost, path, body, headers...)
}

// Put is Do with PUT.
func (c *Client) Put(path, body string, headers ...string) *Response {
	c.t.Helper()
	return c.Do(http.MethodPut, path, body, headers...)
}

// Delete is Do with DELETE.
func (c *Client) Delete(path string, headers ...string) *Response {
	c.t.Helper()
	return c.Do(http.MethodDelete, path, "", headers...)
}

// Response is what the API answered.
type Response struct {
	Status int
	Header http.Header
	Body   string

	t       testing.TB
	request string
}

func (r *Response) String() string {
	return fmt.Sprintf("%.200s answered %d %.1000s", r.request, r.Status, r.Body)
}

// Expect requires one of the given statuses.
func (r *Response) Expect(statuses ...int) *Response {
	r.t.Helper()
	require.Contains(r.t, statuses, r.Status, "%s", r)
	return r
}

// Decode reads the body into a struct.
func (r *Response) Decode(into any) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.Body), into), "%s", r)
}

// Run requires a successful response, and reads the Run in it.
func (r *Response) Run() Run {
	r.t.Helper()
	var run Run
	r.Expect(http.StatusOK, http.StatusCreated, http.StatusAccepted).Decode(&run)
	return run
}

// Problem is an error of the API.
type Problem struct {
	Status int    `json:"status"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

// Problem requires a whole problem document with one of the given statuses.
func (r *Response) Problem(statuses ...int) Problem {
	r.t.Helper()
	var problem Problem
	r.Expect(statuses...).Decode(&problem)
	require.Equal(r.t, r.Status, problem.Status, "%s", r)
	require.NotEmpty(r.t, problem.Code, "%s", r)
	require.NotEmpty(r.t, problem.Detail, "%s", r)
	return problem
}
