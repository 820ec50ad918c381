package addon_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

func states(a *v1alpha1.Addon) (all []string) {
	for _, result := range a.Status.Preflight {
		all = append(all, fmt.Sprint(result.Name, " ", result.State))
	}
	return all
}

func TestAnInvalidSpecRestsUntilItIsEdited(t *testing.T) {
	w := newWorld(t)
	w.clock.Freeze()
	w.publish("1.0.0", configMap("a", "1"))
	w.put("/licence", "ok")
	a := w.addon("a", `preflight: [{name: licence, http: {url: $URL/licence}}, {name: version, kubernetesVersion: ">=1"},
  {name: prune, cel: {expression: "has(self.spec.prune)", message: prune must be on}}]`)
	w.expect(a).ToBeStalled(v1alpha1.ReasonPreflightFailed)
	w.says(a, "check prune: prune must be on")
	w.Expect(states(a)).To(Equal([]string{"licence Skipped", "version Passed", "prune Stalled"}))
	w.clock.Advance(30 * time.Minute)
	w.Consistently(func() []string { return w.tap.Calls("addons/status") }).Should(HaveLen(1))
	w.Expect(w.tap.Calls("version")).To(HaveLen(1))
	w.Expect(w.seen()).To(BeEmpty())
	w.Expect(w.errorLog()).To(BeEmpty())

	w.patch(a, "spec: {prune: true}") // the clock stands, so no timer can be what acts on this
	w.expect(a).ToBeReady()
	w.Expect(states(a)).To(Equal([]string{"licence Passed", "version Passed", "prune Passed"}))
}

func TestAFailedCheckEndsReadyTouchesNothingAndBlocksNoDeletion(t *testing.T) {
	w := newWorld(t)
	w.publish("1.0.0", configMap("a", "1"))
	a := w.addon("a", "{deletionPolicy: Delete, prune: true, preflight: [{name: gate, object: {apiVersion: v1, kind: ConfigMap, name: gate}}]}")
	w.expect(a).ToWaitFor("configmaps/" + w.ns + "/gate")
	gate := w.create(configMap("gate", ""))
	w.expect(a).ToBeReady()

	w.Delete(gate)
	w.expect(a).ToWaitFor("check gate")
	w.publish("2.0.0", configMap("b", "1"))
	w.patch(a, "spec: {version: 2.0.0}")
	w.Eventually(testbed.Latest(w, a)).Should(HaveField("Status.ObservedGeneration", a.Generation))
	w.Expect([]string{w.value("a")(), w.value("b")()}).To(Equal([]string{"1", "absent"}))

	w.Delete(a)
	w.expect(a).ToBeGone()
	w.Expect(w.value("a")()).To(Equal("absent"))
}

func TestPrerequisitesAreAwaitedByWatch(t *testing.T) {
	w := newWorld(t)
	w.publish("1.0.0", configMap("a", "1"))
	a := w.addon("a", `preflight:
- {name: api, api: {apiVersion: $NS.example.com/v1, kind: Widget}}
- {name: builtin, api: {apiVersion: apps/v1, kind: Deployment}}
- {name: version, kubernetesVersion: ">=1.20"}`)
	w.expect(a).ToWaitFor("the kind Widget")
	w.Expect(states(a)).To(Equal([]string{"api Waiting", "builtin Passed", "version Passed"}))
	w.clock.Freeze()
	w.create(w.crd())
	w.expect(a).ToBeReady()

	w.Eventually(func() error { return w.API.Create(w.ctx, w.object(w.widget())) }).Should(Succeed())
	w.patch(a, "spec: {preflight: [{name: up, object: {apiVersion: $NS.example.com/v1, kind: Widget, name: w, condition: Up}}]}")
	w.expect(a).ToWaitFor("Up=True")
	w.patch(w.object(w.widget()), `status: {conditions: [{type: Up, status: "True"}]}`)
	w.expect(a).ToBeReady()
	w.Expect(w.errorLog()).To(BeEmpty())
}

func TestAddonsWaitForEachOtherAndACycleIsNamed(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"a", "b"} {
		w.put("/packages/"+name+"/1/manifest.yaml", configMap(name, "1"))
	}
	a := w.addon("a", `{package: a, version: "1", preflight: [{name: needs, addon: $NS-b}]}`)
	w.expect(a).ToWaitFor("addons.belay.dev/" + w.ns + "-b")
	b := w.addon("b", `{package: b, version: "1", preflight: [{name: needs, addon: $NS-a}]}`)
	w.says(a, "DependencyCycle", "$NS-a -> $NS-b -> $NS-a")
	w.patch(b, "spec: {preflight: null}")
	w.expect(a).ToBeReady()
}

func TestEachFailureGetsItsResponse(t *testing.T) {
	w := newWorld(t)
	w.put("/no", `{"ok": false}`)
	const gone = "object: {apiVersion: v1, kind: Secret, name: gone}"
	for i, tc := range []struct{ check, state, says string }{
		{`kubernetesVersion: "<1.0"`, "Waiting", "the cluster has 1."},
		{`kubernetesVersion: soon`, "Stalled", "is not a range"},
		{`cel: {expression: "self.("}, onFailure: Retry`, "Stalled", "InvalidCheck"},
		{`cel: {expression: "1"}`, "Stalled", "true or false"},
		{`cel: {expression: "self.spec.nope"}`, "Stalled", "no such key"},
		{`cel: {expression: "false"}, onFailure: Wait`, "Waiting", "does not hold"},
		{gone + ", onFailure: Stall", "Stalled", "not found"},
		{gone + ", onFailure: Retry", "Retrying", "not found"},
		{"object: {apiVersion: none.example.com/v1, kind: None, name: x}", "Waiting", "install its CRD"},
		{`http: {url: $URL/missing}`, "Retrying", "404"},
		{`http: {url: $URL/missing}, onFailure: Stall`, "Stalled", "404"},
		{`http: {url: $URL/no, expect: body.ok}, onFailure: Wait`, "Waiting", "does not meet"},
		{`http: {url: $URL/no, capture: {all: body}}`, "Retrying", "must give a string"},
		{`http: {url: $URL/no, secretRef: {namespace: $NS, name: login}}`, "Waiting", "secrets/$NS/login"},
	} {
		a := w.addon(fmt.Sprint(i), "preflight: [{name: c, "+tc.check+"}]")
		w.says(a, tc.says)
		w.Expect(states(testbed.Read(w, a))).To(Equal([]string{"c " + tc.state}), tc.check)
	}
}

func TestTheKubernetesVersionIsLookedAtEachInterval(t *testing.T) {
	w := newWorld(t)
	w.expect(w.addon("a", `{interval: 2m, preflight: [{name: v, kubernetesVersion: ">=99"}]}`)).ToWaitFor("Kubernetes >=99")
	w.settle()
	w.clock.Advance(2 * time.Minute)
	w.Eventually(func() []string { return w.tap.Calls("version") }).Should(HaveLen(1))
}

func TestACheckThatAShutdownInterruptsKeepsItsLastResult(t *testing.T) {
	w := newWorld(t)
	w.publish("1.0.0", configMap("a", "1"))
	w.put("/licence", "ok")
	a := w.addon("a", "preflight: [{name: licence, http: {url: $URL/licence}}]")
	w.expect(a).ToBeReady()

	var asked atomic.Bool
	w.handle("/licence", func(_ http.ResponseWriter, r *http.Request) {
		asked.Store(true)
		<-r.Context().Done()
	})
	w.Eventually(ticking(w, asked.Load)).Should(BeTrue())
	w.stop()
	w.Expect(states(testbed.Read(w, a))).To(Equal([]string{"licence Passed"}))
}

func TestAnHTTPCheckObeysRetryAfter(t *testing.T) {
	for _, onFailure := range []string{"Retry", "Wait"} {
		t.Run(onFailure, func(t *testing.T) {
			w := newWorld(t)
			w.clock.Freeze()
			w.publish("1.0.0", configMap("a", "1"))
			w.handle("/quota", func(rw http.ResponseWriter, _ *http.Request) {
				rw.Header().Set("Retry-After", "300")
				rw.WriteHeader(http.StatusTooManyRequests)
			})
			a := w.addon("a", "preflight: [{name: quota, http: {url: $URL/quota}, onFailure: "+onFailure+"}]")
			w.says(a, "429")
			w.put("/quota", "ok")
			w.clock.Advance(290 * time.Second)
			w.Consistently(w.seen).Should(HaveLen(1))
			w.Eventually(ticking(w, w.value("a"))).Should(Equal("1"))
		})
	}
}

func TestAnHTTPCheckLogsInCapturesAndLeaksNothing(t *testing.T) {
	w := newWorld(t)
	w.publish("1.0.0", configMap("a", "1"))
	server := httptest.NewTLSServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer hush-right" {
			rw.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprint(rw, `{"seats": 5, "tier": "gold", "key": "hush-body"}`)
	}))
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	login := w.create(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {token: hush-wrong, ca.crt: %q}}", ca))
	check := func(expect string) string {
		return fmt.Sprintf(`{preflight: [{name: licence, http: {url: "%s/?key=hush-query", secretRef: {namespace: $NS, name: login},
  expect: %q, capture: {tier: body.tier, seats: body.seats}}}]}`, server.URL, expect)
	}
	a := w.addon("a", check("timestamp(body.key) > timestamp(0)"))
	discreet := func() {
		status, err := json.Marshal(testbed.Read(w, a).Status)
		w.Expect(err).NotTo(HaveOccurred())
		w.Expect(string(status)).NotTo(ContainSubstring("hush"))
	}
	w.says(a, "403")
	discreet()
	w.patch(login, `stringData: {token: "hush-right\n"}`)
	w.says(a, "cannot be evaluated")
	discreet()
	w.patch(a, "spec: "+check("status == 200 && body.seats >= 3"))
	w.expect(a).ToBeReady()
	w.Expect(a.Status.Preflight[0].Captured).To(Equal(map[string]string{"tier": "gold", "seats": "5"}))
	discreet()
	w.Expect(w.errorLog()).NotTo(BeEmpty())
	w.Expect(w.logged("hush")).To(BeEmpty())
}

func TestTheAPIServerRefusesWhatCanNeverWork(t *testing.T) {
	w := newWorld(t)
	for spec, why := range map[string]string{
		"source: {url: $URL, path: x}":             "exactly one",
		"source: {url: 'http://me:pw@127.0.0.1/'}": "no user or password",
		"source: {url: 'git::x'}":                  "http or https",
		"package: ../x":                            "spec.package",
		"version: ..":                              "spec.version",
		"interval: 0s":                             "at least 1s",
		"preflight: [{name: a}]":                   "exactly one",
		"preflight: [{name: a, addon: x}, {name: a, addon: z}]": "Duplicate",
	} {
		w.Expect(w.API.Create(w.ctx, w.newAddon("a", spec))).To(MatchError(ContainSubstring(why)))
	}
}

func TestAnObjectThatSomeoneElseMadeAnewDuringAFailedCheckIsRefused(t *testing.T) {
	w := newWorld(t)
	w.publish("1.0.0", configMap("a", "1"))
	gate := w.create(configMap("gate", ""))
	a := w.addon("a", "preflight: [{name: gate, object: {apiVersion: v1, kind: ConfigMap, name: gate}}]")
	w.expect(a).ToBeReady()
	w.Delete(gate)
	w.expect(a).ToWaitFor("check gate")

	w.Expect(w.API.Delete(w.ctx, w.object(configMap("a", "")))).To(Succeed())
	w.create(configMap("a", "theirs"))
	w.create(configMap("gate", ""))
	w.says(a, "OwnedByOther")
	w.Expect(w.value("a")()).To(Equal("theirs"))
}
