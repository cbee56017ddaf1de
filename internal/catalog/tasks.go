package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/webhook"
)

// The defaults of a task, in seconds.
const (
	defaultTimeout     = 30
	defaultBackoffBase = 1
	defaultBackoffCap  = 60
)

// Task is a named HTTP endpoint and its retry policy. It is stored as this JSON, so members may be added but never
// renamed.
type Task struct {
	Name            string            `json:"-"`
	URL             string            `json:"url"`
	Retries         int               `json:"retries"`
	Timeout         float64           `json:"timeout"`      // seconds
	BackoffBase     float64           `json:"backoff_base"` // seconds
	BackoffCap      float64           `json:"backoff_cap"`  // seconds
	NoRetryStatuses []int             `json:"no_retry_statuses,omitempty"`
	SideEffect      bool              `json:"side_effect"`
	Idempotent      bool              `json:"idempotent"`
	Headers         map[string]string `json:"headers,omitempty"`

	Method        string `json:"method"`
	Encoding      string `json:"encoding"`
	UsagePath     string `json:"usage_path,omitempty"`
	SigningSecret string `json:"signing_secret,omitempty"` // a ${secret:NAME} reference

	Arrays    string          `json:"arrays"`
	Response  string          `json:"response"`
	ModelPath string          `json:"model_path,omitempty"`
	OAuth2    *webhook.OAuth2 `json:"oauth2,omitempty"`
	TLS       *webhook.TLS    `json:"tls,omitempty"`

	Mode             string  `json:"mode"`
	HeartbeatTimeout float64 `json:"heartbeat_timeout,omitempty"` // seconds; 0 for none

	Concurrency int     `json:"concurrency,omitempty"` // 0 for no limit but each node's own
	Rate        float64 `json:"rate,omitempty"`        // attempts a second; 0 for no limit
	Paused      bool    `json:"paused,omitempty"`

	Lane            flow.Template `json:"lane,omitempty"`
	LaneConcurrency int           `json:"lane_concurrency,omitempty"`
	LaneRate        float64       `json:"lane_rate,omitempty"`
	RetryFor        float64       `json:"retry_for,omitempty"` // seconds; unless 0, it stands in for Retries
	Breaker         *flow.Breaker `json:"breaker,omitempty"`

	// KeepPaused tells PutTask to take Paused from the stored task, so that it cannot undo a concurrent pause.
	KeepPaused bool `json:"-"`
}

// How a task's handler gives its result.
const (
	ModeSync     = "sync"     // in its answer
	ModeCallback = "callback" // after answering 202, in a request of its own
)

// NewTask returns a task with the defaults, which lacks only a URL.
func NewTask(name string) Task {
	return Task{
		Name: name, Timeout: defaultTimeout, BackoffBase: defaultBackoffBase, BackoffCap: defaultBackoffCap, Mode: ModeSync,
		Method: http.MethodPost, Encoding: webhook.EncodingJSON,
		Arrays: webhook.ArraysIndexed, Response: webhook.ResponseAuto,
	}
}

func (t *Task) clone() Task {
	clone := *t
	clone.NoRetryStatuses, clone.Headers = slices.Clone(t.NoRetryStatuses), maps.Clone(t.Headers)
	if t.OAuth2 != nil {
		clone.OAuth2 = new(*t.OAuth2)
	}
	if t.TLS != nil {
		clone.TLS = new(*t.TLS)
	}
	return clone
}

// Limits gives those that hold the task's attempts back. The task may be nil.
func (t *Task) Limits() flow.Limits {
	if t == nil {
		return flow.Limits{}
	}
	return flow.Limits{
		Concurrency: t.Concurrency, Rate: t.Rate, LaneConcurrency: t.LaneConcurrency, LaneRate: t.LaneRate,
		Paused: t.Paused, Breaker: t.Breaker,
	}
}

// CheckTask returns the refusal that PutTask would.
func (c *Catalog) CheckTask(task *Task) error { return c.checkTask(task) }

// PutTask defines or replaces a task, and reports whether its name is new.
func (c *Catalog) PutTask(ctx context.Context, task Task) (created bool, err error) {
	task = task.clone()
	if err := c.checkTask(&task); err != nil {
		return false, err
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	created = c.tasks[task.Name] == nil
	keepPaused := task.KeepPaused && !created
	task.KeepPaused = false
	if keepPaused {
		err = c.changeTask(ctx, task.Name, func(stored members) any {
			task.Paused = string(stored[pausedMember]) == "true"
			return &task
		})
		// If another node has just deleted the task, it is made anew.
		if refusal, ok := errors.AsType[*journal.Refusal](err); !ok || refusal.Class != journal.NotFound {
			return false, err
		}
		created = true
	}
	definition, err := journal.Marshal(&task)
	if err == nil {
		err = c.options.Store.PutTask(ctx, task.Name, string(definition))
	}
	if err != nil {
		return false, err
	}
	c.remember(ctx, task.Name, &task)
	return created, nil
}

// SetPaused pauses or resumes a task, and changes nothing else of it, even if another node is changing it.
func (c *Catalog) SetPaused(ctx context.Context, name string, paused bool) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.tasks[name] == nil {
		return unknown(journal.UnknownTaskError, "task", name)
	}
	return c.changeTask(ctx, name, func(stored members) any {
		stored[pausedMember] = strconv.AppendBool(nil, paused)
		return stored
	})
}

// members is a task as it is stored, with whatever a newer node has put in it that Task lacks.
type members map[string]json.RawMessage

const pausedMember = "paused"

// changeTask replaces a task by what change makes of the stored one, in one transaction. The caller holds writing.
func (c *Catalog) changeTask(ctx context.Context, name string, change func(stored members) any) error {
	var changed Task
	err := c.options.Store.ChangeTask(ctx, name, func(stored string) (string, error) {
		var task members
		if err := json.Unmarshal([]byte(stored), &task); err != nil {
			return "", fmt.Errorf("decode task %s: %w", name, err)
		}
		definition, err := journal.Marshal(change(task))
		if err != nil {
			return "", err
		}
		changed = NewTask(name)
		return string(definition), json.Unmarshal(definition, &changed)
	})
	if err == nil {
		c.remember(ctx, name, &changed)
	}
	return err
}

// remember takes nil for a task that is gone.
func (c *Catalog) remember(ctx context.Context, name string, task *Task) {
	c.redefine(ctx, func() []journal.Lane {
		old := c.tasks[name]
		if c.tasks[name] = task; task == nil {
			delete(c.tasks, name)
		}
		return taskChange(name, old, task)
	})
}

func (c *Catalog) changed() {
	if c.options.Changed != nil {
		c.options.Changed()
	}
}

// DeleteTask removes a task.
func (c *Catalog) DeleteTask(ctx context.Context, name string) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.tasks[name] == nil {
		return unknown(journal.UnknownTaskError, "task", name)
	}
	if err := c.options.Store.DeleteTask(ctx, name); err != nil {
		return err
	}
	c.remember(ctx, name, nil)
	return nil
}

// Task returns the current definition, credentials included. The caller must neither change nor show it.
func (c *Catalog) Task(name string) (*Task, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	task, ok := c.tasks[name]
	return task, ok
}

// ShownTask returns a copy of a task with its credentials masked.
func (c *Catalog) ShownTask(name string) (Task, error) {
	task, ok := c.Task(name)
	if !ok {
		return Task{}, unknown(journal.UnknownTaskError, "task", name)
	}
	return c.shown(task), nil
}

// ShownTasks returns every task as ShownTask would, in order of name.
func (c *Catalog) ShownTasks() []Task {
	c.mu.RLock()
	tasks := slices.Collect(maps.Values(c.tasks))
	c.mu.RUnlock()
	slices.SortFunc(tasks, func(a, b *Task) int { return strings.Compare(a.Name, b.Name) })
	shown := make([]Task, len(tasks))
	for i, task := range tasks {
		shown[i] = c.shown(task)
	}
	return shown
}

func (c *Catalog) shown(task *Task) Task {
	shown := task.clone()
	shown.URL, _ = c.maskURL(task.URL)
	for name, value := range shown.Headers {
		if !onlyRefers(name, value) {
			shown.Headers[name] = maskLiterals(value)
		}
	}
	return shown
}

var filledParameter = regexp.MustCompile(`=(\$?\{[^{}]+\}(?:&|$))`)

// maskURL masks a URL's credentials. A parameter such as token={token} or key=${secret:KEY} holds none, so its
// value is hidden from the redactor by taking away the equals sign.
func (c *Catalog) maskURL(rawURL string) (masked string, changed bool) {
	masked, changed = c.options.Redactor.URL(filledParameter.ReplaceAllString(rawURL, placeholder+"$1"))
	return strings.ReplaceAll(masked, placeholder, "="), changed
}

// placeholder stands in for a part of a text while the rest is judged. No header value or URL can hold it.
const placeholder = "\x00"

var (
	// framing is references that are bare or given as name=, with nothing but punctuation between them.
	framing = regexp.MustCompile(`^(?:(?:[A-Za-z_-]{1,16}=)?"?\x00"?[ ,;:.]*)+$`)
	// In an Authorization header the first word is a scheme, whatever it is. Elsewhere it may be a credential.
	anyScheme   = regexp.MustCompile(`^[A-Za-z-]{1,20} +`)
	knownScheme = regexp.MustCompile(`^(?i:bearer|basic|token|key|api-?key) +`)
	literalPart = regexp.MustCompile(`[^\x00]+`)
)

// onlyRefers reports whether a header's value is references, placeholders and framing, such as "Token token=".
func onlyRefers(name, value string) bool {
	scheme := knownScheme
	if strings.EqualFold(name, "Authorization") || strings.EqualFold(name, "Proxy-Authorization") {
		scheme = anyScheme
	}
	mark := func(string) string { return placeholder }
	shape := webhook.ExpandHeader(value, mark, mark)
	return framing.MatchString(scheme.ReplaceAllString(shape, ""))
}

// maskLiterals leaves nothing of a header's value but its references and placeholders.
func maskLiterals(value string) string {
	var references []string
	keep := func(opening string) func(string) string {
		return func(name string) string {
			references = append(references, opening+name+"}")
			return placeholder
		}
	}
	shape := webhook.ExpandHeader(value, keep("${secret:"), keep("{"))
	shown := literalPart.ReplaceAllString(shape, redaction.Mask)
	for _, reference := range references {
		shown = strings.Replace(shown, placeholder, reference, 1)
	}
	return cmp.Or(shown, redaction.Mask)
}
