package track

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// model is what an object has been told, beside the world that told it.
type model struct {
	*world
	running bool
	// told is the version that the last pass holds of each object. With misled, it was told of two by reads alone.
	told   map[string]string
	misled bool
	// wrote is the place in history of the last write of our own to each object, since the last restore.
	wrote map[string]int
}

func (m *model) begin() {
	if !m.running {
		m.running, m.told, m.misled = true, map[string]string{}, false
		m.woken.Store(false)
		m.watcher.Begin()
	}
}

func (m *model) end(complete bool) {
	if m.running && m.watcher.End(complete) != 0 {
		m.woken.Store(true)
	}
	m.running = false
}

func (m *model) read(t *rapid.T, name, version string) {
	if !slices.ContainsFunc(m.history[m.wrote[name]:], func(then objects) bool { return versionIn(then[name]) == version }) {
		t.Fatalf("G6: read %s at %s, which is from before our own write", name, version)
	}
	if before, ok := m.told[name]; ok && before != version {
		m.misled = true
	}
	m.told[name] = version
}

func (m *model) get(ctx context.Context, t *rapid.T, name string, o Options) {
	m.begin()
	obj := m.object(name)
	m.read(t, name, versionOf(obj, m.client.Get(ctx, client.ObjectKeyFromObject(obj), obj, o)))
}

func (m *model) list(ctx context.Context, t *rapid.T) {
	m.begin()
	list, found := m.client.cluster.newList(m.kind), objects{}
	if err := m.client.List(ctx, list, client.InNamespace("ns")); err != nil {
		t.Fatal(err)
	}
	for _, item := range itemsOf(list) {
		found[asObject(item).GetName()] = asObject(item)
	}
	for _, name := range names {
		m.read(t, name, versionIn(found[name]))
	}
}

func (m *model) write(ctx context.Context, t *rapid.T, obj client.Object) {
	m.begin()
	var err error
	name, before := obj.GetName(), len(m.history)
	switch rapid.SampledFrom([]string{"create", "update", "locked update", "delete"}).Draw(t, "verb") {
	case "create":
		err = m.client.Create(ctx, obj)
	case "locked update":
		obj.SetResourceVersion(m.told[name])
		fallthrough
	case "update":
		err = m.client.Update(ctx, obj)
	default:
		err = m.client.Delete(ctx, obj)
	}
	if err == nil {
		m.told[name] = versionIn(m.now()[name])
	}
	if len(m.history) > before {
		m.wrote[name] = before
	}
}

// settle lets everything that is on its way arrive, and checks that an object that rests knows the truth.
func (m *model) settle(t *rapid.T) {
	m.end(true)
	m.catchUp()
	m.watcher.sweep(time.Now().Add(doubtTime))
	for _, name := range slices.Sorted(maps.Keys(m.told)) {
		if truth := versionIn(m.now()[name]); !m.woken.Load() && m.told[name] != truth {
			t.Fatalf("G2: the object rests with %s at %s, but that is at %s", name, m.told[name], truth)
		}
	}
}

func TestG2NoOrderOfEventsRelistsAndRestoresHidesAChange(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		m := &model{world: newWorld(ctx, rapid.Bool().Draw(t, "slim")), wrote: map[string]int{}}
		defer m.watcher.Close()
		name := func(t *rapid.T) string { return rapid.SampledFrom(names).Draw(t, "name") }
		object := func(t *rapid.T) client.Object {
			obj := m.object(name(t))
			obj.SetAnnotations(map[string]string{"value": rapid.SampledFrom([]string{"x", "y", "z"}).Draw(t, "value")})
			return obj
		}
		t.Repeat(map[string]func(*rapid.T){
			"they write":  func(t *rapid.T) { obj := object(t); m.commit(obj.GetName(), obj) },
			"they delete": func(t *rapid.T) { m.commit(name(t), nil) },
			"restore":     func(t *rapid.T) { clear(m.wrote); m.restore(rapid.IntRange(0, len(m.history)-1).Draw(t, "to")) },
			"advance":     func(t *rapid.T) { m.advance(rapid.Bool().Draw(t, "relist")) },
			"deliver":     func(*rapid.T) { m.deliver() },
			"catch up":    func(*rapid.T) { m.catchUp() },
			"get":         func(t *rapid.T) { m.get(ctx, t, name(t), Options{Live: rapid.Bool().Draw(t, "live")}) },
			"list":        func(t *rapid.T) { m.list(ctx, t) },
			"write":       func(t *rapid.T) { m.write(ctx, t, object(t)) },
			"end":         func(t *rapid.T) { m.end(rapid.Bool().Draw(t, "complete")) },
			"sweep":       func(*rapid.T) { m.watcher.sweep(time.Now().Add(echoTime)) },
			"settle":      m.settle,
		})

		// No body or entry outlives the truth, and none costs more than one read.
		m.settle(t)
		for range 2 {
			m.reads = 0
			m.list(ctx, t)
			for _, name := range names {
				if m.get(ctx, t, name, Options{}); m.misled || m.told[name] != versionIn(m.now()[name]) {
					t.Fatalf("G2: with nothing on its way, %s reads as %s", name, m.told[name])
				}
			}
			m.end(true)
		}
		if m.watcher.Close(); m.reads > 0 || !m.feed.interests.empty() {
			t.Fatalf("%d requests at rest, and %d slots after the last reader", m.reads, len(m.feed.interests.buckets))
		}
	})
}

func TestG2OnlyAWriteThatTakesAnObjectBackIsContested(t *testing.T) {
	for ref, slim := range map[string]bool{"serviceaccounts/ns/a": false, "secrets/ns/a": true} {
		for _, o := range []Options{{}, {Untracked: true}} {
			g, w := NewWithT(t), newWorld(t.Context(), slim)
			with := func(value string) client.Object {
				obj := w.object("a")
				obj.SetGeneration(1)
				obj.SetAnnotations(map[string]string{"value": value})
				return obj
			}
			pass := func(value string) []string {
				w.catchUp()
				w.watcher.Begin()
				defer w.watcher.End(true)
				never := Options{WakeIf: func(_, _ client.Object) bool { return false }}
				if w.client.Get(t.Context(), client.ObjectKey{Namespace: "ns", Name: "a"}, w.object("a"), never) != nil {
					g.Expect(w.client.Create(t.Context(), with(value), o)).To(Succeed())
				} else {
					g.Expect(w.client.Update(t.Context(), with(value), o)).To(Succeed())
				}
				return w.watcher.Contested()
			}
			w.commit("a", with("theirs"))
			g.Expect(pass("ours")).To(BeEmpty(), "no earlier pass wrote it")
			g.Expect(pass("new")).To(BeEmpty(), "nobody else wrote it")
			w.commit("a", with("new"))
			g.Expect(pass("ours")).To(BeEmpty(), "only its status changed")
			w.commit("a", with("theirs"))
			g.Expect(pass("ours")).To(ConsistOf(ref))
			g.Expect(pass("ours")).To(BeEmpty())
			w.commit("a", with("agreed"))
			g.Expect(pass("agreed")).To(BeEmpty(), "the write changed nothing")
			w.commit("a", nil)
			g.Expect(pass("ours")).To(ConsistOf(ref))
			w.watcher.Close()
		}
	}
}

func TestG12AListOfMetadataIsServedFromTheBodiesThatAreKept(t *testing.T) {
	g, w := NewWithT(t), newWorld(t.Context(), true)
	defer w.watcher.Close()
	w.watcher.Begin()
	g.Expect(w.client.Create(t.Context(), w.object("a"))).To(Succeed())
	w.catchUp()
	list := w.client.cluster.newList(w.kind.metadata())
	g.Expect(w.client.List(t.Context(), list)).To(Succeed())
	g.Expect(w.client.Get(t.Context(), client.ObjectKey{Namespace: "ns", Name: "a"}, w.object("a"))).To(Succeed())
	g.Expect(w.watcher.End(true)).To(BeZero())
	g.Expect(list.(*metav1.PartialObjectMetadataList).Items).To(ConsistOf(HaveField("Name", "a")))
	g.Expect(w.reads).To(BeZero())
}
