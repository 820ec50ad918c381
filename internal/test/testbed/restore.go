package testbed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/status"
)

// Restored is a bed with the objects that an earlier release stored. Its methods name them as "Kind/name".
// A state is one of [State]'s, "Paused" or "Gone".
type Restored struct {
	*Bed
	// Clock is for the controllers. It starts at the moment when the earlier release was stopped.
	Clock *belaytest.Clock

	stopped time.Time
	stored  map[string]*unstructured.Unstructured
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)

// Restore loads a file of objects, after a first line that says when their controller was stopped. Every time in
// it, those in messages too, is moved by one offset, so that the stop is now.
func Restore(t testing.TB, cp *belaytest.ControlPlane, file string, edits ...func(*unstructured.Unstructured)) *Restored {
	t.Helper()
	r := &Restored{Bed: New(t, cp.Config, client.Options{}), Clock: belaytest.NewClock(), stored: map[string]*unstructured.Unstructured{}}
	data, err := os.ReadFile(file)
	r.Expect(err).NotTo(HaveOccurred())
	parse := func(text string) time.Time {
		at, err := time.Parse(time.RFC3339, text)
		r.Expect(err).NotTo(HaveOccurred())
		return at
	}
	r.stopped = r.Clock.Now().Truncate(time.Second)
	offset := r.stopped.Sub(parse(string(timestamp.Find(data))))
	text := timestamp.ReplaceAllStringFunc(string(data), func(at string) string { return parse(at).Add(offset).Format(time.RFC3339) })

	for _, document := range strings.Split(text, "\n---\n")[1:] {
		obj := &unstructured.Unstructured{}
		r.Expect(yaml.Unmarshal([]byte(document), obj)).To(Succeed())
		for _, edit := range edits {
			edit(obj)
		}
		r.put(etcdOf(cp), obj)
		r.stored[obj.GetKind()+"/"+obj.GetName()] = obj
	}
	return r
}

// put writes to the control plane's etcd, as the restore of a backup does. The API would choose a new UID, creation
// time and generation, and drop the deletionTimestamp; and what controllers store depends on all four.
func (r *Restored) put(etcd string, obj *unstructured.Unstructured) {
	gvk := obj.GroupVersionKind()
	mapping, err := r.API.RESTMapper().RESTMapping(gvk.GroupKind(), gvk.Version)
	r.Expect(err).NotTo(HaveOccurred())
	folder := mapping.Resource.Resource
	if strings.Contains(gvk.Group, ".") { // a custom resource
		folder = path.Join(gvk.Group, folder)
	} else if folder == "nodes" {
		folder = "minions"
	}
	obj.SetResourceVersion("")
	value, err := obj.MarshalJSON()
	r.Expect(err).NotTo(HaveOccurred())
	body, err := json.Marshal(map[string][]byte{"key": []byte(path.Join("/registry", folder, obj.GetNamespace(), obj.GetName())), "value": value})
	r.Expect(err).NotTo(HaveOccurred())
	req, err := http.NewRequestWithContext(r.t.Context(), http.MethodPost, etcd+"/v3/kv/put", bytes.NewReader(body))
	r.Expect(err).NotTo(HaveOccurred())
	req.Close = true // an idle connection would count as a leak
	reply, err := http.DefaultClient.Do(req)
	r.Expect(err).NotTo(HaveOccurred())
	defer reply.Body.Close()
	r.Expect(reply).To(HaveHTTPStatus(http.StatusOK))
	r.Expect(r.read(obj)).NotTo(BeNil(), "the API server does not find %s %s where it was put", gvk.Kind, obj.GetName())
}

// etcdOf reads a private field, since no user of belaytest needs this address.
func etcdOf(cp *belaytest.ControlPlane) string {
	v := reflect.ValueOf(cp)
	for _, field := range []string{"env", "ControlPlane", "Etcd", "URL", "Host"} {
		v = reflect.Indirect(v).FieldByName(field)
	}
	return "http://" + v.String()
}

// ReadYAML returns the content of a file, such as a simulator's state.
func ReadYAML[T any](f Fixture, file string) (content T) {
	b := f.bed()
	b.t.Helper()
	data, err := os.ReadFile(file)
	b.Expect(err).NotTo(HaveOccurred())
	b.Expect(yaml.UnmarshalStrict(data, &content)).To(Succeed())
	return content
}

// At sets the clock to d after the stop.
func (r *Restored) At(d time.Duration) { r.Clock.Advance(r.stopped.Add(d).Sub(r.Clock.Now())) }

// Stored returns a copy of an object as it was loaded.
func (r *Restored) Stored(name string) *unstructured.Unstructured {
	r.t.Helper()
	if r.stored[name] == nil {
		r.t.Fatalf("%s is not in the test data", name)
	}
	return r.stored[name].DeepCopy()
}

// Remove deletes objects with no grace period, and does not wait for their finalizers.
func (r *Restored) Remove(names ...string) {
	r.t.Helper()
	for _, name := range names {
		r.Expect(r.API.Delete(r.t.Context(), r.Stored(name), client.GracePeriodSeconds(0))).To(Succeed())
	}
}

// Patch merges JSON into objects.
func (r *Restored) Patch(json string, names ...string) {
	r.t.Helper()
	for _, name := range names {
		r.Expect(r.API.Patch(r.t.Context(), r.Stored(name), client.RawPatch(types.MergePatchType, []byte(json)))).To(Succeed())
	}
}

// Unannotate takes an annotation off objects.
func (r *Restored) Unannotate(key string, names ...string) {
	r.t.Helper()
	r.Patch(fmt.Sprintf(`{"metadata":{"annotations":{%q:null}}}`, key), names...)
}

// Unhold plays the owner of a finalizer that is not Belay's. It must be the only one left.
func (r *Restored) Unhold(names ...string) {
	r.t.Helper()
	r.Patch(`{"metadata":{"finalizers":null}}`, names...)
}

// Become waits for objects to have a state.
func (r *Restored) Become(state string, names ...string) {
	r.t.Helper()
	r.Eventually(func() map[string]string { return r.describe(stateOf, names) }).Should(HaveEach(state))
}

// End is [Restored.Become] with the clock racing, so that no backoff, poll or cool-down holds the test up.
func (r *Restored) End(state string, names ...string) {
	r.t.Helper()
	r.Eventually(func() map[string]string {
		r.Clock.Advance(time.Second)
		return r.describe(stateOf, names)
	}).Should(HaveEach(state))
}

// Stay checks that objects keep a state.
func (r *Restored) Stay(state string, names ...string) {
	r.t.Helper()
	r.Consistently(func() map[string]string { return r.describe(stateOf, names) }).Should(HaveEach(state))
}

// StayAsStored checks that objects keep their identity, finalizers and state, and have not left that state meanwhile.
// It proves little until something has shown that the controller is running.
func (r *Restored) StayAsStored(names ...string) {
	r.t.Helper()
	want := map[string]string{}
	for _, name := range names {
		want[name] = standingOf(r.Stored(name))
	}
	r.Consistently(func() map[string]string { return r.describe(standingOf, names) }).Should(Equal(want))
}

// Outage is how long after the stop a test starts its controller, so that a clock which that restarts is late.
const Outage = 3 * time.Minute

// PassDeadline moves the clock to 10 minutes after the stop, when whatever had just begun is overdue. It checks the
// objects "waiting", "overdue" and "paused" of some kinds on the way.
func (r *Restored) PassDeadline(reason string, kinds ...string) {
	r.t.Helper()
	waiting, overdue, paused := Named("waiting", kinds...), Named("overdue", kinds...), Named("paused", kinds...)
	r.At(9 * time.Minute)
	r.StayAsStored(slices.Concat(waiting, overdue, paused)...)
	r.At(10*time.Minute + time.Second)
	r.Become("Stalled "+reason, slices.Concat(waiting, overdue)...)
}

// Resume ends the pause of the object "paused" of some kinds, and checks that it has the 5 minutes that it had left.
func (r *Restored) Resume(reason string, kinds ...string) {
	r.t.Helper()
	paused := Named("paused", kinds...)
	r.Unannotate(status.AnnotationPaused, paused...)
	r.Become("Waiting "+reason, paused...)
	r.Clock.Advance(3 * time.Minute)
	r.Stay("Waiting "+reason, paused...)
	r.Clock.Advance(2 * time.Minute)
	r.Become("Stalled "+reason, paused...)
}

// Named returns "Kind/name" for each kind.
func Named(name string, kinds ...string) []string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = kind + "/" + name
	}
	return names
}

// Live returns a stored object as it is now.
func Live[T any](r *Restored, name string) *T {
	r.t.Helper()
	obj, typed := r.read(r.Stored(name)), new(T)
	r.Expect(obj).NotTo(BeNil(), "%s is gone", name)
	r.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, typed)).To(Succeed())
	return typed
}

// read returns nil for an object that is gone.
func (r *Restored) read(stored *unstructured.Unstructured) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(stored.GroupVersionKind())
	err := r.API.Get(r.t.Context(), client.ObjectKeyFromObject(stored), obj)
	if apierrors.IsNotFound(err) {
		return nil
	}
	r.Expect(err).NotTo(HaveOccurred())
	return obj
}

func (r *Restored) describe(how func(*unstructured.Unstructured) string, names []string) map[string]string {
	all := map[string]string{}
	for _, name := range names {
		all[name] = "Gone"
		if obj := r.read(r.Stored(name)); obj != nil {
			all[name] = how(obj)
		}
	}
	return all
}

func stateOf(obj *unstructured.Unstructured) string {
	conditions := conditionsOf(obj)
	if meta.IsStatusConditionTrue(conditions, status.Paused) {
		return "Paused"
	}
	return State(conditions)
}

func standingOf(obj *unstructured.Unstructured) string {
	facts := []string{fmt.Sprintf("%s; UID %s; finalizers %v; deleted %v", stateOf(obj), obj.GetUID(), obj.GetFinalizers(), obj.GetDeletionTimestamp() != nil)}
	for _, kind := range []string{status.Ready, status.Stalled, status.Abandoned} {
		if c := meta.FindStatusCondition(conditionsOf(obj), kind); c != nil {
			facts = append(facts, fmt.Sprintf("%s=%s since %s", kind, c.Status, c.LastTransitionTime.UTC().Format(time.TimeOnly)))
		}
	}
	return strings.Join(facts, "; ")
}

func conditionsOf(obj *unstructured.Unstructured) []metav1.Condition {
	var typed struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &typed) // the API server has checked them
	return typed.Status.Conditions
}
