package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// DeliveryOutcome is what became of a request to a hook.
type DeliveryOutcome string

// The outcomes of a delivery.
const (
	DeliveryStarted  DeliveryOutcome = "started"
	DeliveryJoined   DeliveryOutcome = "joined"   // it went to a live run, or into a debounce or a batch
	DeliveryRepeated DeliveryOutcome = "repeated" // its id had been delivered before
	DeliveryRefused  DeliveryOutcome = "refused"  // it was not verified
	DeliveryFailed   DeliveryOutcome = "failed"   // it was verified, and could not be stored
)

// deliverySeries are kept by workflow. A hook's name would tell any reader of the metrics which hooks exist.
type deliverySeries map[DeliveryOutcome]prometheus.Counter

func declareDeliverySeries(declare promauto.Factory) func(string) *deliverySeries {
	deliveries := declare.NewCounterVec(prometheus.CounterOpts{
		Name: "satay_hook_deliveries_total", Help: "Requests to the hooks of a workflow, by outcome.",
	}, []string{"workflow", "outcome"})
	return func(workflow string) *deliverySeries {
		s := deliverySeries{}
		for _, outcome := range []DeliveryOutcome{
			DeliveryStarted, DeliveryJoined, DeliveryRepeated, DeliveryRefused, DeliveryFailed,
		} {
			s[outcome] = deliveries.WithLabelValues(workflow, string(outcome))
		}
		return &s
	}
}

// WatchHooks is WatchDefinitions for the workflows that hooks start.
func (m *Metrics) WatchHooks(hooked func() (workflows []string)) { m.hooked = hooked }

// Delivered counts a request to a hook of the workflow.
func (m *Metrics) Delivered(workflow string, outcome DeliveryOutcome) {
	(*m.deliveries.get(workflow))[outcome].Inc()
}
