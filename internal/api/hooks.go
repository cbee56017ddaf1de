package api

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/hooks/signature"
	"github.com/satay-go/satay/internal/store"
)

func (s *server) PutHook(c echo.Context, name HookName) error {
	var request PutHookRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	if err := checkSameName(request.Name, name); err != nil {
		return err
	}
	ctx := c.Request().Context()
	hook, created, err := s.Catalog.PutHook(ctx, request.hook(name))
	if err != nil {
		return err
	}
	s.Cluster.AwaitPeers(ctx)
	refusals, _ := s.Hooks.Refusals(ctx) // The caller must learn that the hook is stored even if this read fails.
	return reply(c, createdOrOK(created), showHook(hook, refusals))
}

func (r *PutHookRequest) hook(name string) catalog.Hook {
	return catalog.Hook{
		Name: name, Workflow: r.Workflow, Secret: r.Secret, ID: flow.Template(valueOr(r.ID, "")), Wait: valueOr(r.Wait, 0),
		Scheme: signature.Scheme{
			Name: string(r.Scheme), Header: valueOr(r.Header, ""), Prefix: valueOr(r.Prefix, ""),
			Algorithm: string(valueOr(r.Algorithm, "")), Encoding: string(valueOr(r.Encoding, "")),
		},
	}
}

func (s *server) GetHook(c echo.Context, name HookName) error {
	hook := s.Catalog.Hook(name)
	if hook == nil {
		return catalog.UnknownHook(name)
	}
	refusals, err := s.Hooks.Refusals(c.Request().Context())
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, showHook(hook, refusals))
}

func (s *server) DeleteHook(c echo.Context, name HookName) error {
	if err := s.Hooks.Delete(c.Request().Context(), name); err != nil {
		return err
	}
	s.Cluster.AwaitPeers(c.Request().Context())
	return c.NoContent(http.StatusNoContent)
}

func (s *server) ListHooks(c echo.Context) error {
	refusals, err := s.Hooks.Refusals(c.Request().Context())
	if err != nil {
		return err
	}
	show := func(hook **catalog.Hook) Hook { return showHook(*hook, refusals) }
	return reply(c, http.StatusOK, HookList{Hooks: convert(s.Catalog.Hooks(), show)})
}

func showHook(hook *catalog.Hook, refusals map[string]store.HookRefusal) Hook {
	shown := Hook{
		Name: hook.Name, Workflow: hook.Workflow, Scheme: HookScheme(hook.Scheme.Name), Secret: hook.Secret,
		ID: orNull(string(hook.ID)), Wait: hook.Wait, Header: orNull(hook.Header), Prefix: orNull(hook.Prefix),
		Algorithm: orNull(hook.Algorithm), Encoding: orNull(hook.Encoding),
	}
	if refusal, ok := refusals[hook.Name]; ok {
		shown.LastRefusal = &HookRefusal{At: refusal.At, Reason: refusal.Reason}
	}
	return shown
}

func (p *planner) hook(planned *PlannedDefinition, body []byte) error {
	var request PutHookRequest
	if err := p.read(planned, body, &request); err != nil {
		return err
	}
	hook, err := p.Catalog.CheckHook(request.hook(planned.Name), slices.Collect(maps.Keys(p.workflows)))
	present := p.Catalog.Hook(planned.Name)
	if err := cmp.Or(checkSameName(request.Name, planned.Name), err); err != nil {
		return err
	}
	if present != nil {
		err = planned.compare(showHook(present, nil), showHook(hook, nil))
	}
	return cmp.Or(err, p.deployment.AddHook(hook, planned.changes()))
}
