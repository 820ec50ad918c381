package main

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// addon: a package is installed, upgraded with a prune, healed and deleted, and each time just its objects exist.
func addon(ctx context.Context, setup *life) *workload {
	const ns = "addon"
	setup.create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ns}})

	names := func(l *life) (kept, pruned, added string) {
		return l.name + "-kept", l.name + "-pruned", l.name + "-added"
	}
	objects := func(l *life) (*v1alpha1.Addon, *corev1.ConfigMap) {
		kept, pruned, added := names(l)
		const manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}}"
		repository := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: l.name}, Data: map[string]string{
			"stable":                           "manifests: [{version: 1.0.0}]",
			"packages_app_1.0.0_manifest.yaml": fmt.Sprintf(manifest, kept, pruned),
			"packages_app_2.0.0_manifest.yaml": fmt.Sprintf(manifest, kept, added),
		}}
		addon := &v1alpha1.Addon{ObjectMeta: metav1.ObjectMeta{Name: l.name}, Spec: v1alpha1.AddonSpec{
			Source:  v1alpha1.AddonSource{ConfigMap: &v1alpha1.NamespacedName{Namespace: ns, Name: l.name}},
			Package: "app", TargetNamespace: ns, Prune: true, DeletionPolicy: v1alpha1.AddonDelete,
		}}
		return addon, repository
	}
	stillbirth := func(ctx context.Context, l *life) {
		addon, repository := objects(l)
		l.create(ctx, repository)
		l.abort(ctx, addon)
		l.remove(ctx, repository)
	}

	live := func(ctx context.Context, l *life) {
		kept, pruned, added := names(l)
		addon, repository := objects(l)
		installed := func(names ...string) {
			l.exactly(ctx, names, &corev1.ConfigMapList{}, client.InNamespace(ns), client.MatchingLabels{v1alpha1.AddonLabel: l.name})
		}
		l.create(ctx, addon, repository)
		l.twice(func() {
			l.ready(ctx, addon, &addon.Status.Conditions)
			installed(kept, pruned)
		})

		l.until(ctx, "upgrading", func() error {
			return l.client.Patch(ctx, addon, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"version":"2.0.0"}}`)))
		})
		l.ready(ctx, addon, &addon.Status.Conditions)
		installed(kept, added)

		lost := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: kept}}
		l.until(ctx, "deleting one of its objects", func() error { return client.IgnoreNotFound(l.client.Delete(ctx, lost)) })
		l.until(ctx, "that object is made again", func() error { return l.get(ctx, lost) })

		l.remove(ctx, addon, repository)
		installed()
	}
	return &workload{
		controller: ns, live: live, stillbirth: stillbirth, workers: 3,
		audit: func(ctx context.Context, l *life) { l.none(ctx, ns, &v1alpha1.AddonList{}, &corev1.ConfigMapList{}) },
	}
}
