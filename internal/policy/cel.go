package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/track"
)

// Where holds for an object whose field has one of the values. An absent field is empty.
type Where struct {
	Field  string
	Values []string
}

// Path returns the field's names. The key of a label or an annotation may have dots.
func (w Where) Path() []string {
	if strings.HasPrefix(w.Field, "metadata.") {
		return strings.SplitN(w.Field, ".", 3)
	}
	return strings.Split(w.Field, ".")
}

// optional returns an expression for a field that may be absent.
func (w Where) optional() string {
	var b strings.Builder
	b.WriteString("object")
	for _, name := range w.Path() {
		fmt.Fprintf(&b, "[?%q]", name)
	}
	return b.String()
}

func (w Where) holds() string {
	quoted := make([]string, len(w.Values))
	for i, value := range w.Values {
		quoted[i] = strconv.Quote(value)
	}
	return fmt.Sprintf(`string(%s.orValue("")) in [%s]`, w.optional(), strings.Join(quoted, ", "))
}

func not(test string) string { return "!(" + test + ")" }

// condition holds for just the new objects whose first pass would add the finalizer.
func (c *Controller) condition() string {
	tests := []string{
		fmt.Sprintf("request.kind.kind == %q", c.Kind.Kind),
		not(fmt.Sprintf("%q in object.metadata.?finalizers.orValue([])", c.Finalizer)),
		not(Where{"metadata.annotations." + status.AnnotationPaused, []string{"true"}}.holds()),
	}
	for _, where := range c.Wheres {
		tests = append(tests, where.holds())
	}
	if visible := c.visible(); visible != "true" {
		tests = append(tests, "("+visible+")")
	}
	return strings.Join(tests, " &&\n")
}

// visible holds for what the manager's cache would show. Nobody would ever take the finalizer off anything else.
func (c *Controller) visible() string {
	if c.Kind.GroupKind() == (schema.GroupKind{Kind: "Namespace"}) && len(c.ClusterScoped) > 0 {
		return selects(c.ClusterScoped[0]) // the request has the new object's own name for its namespace
	}
	test := "false"
	in := func(namespace string, s track.Part) {
		if own := selects(s); own != test || namespace != "" {
			test = fmt.Sprintf(`request.?namespace.orValue("") == %q ? %s : %s`, namespace, own, test)
		}
	}
	for _, s := range c.Namespaced { // the one for all other namespaces is first
		if s.Namespace == "" {
			test = selects(s)
		} else {
			in(s.Namespace, s)
		}
	}
	for _, s := range c.ClusterScoped {
		in("", s)
	}
	return test
}

func selects(s track.Part) string {
	if s.Unknown {
		return "false"
	}
	var tests []string
	if s.Labels != nil {
		requirements, selectable := s.Labels.Requirements()
		if !selectable {
			return "false"
		}
		for _, r := range requirements {
			label := Where{"metadata.labels." + r.Key(), r.Values().List()}
			test := label.optional() + ".hasValue()"
			if len(label.Values) > 0 {
				test += " && " + label.holds()
			}
			tests = append(tests, by(r.Operator(), test))
		}
	}
	if s.Fields != nil {
		for _, r := range s.Fields.Requirements() {
			tests = append(tests, by(r.Operator, Where{r.Field, []string{r.Value}}.holds()))
		}
	}
	if len(tests) == 0 {
		return "true"
	}
	return strings.Join(slices.Sorted(slices.Values(tests)), " && ")
}

// by applies a selector's operator to the test of its key and values.
func by(operator selection.Operator, test string) string {
	switch operator {
	case selection.Equals, selection.DoubleEquals, selection.In, selection.Exists:
		return test
	case selection.NotEquals, selection.NotIn, selection.DoesNotExist:
		return not(test)
	default:
		return "false"
	}
}

func (c *Controller) patch() string {
	return fmt.Sprintf(`[JSONPatch{op: "add", path: "/metadata/finalizers", value: object.metadata.?finalizers.orValue([]) + [%q]}]`, c.Finalizer)
}
