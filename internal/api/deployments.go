package api

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

// deployTries is how often a deploy is judged while others keep changing what it was judged on.
const deployTries = 8

func (s *server) Deploy(c echo.Context) error {
	request, err := s.bindPlan(c)
	if err != nil {
		return err
	}
	return whileRedefined(func() error { return s.deploy(c, request) })
}

func (s *server) deploy(c echo.Context, request *PlanRequest) error {
	ctx := c.Request().Context()
	plan, deployment, err := s.plan(c, request)
	if err != nil {
		return err
	}
	for _, d := range plan.Definitions {
		if d.Problem != nil {
			return problemf(http.StatusUnprocessableEntity, d.Problem.Code,
				"nothing was deployed, and POST /v1/plan lists every refusal. The first is of %s %.128s: %s",
				d.Kind, d.Name, d.Problem.Detail)
		}
	}
	if err := deployment.Commit(ctx); err != nil {
		return err
	}
	for _, d := range plan.Unlisted {
		if d.Delete && d.Kind == DefinitionKindHook {
			s.Hooks.Forget(d.Name)
		}
	}
	s.Cluster.AwaitPeers(ctx)
	return reply(c, http.StatusOK, plan)
}

// whileRedefined repeats a request's work for as long as that returns store.ErrRedefined.
func whileRedefined(try func() error) error {
	for range deployTries {
		if err := try(); !errors.Is(err, store.ErrRedefined) {
			return err
		}
	}
	return problemf(http.StatusServiceUnavailable, journal.OverloadedError,
		"nothing was deployed, since other requests kept changing the definitions; send it again")
}
