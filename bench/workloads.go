package main

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A workload measures one style once, with n objects.
type workload struct {
	name string
	run  func(b *bench, s style, n int, record func(measure string, value float64))
}

// A suite is the workloads of one controller, and the styles in which that is written. It makes one table.
type suite struct {
	styles    []style
	workloads []workload
	// usual are the styles that run by default, and fewer divides the number of objects, so that all fits in 15 minutes.
	usual string
	fewer int
}

var suites = []suite{
	{lifeStyles, []workload{{"life", life}}, "all", 1},
	{plainStyles, []workload{{"wake", wake}, {"fanout", fanOut}, {"failure", massFailure}, {"hot", hotLoop}, {"secrets", secrets}}, "hand-tuned,Belay", 1},
	{childStyles, []workload{{"children", install}}, "bare,Belay", 5},
	{childStyles, []workload{{"rollouts", rollouts}}, "CreateOrUpdate,Belay", 20},
}

const (
	measureReady  = "seconds until all are Ready"
	measureWrites = "writes in an object's life"
	measureCPU    = "CPU seconds for all lives"
)

// quiet waits until the controller has stopped working, and returns its usage.
func (p *process) quiet() usage {
	for before := p.usage(); ; {
		time.Sleep(500 * time.Millisecond)
		now := p.usage()
		if now.Passes == before.Passes && now.CPU-before.CPU < 20*time.Millisecond {
			return now
		}
		before = now
	}
}

func (b *bench) widgets(n int, spec map[string]string) {
	b.mu.Lock()
	before := b.left
	b.mu.Unlock()
	b.create(n, func(i int) client.Object { return widget(fmt.Sprint("w", i), spec) })
	b.await(func() bool { return b.left >= before+n })
}

// life takes a backlog to Ready, restarts another process on it, leaves that idle, and deletes it all.
func life(b *bench, s style, n int, record func(string, float64)) {
	empty, began := b.served(), time.Now()
	b.widgets(n, map[string]string{"size": "1"})
	creating := time.Since(began)
	before := b.quiet()
	began = time.Now()
	p := b.start(s)
	defer p.stop()
	b.awaitAll(metav1.ConditionTrue, n)
	took, ready := time.Since(began), b.served()
	record(measureReady, took.Seconds())
	record("the same with the creates", (creating + took).Seconds())
	record("the API server's CPU seconds until all are Ready", ready.cpuSeconds-before.cpuSeconds)
	record("that CPU with the creates", ready.cpuSeconds-empty.cpuSeconds)
	p.quiet()

	settled, began := b.served(), time.Now()
	restarted := b.startOver(s, n) // beside the first, whose usage is to be that of whole lives
	record("seconds for a restart to pass over all", time.Since(began).Seconds())
	record("CPU seconds for that", restarted.quiet().CPU.Seconds())
	idle := b.served()
	time.Sleep(3 * time.Second)
	restarted.stop()
	restart := b.served().writes - settled.writes
	record("writes an object for that", (idle.writes-settled.writes)/float64(n))
	record("writes in 3 s of idling", restart-(idle.writes-settled.writes))

	b.deleteWidgets(n)
	u, after := p.quiet(), b.served()
	record(measureWrites, (after.writes-before.writes-restart)/float64(n))
	record("reads in an object's life", (after.reads-before.reads)/float64(n))
	record("passes in an object's life", u.Passes/float64(n))
	record(measureCPU, u.CPU.Seconds())
	record("peak MB", u.PeakMB)
}

func percentile(samples []time.Duration, p int) float64 {
	slices.Sort(samples)
	return float64(samples[(len(samples)-1)*p/100]) / float64(time.Millisecond)
}

// wake times from the creation of a dependency until its one waiter is Ready. They come spread over one poll interval.
func wake(b *bench, s style, _ int, record func(string, float64)) {
	const samples = 100
	p := b.start(s)
	defer p.stop()
	name := func(i int) string { return fmt.Sprint("w", i) }
	dependency := func(i int) client.Object { return widget(name(i), needing(i, name(i))).dependency() }
	b.create(2*samples, func(i int) client.Object { return widget(name(i), needing(i, name(i))) })
	b.awaitAll(metav1.ConditionFalse, 2*samples)
	var began []time.Time
	var reads []time.Duration
	for i := range 2 * samples {
		time.Sleep(pollInterval / (2 * samples))
		if i%2 == 0 && i > 0 {
			at := time.Now()
			must(b.client.Get(b.ctx, client.ObjectKeyFromObject(dependency(i-2)), &corev1.Secret{}))
			reads = append(reads, time.Since(at))
			time.Sleep(10 * time.Millisecond)
		}
		began = append(began, time.Now())
		must(b.client.Create(b.ctx, dependency(i)))
	}
	var delays [2][]time.Duration
	for i, at := range began {
		delays[i%2] = append(delays[i%2], b.readyAt(name(i)).Sub(at))
	}
	record("ms from a dependency of a cached kind to Ready, median", percentile(delays[1], 50))
	record("the same for a Secret", percentile(delays[0], 50))
	record("ms for a bare client to read a Secret", percentile(reads, 50))
}

// needing returns the spec of a widget that needs a Secret or, for an odd number, a ServiceAccount.
func needing(i int, name string) map[string]string {
	if i%2 == 1 {
		return map[string]string{"needs": name, "kind": "ServiceAccount"}
	}
	return map[string]string{"needs": name}
}

func fanOut(b *bench, s style, n int, record func(string, float64)) {
	b.widgets(n, map[string]string{"needs": "shared"})
	p := b.start(s)
	defer p.stop()
	b.awaitAll(metav1.ConditionFalse, n)
	used, before, began := p.usage(), b.served(), time.Now()
	must(b.client.Create(b.ctx, &corev1.Secret{ObjectMeta: named("shared")}))
	b.awaitAll(metav1.ConditionTrue, n)
	record("seconds for one dependency to wake all", time.Since(began).Seconds())
	record("writes an object for waking", (b.served().writes-before.writes)/float64(n))
	record("CPU seconds for waking", (p.usage().CPU - used.CPU).Seconds())
	record("peak MB with all waiting", p.usage().PeakMB)
}

// massFailure times new healthy objects in a quiet cluster; then while a new process meets n that fail; and then,
// from the moment when all those have failed once, while they are retried.
func massFailure(b *bench, s style, n int, record func(string, float64)) {
	p99 := func(prefix string, enough func(samples int) bool) float64 {
		var delays []time.Duration
		for ; len(delays) == 0 || !enough(len(delays)); time.Sleep(10 * time.Millisecond) {
			name, began := fmt.Sprint(prefix, len(delays)), time.Now()
			must(b.client.Create(b.ctx, widget(name, map[string]string{"size": "1"})))
			delays = append(delays, b.readyAt(name).Sub(began))
		}
		return percentile(delays, 99)
	}
	fixed := func() func(int) bool {
		began := time.Now()
		return func(samples int) bool { return samples >= 300 || time.Since(began) > 30*time.Second }
	}
	p := b.start(s)
	p.quiet()
	empty := b.served()
	record("ms for a new object in a quiet cluster, p99", p99("quiet", fixed()))
	healthy := b.count(metav1.ConditionTrue)
	writesEach := (b.served().writes - empty.writes) / float64(healthy)
	p.stop()

	b.widgets(n, map[string]string{"fail": "steadily"})
	before, began := b.served(), time.Now()
	p = b.start(s)
	defer p.stop()
	b.awaitAll(metav1.ConditionFalse, 1)
	record("the same while all others fail for the first time", p99("first", func(int) bool { return b.count(metav1.ConditionFalse) >= n }))
	record("seconds until all have failed", time.Since(began).Seconds())
	ofHealthy := writesEach * float64(b.count(metav1.ConditionTrue)-healthy)
	record("writes an object until all have failed", (b.served().writes-before.writes-ofHealthy)/float64(n))
	record("CPU seconds until all have failed", p.usage().CPU.Seconds())
	record("ms for a new object while all others are retried, p99", p99("later", fixed()))
	record("peak MB with all failing", p.usage().PeakMB)
}

func hotLoop(b *bench, s style, _ int, record func(string, float64)) {
	p := b.start(s)
	defer p.stop()
	p.quiet()
	before := b.served().writes
	b.widgets(1, map[string]string{"fail": "changing"})
	time.Sleep(10 * time.Second)
	record("writes in 10 s for an error whose text changes", b.served().writes-before)
}

// secrets has one widget read one of n Secrets of 10 KiB.
func secrets(b *bench, s style, n int, record func(string, float64)) {
	b.create(n, func(i int) client.Object {
		return &corev1.Secret{ObjectMeta: named(fmt.Sprint("s", i)), Data: map[string][]byte{"k": make([]byte, 10<<10)}}
	})
	b.widgets(1, map[string]string{"needs": "s0"})
	p := b.start(s)
	defer p.stop()
	b.awaitAll(metav1.ConditionTrue, 1)
	record("peak MB with one of many Secrets read", p.quiet().PeakMB)
}
