package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/jsonpath"
)

// A trial is one case, with a namespace of its own.
type trial struct {
	*WithT
	t         *testing.T
	namespace string
}

// begin starts a case that runs beside the others.
func begin(t *testing.T) *trial {
	t.Parallel()
	return beginAlone(t)
}

// beginAlone starts a case that would disturb the others, as a drain does. It must leave the nodes as it found them.
func beginAlone(t *testing.T) *trial {
	tr := &trial{WithT: NewWithT(t), t: t, namespace: "e2e-" + strings.ToLower(rand.Text()[:6])}
	tr.SetDefaultEventuallyTimeout(patience)
	tr.SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	tr.kubectl("create", "namespace", tr.namespace)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(describe(tr.namespace))
		}
		tr.kubectl("delete", "namespace", tr.namespace, "--wait=false")
	})
	tr.Eventually(tr.get("serviceaccount/default", "{.metadata.name}")).ShouldNot(BeEmpty()) // no pod is admitted before
	return tr
}

func describe(namespace string) string {
	objects, _ := output(command("kubectl", "get", "--namespace="+namespace, "--output=wide", "nodes,pods,belay"))
	warnings, _ := output(command("kubectl", "events", "--namespace="+namespace, "--types=Warning"))
	return objects + "\n\n" + warnings
}

// in returns the trial for another namespace.
func (tr *trial) in(namespace string) *trial { return &trial{tr.WithT, tr.t, namespace} }

func (tr *trial) must(cmd *exec.Cmd) string {
	tr.t.Helper()
	out, err := output(cmd)
	if err != nil {
		tr.t.Fatal(err)
	}
	return out
}

func (tr *trial) kubectl(args ...string) string {
	tr.t.Helper()
	return tr.must(command(append([]string{"kubectl", "--namespace=" + tr.namespace}, args...)...))
}

// apply applies a manifest, in which $NAMESPACE and $IMAGE are filled in. Its objects are deleted when the case ends.
func (tr *trial) apply(manifest string) {
	tr.t.Helper()
	manifest = strings.NewReplacer("$NAMESPACE", tr.namespace, "$IMAGE", image).Replace(manifest)
	kubectl := func(args ...string) {
		tr.t.Helper()
		cmd := command(append([]string{"kubectl", "--namespace=" + tr.namespace, "--filename=-"}, args...)...)
		cmd.Stdin = strings.NewReader(manifest)
		tr.must(cmd)
	}
	kubectl("apply")
	tr.t.Cleanup(func() {
		if !tr.t.Failed() { // or else they are evidence
			kubectl("delete", "--ignore-not-found", "--wait=false")
		}
	})
}

// why returns a function for Eventually that runs the release's kubectl belay why.
func (tr *trial) why(args ...string) func() string {
	return func() string {
		// It fails for an object that is not ready.
		out, _ := command(append([]string{released("kubectl-belay"), "why", "--namespace=" + tr.namespace}, args...)...).CombinedOutput()
		return string(out)
	}
}

// get returns a function for Eventually that prints a JSONPath of "resource/name", or of the list "resource" that the selectors narrow.
func (tr *trial) get(ref, path string, selectors ...string) func() (string, error) {
	return func() (string, error) {
		api, err := connect()
		if err != nil {
			return "", err
		}
		resource, name, single := strings.Cut(ref, "/")
		objects, err := api.resource(resource, tr.namespace)
		if err != nil {
			return "", err
		}
		var found interface{ UnstructuredContent() map[string]any }
		if single {
			found, err = objects.Get(context.Background(), name, metav1.GetOptions{})
		} else {
			found, err = objects.List(context.Background(), metav1.ListOptions{LabelSelector: strings.Join(selectors, ",")})
		}
		if err != nil {
			return "", err
		}
		printer := jsonpath.New(path).AllowMissingKeys(true)
		if err := printer.Parse(path); err != nil {
			return "", err
		}
		var out strings.Builder
		err = printer.Execute(&out, found.UnstructuredContent())
		return out.String(), err
	}
}

// now is get, once.
func (tr *trial) now(ref, path string, selectors ...string) string {
	tr.t.Helper()
	out, err := tr.get(ref, path, selectors...)()
	tr.Expect(err).NotTo(HaveOccurred())
	return out
}

// condition is get for a condition, as "Status Reason: message".
func (tr *trial) condition(ref, kind string) func() (string, error) {
	return tr.get(ref, fmt.Sprintf(`{range .status.conditions[?(@.type==%q)]}{.status} {.reason}: {.message}{end}`, kind))
}

func (tr *trial) awaitReady(ref string) {
	tr.t.Helper()
	tr.Eventually(tr.condition(ref, "Ready")).Should(HavePrefix("True"), ref)
}

// run runs a program beside the cluster until the case ends, and returns the name of its log.
func (tr *trial) run(name string, env []string, argv ...string) (log string) {
	tr.t.Helper()
	cmd, log := command(argv...), tr.namespace+"-"+name
	cmd.Env = append(os.Environ(), env...)
	tr.Expect(start(log, cmd)).To(Succeed())
	tr.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return log
}

// kubeconfigWith returns the environment for a program that has no rights but a ClusterRole's.
func (tr *trial) kubeconfigWith(role string) []string {
	tr.t.Helper()
	tr.apply(fmt.Sprintf(`
{apiVersion: v1, kind: ServiceAccount, metadata: {name: %[1]s}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: $NAMESPACE-%[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}
subjects: [{kind: ServiceAccount, name: %[1]s, namespace: $NAMESPACE}]`, role))
	config, err := clientcmd.NewDefaultClientConfigLoadingRules().Load()
	tr.Expect(err).NotTo(HaveOccurred())
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &clientcmdapi.AuthInfo{Token: tr.kubectl("create", "token", role)}
	path := work(tr.namespace + "-" + role + ".kubeconfig")
	tr.Expect(clientcmd.WriteToFile(*config, path)).To(Succeed())
	return []string{"KUBECONFIG=" + path}
}

// clients reach the cluster as its administrator.
type clients struct {
	kubernetes.Interface
	dynamic dynamic.Interface
	// mappings are by resource.
	mappings sync.Map
}

var connect = sync.OnceValues(func() (*clients, error) {
	config, err := clientcmd.BuildConfigFromFlags("", work("kubeconfig"))
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	return &clients{Interface: kubernetes.NewForConfigOrDie(config), dynamic: dynamic.NewForConfigOrDie(config)}, nil
})

func (c *clients) resource(name, namespace string) (dynamic.ResourceInterface, error) {
	known, ok := c.mappings.Load(name)
	if !ok {
		mapping, err := discover(c.Discovery(), name)
		if err != nil {
			return nil, err
		}
		known, _ = c.mappings.LoadOrStore(name, mapping)
	}
	mapping := known.(*meta.RESTMapping)
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		namespace = ""
	}
	return c.dynamic.Resource(mapping.Resource).Namespace(namespace), nil
}

func discover(api discovery.DiscoveryInterface, resource string) (*meta.RESTMapping, error) {
	groups, err := restmapper.GetAPIGroupResources(api)
	if err != nil {
		return nil, err
	}
	mapper := restmapper.NewDiscoveryRESTMapper(groups)
	kind, err := mapper.KindFor(schema.ParseGroupResource(resource).WithVersion(""))
	if err != nil {
		return nil, err
	}
	return mapper.RESTMapping(kind.GroupKind(), kind.Version)
}
