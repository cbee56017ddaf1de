package telemetry

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

const traceparentHeader = "Traceparent"

// Traceparent returns the request's W3C traceparent as version 00, or "" if it has no valid one.
func Traceparent(h http.Header) string {
	values := h[traceparentHeader]
	if len(values) != 1 {
		return ""
	}
	if span := parse(values[0]); span.IsValid() {
		return format(span)
	}
	return ""
}

// parse returns a span context that is not valid if the traceparent is not.
func parse(traceparent string) trace.SpanContext {
	carrier := propagation.HeaderCarrier{traceparentHeader: {traceparent}}
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
}

func format(span trace.SpanContext) string {
	return "00-" + span.TraceID().String() + "-" + span.SpanID().String() + "-" + span.TraceFlags().String()
}
