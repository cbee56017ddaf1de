package telemetry

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

func declareRequestSeries(declare promauto.Factory) *prometheus.CounterVec {
	return declare.NewCounterVec(prometheus.CounterOpts{
		Name: "satay_http_requests_total", Help: "Requests to the service that were answered.",
	}, []string{"route", "code"})
}

// CountRequests counts what next answers. A request is labelled with the first of the routes, such as
// "/v1/runs/{id}", that its path fits, and never with anything that its sender chose.
func (m *Metrics) CountRequests(next http.Handler, routes []string) http.Handler {
	// A brace sorts after the letters, so a fixed segment is tried before a parameter in its place.
	routes = slices.Sorted(slices.Values(routes))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		route, path := otherName, r.URL.EscapedPath()
		if i := slices.IndexFunc(routes, func(route string) bool { return matchesRoute(path, route) }); i >= 0 {
			route = routes[i]
		}
		out := &statusWriter{ResponseWriter: w, status: http.StatusOK}
		next.ServeHTTP(out, r)
		m.requests.WithLabelValues(route, strconv.Itoa(out.status)).Inc()
	})
}

func matchesRoute(path, route string) bool {
	for {
		fixed, parameter, found := strings.Cut(route, "{")
		if !found {
			return path == route
		}
		if path, found = strings.CutPrefix(path, fixed); !found {
			return false
		}
		_, route, _ = strings.Cut(parameter, "}")
		path = strings.TrimLeftFunc(path, func(r rune) bool { return r != '/' })
	}
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets an http.ResponseController flush and set deadlines.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
