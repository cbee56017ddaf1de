package tests

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

const (
	callerTrace  = "7a3f0c5e91d24b68a0e1f2c3d4b5a697"
	callerSpan   = "5c1d2e3f4a5b6c7d"
	callerParent = "00-" + callerTrace + "-" + callerSpan
)

// startTraced starts a run as a caller with that traceparent would.
func startTraced(s *harness.Server, workflow, traceparent string) string {
	return s.Post("/v1/runs", harness.StartBody(workflow, "1"), "Traceparent: "+traceparent).Expect(201, 202).Run().ID
}

// putFamily defines "parent", which calls the task "work" and then runs "child", which calls it too.
func putFamily(s *harness.Server, url string) {
	s.PutTask("work", url, `"retries":1`, quickBackoff)
	s.PutSteps("child", "work")
	s.PutWorkflow("parent", script(`return ctx.workflows.child(await tasks.work(input));`))
}

func traceparentOf(r harness.Request) string { return r.Header.Get("Traceparent") }

// spanWhere returns the one span that fits.
func spanWhere(t *testing.T, spans []harness.Span, fits func(harness.Span) bool) harness.Span {
	t.Helper()
	found := slices.DeleteFunc(slices.Clone(spans), func(span harness.Span) bool { return !fits(span) })
	require.Len(t, found, 1, "%+v", spans)
	return found[0]
}

// requireFamilyTrace requires that the spans are one trace with a span for each request, under that of its run, and
// returns those with the parent's.
func requireFamilyTrace(t *testing.T, spans []harness.Span, sent []harness.Request) (harness.Span, []harness.Span) {
	t.Helper()
	require.Len(t, spans, len(sent)+2)
	parent := spanWhere(t, spans, func(span harness.Span) bool { return span.Name == "run parent" })
	child := spanWhere(t, spans, func(span harness.Span) bool { return span.Name == "run child" })
	require.Equal(t, []string{parent.TraceID, parent.ID}, []string{child.TraceID, child.ParentID})
	runSpans := map[string]string{parent.Attributes["satay.run_id"]: parent.ID, child.Attributes["satay.run_id"]: child.ID}
	return parent, collect(sent, func(r harness.Request) harness.Span {
		span := spanWhere(t, spans, func(span harness.Span) bool {
			return traceparentOf(r) == "00-"+span.TraceID+"-"+span.ID+"-01"
		})
		require.Equal(t,
			[]string{"attempt work", parent.TraceID, runSpans[r.RunID()], fmt.Sprint(r.Attempt())},
			[]string{span.Name, span.TraceID, span.ParentID, span.Attributes["satay.attempt"]})
		return span
	})
}

func outcomesOf(spans []harness.Span) []string {
	return collect(spans, func(span harness.Span) string { return span.Attributes["satay.outcome"] })
}

func TestOneTraceRunsFromTheStartThroughEveryAttemptAcrossRestarts(t *testing.T) {
	t.Parallel()
	collector := harness.NewCollector(t)
	s := harness.Start(t, harness.ExportTo(collector.URL), harness.Flags("--shutdown-grace", "10ms"), harness.Env(
		"OTEL_EXPORTER_OTLP_HEADERS=x-team=shop", "OTEL_SERVICE_NAME=orders", "OTEL_RESOURCE_ATTRIBUTES=region=north"))
	h := harness.NewHandler(t, harness.Fail("Down", "no"), harness.Hang, harness.Echo, harness.Hang, harness.Echo)
	putFamily(s, h.URL)
	id := startTraced(s, "parent", callerParent+"-01")

	h.Await(2)
	collector.AwaitSpans(1)
	s.Restart()
	h.Await(4)
	collector.AwaitSpans(3)
	s.Stop()
	s.Restart()

	requireResult(t, "1", s.Result(id))
	run, attempts := requireFamilyTrace(t, collector.AwaitSpans(7), h.Requests())
	require.Equal(t, []string{callerTrace, callerSpan, id},
		[]string{run.TraceID, run.ParentID, run.Attributes["satay.run_id"]})
	require.Equal(t, []string{"failed", "lost", "completed", "lost", "completed"}, outcomesOf(attempts))
	require.Equal(t, []bool{true, true, false, true, false},
		collect(attempts, func(s harness.Span) bool { return s.Failed }))
	require.Subset(t, attempts[0].Attributes, map[string]string{
		"error.type": "Down", "http.response.status_code": "500", "service.name": "orders", "region": "north",
	})
	require.Equal(t, "200", attempts[2].Attributes["http.response.status_code"])
	require.Equal(t, "shop", collector.Requests()[0].Header.Get("X-Team"))
}

func TestARunWithNoTraceparentKeepsItsOwnTraceFromNodeToNode(t *testing.T) {
	clusterTest(t)
	collector := harness.NewCollector(t)
	a, b, _ := startPair(t, harness.Lease(shortLease), harness.ExportTo(collector.URL))
	h := harness.NewHandler(t, harness.Hang, harness.Echo)
	putFamily(a, h.URL)
	id := a.StartRun("parent", "1").ID
	h.Await(1)

	a.Kill()

	requireResult(t, "1", b.Result(id))
	run, attempts := requireFamilyTrace(t, collector.AwaitSpans(5), h.Requests())
	require.Empty(t, run.ParentID)
	require.Equal(t, "satay", run.Attributes["service.name"])
	require.Equal(t, []string{"lost", "completed", "completed"}, outcomesOf(attempts))
	b.Execute("child", "1")
	require.NotContains(t, traceparentOf(h.Requests()[3]), run.TraceID, "another run has another trace")
}

func TestWithNoExporterATraceparentReachesEveryAttemptAsItIs(t *testing.T) {
	t.Parallel()
	collector := harness.NewCollector(t)
	for name, options := range map[string][]harness.Option{
		"no endpoint": nil,
		"disabled":    {harness.ExportTo(collector.URL), harness.Env("OTEL_SDK_DISABLED=true")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.Start(t, options...)
			for given, want := range map[string]string{
				callerParent + "-01": callerParent + "-01",
				callerParent + "-00": callerParent + "-00",
				callerParent + "-03": callerParent + "-03",
				callerParent + "-f9": callerParent + "-01",
				callerParent:         "",
			} {
				h := harness.NewHandler(t, harness.Fail("Down", "no"), harness.Echo)
				putFamily(s, h.URL)
				requireResult(t, "1", s.Result(startTraced(s, "parent", given)))
				require.Equal(t, []string{want, want, want}, collect(h.Requests(), traceparentOf))
			}
			s.Stop()
			require.Zero(t, collector.Count())
		})
	}
}

func TestATracestateTravelsWithItsTraceparent(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]harness.Option{
		"passed on": nil, "exported": {harness.ExportTo(harness.NewCollector(t).URL)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.Start(t, options...)
			for _, c := range []struct{ traceparent, given, want string }{
				{callerParent + "-01", "shop=a:1, bank@eu=b", "shop=a:1,bank@eu=b"},
				{callerParent + "-01", "no pair", ""},
				{"junk", "shop=1", ""},
			} {
				h := harness.NewHandler(t, harness.Fail("Down", "no"), harness.Echo)
				putFamily(s, h.URL)

				s.Post("/v1/runs?wait=30", harness.StartBody("parent", "1"), "Traceparent: "+c.traceparent, "Tracestate: "+c.given)

				require.Equal(t, []string{c.want, c.want, c.want},
					collect(h.Await(3), func(r harness.Request) string { return r.Header.Get("Tracestate") }))
			}
		})
	}
}

func TestWhatIsNotSampledIsPassedOnAndNotExported(t *testing.T) {
	t.Parallel()
	collector := harness.NewCollector(t)
	s := harness.Start(t, harness.ExportTo(collector.URL), harness.Env("OTEL_TRACES_SAMPLER=parentbased_always_off"))
	h := harness.NewHandler(t)
	putFamily(s, h.URL)

	s.Result(startTraced(s, "parent", callerParent+"-00"))
	s.Execute("parent", "1")
	s.Result(startTraced(s, "parent", callerParent+"-01"))

	requests := h.Requests()
	require.Regexp(t, "^(00-"+callerTrace+`-\w{16}-00){2}(00-\w{32}-\w{16}-00){2}$`,
		strings.Join(collect(requests[:4], traceparentOf), ""))
	requireFamilyTrace(t, collector.AwaitSpans(4), requests[4:])
}

func TestADeadCollectorHoldsUpNeitherRunsNorTheStop(t *testing.T) {
	t.Parallel()
	collector := harness.NewHandler(t, harness.Hang)
	s := harness.Start(t, harness.ExportTo(collector.URL), harness.Env(
		"OTEL_EXPORTER_OTLP_TIMEOUT=3600000", "OTEL_BSP_EXPORT_TIMEOUT=3600000", "OTEL_BSP_MAX_QUEUE_SIZE=2"))
	putFamily(s, harness.NewHandler(t).URL)
	s.Execute("parent", "1")
	collector.Await(1)

	for range 5 {
		requireResult(t, "1", s.Execute("parent", "1"))
	}
	s.Stop()

	require.Len(t, s.LogLines("the last spans were not exported"), 1)
}

func TestAnEndpointThatCannotBeUsedStopsTheStart(t *testing.T) {
	t.Parallel()
	collector := harness.NewCollector(t)
	s := harness.New(t, harness.ExportTo(strings.Replace(collector.URL, "//", "//me:hidden@", 1)))
	s.Launch()

	require.Equal(t, 1, s.Wait())
	require.Contains(t, s.Log(), "OTEL_EXPORTER_OTLP_ENDPOINT must have no credentials")
	require.NotContains(t, s.Log(), "hidden")
}

func TestTelemetryHoldsNothingSecretAndEveryLineOfARunNamesIt(t *testing.T) {
	t.Parallel()
	collector := harness.NewCollector(t)
	s := harness.Start(t, harness.ExportTo(collector.URL), harness.Flags("--log-level", "debug"), harness.Env(
		"SATAY_SECRET_KEY=hidden-secret", "OTEL_EXPORTER_OTLP_HEADERS=authorization=hidden-collector,hidden-malformed"))
	h := harness.NewHandler(t, harness.Fail("Down", "no"), harness.Reply(202, ""))
	s.PutTask("work", strings.Replace(h.URL, "//", "//me:hidden-password@", 1)+"?token=hidden-query",
		`"mode":"callback"`, `"retries":1`, quickBackoff, `"headers":{"X-Key":"${secret:KEY}"}`)
	s.PutWorkflow("order", script(`console.log("begun");
		throw Object.assign(new Error(await tasks.work(input), { cause: new Error(input) }), { input });`))
	id := s.StartRun("order", `"hidden-input"`, `"labels":{"who":"hidden-label"}`).ID
	s.AwaitEvents(id, "TaskAttemptAccepted", 1)
	callback := strings.TrimPrefix(h.Requests()[1].Header.Get("Satay-Callback-Url"), s.URL())
	s.Post(callback, `{"result":"hidden-result"}`).Expect(200, 202, 204)
	requireFailure(t, "Error", s.Result(id), "hidden-result")
	require.Equal(t, []string{"failed", "accepted", ""}, outcomesOf(collector.AwaitSpans(3)))
	metrics := s.Get("/metrics").Body
	s.Stop()

	traces := strings.Join(collect(collector.Requests(), func(r harness.Request) string { return r.Body }), "")
	for _, secret := range []string{"hidden", s.Token(), callback[strings.LastIndex(callback, "/")+1:]} {
		require.NotContains(t, traces, secret)
		require.NotContains(t, metrics, secret)
		require.NotContains(t, s.Log(), secret)
	}
	for _, message := range []string{"workflow log", "attempt failed", "run failed"} {
		require.Len(t, s.LogLines(message, "run_id="+id), 1)
	}
}
