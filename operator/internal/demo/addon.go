package main

import (
	"context"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

func init() {
	scenes = append(scenes, scene{
		order:  20,
		title:  "Install an addon, with the right response to each failed check",
		played: "nothing",
		play:   playAddon,
	})
}

func playAddon(ctx context.Context, s *stage) {
	const ns, name, settings = "addons", "addon/guestbook", "configmap/guestbook"
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: ns, Name: name} }
	release := func(version string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: guestbook}, data: {release: " + version + "}}"
	}
	repository := &corev1.ConfigMap{ObjectMeta: named("repository"), Data: map[string]string{
		"stable":                                 "manifests: [{version: 1.1.0}]",
		"packages_guestbook_1.0.0_manifest.yaml": release("1.0.0"),
		"packages_guestbook_1.1.0_manifest.yaml": release("1.1.0"),
	}}
	s.create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ns}}, repository)
	follow(ctx, s, "addon", "", &v1alpha1.AddonList{}, func(a *v1alpha1.Addon) (string, string) { return describeConditions(a.Status.Conditions) })
	follow(ctx, s, "configmap", ns, &corev1.ConfigMapList{}, func(cm *corev1.ConfigMap) (string, string) { return cm.Data["release"], "" })

	s.act("The operator starts. An Addon's checks want a namespace of its own and a licence, and it has neither.")
	s.do(func() error {
		return s.cp.Grant(ctx, "belay-addon", filepath.Join(s.opts.config, "rbac", "addon-wide", "role.yaml"))
	})
	s.startOperator(ctx, "addon")
	addon := &v1alpha1.Addon{ObjectMeta: metav1.ObjectMeta{Name: "guestbook"}, Spec: v1alpha1.AddonSpec{
		Source:  v1alpha1.AddonSource{ConfigMap: &v1alpha1.NamespacedName{Namespace: ns, Name: repository.Name}},
		Package: "guestbook",
		Preflight: []v1alpha1.PreflightCheck{
			{Name: "namespace", CEL: &v1alpha1.CELCheck{Expression: "self.spec.targetNamespace != 'default'", Message: "set spec.targetNamespace"}},
			{Name: "licence", Object: &v1alpha1.ObjectCheck{APICheck: v1alpha1.APICheck{APIVersion: "v1", Kind: "Secret"}, Namespace: ns, Name: "licence"}},
		},
	}}
	s.create(ctx, addon)
	s.expect(ctx, name, "Stalled: PreflightFailed")

	s.act("The spec is corrected.")
	s.patch(ctx, addon, `{"spec":{"targetNamespace":"`+ns+`"}}`)
	s.expect(ctx, name, "Waiting: NotFound")

	s.act("The licence arrives.")
	s.create(ctx, &corev1.Secret{ObjectMeta: named("licence")})
	s.expect(ctx, settings, "1.1.0")
	s.expect(ctx, name, "Ready")

	s.act("Someone edits what was installed.")
	s.patch(ctx, &corev1.ConfigMap{ObjectMeta: named("guestbook")}, `{"data":{"release":"edited by hand"}}`)
	s.expect(ctx, settings, "edited")
	s.expect(ctx, settings, "1.1.0")

	s.act("The channel loses its newest entry.")
	s.patch(ctx, repository, `{"data":{"stable":"manifests: [{version: 1.0.0}]"}}`)
	s.expect(ctx, name, "Stalled: Downgrade")
}
