package guarantees_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
)

var labelledOurs = labels.Set{"ours": "true"}

func (r *rig) cacheOnly(obj client.Object, by cache.ByObject) {
	r.options.Cache.ByObject = map[client.Object]cache.ByObject{obj: by}
}

func (r *rig) wrapClient(wrap func(client.Client) client.Client) {
	r.options.NewClient = func(config *rest.Config, options client.Options) (client.Client, error) {
		c, err := client.New(config, options)
		return wrap(c), err
	}
}

// hiding is a client that hides whatever is named "theirs".
type hiding struct{ client.Client }

func (h hiding) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	if key.Name == "theirs" {
		key.Name = "hidden"
	}
	return h.Client.Get(ctx, key, obj, opts...)
}

func (h hiding) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	if err := h.Client.List(ctx, list, opts...); err != nil {
		return err
	}
	items, err := meta.ExtractList(list)
	return errors.Join(err, meta.SetList(list, slices.DeleteFunc(items, func(item runtime.Object) bool { return item.(client.Object).GetName() == "theirs" })))
}

func TestG8AStepDeletesNothingThatTheManagersClientHides(t *testing.T) {
	t.Parallel()
	byLabel := func(r *rig, theirs client.Object) {
		r.cacheOnly(theirs, cache.ByObject{Label: labelledOurs.AsSelector()})
	}
	for name, hide := range map[string]func(r *rig, theirs client.Object){
		"label": byLabel,
		"field": func(r *rig, theirs client.Object) {
			r.cacheOnly(theirs, cache.ByObject{Field: fields.OneTermNotEqualSelector("metadata.name", "theirs")})
		},
		"namespace": func(r *rig, theirs client.Object) {
			r.options.Cache.DefaultNamespaces = map[string]cache.Config{r.ns: {}}
			theirs.SetNamespace(cp.Namespace(r.t))
		},
		"wrapper": func(r *rig, _ client.Object) {
			r.wrapClient(func(c client.Client) client.Client { return hiding{c} })
		},
		"label, and no right to watch": func(r *rig, theirs client.Object) {
			byLabel(r, theirs)
			r.restrict()
			r.grant("", "", "configmaps", "get", "list", "delete")
			r.grant("", "", "serviceaccounts", "get", "list", "delete")
		},
	} {
		for list, obj := range map[client.ObjectList]client.Object{&corev1.ConfigMapList{}: &corev1.ConfigMap{}, &corev1.ServiceAccountList{}: &corev1.ServiceAccount{}} {
			t.Run(fmt.Sprintf("%s/%T", name, obj), func(t *testing.T) {
				r := newRig(t)
				of := labels.Set{"of": r.ns}
				named := func(name string, set labels.Set) client.Object {
					made := obj.DeepCopyObject().(client.Object)
					made.SetNamespace(r.ns)
					made.SetName(name)
					made.SetLabels(set)
					return made
				}
				mine, theirs := named("mine", labels.Merge(of, labelledOurs)), named("theirs", of)
				hide(r, theirs)
				r.create(mine, theirs)
				sweep := func(ctx context.Context, c belay.Client, _ *Widget) error {
					if err := c.List(ctx, list, client.MatchingLabels(of)); err != nil {
						return err
					}
					return meta.EachListItem(list, func(item runtime.Object) error { return c.Delete(ctx, item.(client.Object)) })
				}
				r.start(func(b *builder) {
					b.Cleanup(belay.Step("List", sweep), belay.Step("Again", sweep), belay.Step("Get", r.deleteIfThere("theirs", obj)))
				})
				w := r.widget("w")
				r.awaitReady(w)
				r.delete(w)
				r.awaitGone(w)
				r.awaitGone(mine)
				r.Expect(r.api.Get(r.ctx, client.ObjectKeyFromObject(theirs), named("", nil))).To(Succeed())
			})
		}
	}
}

func (r *rig) deleteIfThere(name string, found client.Object, opts ...client.GetOption) belay.Func[*Widget] {
	return func(ctx context.Context, c belay.Client, _ *Widget) error {
		if err := c.Get(ctx, r.key(name), found, opts...); err != nil {
			return client.IgnoreNotFound(err)
		}
		return c.Delete(ctx, found)
	}
}

func TestG11AnInputOutsideTheSelectorIsReadButOnlyLiveDeletesIt(t *testing.T) {
	r := newRig(t)
	r.cacheOnly(&corev1.ConfigMap{}, cache.ByObject{Label: labelledOurs.AsSelector()})
	input := &corev1.ConfigMap{ObjectMeta: r.meta("input")}
	r.create(input)
	r.start(func(b *builder) {
		b.Reconcile(r.deleteIfThere("input", &corev1.ConfigMap{})).Cleanup(
			belay.Step("Need", func(ctx context.Context, c belay.Client, _ *Widget) error {
				return c.Need(ctx, r.key("input"), &corev1.ConfigMap{})
			}),
			belay.Step("Live", r.deleteIfThere("input", &corev1.ConfigMap{}, belay.Live())))
	})
	w := r.widget("w")
	r.Expect(r.await(w, belaytest.Stalled, "OutsideCache")).To(ContainSubstring("configmaps/%s/input", r.ns))
	r.delete(w)
	r.awaitGone(w)
	r.awaitGone(input)
}

func TestG12OnlyMetadataKeepsToTheCachesSelector(t *testing.T) {
	r := newRig(t)
	r.options.Cache.DefaultNamespaces = map[string]cache.Config{r.ns: {LabelSelector: labelledOurs.AsSelector()}}
	r.secret("theirs")
	r.patch(r.secret("mine"), `{"metadata":{"labels":{"ours":"true"}}}`)
	r.manager(func(mgr ctrl.Manager) error {
		return belay.For[*corev1.Secret](mgr, r.name).OnlyMetadata().OnlyConditions().
			Reconcile(func(context.Context, belay.Client, *corev1.Secret) error { r.passes.Add(1); return nil }).Complete()
	})
	r.awaitPasses(1)
}

// stamping is a client that marks what it reads.
type stamping struct{ client.Client }

func (s stamping) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	defer obj.SetGenerateName("stamped")
	return s.Client.Get(ctx, key, obj, opts...)
}

func TestG2ReadsGoThroughAWrapperOnTheManagersClient(t *testing.T) {
	r := newRig(t)
	r.wrapClient(func(c client.Client) client.Client { return stamping{c} })
	r.account("input")
	r.secret("input")
	r.reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
		account, secret, child := &corev1.ServiceAccount{}, &corev1.Secret{}, &corev1.ServiceAccount{}
		err := errors.Join(
			client.IgnoreAlreadyExists(c.Create(ctx, &corev1.ServiceAccount{ObjectMeta: r.meta("child")})), c.Get(ctx, r.key("child"), child),
			c.Get(ctx, r.key("input"), account), c.Get(ctx, r.key("input"), secret))
		w.Status.ID = fmt.Sprint([]string{w.GenerateName, account.GenerateName, secret.GenerateName, child.GenerateName})
		return err
	})
	w := r.widget("w")
	r.awaitReady(w)
	r.Expect(r.get(w).Status.ID).To(Equal("[stamped stamped stamped stamped]"))
}

// opaque is a cache whose options and stores cannot be learnt.
type opaque struct {
	client.Reader
	cache.Informers
}

func (o opaque) GetInformer(ctx context.Context, obj client.Object, opts ...cache.InformerGetOption) (cache.Informer, error) {
	informer, err := o.Informers.GetInformer(ctx, obj, opts...)
	return struct{ cache.Informer }{informer}, err
}

func TestG2ACacheOfAnUnknownShapeWakesToo(t *testing.T) {
	r := newRig(t)
	r.options.NewCache = func(config *rest.Config, options cache.Options) (cache.Cache, error) {
		c, err := cache.New(config, options)
		return opaque{c, c}, err
	}
	r.start(func(b *builder) {
		b.Reconcile(r.showsID(&corev1.ServiceAccount{})).Cleanup(belay.Step("Input", r.deleteIfThere("input", &corev1.ServiceAccount{})))
	})
	w := r.widget("w")
	r.await(w, belaytest.Waiting, "NotFound")
	input := r.account("input")
	r.awaitWatched(w, input)
	r.delete(w)
	r.awaitGone(input)
}

func TestG2ReadYourWritesConsistencyLeavesTheCacheOn(t *testing.T) {
	r := newRig(t)
	r.options.Client.Cache = &client.CacheOptions{}
	option := reflect.ValueOf(r.options.Client.Cache).Elem().FieldByName("EnableReadYourWritesConsistency")
	if !option.IsValid() {
		t.Skip("this controller-runtime has no such option")
	}
	option.Set(reflect.ValueOf(ptr.To(true)))
	kinds := []client.Object{
		&corev1.ServiceAccount{}, &corev1.Service{}, &corev1.Pod{}, &corev1.PodTemplate{}, &corev1.LimitRange{},
		&corev1.ResourceQuota{}, &corev1.PersistentVolumeClaim{}, &corev1.ReplicationController{},
	}
	r.reconcile(func(ctx context.Context, c belay.Client, _ *Widget) (err error) {
		for _, obj := range kinds {
			err = errors.Join(err, client.IgnoreNotFound(c.Get(ctx, r.key("absent"), obj)))
		}
		return err
	})
	r.awaitReady(r.widget("w"))
	r.Expect(r.tap.Calls("get ", "absent")).To(BeEmpty())
}

func byName(obj client.Object) []string { return []string{obj.GetName()} }

func TestG8AnEmptyListByAnIndexOfTheManagersIsConfirmed(t *testing.T) {
	t.Parallel()
	eachCache(t, func(r *rig) {
		r.account("other")
		r.manager(func(mgr ctrl.Manager) error {
			return errors.Join(
				mgr.GetFieldIndexer().IndexField(r.ctx, &corev1.ServiceAccount{}, "name", byName),
				belay.For[*Widget](mgr, r.name).Only(func(w *Widget) bool { return w.Namespace == r.ns }).
					Steps(belay.Step("List", func(ctx context.Context, c belay.Client, w *Widget) error {
						var list corev1.ServiceAccountList
						err := c.List(ctx, &list, client.InNamespace(r.ns), client.MatchingFields{"name": "absent"})
						w.Status.Count = len(list.Items)
						return err
					})).Complete())
		})
		w := r.widget("w")
		r.awaitReady(w)
		r.Expect(r.get(w).Status.Count).To(BeZero())
	})
}

func TestG2OneIndexNameHasOneFunction(t *testing.T) {
	r := newRig(t)
	byLabel := func(key string) client.IndexerFunc {
		return func(obj client.Object) []string { return []string{obj.GetLabels()[key]} }
	}
	r.manager(func(mgr ctrl.Manager) error {
		var n atomic.Int64
		declare := func(values client.IndexerFunc) error {
			return belay.For[*Widget](mgr, fmt.Sprint(r.name, n.Add(1))).Only(func(*Widget) bool { return false }).
				Index(&corev1.ServiceAccount{}, "team", values).Reconcile(succeed).Complete()
		}
		team := byLabel("team")
		r.Expect(declare(team)).To(Succeed())
		r.Expect(declare(team)).To(Succeed())
		r.Expect(declare(byLabel("squad"))).To(MatchError(ContainSubstring("another function")))
		return nil
	})
}

func TestG7AMergePatchBringsBackNoFinalizer(t *testing.T) {
	r := newRig(t)
	shared := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: r.ns, Name: "shared", Finalizers: []string{"example.com/theirs"}}}
	r.create(shared)
	r.reconcile(func(ctx context.Context, c belay.Client, _ *Widget) error {
		var a corev1.ServiceAccount
		if err := c.Get(ctx, r.key("shared"), &a); err != nil {
			return err
		}
		if r.passes.Load() == 0 {
			r.patch(shared, `{"metadata":{"finalizers":null}}`)
		}
		before := a.DeepCopy()
		controllerutil.AddFinalizer(&a, "example.com/ours")
		return c.Patch(ctx, &a, client.MergeFrom(before))
	})
	r.ticking(r.isReady(r.widget("w")))
	r.Expect(r.api.Get(r.ctx, r.key("shared"), shared)).To(Succeed())
	r.Expect(shared.Finalizers).To(ConsistOf("example.com/ours"))
}
