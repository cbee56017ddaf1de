package server

import (
	"context"
	"strings"

	"github.com/satay-go/satay"
	"github.com/satay-go/satay/internal/telemetry"
)

// backlog is what the metrics show of the store.
func (p *parts) backlog(ctx context.Context) (telemetry.Backlog, error) {
	return p.Store.Backlog(ctx, p.Clock.Now())
}

// routes lists the paths of the API. Only they start with a slash at that depth of openapi.yaml, and reading it as
// YAML once more would slow the start.
func routes() (paths []string) {
	for line := range strings.Lines(satay.OpenAPI) {
		if strings.HasPrefix(line, "  /") {
			paths = append(paths, strings.TrimSuffix(strings.TrimSpace(line), ":"))
		}
	}
	return paths
}
