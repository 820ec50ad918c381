package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/internal/sim/deploy"
)

const (
	samples        = 60
	takeOverTarget = 2 * time.Second
)

// A gauge is flat if its median grows by no more than slack from the first third of a process's samples to the last.
type gauge struct {
	name, metric string
	unit, slack  float64
	// shortest is the shortest soak in which it is judged.
	shortest time.Duration
}

var gauges = [...]gauge{
	// The heap is known only after a collection, and takes some minutes to warm up.
	{name: "live heap, KiB", metric: "go_gc_heap_live_bytes", unit: 1024, slack: 1024, shortest: 6 * time.Minute},
	{name: "goroutines", metric: "go_goroutines", unit: 1, slack: 20},
	// These two show a leak for each object long before the heap does.
	{name: "objects", metric: "belay_objects", unit: 1, slack: 20},
	{name: "queue", metric: "workqueue_depth", unit: 1, slack: 20},
}

// A history is one process's gauges over the second half.
type history struct {
	name    string
	replica *deploy.Replica
	series  [len(gauges)][]float64
}

func (s *soak) watchMemory(ctx context.Context, d time.Duration) ([]*history, error) {
	const scraper = "scraper"
	for _, args := range [][]string{
		{"create", "serviceaccount", scraper, "-n", deploy.Namespace},
		{"create", "clusterrolebinding", scraper, "--clusterrole=belay-metrics-reader", "--serviceaccount=" + deploy.Namespace + ":" + scraper},
	} {
		if _, err := s.cluster.Kubectl(ctx, "", args...); err != nil {
			return nil, err
		}
	}
	token, err := s.cluster.Token(ctx, scraper)
	if err != nil {
		return nil, err
	}
	var all []*history
	for _, w := range s.workloads {
		leader, standby, err := w.replicas.pair(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, &history{name: w.controller + " leader", replica: leader}, &history{name: w.controller + " standby", replica: standby})
	}
	for end := time.Now().Add(d); time.Now().Before(end) || len(all[0].series[0]) < 3; pause(ctx, d/samples) {
		for _, h := range all {
			if err := retry(ctx, func() error { return h.sample(ctx, token) }); err != nil {
				return nil, fmt.Errorf("measuring the %s: %w", h.name, err)
			}
		}
	}
	return all, nil
}

func (h *history) sample(ctx context.Context, token string) error {
	status, text, err := h.replica.Scrape(ctx, token)
	if err != nil {
		return err
	}
	if status != http.StatusOK {
		return fmt.Errorf("%d: %s", status, text)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		return err
	}
	for i, g := range gauges {
		if families[g.metric] == nil && strings.HasPrefix(g.metric, "go_") { // the others appear on first use
			return fmt.Errorf("there is no %s", g.metric)
		}
		var sum float64
		for _, m := range families[g.metric].GetMetric() {
			sum += m.GetGauge().GetValue()
		}
		h.series[i] = append(h.series[i], sum/g.unit)
	}
	return nil
}

// report prints the figures, and fails if memory grew. A slow take-over is only reported: it may be the machine's fault.
func (s *soak) report(memory []*history) (grew error) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\ncontroller\tlives\tdeleted at birth\tof those, past the finalizer\tsimulator faults")
	takeOvers := map[syscall.Signal][]time.Duration{}
	for _, w := range s.workloads {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\n", w.controller, w.lives.Load(), w.stillbirths.Load(), w.replicas.logged(racedCleanup), w.outages.Load())
		for signal, times := range w.replicas.takeOvers {
			takeOvers[signal] = append(takeOvers[signal], times...)
		}
	}

	fmt.Fprint(table, "\nby thirds")
	for _, g := range gauges {
		fmt.Fprint(table, "\t", g.name)
		if s.duration < g.shortest {
			fmt.Fprintf(table, " (not judged under %s)", g.shortest)
		}
	}
	for _, h := range memory {
		fmt.Fprint(table, "\n", h.name)
		for i, g := range gauges {
			medians := thirds(h.series[i])
			fmt.Fprintf(table, "\t%.0f", medians)
			if s.duration >= g.shortest && medians[2]-medians[0] > g.slack {
				grew = errors.Join(grew, fmt.Errorf("the %s grew in %s", h.name, g.name))
			}
		}
	}
	fmt.Fprintln(table)

	fmt.Fprintf(table, "\nAPI server restarts: %d; restores of etcd: %d\n", s.restarts, s.restores)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL, syscall.SIGSTOP} {
		times := takeOvers[signal]
		fmt.Fprintf(table, "Take-overs after a leader was %s: %d, median %.2f s, worst %.2f s\n", signal, len(times), testbed.Median(times).Seconds(), slices.Max(times).Seconds())
	}
	if slices.Max(takeOvers[syscall.SIGTERM]) > takeOverTarget {
		fmt.Fprintf(table, "MISSED: a standby is to take over within %s of a clean stop.\n", takeOverTarget)
	}
	return errors.Join(grew, table.Flush())
}

// thirds returns the median of each third of a series.
func thirds(series []float64) (medians [3]float64) {
	for i := range medians {
		medians[i] = testbed.Median(series[i*len(series)/3 : (i+1)*len(series)/3])
	}
	return medians
}
