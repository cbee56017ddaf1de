package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/hooks/signature"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
)

// UnknownHookError is the code of the refusal of a name that no hook has.
const UnknownHookError = "UnknownHookError"

// maxHookWait is in seconds, and is the same as for a start.
const maxHookWait = 300

// Hook starts a workflow for each delivery that a provider has signed. One that the catalog returns never changes.
type Hook struct {
	Name     string `json:"-"`
	Workflow string `json:"workflow"`
	signature.Scheme
	// Secret is a ${secret:NAME}.
	Secret string `json:"secret"`
	// ID, if set, gives a delivery's id from the run's input.
	ID flow.Template `json:"id,omitempty"`
	// Wait is in seconds.
	Wait float64 `json:"wait,omitempty"`
}

// HookEvent is the type of the event as which a delivery joins a run.
func HookEvent(name string) string { return "hook:" + name }

// CheckHook returns the definition that PutHook would store, or its refusal. The workflow need not exist if it is among
// those that are coming.
func (c *Catalog) CheckHook(h Hook, coming []string) (*Hook, error) {
	err := cmp.Or(journal.CheckName("a hook's name", h.Name), journal.CheckName("workflow", h.Workflow),
		c.options.Limits.CheckKey("the type of this hook's events, which holds its name,", HookEvent(h.Name)),
		c.checkDeliveryID(h.ID))
	if err != nil {
		return nil, err
	}
	if err := h.Check(); err != nil {
		return nil, invalid("%v", err)
	}
	if _, err := c.HookKeys(&h); err != nil {
		return nil, invalid("%v", err)
	}
	if h.Wait < 0 || h.Wait > maxHookWait {
		return nil, invalid("wait must be from 0 to %d seconds", maxHookWait)
	}
	if h.Scheme.Name == signature.HMAC {
		h.Algorithm = cmp.Or(h.Algorithm, signature.DefaultAlgorithm)
		h.Encoding = cmp.Or(h.Encoding, signature.DefaultEncoding)
	}
	return &h, c.checkStarted(h.Workflow, coming)
}

var (
	idPlaceholder = regexp.MustCompile(`\{[^{}]*\}`)
	idPath        = regexp.MustCompile(`^\{(body\.|query\.|headers\.[^A-Z]+\}$)`)
)

// checkDeliveryID refuses a template that could never be filled, as each redelivery would then start another run.
func (c *Catalog) checkDeliveryID(template flow.Template) error {
	if template == "" {
		return nil
	}
	if err := c.options.Limits.CheckKey("id", string(template)); err != nil {
		return err
	}
	paths := idPlaceholder.FindAllString(string(template), -1)
	if _, err := template.Members(); err != nil ||
		slices.ContainsFunc(paths, func(path string) bool { return !idPath.MatchString(path) }) {
		return invalid("id must name, between braces, members of body, query or headers, whose names are in lower " +
			"case; write it as {body.event.id} or {headers.x-request-id}")
	}
	for _, path := range paths {
		if part, name, _ := strings.Cut(path[1:len(path)-1], "."); part != "body" && IsCredentialName(name) {
			return invalid("id names %s, which is left out of the input as a credential; use another member", path)
		}
	}
	return nil
}

// credentialNames does not follow --redact-patterns, since turning redaction off must not get credentials stored. A
// signature counts as one: with the body, it lets a reader send the delivery again.
var credentialNames = redaction.New(append([]string{"signature", "hmac"}, redaction.DefaultPatterns...), nil)

// IsCredentialName reports whether a delivery's header or query parameter of that name is left out of the run's input.
func IsCredentialName(name string) bool { return credentialNames.Matches(name) }

// HookKeys reads a hook's secret as it is now. The error starts with the field's name, and quotes no secret.
func (c *Catalog) HookKeys(h *Hook) ([][]byte, error) {
	list, err := c.options.Secret.Whole(h.Secret)
	if err != nil {
		return nil, fmt.Errorf("secret: %w", err)
	}
	keys, err := h.Keys(list)
	if err != nil {
		return nil, fmt.Errorf("secret: in %s, %w", h.Secret, err)
	}
	return keys, nil
}

// PutHook defines or replaces a hook, and reports whether its name is new.
func (c *Catalog) PutHook(ctx context.Context, hook Hook) (stored *Hook, created bool, err error) {
	if stored, err = c.CheckHook(hook, nil); err != nil {
		return nil, false, err
	}
	definition, err := journal.Marshal(stored)
	if err != nil {
		return nil, false, err
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	if err := c.options.Store.PutHook(ctx, hook.Name, string(definition)); err != nil {
		return nil, false, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	created, c.hooks[hook.Name] = c.hooks[hook.Name] == nil, stored
	return stored, created, nil
}

// DeleteHook removes a hook.
func (c *Catalog) DeleteHook(ctx context.Context, name string) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.hooks[name] == nil {
		return UnknownHook(name)
	}
	if err := c.options.Store.DeleteHook(ctx, name); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.hooks, name)
	return nil
}

// UnknownHook refuses a name that no hook has.
func UnknownHook(name string) error { return unknown(UnknownHookError, "hook", name) }

// Hook returns a hook, or nil. It reads no store.
func (c *Catalog) Hook(name string) *Hook {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.hooks[name]
}

// Hooks returns every hook, in order of name.
func (c *Catalog) Hooks() []*Hook {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.SortedFunc(maps.Values(c.hooks), func(a, b *Hook) int { return cmp.Compare(a.Name, b.Name) })
}

// HookedWorkflows lists the workflow of each hook.
func (c *Catalog) HookedWorkflows() (workflows []string) {
	for _, hook := range c.Hooks() {
		workflows = append(workflows, hook.Workflow)
	}
	return workflows
}

func (c *Catalog) readHooks(ctx context.Context) (map[string]*Hook, error) {
	definitions, err := c.options.Store.HookDefinitions(ctx)
	if err != nil {
		return nil, err
	}
	hooks := make(map[string]*Hook, len(definitions))
	for name, definition := range definitions {
		hooks[name] = &Hook{Name: name}
		if err := json.Unmarshal([]byte(definition), hooks[name]); err != nil {
			return nil, fmt.Errorf("decode hook %s: %w", name, err)
		}
	}
	return hooks, nil
}
