package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/sim/deploy"
)

var cp *belaytest.ControlPlane

const beTheOperator = "BELAY_TEST_RUN_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(beTheOperator) != "" {
		main()
		return
	}
	if err := os.Setenv(beTheOperator, "1"); err != nil { // for the processes that tests start
		panic(err)
	}
	belaytest.Main(m, &cp, belaytest.Options{CRDPaths: []string{"../../../config/crd"}})
}

func TestBadFlagsAreNamed(t *testing.T) {
	g := NewWithT(t)
	for args, want := range map[string]string{
		"":                              "--controllers is required",
		"--controllers=network,storage": `"storage" is not one of`,
		"--controllers=network extra":   `unexpected argument "extra"`,
		"--controllers=network --watch-namespaces=a,":        `--watch-namespaces: ""`,
		"--controllers=network --webhook-port=70000":         "not a port",
		"--controllers=network,ipam --shard-ring=a":          "ipam cannot be sharded",
		"--controllers=addon --shard-name=a":                 "--shard-name needs",
		"--controllers=addon --shard-ring=a --shard-label=b": "not both",
		"--controllers=addon --print-finalizer-policy=v2":    "neither v1 nor v1beta1",
		"--controllers=network --unknown":                    "-unknown",
	} {
		_, err := parseFlags(strings.Fields(args), io.Discard)
		g.Expect(err).To(MatchError(ContainSubstring(want)), args)
	}
}

// flagsThatTheChartSets are no values of their own, since other objects of the chart must agree with them.
var flagsThatTheChartSets = strings.Fields(`controllers kubeconfig version print-finalizer-policy leader-elect leader-election-namespace
	metrics-bind-address health-probe-bind-address webhook-port webhook-cert-dir shard-label shard-ring shard-name in-place-of
	autoscaler-bind-address autoscaler-cert-dir autoscaler-insecure`)

func TestThePolicyIsPrintedWithNoClusterInPlaceOfOtherProviders(t *testing.T) {
	manifest, err := exec.CommandContext(t.Context(), os.Args[0], "--controllers=ipam", "--in-place-of=in-cluster", "--print-finalizer-policy=v1").Output()
	g := NewWithT(t)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.ReadFile("../../../config/policy/ipam.yaml")).To(Equal(manifest))
}

func TestAnEndpointForTracesMustBeAURL(t *testing.T) {
	for _, endpoint := range []string{"127.0.0.1:4318", "localhost:4318"} {
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
		NewWithT(t).Expect(newExporter(t.Context())).Error().To(MatchError(ContainSubstring("give a URL")))
	}
}

func TestEveryFlagIsInTheManualAndTheChart(t *testing.T) {
	g := NewWithT(t)
	var help strings.Builder
	_, err := parseFlags([]string{"--help"}, &help)
	g.Expect(err).To(MatchError(flag.ErrHelp))
	g.Expect(help.String()).To(ContainSubstring("-controllers"))
	manual, err := os.ReadFile("../../../docs/operator.md")
	g.Expect(err).NotTo(HaveOccurred())
	schema, err := os.ReadFile(manifests + "/chart/values.schema.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	for line := range strings.Lines(help.String()) {
		if strings.HasPrefix(line, "  -") {
			name := strings.Fields(line)[0][1:]
			g.Expect(string(manual)).To(ContainSubstring("`--%s`", name))
			g.Expect(strings.Contains(string(schema), " "+name+": ") || slices.Contains(flagsThatTheChartSets, name)).To(BeTrue(), "the chart's schema lacks %s", name)
		}
	}
}

func TestOperatorServesItsNamespacesAsLeader(t *testing.T) {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(time.Minute)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	config, err := cp.UserKubeconfig("operator")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.WriteFile(kubeconfig, config, 0o600)).To(Succeed())
	for _, role := range []string{"network", "leader-election"} {
		g.Expect(cp.Grant(t.Context(), "operator", "../../../config/rbac/"+role+"/role.yaml")).To(Succeed())
	}
	served, ignored := cp.Namespace(t), cp.Namespace(t)
	metrics, probes := freeAddress(t), freeAddress(t)
	ctx := t.Context()
	operator := exec.CommandContext(ctx, os.Args[0],
		"--controllers=network", "--watch-namespaces=default,"+served, "--leader-election-namespace="+served,
		"--metrics-insecure", "--metrics-bind-address="+metrics, "--health-probe-bind-address="+probes,
	)
	var traces atomic.Pointer[string]
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		traces.CompareAndSwap(nil, new(req.URL.Path+" "+string(body)))
	}))
	defer collector.Close()
	operator.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_SERVICE_NAME=renamed")
	operator.Stderr = t.Output()
	g.Expect(operator.Start()).To(Succeed())
	t.Cleanup(func() { _ = operator.Wait() }) // if the test ends early, its context kills the operator

	scheme := runtime.NewScheme()
	g.Expect(v1alpha1.AddToScheme(scheme)).To(Succeed())
	g.Expect(coordinationv1.AddToScheme(scheme)).To(Succeed())
	c, err := client.New(cp.Config, client.Options{Scheme: scheme})
	g.Expect(err).NotTo(HaveOccurred())
	observed := func(namespace string) (int64, error) {
		var check v1alpha1.NetworkCheck
		err := c.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "check"}, &check)
		return check.Status.ObservedGeneration, err
	}
	for _, namespace := range []string{ignored, served} {
		g.Expect(c.Create(ctx, &v1alpha1.NetworkCheck{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "check"}})).To(Succeed())
	}
	g.Eventually(observed).WithArguments(served).Should(BeEquivalentTo(1))
	g.Expect(observed(ignored)).To(BeEquivalentTo(-1))

	g.Eventually(get).WithArguments(ctx, probes+"/healthz").Should(Equal("ok"))
	g.Eventually(get).WithArguments(ctx, probes+"/readyz").Should(Equal("ok"))
	g.Eventually(get).WithArguments(ctx, metrics+"/metrics").Should(ContainSubstring("belay_"))

	g.Expect(operator.Process.Signal(syscall.SIGTERM)).To(Succeed())
	g.Expect(operator.Wait()).To(Succeed())
	g.Expect(traces.Load()).To(HaveValue(And(HavePrefix("/v1/traces "), ContainSubstring("renamed"), ContainSubstring("NetworkCheck"))))
	var lease coordinationv1.Lease
	g.Expect(c.Get(t.Context(), client.ObjectKey{Namespace: served, Name: "belay-network"}, &lease)).To(Succeed())
	g.Expect(lease.Spec.HolderIdentity).To(HaveValue(BeEmpty()), "a standby need not wait for the Lease to run out")
}

func TestTracesGoNowhereUnlessTheVariablesSaySo(t *testing.T) {
	for variables, want := range map[string]string{
		"":                    "<nil> <nil>",
		"OTEL_SERVICE_NAME=a": "<nil> <nil>",
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1 OTEL_SDK_DISABLED=true":    "<nil> <nil>",
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1 OTEL_TRACES_EXPORTER=none": "<nil> <nil>",
		"OTEL_TRACES_EXPORTER=zipkin":                                              "use otlp or none",
		"OTEL_TRACES_EXPORTER=otlp OTEL_EXPORTER_OTLP_PROTOCOL=http/json":          "use http/protobuf or grpc",
	} {
		t.Run(variables, func(t *testing.T) {
			for variable := range strings.FieldsSeq(variables) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			NewWithT(t).Expect(fmt.Sprint(newExporter(t.Context()))).To(ContainSubstring(want))
		})
	}
}

func freeAddress(t testing.TB) string {
	address, err := deploy.FreeAddress(t.Context())
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return address
}

func get(ctx context.Context, address string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address, nil)
	if err != nil {
		return "", err
	}
	req.Close = true
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	return string(body), err
}
