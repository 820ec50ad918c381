package loop

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/belay-k8s/belay/internal/status"
)

// unready works out belay_not_ready_seconds at each scrape, since the value grows while nothing happens.
var unready = &unreadyCollector{desc: prometheus.NewDesc("belay_not_ready_seconds",
	"The longest time that one of the objects with this state and reason has not been Ready.", []string{"controller", "state", "reason"}, nil)}

func init() { ctrlmetrics.Registry.MustRegister(unready) }

type unreadyCollector struct {
	desc *prometheus.Desc
	// running has an *objects as a key for each controller.
	running sync.Map
}

// follow reports on a controller's objects until the context ends.
func (c *unreadyCollector) follow(ctx context.Context, all *objects) {
	c.running.Store(all, nil)
	context.AfterFunc(ctx, func() { c.running.Delete(all) })
}

func (c *unreadyCollector) Describe(descs chan<- *prometheus.Desc) { descs <- c.desc }

func (c *unreadyCollector) Collect(samples chan<- prometheus.Metric) {
	longest := map[[3]string]int64{} // by labels, since two managers of one process may have controllers of one name
	for key := range c.running.Range {
		all := key.(*objects)
		now := all.clock.Now().Unix()
		for _, o := range all.list() {
			o.mu.Lock()
			s := o.standing
			o.mu.Unlock()
			if s.unreadySince != 0 {
				labels := [3]string{all.metrics.controller, string(s.place.Value().state), s.place.Value().reason}
				longest[labels] = max(longest[labels], now-int64(s.unreadySince))
			}
		}
	}
	for labels, seconds := range longest {
		sample, err := prometheus.NewConstMetric(c.desc, prometheus.GaugeValue, float64(seconds), labels[:]...)
		if err != nil {
			sample = prometheus.NewInvalidMetric(c.desc, err)
		}
		samples <- sample
	}
}

// storedUnreadySince returns when an object stopped being Ready, or else was paused, if our conditions on it say so.
func (l *loop[T]) storedUnreadySince(obj T) time.Time {
	conditions := l.access.Conditions(obj)
	if c := meta.FindStatusCondition(conditions, status.Ready); c != nil && c.Status != metav1.ConditionTrue && slices.Contains(l.conditions(), c.Type) {
		return c.LastTransitionTime.Time
	}
	if c := meta.FindStatusCondition(conditions, status.Paused); c != nil && c.Status == metav1.ConditionTrue && slices.Contains(l.conditions(), c.Type) {
		return c.LastTransitionTime.Time
	}
	return time.Time{}
}

// noteUnready keeps unreadySince in step with the place. Where the object stores no time, this process's own is used.
func (s *standing) noteUnready(stored, now time.Time) {
	switch {
	case s.place == nowhere || s.place.Value().state == status.StateReady:
		s.unreadySince = 0
	case stored.Unix() > 0:
		s.unreadySince = uint32(min(stored.Unix(), now.Unix())) //nolint:gosec // It fits until 2106.
	case s.unreadySince == 0:
		s.unreadySince = uint32(now.Unix()) //nolint:gosec // The same.
	}
}
