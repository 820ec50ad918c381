package loop

import (
	"sync"
	"time"
	"unique"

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
}

// standing is the state and reason under which the metrics count an object.
type standing struct {
	place unique.Handle[place] // shared, to keep each object small
	since int64                // Unix nanoseconds
	// unreadySince is in Unix seconds, which fit in the padding. It is 0 for an object that is Ready or not counted.
	unreadySince uint32
	held         bool
}

// nowhere is the place of an object that is not counted.
var nowhere unique.Handle[place]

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
func (m *metrics) move(s *standing, state status.State, reason string, held bool, unreadySince, now time.Time) {
	defer s.noteUnready(unreadySince, now)
	if held && !s.held {
		heldGauge.WithLabelValues(m.controller).Inc()
	} else if s.held && !held {
		heldGauge.WithLabelValues(m.controller).Dec()
	}
	s.held = held
	to := nowhere
	if state != "" {
		reason = m.bounded(reason)
		to = unique.Make(place{state, reason})
	}
	if s.place == to {
		return
	}
	if s.place != nowhere {
		from := s.place.Value()
		objectsGauge.WithLabelValues(m.controller, string(from.state), from.reason).Dec()
		if from.state == status.StateWaiting {
			waitSeconds.WithLabelValues(m.controller, from.reason).Observe(now.Sub(time.Unix(0, s.since)).Seconds())
		}
	}
	if s.place, s.since = to, now.UnixNano(); to != nowhere {
		objectsGauge.WithLabelValues(m.controller, string(state), reason).Inc()
	}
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
