package loop

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/policy"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/track"
)

// compileWheres makes OnlyWhere part of Only, and CleanupWhere of CleanupIf.
func (c *Config[T]) compileWheres() error {
	return errors.Join(narrow(&c.Only, c.OnlyWhere), narrow(&c.CleanupIf, c.CleanupWhere))
}

func narrow[T client.Object](test *func(T) bool, wheres []policy.Where) error {
	for _, where := range wheres {
		field, err := status.TextField[T](where.Path())
		if err != nil {
			return err
		} else if len(where.Values) == 0 {
			return fmt.Errorf("give at least one value for the field %s", where.Field)
		}
		wider := *test
		*test = func(obj T) bool { return slices.Contains(where.Values, field(obj)) && (wider == nil || wider(obj)) }
	}
	return nil
}

// describe says which objects get the finalizer. It needs the Config from before compileWheres.
func (c *Config[T]) describe(gvk schema.GroupVersionKind, cluster *track.Cluster) policy.Controller {
	d := policy.Controller{Name: c.Name, Kind: gvk, Wheres: slices.Concat(c.OnlyWhere, c.CleanupWhere), Namespaced: cluster.Parts(c.blank(), true)}
	if len(c.Cleanup) > 0 {
		d.Finalizer = c.Finalizer
	}
	switch {
	case c.Only != nil:
		d.Obstacle = "only Go can ask its Only: use OnlyWhere"
	case c.CleanupIf != nil:
		d.Obstacle = "only Go can ask its CleanupIf: use CleanupWhere"
	case len(c.Predicates) > 0:
		d.Obstacle = "its predicates may hide objects: use OnlyWhere"
	case len(c.Namespaces) > 0:
		d.Wheres = append(d.Wheres, policy.Where{Field: "metadata.namespace", Values: c.Namespaces})
	}
	return d
}
