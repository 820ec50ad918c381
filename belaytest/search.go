package belaytest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/status"
)

// search is what the runs of one scenario share. It does not change once the clean runs are over.
type search struct {
	Search
	cp       *ControlPlane
	scenario func(*Trial)
	mapper   meta.RESTMapper
	admin    dynamic.Interface
	store    *store
	// provenRole says that the clean runs have shown what the controller may watch, and nobody has asked to doubt it.
	provenRole bool

	// clean is an undisturbed run, and twin another, which shows what depends on chance.
	clean, twin *Trial
	// reconciled are the resources of the objects that the controller is for.
	reconciled map[schema.GroupVersionResource]bool
	// served are those of all objects whose own passes write their status, such as children that it reconciles too.
	served map[schema.GroupVersionResource]bool
	masks  masks
	// varying are the fields in which the two differ.
	varying   map[field]bool
	generated generated
}

func (cp *ControlPlane) newSearch(ctx context.Context, options Search, scenario func(*Trial)) (*search, error) {
	s := &search{Search: options, cp: cp, scenario: scenario, provenRole: options.Config != nil && options.Faults == nil}
	s.Scheme, s.Config = cmp.Or(s.Scheme, scheme.Scheme), cmp.Or(s.Config, cp.Config)
	s.Quiet, s.Parallel = cmp.Or(s.Quiet, time.Minute), cmp.Or(s.Parallel, 32)
	if s.Faults == nil {
		s.Faults = DefaultFaults()
	}
	for _, fault := range s.Faults {
		if !slices.Contains(DefaultFaults(), fault) {
			return nil, fmt.Errorf("there is no fault %q", fault)
		}
	}
	if cp.Config == nil || cp.env.ControlPlane.Etcd == nil {
		return nil, errors.New("the envtest environment must have been started, with a control plane of its own")
	}
	c, err := client.New(cp.Config, client.Options{Scheme: s.Scheme})
	if err != nil {
		return nil, err
	}
	s.mapper, s.admin, s.store = c.RESTMapper(), dynamic.NewForConfigOrDie(cp.Config), &store{cp.env.ControlPlane.Etcd.URL}

	a, b, err := s.cleanRuns(ctx)
	if err != nil {
		return nil, err
	}
	if s.masks = learnMasks(a.texts(), b.texts()); len(s.masks.patterns) > 0 {
		if a, b, err = s.cleanRuns(ctx); err != nil { // now with names that can be compared
			return nil, err
		}
	}
	if a.strayChange != "" && b.strayChange != "" && !s.Unwrapped {
		return nil, fmt.Errorf("the ledger changed with no recorded call (%s), so that call would meet no fault: "+
			"wrap it with Trial.Transport or Trial.Call, or set Search.Unwrapped", a.strayChange)
	}
	if s.varying, err = varyingFields(a.states, b.states); err != nil {
		return nil, err
	}
	s.clean, s.twin, s.reconciled, s.generated = a, b, a.reconciledResources(), learnGenerated(a, b, s.Ignore)
	s.served = map[schema.GroupVersionResource]bool{}
	for _, c := range a.callsThat(func(c *call) bool { return c.subresource == "status" && c.isOnOwnObject() }) {
		s.served[c.resource] = true
	}
	return s, nil
}

// cleanRuns makes one after the other: only a clean run can tell what runs must hide from each other.
func (s *search) cleanRuns(ctx context.Context) (a, b *Trial, err error) {
	var runs [2]*Trial
	for i := range runs {
		if runs[i] = s.try(ctx, nil); runs[i].failed() {
			return nil, nil, fmt.Errorf("with no fault at all, %s", runs[i].report())
		}
	}
	return runs[0], runs[1], nil
}

func (s *search) each(plans []plan, f func(plan)) {
	var group errgroup.Group
	group.SetLimit(s.Parallel)
	for _, p := range plans {
		group.Go(func() error {
			f(p)
			return nil
		})
	}
	_ = group.Wait() // nothing fails
}

// cleanAfter is the state that a step leads to.
func (s *search) cleanAfter(step int) state {
	return s.clean.states[min(step+1, len(s.clean.states)-1)]
}

// notes are things worth knowing that are no failure.
func (s *search) notes() []string {
	notes := slices.Clone(s.clean.remarks)
	var caches []string
	for _, c := range s.clean.calls {
		if c.caches != "" {
			caches = append(caches, fmt.Sprintf("%s (%s)", c.resource.Resource, c.caches))
		}
		if c.caches == allWhole && holdsData(created{resource: c.resource}) {
			notes = append(notes, fmt.Sprintf("the controller caches all %s whole; watch them as metadata, or filter the cache", c.resource.Resource))
		}
	}
	if len(s.reconciled) == 0 {
		notes = append(notes, "the controller reconciles nothing that the scenario creates")
	}
	var steady, free []string
	for f := range maps.Keys(s.varying) {
		if s.generated.mustStay(f, anyStep) {
			steady = append(steady, f.String())
		} else {
			free = append(free, f.String())
		}
	}
	for text, fields := range map[string][]string{
		"the controller keeps these in memory: ":                                      caches,
		"these differ from run to run, and are only checked to stay put within one: ": steady,
		"these differ from run to run, and are not compared: ":                        free,
		"these have random parts, which are not compared: ":                           s.masks.texts(),
	} {
		if slices.Sort(fields); len(fields) > 0 {
			notes = append(notes, text+status.Few(slices.Compact(fields), 30, ", "))
		}
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}
