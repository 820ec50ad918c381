package budget

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

var (
	factory = promauto.With(ctrlmetrics.Registry)

	callsTotal = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "belay_budget_calls_total", Help: "Calls by how they ended, refused ones included.",
	}, []string{"budget", "endpoint", "result"})
	inFlightGauge = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "belay_budget_in_flight", Help: "Calls under way.",
	}, []string{"budget", "endpoint"})
	openGauge = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "belay_budget_open", Help: "1 while throttling or an outage holds back an endpoint's calls.",
	}, []string{"budget", "endpoint"})
)

// Endpoints beyond maxLabels share the label overflow.
const (
	maxLabels = 100
	overflow  = "other"
)

// metrics hands out endpoint labels. Its budget's lock guards it.
type metrics struct {
	budget string
	labels int
}

type endpointMetrics struct {
	labels         prometheus.Labels
	calls          *prometheus.CounterVec
	inFlight, open prometheus.Gauge
}

func (m *metrics) claim(endpoint string) endpointMetrics {
	if m.labels >= maxLabels || endpoint == overflow {
		endpoint = overflow
	} else {
		m.labels++
	}
	labels := prometheus.Labels{"budget": m.budget, "endpoint": strings.ToValidUTF8(endpoint, "?")}
	return endpointMetrics{labels, callsTotal.MustCurryWith(labels), inFlightGauge.With(labels), openGauge.With(labels)}
}

func (m *metrics) release(e endpointMetrics) {
	if e.labels["endpoint"] != overflow {
		m.labels--
		callsTotal.DeletePartialMatch(e.labels)
		inFlightGauge.Delete(e.labels)
		openGauge.Delete(e.labels)
	}
}

func (e endpointMetrics) called(result string) { e.calls.WithLabelValues(result).Inc() }
