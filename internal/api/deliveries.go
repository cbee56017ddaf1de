package api

import (
	"bytes"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/hooks"
	"github.com/satay-go/satay/internal/hooks/signature"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/starts"
)

// deliveryRoute is where providers send, as the router spells it.
const deliveryRoute = "/hooks/:name"

func (s *server) DeliverToHook(c echo.Context, name string) error {
	receipt, wait, err := s.deliver(c, name)
	if errors.Is(err, hooks.ErrUnverified) {
		return problemf(http.StatusUnauthorized, codeUnauthorized, "the delivery is not verified")
	} else if err != nil {
		return err
	}
	if receipt.Challenge != "" {
		return reply(c, http.StatusOK, map[string]string{"challenge": receipt.Challenge})
	}
	bodyChargeOf(c).release()
	result := s.awaitResult(c, &receipt.Delivered, wait)
	c.Response().Header().Set("Satay-Run-Id", receipt.RunID)
	c.Response().Header().Set("Satay-Delivery", string(receipt.Outcome))
	if result != nil {
		return reply(c, http.StatusOK, result)
	}
	return c.NoContent(http.StatusOK)
}

// deliver is a function of its own so that the body is let go before the wait.
func (s *server) deliver(c echo.Context, name string) (receipt hooks.Receipt, wait time.Duration, err error) {
	// Anyone can send here, so large deliveries have a budget of their own, and can keep no API request out.
	r, charge, most := c.Request(), bodyChargeOf(c), s.Limits.ValueBytes
	charge.budget = &s.deliveryBudget
	body, err := s.readEncoded(c, bodyLimit{most, "a delivery", most, "--max-value-size"}, "")
	if err != nil {
		problem, _ := explain(c, err)
		s.Hooks.Refuse(name, problem.Detail)
		return receipt, 0, err
	}
	delivery, err := s.Hooks.Verify(name, &signature.Request{Header: r.Header, URL: r.URL, Body: body})
	if err == nil {
		err = charge.awaitHandling(r.Context())
	}
	if err == nil && s.hasPeers() && s.Clock.IsManual() {
		err = s.Cluster.Refresh(r.Context())
	}
	if err != nil {
		return receipt, 0, err
	}
	receipt, err = s.Hooks.Deliver(r.Context(), delivery)
	return receipt, duration(delivery.Hook.Wait), err
}

// awaitResult gives the redacted result of a run that completes in time, or nil. The delivery is on disk, so nothing
// that goes wrong here may make its sender think otherwise.
func (s *server) awaitResult(c echo.Context, delivered *starts.Delivered, wait time.Duration) Value {
	if wait == 0 {
		return nil
	}
	ctx := c.Request().Context()
	run, err := s.Starts.AwaitDelivered(ctx, delivered, wait)
	if err != nil || run.Status != journal.Completed || s.loadValues(c, &run.Result) != nil ||
		s.refreshEchoes(ctx) != nil {
		return nil
	}
	result := s.showRun(&run).Result
	if len(result) == 0 || bytes.Equal(result, journal.Null) {
		return nil
	}
	// The redactor takes the service's own documents, so the result goes through it as the member of one.
	const before, after = `{"result":`, `}`
	role := func(string) redaction.Role { return redaction.HoldsValue }
	document := s.Redactor.Envelope(slices.Concat([]byte(before), result, []byte(after)), role)
	document = s.Redactor.ConcealEnvelope(document, role)
	return document[len(before) : len(document)-len(after)]
}
