package telemetry

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

const (
	traceparentHeader = "Traceparent"
	tracestateHeader  = "Tracestate"
	// The flags are the two digits after the version, the trace id and the parent id.
	flagsStart, flagsEnd = 53, 55
)

// TraceContext returns the request's W3C traceparent as version 00, and its tracestate. Each is "" if it is not valid,
// and a tracestate counts only beside a traceparent.
func TraceContext(h http.Header) (traceparent, tracestate string) {
	values := h[traceparentHeader]
	if len(values) != 1 {
		return "", ""
	}
	if span := parse(withKnownFlags(values[0]), h[tracestateHeader]...); span.IsValid() {
		return format(span), span.TraceState().String()
	}
	return "", ""
}

// withKnownFlags clears the reserved flags, as the standard asks. The library would drop the whole trace for them.
func withKnownFlags(traceparent string) string {
	if len(traceparent) < flagsEnd {
		return traceparent
	}
	digits := traceparent[flagsStart:flagsEnd]
	flags, err := strconv.ParseUint(digits, 16, 8)
	if err != nil || digits != strings.ToLower(digits) {
		return traceparent
	}
	known := trace.TraceFlags(flags) & (trace.FlagsSampled | trace.FlagsRandom)
	return traceparent[:flagsStart] + known.String() + traceparent[flagsEnd:]
}

// parse returns a span context that is not valid if the traceparent is not.
func parse(traceparent string, tracestate ...string) trace.SpanContext {
	carrier := propagation.HeaderCarrier{traceparentHeader: {traceparent}, tracestateHeader: tracestate}
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
}

func format(span trace.SpanContext) string {
	return "00-" + span.TraceID().String() + "-" + span.SpanID().String() + "-" + span.TraceFlags().String()
}
