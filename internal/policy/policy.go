// Package policy writes the admission policies that give objects a controller's finalizer when they are created.
package policy

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"

	admission "k8s.io/api/admissionregistration/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/yaml"

	"github.com/belay-k8s/belay/internal/track"
)

// Label is on every policy and binding, with the domain of its controller's name.
const Label = "belay.dev/finalizer-policy"

// A Controller is what a policy must know of one.
type Controller struct {
	Name string
	Kind schema.GroupVersionKind
	// Finalizer is empty if it has no cleanup.
	Finalizer string
	Wheres    []Where
	// Namespaced and ClusterScoped are what its manager would see of a kind of that scope.
	Namespaced, ClusterScoped []track.Part
	// Obstacle is why the API server cannot tell which objects get the finalizer.
	Obstacle string
}

var listeners sync.Map // cache.Cache to func(Controller)

// Collect returns the controllers that setup adds to a manager.
func Collect(mgr cluster.Cluster, setup func() error) (all []Controller, _ error) {
	listeners.Store(mgr.GetCache(), func(c Controller) { all = append(all, c) })
	defer listeners.Delete(mgr.GetCache())
	err := setup()
	return all, err
}

// Tell is called for each controller that is added to any manager.
func Tell(mgr cluster.Cluster, describe func() Controller) {
	found, _ := listeners.Load(mgr.GetCache())
	if listen, ok := found.(func(Controller)); ok {
		listen(describe())
	}
}

// Manifest returns the policies and their bindings, in a version of their API. Its comments name the controllers that can have none.
func Manifest(version string, controllers []Controller) ([]byte, error) {
	var notes, objects bytes.Buffer
	for _, c := range controllers {
		switch {
		case c.Finalizer == "":
		case c.Obstacle != "":
			fmt.Fprintf(&notes, "# %s has no policy, since %s.\n", c.Name, c.Obstacle)
		case c.visible() == "false":
			fmt.Fprintf(&notes, "# %s has no policy, since its cache selects nothing, or is not controller-runtime's.\n", c.Name)
		default:
			if err := c.write(&objects, admission.GroupName+"/"+version); err != nil {
				return nil, err
			}
		}
	}
	if objects.Len() == 0 {
		return nil, errors.New(strings.TrimSpace("no controller has cleanup that a policy can serve\n" + notes.String()))
	}
	return append(notes.Bytes(), objects.Bytes()...), nil
}

func (c *Controller) write(out *bytes.Buffer, apiVersion string) error {
	domain, _, _ := strings.Cut(c.Name, "/")
	object := metav1.ObjectMeta{Name: strings.NewReplacer("/", ".", "_", "-").Replace(strings.ToLower(c.Name)), Labels: map[string]string{Label: domain}}
	policy := admission.MutatingAdmissionPolicy{
		TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: "MutatingAdmissionPolicy"}, ObjectMeta: object,
		Spec: admission.MutatingAdmissionPolicySpec{
			// Whatever it passes over gets the finalizer from its first pass.
			FailurePolicy: ptr.To(admission.Ignore), ReinvocationPolicy: admission.NeverReinvocationPolicy,
			MatchConstraints: &admission.MatchResources{
				MatchPolicy: ptr.To(admission.Exact), // another version may have other fields
				ResourceRules: []admission.NamedRuleWithOperations{{RuleWithOperations: admission.RuleWithOperations{
					Operations: []admission.OperationType{admission.Create},
					// Only a cluster knows a kind's plural, so a condition tests the kind.
					Rule: admission.Rule{APIGroups: []string{c.Kind.Group}, APIVersions: []string{c.Kind.Version}, Resources: []string{"*"}},
				}}},
			},
			MatchConditions: []admission.MatchCondition{{Name: "needs-finalizer", Expression: c.condition()}},
			Mutations:       []admission.Mutation{{PatchType: admission.PatchTypeJSONPatch, JSONPatch: &admission.JSONPatch{Expression: c.patch()}}},
		},
	}
	binding := admission.MutatingAdmissionPolicyBinding{
		TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: "MutatingAdmissionPolicyBinding"}, ObjectMeta: object,
		Spec: admission.MutatingAdmissionPolicyBindingSpec{PolicyName: object.Name},
	}
	first, err := yaml.Marshal(policy)
	second, other := yaml.Marshal(binding)
	fmt.Fprintf(out, "---\n%s---\n%s", first, second)
	return errors.Join(err, other)
}
