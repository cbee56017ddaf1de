// Package satay is the Go client of Satay, a durable-workflow service.
//
// [Client] has the calls that need care: waiting, resending, following and paging. Every other operation is a method
// of its generated [API], whose answer [Decode] reads. Inputs and results are [json.RawMessage], so numbers keep their
// digits. A request that the service refuses gives a [*Problem].
package satay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
)

//go:generate go tool -modfile=../../tools/go.mod oapi-codegen -config oapi-codegen.yaml ../../openapi.yaml

// Client talks to one service. It is safe for concurrent use.
type Client struct {
	// API has a method for each operation of openapi.yaml. Each sends one request, once.
	API *API
}

// New returns a client of the service at a URL such as http://127.0.0.1:8787. The token may be empty if the service
// asks for none.
func New(serviceURL, token string, options ...ClientOption) (*Client, error) {
	u, err := url.Parse(serviceURL)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" {
		return nil, errors.New("the service's URL must start with http:// or https://, like http://127.0.0.1:8787")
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
	return &Client{API: api}, nil
}

// Decode reads the JSON answer of a method of [API], and closes it:
//
//	task, err := satay.Decode[satay.Task](client.API.GetTask(ctx, "charge", nil))
func Decode[T any](response *http.Response, err error) (*T, error) {
	body, err := Read(response, err)
	if err != nil {
		return nil, err
	}
	var value T
	if err := json.Unmarshal(body, &value); err != nil {
		return nil, fmt.Errorf("read the answer, which may not be from a Satay service: %w", err)
	}
	return &value, nil
}
