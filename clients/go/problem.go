package satay

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"
)

// CodeUnexpectedAnswer is the code of a [Problem] that the client made, because an error answer was no problem
// document. Such an answer comes from a proxy, or from another program at the address.
const CodeUnexpectedAnswer = "UnexpectedAnswerError"

// maxProblemBytes bounds what is read of an error answer. A refused retry lists each call that it would send again.
const maxProblemBytes = 64 << 20

// Error gives the code and what to do. Branch on Code or Status, found by [errors.As]; the wording may change.
func (p *Problem) Error() string { return p.Code + ": " + p.Detail }

// Read returns the body of the answer of a method of [API], and closes it. It suits answers that are text or empty.
func Read(response *http.Response, err error) ([]byte, error) {
	if err := refusal(response, err); err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, &brokenAnswerError{err}
	}
	return body, nil
}

// brokenAnswerError says that the connection was lost in the middle of an answer.
type brokenAnswerError struct{ cause error }

func (e *brokenAnswerError) Error() string { return "read the answer: " + e.cause.Error() }
func (e *brokenAnswerError) Unwrap() error { return e.cause }

// refusal returns nil for a successful answer, and leaves it open. It closes any other.
func refusal(response *http.Response, err error) error {
	if err != nil || response.StatusCode/100 == 2 {
		return err
	}
	defer response.Body.Close()
	var problem Problem
	if json.NewDecoder(io.LimitReader(response.Body, maxProblemBytes)).Decode(&problem) != nil || problem.Code == "" {
		problem = Problem{
			Type: "about:blank", Title: http.StatusText(response.StatusCode), Code: CodeUnexpectedAnswer,
			Detail: fmt.Sprintf("the answer %q is not from a Satay service; check the URL and any proxy", response.Status),
		}
	}
	problem.Status = response.StatusCode
	if after := retryAfter(response.Header.Get("Retry-After")); after > 0 {
		return &tooSoonError{&problem, after}
	}
	return &problem
}

// tooSoonError is a problem whose answer said how long to leave the service alone.
type tooSoonError struct {
	*Problem
	after time.Duration
}

func (e *tooSoonError) Unwrap() error { return e.Problem }

// retryAfter reads the seconds or the date of a Retry-After header. Junk is no delay.
func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return 0
}

// RunFailedError says that a run has no result, because it failed or was cancelled.
type RunFailedError struct{ Run *Run }

func (e *RunFailedError) Error() string {
	if e.Run.Status == RunStatusCancelled || e.Run.Error == nil {
		return fmt.Sprintf("run %s was %s", e.Run.RunID, e.Run.Status)
	}
	return fmt.Sprintf("run %s failed: %s: %s", e.Run.RunID, e.Run.Error.Type, e.Run.Error.Message)
}

var errNotSatay = errors.New("the answer is not from a Satay service; check the URL and any proxy")
