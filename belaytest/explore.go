package belaytest

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var (
	flagFull bool
	flagSeed uint64
)

const defaultSample = 24

func init() {
	if testing.Testing() {
		flag.BoolVar(&flagFull, "explore.full", false, "try every fault at every call, not a sample")
		flag.Uint64Var(&flagSeed, "explore.seed", 1, "choose another sample of faults")
	}
}

// Search tunes [ControlPlane.Explore]. The zero value suits built-in kinds.
type Search struct {
	// Scheme has the controller's kinds. Defaults to client-go's.
	Scheme *runtime.Scheme
	// Config is the controller's, such as [ControlPlane.UserWith] returns. Defaults to an administrator's.
	Config *rest.Config

	// Faults are the ones to try. Defaults to [DefaultFaults].
	Faults []Fault
	// Sample is how many runs there are without the flag -explore.full. Defaults to 24.
	Sample int
	// Parallel is how many runs go on at once. Defaults to 24.
	Parallel int

	// Quiet is how long, on the run's clock, nothing must change for a step of the
	// clean run to count as settled. It must exceed the controller's longest
	// RequeueAfter on the way to a result. Defaults to a minute.
	Quiet time.Duration
	// Ignore lists fields that a fault may rightly change, such as "status.attempts".
	// UIDs, times, generated names and whatever differs between two clean runs are ignored already.
	Ignore []string
	// Independent is the start of calls that do not depend on each other, such as
	// "create configmaps". While one keeps failing, the others must still be made.
	Independent string
	// Orphans says that the controller means to leave things behind, in the cluster or the ledger.
	Orphans bool
}

// Explore looks for the fault that breaks a controller, any controller-runtime one.
//
// It runs the scenario undisturbed and records each call to Kubernetes and to
// wrapped outside services. Then it runs it again for each call and each
// [Fault], as subtests. After every step the controller must settle in the state
// of the clean run, without a hot loop. At the end all that the scenario created
// is deleted, which must finish and leak nothing.
//
// The scenario is called once for each run, many at a time.
func (cp *ControlPlane) Explore(t *testing.T, options Search, scenario func(*Trial)) {
	t.Helper()
	s, err := cp.newSearch(t.Context(), options, scenario)
	if err != nil {
		t.Fatal(err)
	}
	for _, note := range s.notes() {
		t.Log(note)
	}
	// A subtest named by -run is to be replayed, whether or not the sample has it.
	test, subtests, named := strings.Cut(flag.Lookup("test.run").Value.String(), "/")
	replay := named && strings.Count(subtests, "/") >= strings.Count(t.Name(), "/") && !strings.Contains(test, "|")
	plans := s.plans()
	if !flagFull && !replay {
		plans = sample(plans, cmp.Or(options.Sample, defaultSample), flagSeed)
	}
	began, summary := time.Now(), tally{firstOf: map[string]string{}}
	s.each(plans, func(p plan) {
		t.Run(p.name(), func(t *testing.T) {
			tr := s.try(t.Context(), &p)
			if first := summary.add(tr, p.name()); first == p.name() {
				t.Errorf("%s\nreplay it with: go test -run '%s'", tr.report(), exactly(t.Name()))
			} else if first != "" {
				t.Errorf("fails as %s does", first)
			}
		})
	})
	if replay && summary.runs == summary.missed {
		t.Error("no run came to the call that -run names, so nothing was tried; if the call depends on a race, add -count=5")
	}
	t.Logf("%d runs in %s, of %d possible; %d did not come to their call", summary.runs, time.Since(began).Round(time.Millisecond), len(s.plans()), summary.missed)
}

func exactly(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		parts[i] = "^" + regexp.QuoteMeta(part) + "$"
	}
	return strings.Join(parts, "/")
}

type tally struct {
	mu           sync.Mutex
	runs, missed int
	// firstOf names the first run that failed in each way. One bug usually fails many.
	firstOf map[string]string
}

// add counts a run. If it failed, add returns the name of the first that failed in the same way.
func (t *tally) add(tr *Trial, name string) (first string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.runs++; !tr.struck() {
		t.missed++
	}
	finding := locked(tr, func() string { return tr.finding })
	if finding != "" && t.firstOf[finding] == "" {
		t.firstOf[finding] = name
	}
	return t.firstOf[finding]
}

// search is what the runs of one scenario share.
type search struct {
	Search
	cp       *ControlPlane
	scenario func(*Trial)
	mapper   meta.RESTMapper
	admin    dynamic.Interface
	// clean is the undisturbed run, which no longer changes.
	clean *Trial
	// varying are the fields in which two clean runs differ.
	varying map[string]bool
}

func (cp *ControlPlane) newSearch(ctx context.Context, options Search, scenario func(*Trial)) (*search, error) {
	options.Scheme, options.Config = cmp.Or(options.Scheme, scheme.Scheme), cmp.Or(options.Config, cp.Config)
	options.Quiet = cmp.Or(options.Quiet, time.Minute)
	if options.Faults == nil {
		options.Faults = DefaultFaults()
	}
	c, err := client.New(cp.Config, client.Options{Scheme: options.Scheme})
	if err != nil {
		return nil, err
	}
	s := &search{Search: options, cp: cp, scenario: scenario, mapper: c.RESTMapper(), admin: dynamic.NewForConfigOrDie(cp.Config)}

	var runs [2]*Trial
	for i := range runs {
		if runs[i] = s.try(ctx, nil); runs[i].failed() {
			return nil, fmt.Errorf("with no fault at all, %s", runs[i].report())
		}
	}
	if s.varying, err = varyingFields(runs[0].states, runs[1].states); err != nil {
		return nil, err
	}
	s.clean = runs[0]
	return s, nil
}

func (s *search) each(plans []plan, f func(plan)) {
	var group errgroup.Group
	group.SetLimit(cmp.Or(s.Parallel, 24))
	for _, p := range plans {
		group.Go(func() error {
			f(p)
			return nil
		})
	}
	_ = group.Wait() // nothing fails
}

// notes are things worth knowing that are no failure.
func (s *search) notes() []string {
	var notes []string
	for _, c := range s.clean.calls {
		if c.cachesAll {
			notes = append(notes, fmt.Sprintf("note: the controller caches all %s whole; watch them as metadata, or filter the cache", c.resource.Resource))
		}
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}

// sample takes the faults in turn, so that a small one has some of each. One below the default goes without the slow run.
func sample(plans []plan, n int, seed uint64) []plan {
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(plans), func(i, j int) { plans[i], plans[j] = plans[j], plans[i] }) //nolint:gosec // It must repeat.
	taken, rank := map[Fault]int{}, map[string]int{}
	for _, p := range plans {
		if rank[p.name()] = taken[p.fault]; p.fault == FaultSlow && n < defaultSample {
			rank[p.name()] = len(plans)
		}
		taken[p.fault]++
	}
	slices.SortStableFunc(plans, func(a, b plan) int { return rank[a.name()] - rank[b.name()] })
	return plans[:min(n, len(plans))]
}
