package ipam_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/yaml"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/sim/infoblox"
)

func shipped[T any](w *world, file string) *T {
	data, err := os.ReadFile("../../../../config/webhook/" + file)
	w.Expect(err).NotTo(HaveOccurred())
	obj := new(T)
	w.Expect(yaml.UnmarshalStrict(data, obj)).To(Succeed())
	return obj
}

// startWithWebhooks plays cert-manager, whose issue renews the certificate, and the Service, which has no pods here.
// Rules and paths are as shipped.
func (w *world) startWithWebhooks() (config *admissionv1.ValidatingWebhookConfiguration, issue func() (bundle []byte)) {
	listener, err := new(net.ListenConfig).Listen(w.ctx, "tcp", "127.0.0.1:0")
	w.Expect(err).NotTo(HaveOccurred())
	port := listener.Addr().(*net.TCPAddr).Port
	w.Expect(listener.Close()).To(Succeed())
	dir := w.t.TempDir()
	issue = func() (bundle []byte) {
		bundle, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
		w.Expect(err).NotTo(HaveOccurred())
		w.Expect(os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600)).To(Succeed())
		w.Expect(os.WriteFile(filepath.Join(dir, "tls.crt"), bundle, 0o600)).To(Succeed())
		return bundle
	}

	config, service := shipped[admissionv1.ValidatingWebhookConfiguration](w, "webhooks.yaml"), shipped[corev1.Service](w, "service.yaml")
	bundle := issue()
	for i := range config.Webhooks {
		hook := &config.Webhooks[i]
		to := hook.ClientConfig.Service
		w.Expect(to).To(And(HaveField("Namespace", service.Namespace), HaveField("Name", service.Name)))
		hook.ClientConfig = admissionv1.WebhookClientConfig{URL: new(fmt.Sprintf("https://127.0.0.1:%d%s", port, *to.Path)), CABundle: bundle}
		hook.ObjectSelector = &metav1.LabelSelector{MatchLabels: w.labels()} // other tests share the server
	}
	config.Name = w.ns
	w.create(config)
	w.opts.Webhooks, w.manager.WebhookServer = true, webhook.NewServer(webhook.Options{Host: "127.0.0.1", Port: port, CertDir: dir})
	w.start()
	return config, issue
}

func TestTheShippedWebhooks(t *testing.T) {
	t.Parallel()
	w := newCluster(t, cp).withGrid(infoblox.Options{})
	config, issue := w.startWithWebhooks()

	local, remote := ipPool(w.ns, "local", "10.0.0.0/24"), gridPool(w.ns, "remote", w.instance.Name, "", large)
	global := &v1alpha1.GlobalIPPool{ObjectMeta: metav1.ObjectMeta{Name: w.ns}, Spec: local.Spec}
	w.create(w.secret, w.instance)
	for i, pool := range []client.Object{local, global, remote} {
		pool.SetLabels(w.labels())
		w.create(pool)
		w.bound(w.claim(fmt.Sprint("user-", i), pool))
	}
	tryDelete := func(obj client.Object) error { return w.client.Delete(w.ctx, obj, client.DryRunAll) }
	for obj, user := range map[client.Object]string{local: "/user-0", global: "/user-1", remote: "/user-2", w.instance: "/remote"} {
		w.Eventually(tryDelete).WithArguments(obj).Should(MatchError(MatchRegexp("in use by 1 object: .*" + user)))
	}

	tryPatch := func(obj client.Object, patch string) error {
		return w.client.Patch(w.ctx, obj, client.RawPatch("application/merge-patch+json", []byte(patch)), client.DryRunAll)
	}
	for i, pool := range []client.Object{local, global} {
		w.create(handMade(w.newClaim(fmt.Sprint("orphan-", i), pool), "10.0.0.99"))
		w.Expect(tryPatch(pool, `{"spec":{"gateway":"nowhere"}}`)).To(MatchError(ContainSubstring(`spec.gateway: "nowhere"`)))
		w.Expect(tryPatch(pool, `{"spec":{"excludedAddresses":["10.0.0.0/29"]}}`)).To(MatchError(ContainSubstring("leaves out 10.0.0.")))
		w.Expect(tryPatch(pool, `{"spec":{"excludedAddresses":["10.0.0.99"]}}`)).To(Succeed(), "an address with no claim holds nothing")
		w.Expect(tryPatch(pool, `{"spec":{"addressSpace":"other"}}`)).To(MatchError(ContainSubstring("cannot be changed")))
	}
	w.Expect(tryPatch(remote, `{"spec":{"subnets":[{"cidr":"10.7.0.0/24"}]}}`)).To(MatchError(ContainSubstring("leaves out 10.0.1.1")))
	w.Expect(tryPatch(remote, `{"spec":{"instance":{"name":"other"}}}`)).To(MatchError(ContainSubstring("cannot be changed")))
	invalid := ipPool(w.ns, "invalid", "10.0.0.2", "10.1.0.2")
	invalid.Labels = w.labels()
	w.Expect(w.client.Create(w.ctx, invalid)).To(MatchError(ContainSubstring("spec.addresses[1]")))

	for obj, annotation := range map[client.Object]string{global: "clusterctl.cluster.x-k8s.io/delete-for-move", remote: "ipam.cluster.x-k8s.io/skip-validate-delete-webhook"} {
		w.patch(obj, `{"metadata":{"annotations":{%q:""}}}`, annotation)
		w.Expect(tryDelete(obj)).To(Succeed())
	}

	// An authority that did not sign the certificate makes it fail open, until the renewed one is picked up.
	trust := func(bundle []byte) {
		for i := range config.Webhooks {
			config.Webhooks[i].ClientConfig.CABundle = bundle
		}
		w.Expect(w.client.Update(w.ctx, config)).To(Succeed())
	}
	stranger, _, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	w.Expect(err).NotTo(HaveOccurred())
	trust(stranger)
	w.Eventually(tryDelete).WithArguments(local).Should(Succeed())
	trust(issue())
	w.Eventually(tryDelete).WithArguments(local).Should(MatchError(ContainSubstring("in use")))
	w.delete(config)
}
