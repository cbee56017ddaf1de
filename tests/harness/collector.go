package harness

import (
	"encoding/hex"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// Collector receives traces by OTLP over HTTP, on loopback.
type Collector struct{ *Handler }

// Span is what a Collector received. Its ids are in hex, and its Attributes include those of its resource.
type Span struct {
	Name, TraceID, ID, ParentID string
	Failed                      bool
	Attributes                  map[string]string
}

// NewCollector starts a collector.
func NewCollector(t testing.TB) *Collector {
	return &Collector{NewHandler(t, Reply(http.StatusOK, "", "Content-Type: application/x-protobuf"))}
}

// ExportTo makes a server send its spans to a collector at url, and do so at once.
func ExportTo(url string) Option {
	return Env("OTEL_EXPORTER_OTLP_ENDPOINT="+url, "OTEL_BSP_SCHEDULE_DELAY=5")
}

// Spans are those received so far.
func (c *Collector) Spans() (spans []Span) {
	c.t.Helper()
	for _, request := range c.Requests() {
		require.Equal(c.t, "/v1/traces", request.URL.Path)
		var data tracepb.TracesData // It has the same encoding as an export request.
		require.NoError(c.t, proto.Unmarshal([]byte(request.Body), &data))
		for _, source := range data.GetResourceSpans() {
			for _, scope := range source.GetScopeSpans() {
				for _, span := range scope.GetSpans() {
					spans = append(spans, Span{
						Name: span.GetName(), TraceID: hex.EncodeToString(span.GetTraceId()),
						ID: hex.EncodeToString(span.GetSpanId()), ParentID: hex.EncodeToString(span.GetParentSpanId()),
						Failed:     span.GetStatus().GetCode() == tracepb.Status_STATUS_CODE_ERROR,
						Attributes: attributes(append(span.GetAttributes(), source.GetResource().GetAttributes()...)),
					})
				}
			}
		}
	}
	return spans
}

// AwaitSpans waits until at least n spans have come, and returns all that have.
func (c *Collector) AwaitSpans(n int) []Span {
	c.t.Helper()
	Until(c.t, fmt.Sprintf("the collector has %d spans", n), func() bool { return len(c.Spans()) >= n })
	return c.Spans()
}

func attributes(pairs []*commonpb.KeyValue) map[string]string {
	all := map[string]string{}
	for _, pair := range pairs {
		all[pair.GetKey()] = pair.GetValue().GetStringValue()
		if number, ok := pair.GetValue().GetValue().(*commonpb.AnyValue_IntValue); ok {
			all[pair.GetKey()] = fmt.Sprint(number.IntValue)
		}
	}
	return all
}
