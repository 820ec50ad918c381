package loop

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/track"
)

var (
	factory = promauto.With(ctrlmetrics.Registry)

	objectsGauge = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "belay_objects", Help: "Objects by the outcome of their last pass.",
	}, []string{"controller", "state", "reason"})
	heldGauge = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "belay_deletions_held", Help: "Terminating objects whose cleanup has not ended.",
	}, []string{"controller"})
	waitSeconds = factory.NewHistogramVec(prometheus.HistogramOpts{
		Name: "belay_wait_seconds", Help: "How long waits lasted, observed when they end or become overdue.",
		Buckets: prometheus.ExponentialBuckets(0.01, 4, 11),
	}, []string{"controller", "reason"})
	overdueTotal = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "belay_overdue_total", Help: "Waits, errors and steps that outlasted their deadline.",
	}, []string{"controller", "reason"})
	abandonedTotal = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "belay_steps_abandoned_total", Help: "Steps that were given up.",
	}, []string{"controller", "step"})
	passesTotal = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "belay_passes_total", Help: "Passes by why they ran.",
	}, []string{"controller", "cause"})
	watchBlockedGauge = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "belay_watch_blocked", Help: "1 while a controller cannot watch its own kind, or one from Owns or Watches.",
	}, []string{"controller", "kind"})
)

// maxReasons bounds a label that authors choose at run time.
const maxReasons = 64

type metrics struct {
	controller string

	mu      sync.Mutex
	reasons map[string]bool
	places  map[place]*place
}

// standing is where an object is counted.
type standing struct {
	place *place // nil if nowhere
	since int64  // Unix nanoseconds
	held  bool
}

// place is shared by all the objects that are counted in it.
type place struct {
	state  status.State
	reason string
}

func (m *metrics) bounded(reason string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.reasons[reason] && len(m.reasons) >= maxReasons {
		return "Other"
	}
	if m.reasons == nil {
		m.reasons = map[string]bool{}
	}
	m.reasons[reason] = true
	return reason
}

// move counts an object under a new state, or under none.
func (m *metrics) move(s *standing, state status.State, reason string, held bool, now time.Time) {
	if held && !s.held {
		heldGauge.WithLabelValues(m.controller).Inc()
	} else if s.held && !held {
		heldGauge.WithLabelValues(m.controller).Dec()
	}
	s.held = held
	from, to := s.place, m.placeOf(state, reason)
	if from == to {
		return
	}
	if from != nil {
		objectsGauge.WithLabelValues(m.controller, string(from.state), from.reason).Dec()
		if from.state == status.StateWaiting {
			waitSeconds.WithLabelValues(m.controller, from.reason).Observe(now.Sub(time.Unix(0, s.since)).Seconds())
		}
	}
	if s.place, s.since = to, now.UnixNano(); to != nil {
		objectsGauge.WithLabelValues(m.controller, string(to.state), to.reason).Inc()
	}
}

func (m *metrics) placeOf(state status.State, reason string) *place {
	if state == "" {
		return nil
	}
	p := place{state, m.bounded(reason)}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.places[p] == nil {
		if m.places == nil {
			m.places = map[place]*place{}
		}
		m.places[p] = new(p)
	}
	return m.places[p]
}

func (m *metrics) passRan(causes track.Cause) {
	passesTotal.WithLabelValues(m.controller, causeName(causes)).Inc()
}

func (m *metrics) overdue(reason string) {
	overdueTotal.WithLabelValues(m.controller, m.bounded(reason)).Inc()
}

func (m *metrics) stepAbandoned(step string) {
	abandonedTotal.WithLabelValues(m.controller, step).Inc()
}

// expectAbandoned exports a zero, without which an alert on increase() would miss the first.
func (m *metrics) expectAbandoned(step string) { abandonedTotal.WithLabelValues(m.controller, step) }

func (m *metrics) watchBlocked(kind string, blocked bool) {
	gauge := watchBlockedGauge.WithLabelValues(m.controller, kind)
	if blocked {
		gauge.Set(1)
	} else {
		gauge.Set(0)
	}
}
