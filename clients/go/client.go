// Package satay is the Go client of Satay, a durable-workflow service.
//
// [Client] has the calls that need care: waiting, resending, following and paging. Every other operation is a method
// of its generated [API], whose answer [Decode] reads. Inputs and results are [json.RawMessage], so numbers keep their
// digits. A request that the service refuses gives a [*Problem].
package satay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

//go:generate go tool -modfile=../../tools/go.mod oapi-codegen -config oapi-codegen.yaml ../../openapi.yaml

// The defaults of a new [Client].
const (
	defaultResendFor = time.Minute
	// Half of it is less than proxies commonly let a request be silent.
	defaultTimeout = 50 * time.Second
)

// Client talks to one service. It is safe for concurrent use; set its fields before the first call.
type Client struct {
	// API has a method for each operation of openapi.yaml. Each sends one request, once.
	API *API
	// ResendFor is for how long an unbroken failure is met by sending the request again, where that is safe.
	ResendFor time.Duration
	// Timeout bounds one request, and the silence on a stream. A request waits for a run for half of it. Zero is
	// the default, 50 s.
	Timeout time.Duration
	// Resending, unless nil, is told of each failure that would be met by sending again. If it returns false, the
	// call fails with that error instead.
	Resending func(failure error) bool
}

// New returns a client of the service at a URL such as http://127.0.0.1:8787. The token may be empty if the service
// asks for none.
func New(serviceURL, token string, options ...ClientOption) (*Client, error) {
	u, err := url.Parse(serviceURL)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || u.RawQuery != "" {
		return nil, errors.New("the service's URL must start with http:// or https:// and have no query, " +
			"like http://127.0.0.1:8787")
	}
	token = strings.TrimSpace(token) // One that was read from a file ends with a newline.
	if strings.ContainsFunc(token, unicode.IsControl) {
		return nil, errors.New("the token must be one line of text")
	}
	authorize := WithRequestEditorFn(func(_ context.Context, request *http.Request) error {
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		return nil
	})
	// Following a redirect would turn a POST into a GET, and take that GET's answer for the POST's.
	direct := WithHTTPClient(&http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
	api, err := NewClient(serviceURL, append([]ClientOption{authorize, direct}, options...)...)
	if err != nil {
		return nil, err
	}
	return &Client{API: api, ResendFor: defaultResendFor}, nil
}

func (c *Client) timeout() time.Duration { return cmp.Or(c.Timeout, defaultTimeout) }

// Decode reads the JSON answer of a method of [API], and closes it:
//
//	task, err := satay.Decode[satay.Task](client.API.GetTask(ctx, "charge"))
func Decode[T any](response *http.Response, err error) (*T, error) {
	body, err := Read(response, err)
	if err != nil {
		return nil, err
	}
	var value T
	if err := json.Unmarshal(body, &value); err != nil {
		return nil, fmt.Errorf("read the answer, which may not be from a Satay service: %w", err)
	}
	// Any JSON object decodes, so another program's 200 would pass for a run that started or an event that is stored.
	switch answer := any(&value).(type) {
	case *Run:
		if answer.RunID == "" {
			return nil, errNotSatay
		}
	case *RunWithPlan:
		if answer.RunID == "" {
			return nil, errNotSatay
		}
	case *RetryReport:
		if answer.Runs == nil {
			return nil, errNotSatay
		}
	case *EventReceipt:
		if response.StatusCode != http.StatusAccepted {
			return nil, errNotSatay
		}
	}
	return &value, nil
}

const jsonType = "application/json"

// post sends a JSON body. It does not leave the encoding to [API], which would rewrite < > and & in users' values.
func post[T any](
	ctx context.Context, c *Client, repeatable bool, body any,
	send func(context.Context, io.Reader) (*http.Response, error),
) (*T, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		return nil, fmt.Errorf("encode the request: %w", err)
	}
	request := func(ctx context.Context) (*T, error) { return Decode[T](send(ctx, bytes.NewReader(encoded.Bytes()))) }
	if repeatable {
		return Resend(ctx, c, request)
	}
	return once(ctx, c, request)
}

// keyHeader quotes a key, which keeps its own quotes and outer spaces. It is nil for no key.
func keyHeader(key string) *IdempotencyKey {
	if key == "" {
		return nil
	}
	return new(strconv.Quote(key))
}

// checkKey refuses bytes that encoding would replace, which could make two keys the same.
func checkKey(key *string) error {
	if key != nil && !utf8.ValidString(*key) {
		return errors.New("the key is not UTF-8; convert it, or write its bytes as hex")
	}
	return nil
}

// checkRunID refuses the ids that would make a URL that of another operation.
func checkRunID(runID string) error {
	if strings.Trim(runID, ".") == "" {
		return &Problem{
			Type: "about:blank", Title: http.StatusText(http.StatusNotFound), Status: http.StatusNotFound,
			Code: "UnknownRunError", Detail: fmt.Sprintf("%q is not a run's id", runID),
		}
	}
	return nil
}
