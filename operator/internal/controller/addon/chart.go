package addon

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/addon/render"
)

// maxRenders bounds a chart whose lookups depend on the answers to earlier ones.
const maxRenders = 10

// chart returns what the chart is rendered with. The salt goes into the release's ID, so that someone who may read
// only the Addon cannot guess its Secrets from that ID.
func (p *pass) chart(ctx context.Context) (chart *render.Chart, salt string, _ error) {
	source := p.addon.Spec.Source.Helm
	chart = &render.Chart{Release: cmp.Or(source.ReleaseName, p.addon.Name), Namespace: p.targetNamespace(), Found: map[render.Lookup][]byte{}}
	if source.Values != nil {
		chart.Values = append(chart.Values, render.Values{From: "source.helm.values", Data: source.Values.Raw})
	}
	for _, ref := range source.ValuesFrom {
		var secret corev1.Secret
		if err := p.needInput(ctx, ref.NamespacedName, &secret); err != nil {
			return nil, "", err
		}
		data, ok := secret.Data[ref.Key]
		if !ok {
			return nil, "", belay.Wait(v1alpha1.ReasonInvalidHTTPSecret, "waiting for %s to have the key %s", belay.Ref(p.c, &secret), ref.Key)
		}
		salt += string(secret.UID)
		chart.Values = append(chart.Values, render.Values{From: ref.Key + " of " + belay.Ref(p.c, &secret), TargetPath: ref.TargetPath, Data: data, Secret: true})
	}
	return chart, salt, nil
}

// renderChart tells a chart about the cluster, as far as it asks.
func (p *pass) renderChart(ctx context.Context, request render.Request, r *release) (result render.Result, err error) {
	chart := request.Chart
	chart.Revision, chart.Now = int(r.Revision), p.c.Now().Unix()
	if chart.KubeVersion, err = p.kubernetesVersion(ctx); err != nil {
		return result, err
	}
	for asked, renders := false, 0; renders < maxRenders; renders++ {
		if result, err = render.Build.Run(ctx, request); err != nil {
			return result, err
		}
		settled := result.Needs.Met()
		if len(result.Generated) > 0 && !asked {
			if r.stored, err = p.storedValues(ctx); err != nil {
				return result, err
			}
			asked, chart.Generated, settled = true, r.stored, settled && len(r.stored) == 0
		}
		if settled {
			r.generated, r.renewAt = result.Generated, result.RenewAt
			r.confidential = len(r.generated)+len(chart.Found)+len(p.addon.Spec.Source.Helm.ValuesFrom) > 0
			return p.withStore(result)
		}
		if err := p.supply(ctx, chart, result.Needs); err != nil {
			return result, err
		}
	}
	return result, belay.Stall(v1alpha1.ReasonInvalidManifest, "the chart still looks up new objects after %d renders", maxRenders)
}

// supply gives a chart the facts that its last render asked for.
func (p *pass) supply(ctx context.Context, chart *render.Chart, needs render.Needs) error {
	if needs.APIVersions {
		groups, lists, err := p.discovery.ServerGroupsAndResources()
		if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
			return err
		}
		for _, group := range groups {
			for _, version := range group.Versions {
				chart.APIVersions = append(chart.APIVersions, version.GroupVersion)
			}
		}
		for _, list := range lists {
			for _, resource := range list.APIResources {
				chart.APIVersions = append(chart.APIVersions, list.GroupVersion+"/"+resource.Kind)
			}
		}
	}
	for _, l := range needs.Lookups {
		obj, list := blank(schema.FromAPIVersionAndKind(l.APIVersion, l.Kind), l.Namespace, l.Name), &unstructured.UnstructuredList{}
		var found json.Marshaler = obj
		var err error
		if l.Name != "" {
			err = p.as.Get(ctx, client.ObjectKeyFromObject(obj), obj, belay.Live(), belay.Untracked())
		} else {
			list.SetGroupVersionKind(schema.FromAPIVersionAndKind(l.APIVersion, l.Kind+"List"))
			found, err = list, p.as.List(ctx, list, client.InNamespace(l.Namespace), belay.Live(), belay.Untracked())
		}
		if chart.Found[l] = nil; err == nil {
			chart.Found[l], err = found.MarshalJSON()
		}
		if client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
			return fmt.Errorf("the chart's lookup: %w", err)
		}
	}
	return nil
}

// store is the Secret that keeps a chart's random values. It is applied as a part of the package, before any that uses them.
func (p *pass) store() *corev1.Secret {
	return &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: p.targetNamespace(), Name: "belay-addon-" + p.addon.Name},
		Type:       storeType,
	}
}

const storeType = "belay.dev/generated-values"

func (p *pass) storedValues(ctx context.Context) (map[string][]byte, error) {
	store := p.store()
	err := p.as.Get(ctx, client.ObjectKeyFromObject(store), store)
	return store.Data, client.IgnoreNotFound(err)
}

func (p *pass) withStore(result render.Result) (render.Result, error) {
	if len(result.Generated) == 0 {
		return result, nil
	}
	store := p.store()
	store.Data = result.Generated
	text, err := json.Marshal(store)
	result.Objects = append(result.Objects, render.Object{From: "the chart's generated values", JSON: text})
	return result, err
}

// stillGood reports whether a release's generated values still stand: another leader may have stored others, and certificates expire.
func (p *pass) stillGood(ctx context.Context, r *release) (bool, error) {
	if len(r.generated) == 0 {
		return true, nil
	}
	if !r.renewAt.IsZero() && !p.c.Now().Before(r.renewAt) {
		return false, nil
	}
	stored, err := p.storedValues(ctx)
	return stored == nil || maps.EqualFunc(stored, r.stored, bytes.Equal) || maps.EqualFunc(stored, r.generated, bytes.Equal), err
}

// helmRevision returns the last revision of a release that helm installed, or zero.
func (p *pass) helmRevision(ctx context.Context, name string) (last int64, _ error) {
	records := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
	err := p.as.List(ctx, records, client.InNamespace(p.targetNamespace()), client.MatchingLabels{"owner": "helm", "name": name}, belay.Live(), belay.Untracked())
	for _, record := range records.Items {
		revision, _ := strconv.ParseInt(record.Labels["version"], 10, 32)
		last = max(last, revision)
	}
	return last, err
}
