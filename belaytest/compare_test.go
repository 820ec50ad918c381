package belaytest

import (
	"encoding/base64"
	"maps"
	"slices"
	"testing"

	"github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func factsOf(t *testing.T, name, text string) state {
	t.Helper()
	obj := &unstructured.Unstructured{}
	gomega.NewWithT(t).Expect(yaml.Unmarshal([]byte(text), &obj.Object)).To(gomega.Succeed())
	s := inOrder(name, obj)
	s[fact{object: name}]++
	return s
}

func TestWhatCountsAsAnotherOrder(t *testing.T) {
	t.Parallel()
	secret := func(text string) string {
		return "data: {env: " + base64.StdEncoding.EncodeToString([]byte(text)) + "}"
	}
	for _, c := range []struct{ before, after, want string }{
		{`args: [a, b]`, `args: [b, a]`, "args[]"},
		{`env: [{name: a}, {name: b}]`, `env: [{name: b}, {name: a}]`, "env[].name"},
		{`{hosts: "a=10.0.0.1,b=10.0.0.2", hash: x}`, `{hosts: "b=10.0.0.2,a=10.0.0.1", hash: z}`, "hosts"},
		{secret("A=1\nB=2\n"), secret("B=2\nA=1\n"), "data.env"},

		{`args: [a, b]`, `args: [a, b]`, ""},
		{`args: [a, b]`, `args: [b, a, a]`, ""},
		{`args: [a]`, `args: [a, ""]`, ""},
		{`address: 10.0.1.2`, `address: 10.0.2.1`, ""},
		{`ready: 1/2`, `ready: 2/1`, ""},
		{`at: "2027-01-04T10:11:12Z"`, `at: "2027-01-04T10:12:11Z"`, ""},
		{`conditions: [{type: A}, {type: B}]`, `conditions: [{type: B}, {type: A}]`, ""},
		{`conditions: [{type: A, status: x}, {type: B, status: z}]`, `conditions: [{type: A, status: z}, {type: B, status: x}]`, ""},
	} {
		var want []field
		if c.want != "" {
			want = []field{{"secrets/s", c.want}}
		}
		got := slices.Collect(maps.Keys(reordered(factsOf(t, "secrets/s", c.before), factsOf(t, "secrets/s", c.after))))
		gomega.NewWithT(t).Expect(got).To(gomega.Equal(want), "%s, and then %s", c.before, c.after)
	}
}

func TestRunsMayWalkAMapInAnotherOrder(t *testing.T) {
	t.Parallel()
	want, got := factsOf(t, "pods/p", `{env: [{name: a}, {name: b}], image: v1}`), factsOf(t, "pods/p", `{env: [{name: b}, {name: a}], image: v2}`)
	gomega.NewWithT(t).Expect(new(search).diff(want, got)).To(gomega.Equal([]string{"pods/p image + v2", "pods/p image - v1"}))
}

func TestWhatEachGenerationChangesIsRoutine(t *testing.T) {
	t.Parallel()
	s, g := new(search), gomega.NewWithT(t)
	once, twice := factsOf(t, "things/t", `{stamp: 2, history: [a, b]}`), factsOf(t, "things/t", `{stamp: 3, history: [a, b, c]}`)
	routine := s.routine(once, twice)
	for path, want := range map[string]bool{"stamp": true, "history[1]": true, "password": false} {
		g.Expect(routine(fact{object: "things/t", path: path})).To(gomega.Equal(want), path)
	}
	twice[fact{object: "jobs/t-3"}]++
	routine = s.routine(once, twice)
	g.Expect(routine(fact{object: "jobs/t-2"})).To(gomega.BeTrue())
	g.Expect(routine(fact{"things/t", "status.phase", "Running"})).To(gomega.BeFalse())
}

func TestABarePhaseExplainsNothing(t *testing.T) {
	t.Parallel()
	for status, want := range map[string]bool{
		`{phase: Pending, ready: false, message: ""}`:  false,
		`{phase: WaitingForCredentials}`:               true,
		`{phase: Pending, note: no login yet}`:         true,
		`{conditions: [{type: Ready, reason: NoKey}]}`: true,
	} {
		gomega.NewWithT(t).Expect(factsOf(t, "things/t", "status: "+status).explains()).To(gomega.Equal(want), status)
	}
}
