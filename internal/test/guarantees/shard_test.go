package guarantees_test

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/apicall"
	"github.com/belay-k8s/belay/internal/test/testrig"
	"github.com/belay-k8s/belay/internal/track"
	"github.com/belay-k8s/belay/inuse"
)

const (
	assignment = "test.belay.dev/shard"
	heldBy     = "shard.belay.dev/widgets"
	ringShard  = "shard.alpha.sharding.timebertt.dev/widgets"
	ringDrain  = "drain.alpha.sharding.timebertt.dev/widgets"
)

// crew is what the shards of one operator have done. A widget has a step that succeeds, and then one that waits.
type crew struct {
	*rig
	// gate holds each pass of the first shard for as long as it is locked.
	gate               sync.RWMutex
	entered            atomic.Int64
	running, overlaps  atomic.Int64
	migrated, cleanups atomic.Int64
	last               atomic.Pointer[string]
}

func (c *crew) manager(s belay.Shard) ctrl.Manager {
	options := c.options
	options.BaseContext = nil
	options.Cache.DefaultNamespaces = map[string]cache.Config{c.ns: {}}
	options.LeaderElectionID, options.LeaderElectionNamespace = "widgets", c.ns
	options.LeaseDuration, options.RenewDeadline = ptr.To(time.Hour), ptr.To(59*time.Minute)
	options.Metrics.BindAddress, options.Controller.SkipNameValidation = "0", ptr.To(true)
	mgr, err := belay.NewShardManager(c.tap.Wrap(cp.Config), options, s)
	c.Expect(err).NotTo(HaveOccurred())
	return mgr
}

func (c *crew) join(s belay.Shard) (stop func()) {
	mgr := c.manager(s)
	count := func(n *atomic.Int64) belay.Func[*Widget] {
		return func(context.Context, belay.Client, *Widget) error { n.Add(1); return nil }
	}
	c.Expect(belay.For[*Widget](mgr, c.name).WithPredicates(predicate.GenerationChangedPredicate{}).
		Reconcile(func(context.Context, belay.Client, *Widget) error {
			if c.running.Add(1) > 1 {
				c.overlaps.Add(1)
			}
			defer c.running.Add(-1)
			c.last.Store(&s.Name)
			if c.entered.Add(1); s.Name == "a" {
				c.gate.RLock()
				defer c.gate.RUnlock()
			}
			return nil
		}).
		Steps(belay.Step("Migrating", count(&c.migrated)), belay.Step("Starting", needs("absent"))).
		Cleanup(belay.Step("Dropping", count(&c.cleanups))).Complete()).To(Succeed())
	return c.run(mgr)
}

func (c *crew) run(mgr ctrl.Manager) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = mgr.Start(ctx) }) // it may report that it has given up its Lease
	stop = func() { cancel(); running.Wait() }
	c.t.Cleanup(stop)
	return stop
}

func (c *crew) label(w *Widget, json string) { c.patch(w, `{"metadata":{"labels":%s}}`, json) }

func (c *crew) labelsOf(w *Widget) func() map[string]string {
	return func() map[string]string { return c.get(w).Labels }
}

func TestShardsHandOverAnObjectOnlyOnceItsPassHasEnded(t *testing.T) {
	t.Parallel()
	for name, way := range map[string]struct {
		shard belay.Shard
		// assign and move are labels that a person or the sharder sets, and held names the holder.
		assign, move, held string
	}{
		"by label":             {belay.Shard{Label: assignment, Kinds: []client.Object{&Widget{}}}, assignment, `{"` + assignment + `":"b"}`, heldBy},
		"by label, all cached": {belay.Shard{Label: assignment}, assignment, `{"` + assignment + `":"b"}`, heldBy},
		"in a ring":            {belay.Shard{Ring: "widgets", Kinds: []client.Object{&Widget{}}}, ringShard, `{"` + ringDrain + `":"true"}`, ringShard},
	} {
		t.Run(name, func(t *testing.T) {
			c := &crew{rig: newRig(t)}
			for _, way.shard.Name = range []string{"a", "b"} {
				c.join(way.shard)
			}
			w := c.widget("w")
			c.label(w, `{"`+way.assign+`":"a"}`)
			c.await(w, belaytest.Waiting, "NotFound")
			progress := c.condition(w, belay.ConditionProgress)

			c.gate.Lock()
			open := sync.OnceFunc(c.gate.Unlock)
			defer open()
			before := c.entered.Load()
			c.annotate(w, belay.AnnotationRetry, "now")
			c.Eventually(c.entered.Load).Should(BeNumerically(">", before))
			c.label(w, way.move)
			c.Consistently(c.labelsOf(w), 500*time.Millisecond).Should(HaveKeyWithValue(way.held, "a"))
			if open(); way.shard.Ring != "" {
				c.Eventually(c.labelsOf(w)).Should(BeEmpty())
				c.label(w, `{"`+ringShard+`":"b"}`) // as the sharder's webhook does
			}
			c.Eventually(c.last.Load).Should(HaveValue(Equal("b")))
			c.Expect(c.labelsOf(w)()).To(HaveKeyWithValue(way.held, "b"))
			c.Consistently(func() *metav1.Condition { return c.condition(w, belay.ConditionProgress) }).Should(Equal(progress), "its clocks and steps")
			c.Expect([]int64{c.overlaps.Load(), c.migrated.Load(), c.cleanups.Load()}).To(HaveExactElements(BeZero(), BeEquivalentTo(1), BeZero()))

			c.delete(w)
			c.awaitGone(w)
			c.Expect(c.cleanups.Load()).To(BeEquivalentTo(1))
		})
	}
}

// lagging holds a watch's first event for the object "late" until open is closed, and its next until the watch ends.
type lagging struct {
	io.ReadCloser
	events     *bufio.Reader
	open, done <-chan struct{}
	rest       []byte
}

func (l *lagging) Read(p []byte) (n int, err error) {
	if len(l.rest) == 0 {
		if l.rest, err = l.events.ReadBytes('\n'); err != nil {
			return 0, err
		}
		if bytes.Contains(l.rest, []byte(`"late"`)) {
			select {
			case <-l.open:
				l.open = nil
			case <-l.done:
			}
		}
	}
	n = copy(p, l.rest)
	l.rest = l.rest[n:]
	return n, nil
}

func TestShardsDoNotRunWhatTheyLetGoWhileTheirCacheLagged(t *testing.T) {
	c := &crew{rig: newRig(t)}
	open := make(chan struct{})
	c.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
		resp, err := send()
		if err == nil && call.Verb == "watch" && call.Resource == "widgets" && !call.Check && !strings.Contains(call.Request.URL.RawQuery, "drain") {
			resp.Body = &lagging{ReadCloser: resp.Body, events: bufio.NewReader(resp.Body), open: open, done: call.Request.Context().Done()}
		}
		return resp, err
	})
	// With no finalizer to add, no conflict stops a pass over a stale object.
	mgr := c.manager(belay.Shard{Ring: "widgets", Name: "a", Kinds: []client.Object{&Widget{}}})
	var lateRuns atomic.Int64
	c.Expect(belay.For[*Widget](mgr, c.name).Reconcile(func(_ context.Context, _ belay.Client, w *Widget) error {
		if w.Name == "late" {
			lateRuns.Add(1)
		}
		return nil
	}).Complete()).To(Succeed())
	c.run(mgr)
	first := c.widget("first")
	c.label(first, `{"`+ringShard+`":"a"}`)
	c.awaitReady(first)

	late := c.widget("late")
	c.label(late, `{"`+ringShard+`":"a"}`)
	c.label(late, `{"`+ringDrain+`":"true"}`)
	c.Eventually(c.labelsOf(late)).Should(BeEmpty())
	close(open) // the cache now shows it as assigned
	c.Eventually(func() error { return mgr.GetCache().Get(c.ctx, c.key("late"), &Widget{}) }).Should(Succeed())
	c.Consistently(lateRuns.Load, 500*time.Millisecond).Should(BeZero())
}

func TestShardsLetGoInTheNamespacesOfEachController(t *testing.T) {
	c := &crew{rig: newRig(t)}
	mgr := c.manager(belay.Shard{Ring: "widgets", Name: "a"})
	var all []*Widget
	for _, namespace := range []string{cp.Namespace(t), cp.Namespace(t)} {
		c.Expect(belay.For[*Widget](mgr, "test.belay.dev/"+namespace).OnlyConditions().OnlyMetadata(namespace).Reconcile(succeed).Complete()).To(Succeed())
		w := &Widget{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "w", Labels: map[string]string{ringShard: "a", ringDrain: "true"}}}
		c.create(w)
		all = append(all, w)
	}
	c.run(mgr)
	for _, w := range all {
		c.Eventually(c.labelsOf(w)).Should(BeEmpty())
	}
}

func TestShardsKeepASelectorThatNamesTheirKindInAnotherForm(t *testing.T) {
	c := &crew{rig: newRig(t)}
	form := &metav1.PartialObjectMetadata{}
	form.SetGroupVersionKind(testrig.GroupVersion.WithKind("Widget"))
	c.options.Cache.ByObject = map[client.Object]cache.ByObject{form: {Label: labels.SelectorFromSet(labels.Set{"team": "x"})}}
	mgr := c.manager(belay.Shard{Label: assignment, Name: "a", Kinds: []client.Object{&Widget{}}})
	c.Expect(track.NewCluster(mgr).Parts(&Widget{}, true)[0].Labels.String()).To(Equal("team=x," + assignment + "=a"))
}

func TestShardsRefuseAGuardThatWouldNotSeeAllItsUsers(t *testing.T) {
	c := &crew{rig: newRig(t)}
	keep := func(kinds ...client.Object) error {
		login := inuse.Keep[*corev1.Secret](c.name+"-login", func(*Widget) client.ObjectKey { return c.key("login") })
		return belay.For[*Widget](c.manager(belay.Shard{Label: assignment, Kinds: kinds}), c.name).Protect(login).Cleanup(belay.Step("Dropping", succeed)).Complete()
	}
	c.Expect(keep(&Widget{})).To(MatchError(ContainSubstring("leave Widget out of the shard's Kinds")))
	c.Expect(keep()).To(Succeed())
}

func TestShardsTakeOverFromOneThatHasStoppedOrDied(t *testing.T) {
	c := &crew{rig: newRig(t)}
	stop := c.join(belay.Shard{Label: assignment})
	c.join(belay.Shard{Label: assignment, Name: "b"})
	w := c.widget("w")
	c.await(w, belaytest.Waiting, "NotFound")
	c.Expect(c.labelsOf(w)()).To(Equal(map[string]string{heldBy: ""}), "the shard with no name has those with no label")
	stop()
	c.label(w, `{"`+assignment+`":"b"}`)
	c.Eventually(c.last.Load).Should(HaveValue(Equal("b")))

	began := time.Now()
	c.create(&coordinationv1.Lease{ObjectMeta: c.meta("widgets-dead"), Spec: coordinationv1.LeaseSpec{HolderIdentity: ptr.To("x"), LeaseDurationSeconds: ptr.To[int32](2)}})
	orphan := &Widget{ObjectMeta: c.meta("orphan")}
	orphan.Labels = map[string]string{assignment: "b", heldBy: "dead"}
	c.create(orphan)
	c.await(orphan, belaytest.Waiting, "NotFound")
	c.Expect(time.Since(began)).To(BeNumerically(">", 2*time.Second))
}

func TestShardsOfARingAnnounceThemselvesAsItsSharderExpects(t *testing.T) {
	c := &crew{rig: newRig(t)}
	stop := c.join(belay.Shard{Ring: "widgets", Name: "a"})
	var lease coordinationv1.Lease
	holder := func() (*string, error) {
		err := c.api.Get(c.ctx, c.key("a"), &lease)
		return lease.Spec.HolderIdentity, err
	}
	c.Eventually(holder).Should(HaveValue(Equal("a")))
	c.Expect(lease.Labels).To(Equal(map[string]string{"alpha.sharding.timebertt.dev/controllerring": "widgets"}))
	w := c.widget("w")
	c.label(w, `{"`+ringShard+`":"a"}`)
	c.await(w, belaytest.Waiting, "NotFound")
	stop()
	c.Eventually(holder).Should(HaveValue(BeEmpty()))
}

func TestShardsRefuseABadDescription(t *testing.T) {
	for want, s := range map[string]belay.Shard{
		"either a Label or a Ring":  {Label: "a", Ring: "b"},
		`"a b" cannot be a label`:   {Label: "a b"},
		`"A,b" cannot name a shard`: {Label: "a", Name: "A,b"},
		"which is not valid":        {Ring: "a/b", Name: "c"},
		"no kind is registered":     {Label: "a", Kinds: []client.Object{&Widget{}}},
	} {
		_, err := belay.NewShardManager(cp.Config, ctrl.Options{LeaderElectionID: "id", LeaderElectionNamespace: "default"}, s)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
	}
}
