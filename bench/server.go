package main

import (
	"bytes"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// served is what the API server has done since it started, by its own metrics.
type served struct {
	// The benchmark itself only watches, creates and deletes, and never events, so these are the controllers'.
	reads, writes float64
	// bulkyReads are of single Secrets and ConfigMaps, and childReads of single Services and Deployments.
	bulkyReads, childReads float64
	cpuSeconds             float64
}

func (b *bench) served() (s served) {
	text := value(b.server.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(b.ctx))
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families := value(parser.TextToMetricFamilies(bytes.NewReader(text)))
	s.cpuSeconds = families["process_cpu_seconds_total"].GetMetric()[0].GetCounter().GetValue()
	for _, m := range families["apiserver_request_total"].GetMetric() {
		labels := map[string]string{}
		for _, label := range m.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		switch count := m.GetCounter().GetValue(); labels["verb"] + " " + labels["resource"] {
		case "PUT widgets", "PATCH widgets", "POST events", "PATCH events":
			s.writes += count
		case "GET widgets":
			s.reads += count
		case "GET secrets":
			s.reads, s.bulkyReads = s.reads+count, s.bulkyReads+count
		case "GET configmaps":
			s.bulkyReads += count
		case "GET services", "GET deployments":
			s.childReads += count
		}
	}
	return s
}

// quiet waits until the API server has no work left over, from its start or from making the objects.
func (b *bench) quiet() served {
	for before := b.served(); ; {
		time.Sleep(500 * time.Millisecond)
		now := b.served()
		if now.cpuSeconds-before.cpuSeconds < 0.1 {
			return now
		}
		before = now
	}
}
