package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

const (
	// W3Calls is how many calls a W3 run makes.
	W3Calls = 3
	// FanOutWidth is how many calls of a fan-out are under way at once, on every system.
	FanOutWidth = 64
	// IdleConnections is more than any closed loop has clients, so that connections are never the cost.
	IdleConnections = 1024
)

// Value is the input and the result of a call, and of a run. The handler adds 1 to N and gives Pad back.
type Value struct {
	N   int    `json:"n"`
	Pad string `json:"pad,omitempty"`
}

// Call is one call of the handler.
type Call func(Value) (Value, error)

// Pending waits for the outcome of a call that has begun.
type Pending func() (Value, error)

// W3 makes its calls in a row, each with the result of the one before.
func W3(v Value, call Call) (_ Value, err error) {
	for i := 0; i < W3Calls && err == nil; i++ {
		v, err = call(v)
	}
	return v, err
}

// FanOut makes in.N calls, and counts the results that are right and in their place.
func FanOut(in Value, begin func(Value) Pending) (right Value, err error) {
	pending := make([]Pending, 0, in.N)
	for i := range in.N {
		for len(pending) < min(in.N, i+FanOutWidth) {
			pending = append(pending, begin(Value{N: len(pending)}))
		}
		out, err := pending[i]()
		if err != nil {
			return right, err
		}
		if out.N == i+1 {
			right.N++
		}
	}
	return right, nil
}

// Task is the URL of the handler that workflows call.
type Task string

var taskClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: IdleConnections}}

// Call posts in to the handler.
func (t Task) Call(ctx context.Context, in Value) (out Value, err error) {
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, string(t), bytes.NewReader(body))
	if err != nil {
		return out, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := taskClient.Do(req)
	if err != nil {
		return out, err
	}
	defer resp.Body.Close()
	if body, err = io.ReadAll(resp.Body); err != nil {
		return out, err
	}
	if resp.StatusCode != http.StatusOK {
		return out, fmt.Errorf("the handler answered %s: %s", resp.Status, body)
	}
	err = json.Unmarshal(body, &out)
	return out, err
}
