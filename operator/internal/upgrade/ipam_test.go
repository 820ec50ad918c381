package upgrade

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/ipam"
	"github.com/belay-k8s/belay/operator/internal/sim/infoblox"
)

func TestAddresses(t *testing.T) {
	t.Parallel()
	const ns = "machines"
	grid := infoblox.Start(infoblox.Options{Networks: []string{"10.3.0.0/30", "10.3.1.0/24", "10.3.2.0/24"}})
	t.Cleanup(grid.Close)
	instance, login := grid.Instance("grid", ns)
	r := testbed.Restore(t, cp, format1+"ipam.yaml", func(obj *unstructured.Unstructured) {
		if obj.GetKind() == "InfobloxInstance" {
			obj.Object["spec"].(map[string]any)["port"] = instance.Spec.Port
		}
	})
	testbed.Create(r, login)
	grid.Load(testbed.ReadYAML[[]infoblox.Record](r, format1+"grid.yaml")...)
	r.At(testbed.Outage)
	start(t, r, ipam.Setup, ipam.Options{Namespace: ns})

	pools := []string{"IPPool", "GlobalIPPool", "InfobloxIPPool"}
	// each names one object for each kind of pool.
	each := func(kind, name string) []string {
		return []string{kind + "/ippool-" + name, kind + "/globalippool-" + name, kind + "/infobloxippool-" + name}
	}
	const claim, address = "IPAddressClaim", "IPAddress"
	addresses := func() map[string]string {
		var list ipamv1.IPAddressList
		r.Expect(r.API.List(t.Context(), &list, client.InNamespace(ns))).To(Succeed())
		all := map[string]string{}
		for _, a := range list.Items {
			all[a.Name] = a.Spec.Address
		}
		return all
	}

	t.Log("An intent leads to the record that was made for it, or else to one new record. A release goes on.")
	r.Become("Ready", "IPAddressClaim/unanswered", "IPAddressClaim/intent")
	r.Become("Gone", "IPAddressClaim/releasing", "IPAddress/releasing")
	r.Expect(addresses()).To(HaveKeyWithValue("unanswered", "10.3.2.4"))
	r.Expect(grid.Records()).To(ConsistOf(
		"infobloxippool-bound 10.3.0.1", "infobloxippool-paused 10.3.0.2", "infobloxippool-holder 10.3.1.1", "shared.example.test 10.3.2.1 10.3.2.2",
		"unanswered.example.test "+addresses()["unanswered"], "intent.example.test "+addresses()["intent"]))

	t.Log("No address moves or is handed out again, and what is in use is held.")
	r.StayAsStored(slices.Concat(
		each(claim, "bound"), each(claim, "paused"), each(claim, "waiting"), each(claim, "holder"),
		each(address, "bound"), each(address, "paused"), each(address, "holder"),
		testbed.Named("ready", pools...), testbed.Named("stalled", pools...), testbed.Named("held", pools...), testbed.Named("paused", pools...),
		[]string{"InfobloxInstance/ready", "InfobloxInstance/held", "IPAddressClaim/overdue", "IPAddressClaim/in-grace", "IPAddressClaim/after-grace"},
	)...)
	r.At(9 * time.Minute)
	r.StayAsStored("IPAddressClaim/in-grace", "IPAddress/in-grace", "IPAddressClaim/after-grace")
	r.PassDeadline("NotFound", "InfobloxInstance", "InfobloxIPPool")

	t.Log("A grace period ends, and so does a pause. Each address goes to the claim that waited for it.")
	r.Become("Gone", "IPAddressClaim/in-grace")
	r.Resume("NotFound", "InfobloxInstance", "InfobloxIPPool")
	r.Unannotate(clusterv1.PausedAnnotation, each(claim, "paused")...)
	r.End("Gone", each(claim, "paused")...)
	r.End("Ready", append(each(claim, "waiting"), "IPAddressClaim/after-grace")...)
	for name, ip := range map[string]string{
		"ippool-bound": "10.1.0.1", "ippool-waiting": "10.1.0.2", "after-grace": "10.1.4.1",
		"globalippool-bound": "10.2.0.1", "globalippool-waiting": "10.2.0.2",
		"infobloxippool-bound": "10.3.0.1", "infobloxippool-waiting": "10.3.0.2",
	} {
		r.Expect(addresses()).To(HaveKeyWithValue(name, ip))
	}

	t.Log("Pools go on once they are resumed or mended.")
	r.Unannotate(belay.AnnotationPaused, "IPPool/paused", "GlobalIPPool/paused")
	r.Patch(`{"spec":{"addresses":["10.1.2.1"]}}`, "IPPool/stalled")
	r.Patch(`{"spec":{"addresses":["10.2.2.1"]}}`, "GlobalIPPool/stalled")
	r.Patch(`{"spec":{"subnets":[{"cidr":"10.3.1.0/24"}]}}`, "InfobloxIPPool/stalled")
	late, lateLogin := grid.Instance("late", ns)
	testbed.Create(r, lateLogin)
	testbed.Create(r, late)
	testbed.Create(r, &v1alpha1.IPPool{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "late"}, Spec: v1alpha1.IPPoolSpec{Addresses: []string{"10.1.5.1"}, Prefix: 16}})
	mended := slices.Concat(testbed.Named("paused", pools...), testbed.Named("stalled", pools...), []string{
		"InfobloxIPPool/waiting", "InfobloxIPPool/overdue", "InfobloxInstance/waiting", "InfobloxInstance/overdue", "InfobloxInstance/paused", "IPAddressClaim/overdue",
	})
	r.End("Ready", mended...)

	t.Log("The marks in a shared record tell its owners apart.")
	r.Remove("IPAddressClaim/shared-1")
	r.End("Gone", "IPAddressClaim/shared-1")
	r.Expect(grid.Records()).To(ContainElement("shared.example.test 10.3.2.2"))

	t.Log("In the end nothing is left, in the cluster or in the grid.")
	rest := slices.Concat(mended, each(claim, "bound"), each(claim, "waiting"), each(claim, "holder"), testbed.Named("ready", pools...), []string{
		"IPAddressClaim/shared-2", "IPAddressClaim/intent", "IPAddressClaim/unanswered", "IPAddressClaim/after-grace", "IPPool/grace", "InfobloxIPPool/dns", "InfobloxInstance/ready",
	})
	r.Remove(rest...)
	r.End("Gone", slices.Concat(rest, testbed.Named("held", pools...), []string{"InfobloxInstance/held"})...)
	r.Expect(addresses()).To(BeEmpty())
	r.Expect(grid.Records()).To(BeEmpty())
}
