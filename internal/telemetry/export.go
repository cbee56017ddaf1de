package telemetry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// finalExportTimeout is how long the collector gets to take the remaining spans when the service stops.
const finalExportTimeout = 500 * time.Millisecond

// OpenTracer returns a tracer that exports as the process's OTEL_* variables say, or nil if they name no collector.
// It sends the OpenTelemetry libraries' complaints, which are global, to log.
func OpenTracer(ctx context.Context, log *slog.Logger) (*Tracer, error) {
	if wanted, err := exportWanted(os.Getenv); !wanted {
		return nil, err
	}
	otel.SetLogger(logr.FromSlogHandler(errorsOnly{log.Handler()}))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("tracing has a problem", "error", err) }))
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "satay"), attribute.String("service.version", Version())),
		resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES must be name=value pairs with commas between them: %w", err)
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("set up the export of traces from the OTEL_EXPORTER_OTLP_* variables: %w", err)
	}
	return newTracer(sdktrace.WithResource(service), sdktrace.WithBatcher(exporter)), nil
}

// Close exports the spans that are left, unless the collector is slow to take them.
func (t *Tracer) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), finalExportTimeout)
	defer cancel()
	if err := t.provider.Shutdown(ctx); err != nil {
		otel.Handle(fmt.Errorf("the last spans were not exported: %w", err))
	}
}

// exportWanted reads the variables that the libraries leave to their user. It also refuses an endpoint that they
// cannot use, in whose place they would send spans to a default one.
func exportWanted(getenv func(string) string) (bool, error) {
	// first returns the first of the variables that is set.
	first := func(names ...string) (name, value string) {
		for _, name := range names {
			if value := strings.TrimSpace(getenv(name)); value != "" {
				return name, value
			}
		}
		return "", ""
	}
	_, disabled := first("OTEL_SDK_DISABLED")
	_, exporter := first("OTEL_TRACES_EXPORTER")
	name, endpoint := first("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
	if endpoint == "" || strings.EqualFold(disabled, "true") || strings.EqualFold(exporter, "none") {
		return false, nil
	}
	switch u, err := url.Parse(endpoint); {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return false, errors.New(name + " must be an http or https URL, such as http://collector:4318")
	case u.User != nil || u.RawQuery != "":
		return false, errors.New(name + " must have no credentials and no query; use OTEL_EXPORTER_OTLP_HEADERS")
	}
	name, protocol := first("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
	if protocol != "" && protocol != "http/protobuf" && protocol != "http/json" {
		return false, errors.New(name + " must be http/protobuf or http/json, with the collector's HTTP endpoint")
	}
	return true, nil
}

// errorsOnly keeps out the libraries' debugging lines, which print their configuration.
type errorsOnly struct{ slog.Handler }

func (errorsOnly) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }
