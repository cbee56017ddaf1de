package calls

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/values"
	"github.com/satay-go/satay/internal/webhook"
)

// CallbackPath is what a callback's token follows in its URL.
const CallbackPath = "/v1/callbacks/"

const (
	unknownCallbackError = "UnknownCallbackError"
	macBytes             = 16
	// verdictPage is how many events are read at a time in search of what a callback did.
	verdictPage      = 200
	maxProgressBytes = 16 << 10
)

// ErrLargeProgress refuses a heartbeat.
var ErrLargeProgress = journal.Refuse(journal.TooLarge, journal.LimitExceededError,
	"progress is larger than the limit of %d bytes; send less", maxProgressBytes)

// callbackURL is the same for every attempt of a call and on every node. It proves itself, so nothing is stored for it.
func (s *Service) callbackURL(runID, nonce, call string) string {
	if nonce != "" {
		runID += "/" + nonce // No run id has a slash.
	}
	subject := []byte(runID + "\x00" + call)
	return s.publicURL + CallbackPath + base64.RawURLEncoding.EncodeToString(append(s.mac(subject), subject...))
}

func (s *Service) mac(subject []byte) []byte {
	mac := hmac.New(sha256.New, s.CallbackKey)
	mac.Write(subject)
	return mac.Sum(nil)[:macBytes]
}

func (s *Service) readToken(token string) (runID, nonce, call string, err error) {
	raw, err := base64.RawURLEncoding.Strict().DecodeString(token)
	if err != nil || len(raw) < macBytes || !hmac.Equal(raw[:macBytes], s.mac(raw[macBytes:])) {
		return "", "", "", journal.Refuse(journal.NotFound, unknownCallbackError,
			"this is no callback URL of this service; use the Satay-Callback-Url header exactly as it came")
	}
	runID, call, _ = strings.Cut(string(raw[macBytes:]), "\x00")
	runID, nonce, _ = strings.Cut(runID, "/")
	return runID, nonce, call, nil
}

// checkNonce refuses a callback that was meant for an earlier run of this id. The machine checks again, since the run
// can be replaced after this.
func (s *Service) checkNonce(ctx context.Context, runID, nonce string) error {
	created, found, err := s.Store.Created(ctx, runID)
	if err == nil && found && created.Nonce != nonce {
		return journal.Refuse(journal.NotFound, unknownCallbackError,
			"this callback URL belongs to a run that has been deleted, and another has its id; stop sending for it")
	}
	return err
}

// CallBack takes a handler's result, error or heartbeat for the call that token names, and sets c.Identity. It refuses
// one that came too late to count.
func (s *Service) CallBack(ctx context.Context, token string, c *journal.Callback, usageHeaders []string) (err error) {
	var runID string
	if runID, c.Nonce, c.Identity, err = s.readToken(token); err != nil {
		return err
	}
	if err := s.checkNonce(ctx, runID, c.Nonce); err != nil {
		return err
	}
	switch {
	case !c.Heartbeat:
		err = s.receive(ctx, runID, token, c, usageHeaders)
	case len(c.Progress) > maxProgressBytes:
		err = ErrLargeProgress
	case c.Progress != nil: // It may hold whatever a result may.
		asResult := &journal.Callback{Identity: c.Identity, Result: c.Progress}
		err = s.receive(ctx, runID, token, asResult, nil)
		c.Progress = asResult.Result
	}
	if err != nil {
		return err
	}
	posted, err := s.Signals.Post(runID, *c)
	if err != nil || c.Heartbeat || !s.Signals.AwaitDelivery(ctx, runID, posted.Item) {
		return err // It is stored, and the handler can do no more about it.
	}
	if kept, err := s.Store.Kept(ctx, runID, posted.Item); err != nil || kept {
		return err
	}
	for after, more := posted.AfterSeq, true; more; {
		var events []journal.Event
		if events, more, err = s.Store.Events(ctx, runID, after, verdictPage); err != nil {
			return err
		}
		for i := range events {
			if after = events[i].Seq; records(&events[i], c) {
				return nil
			}
		}
	}
	return store.ErrCallEnded
}

// receive checks a result or an error, and takes out of it what must not be stored.
func (s *Service) receive(ctx context.Context, runID, token string, c *journal.Callback, usageHeaders []string) error {
	request := &webhook.Request{CallbackURL: CallbackPath + token}
	name, _, _ := strings.Cut(c.Identity, ":")
	if task, known := s.Catalog.Task(name); known {
		request.URL, request.Headers, request.OAuth2 = task.URL, task.Headers, task.OAuth2
	}
	if c.Error != nil { // Its message may quote a sensitive value of the input.
		events, err := s.Store.CallEvents(ctx, runID, c.Identity)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(events, journal.Is[journal.TaskScheduled]); i >= 0 {
			if err := s.Store.LoadValues(ctx, &events[i].Value); err != nil {
				return err
			}
			request.Body, request.Echoes = events[i].Value.Data, events[i].Echoes
		}
	}
	if err := s.Webhook.Receive(request, c, usageHeaders); err != nil {
		return err
	}
	c.Result, _ = s.Values.RedactJSON(c.Result)
	c.Usage = s.Values.RedactUsage(c.Usage)
	return s.Cluster.AnnounceEchoes(ctx, c.Echoed)
}

// records reports whether an event is the outcome that a callback reported.
func records(e *journal.Event, c *journal.Callback) bool {
	switch b := e.Body.(type) {
	case journal.TaskAttemptFailed:
		return b.Identity == c.Identity && c.Error != nil && b.Attempt == c.Attempt &&
			b.Error.Type == c.Error.Type && b.Error.Message == c.Error.Message
	case journal.TaskCompleted:
		return b.Identity == c.Identity && c.Error == nil && values.Holds(e.Value, c.Result)
	}
	return false
}
