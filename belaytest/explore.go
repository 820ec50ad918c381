package belaytest

import (
	"context"
	"flag"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
)

var (
	flagFull   bool
	flagSeed   uint64
	flagReplay string
)

func init() {
	if testing.Testing() {
		flag.BoolVar(&flagFull, "explore.full", false, "try every fault at every call, not a sample")
		flag.Uint64Var(&flagSeed, "explore.seed", 1, "choose another sample of faults, and other pairs")
		flag.StringVar(&flagReplay, "explore.run", "", "make only the runs whose names start with this")
	}
}

// Search tunes [ControlPlane.Explore]. The zero value suits kinds that are in client-go's scheme.
type Search struct {
	// Scheme has the controller's kinds. Defaults to client-go's.
	Scheme *runtime.Scheme
	// Config is the controller's, such as [ControlPlane.UserWith] returns. Defaults to an administrator's.
	Config *rest.Config
	// Webhooks sets up the webhooks that the control plane has been told of, unless the suite serves them
	// already. One manager serves them for all runs, and meets no faults.
	Webhooks func(ctrl.Manager) error

	// Faults are the ones to try. Defaults to [DefaultFaults].
	Faults []Fault
	// Sample is how many runs there are without the flag -explore.full. Defaults to as many as it
	// takes for each fault to meet each kind of call, and to 200 if that takes fewer.
	Sample int
	// Parallel is how many runs go on at once. Defaults to 32.
	Parallel int

	// Quiet is how long, on the run's clock, nothing must change for a step of the
	// clean run to count as settled. It must exceed the controller's longest
	// RequeueAfter on the way to a result. Defaults to a minute.
	Quiet time.Duration
	// Ignore lists fields that a fault may rightly change, such as "status.attempts".
	// UIDs, times, generated names and whatever differs between two clean runs are ignored already.
	Ignore []string
	// Independent is the start of calls that do not depend on each other, such as "create configmaps".
	// While one keeps failing, the others must still be made. Defaults to the writes that one loop makes
	// to things of one kind. If a loop must keep its order, set it to "none".
	Independent string
	// Orphans says that the controller means to leave things behind, in the cluster or the ledger.
	Orphans bool
	// Unwrapped says that some calls that change the ledger are meant to pass by [Trial.Transport] and [Trial.Call].
	Unwrapped bool
}

// T is what [ControlPlane.Explore] needs of a test. A *testing.T is one, and so is GinkgoT().
type T interface {
	Helper()
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Explore looks for the fault that breaks a controller, any controller-runtime one.
//
// It runs the scenario undisturbed and records each call to Kubernetes and to
// wrapped outside services. Then it runs it again for each call and each
// [Fault], as subtests if t is a *testing.T. After every step the controller must
// settle in the state of the clean run, without a hot loop. At the end all that
// the scenario created is deleted, which must finish and leak nothing.
//
// The scenario is called once for each run, many at a time.
func (cp *ControlPlane) Explore(t T, options Search, scenario func(*Trial)) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if options.Webhooks != nil {
		stop, err := cp.serveWebhooks(ctx, options.Scheme, options.Webhooks)
		if err != nil {
			t.Fatalf("serving the webhooks: %v", err)
			return
		}
		defer stop()
	}
	s, err := cp.newSearch(ctx, options, scenario)
	if err != nil {
		t.Fatalf("%v", err)
		return
	}
	for _, note := range s.notes() {
		t.Logf("note: %s", note)
	}

	parent, hasSubtests := t.(*testing.T)
	// A run that is named is to be replayed, whether or not the sample has it.
	replay := flagReplay != "" || hasSubtests && namesSubtests(parent)
	plans := s.choose(replay)
	if len(plans) == 0 && !replay {
		t.Fatalf("none of the faults %v fits this scenario, so nothing was tried; a pair is made of the other faults in Search.Faults", s.Faults)
		return
	}
	began, summary := time.Now(), tally{firstOf: map[string]string{}}
	s.each(plans, func(p plan) {
		if !hasSubtests {
			summary.add(s.try(ctx, &p))
			return
		}
		parent.Run(p.name(), func(t *testing.T) {
			tr := s.try(ctx, &p)
			if first := summary.add(tr); first == p.name() {
				t.Errorf("%s\nreplay it with: go test -run '%s'", tr.report(), exactly(t.Name()))
			} else if first != "" {
				t.Errorf("fails as %s does", first)
			}
		})
	})
	t.Logf("%d runs in %s, of %d in a full search; %d failed, and %d did not come to their call",
		summary.runs, time.Since(began).Round(time.Millisecond), len(s.full()), summary.failed, summary.missed)
	if !hasSubtests && summary.failed > 0 {
		t.Fatalf("%d runs failed:\n\n%s", summary.failed, strings.Join(summary.reports, "\n\n"))
	} else if replay && summary.runs == summary.missed {
		t.Fatalf("no run came to the call that is named, so nothing was tried; if the call depends on a race, add -count=5")
	}
}

func namesSubtests(t *testing.T) bool {
	test, subtests, named := strings.Cut(flag.Lookup("test.run").Value.String(), "/")
	return named && strings.Count(subtests, "/") >= strings.Count(t.Name(), "/") && !strings.Contains(test, "|")
}

func exactly(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		parts[i] = "^" + regexp.QuoteMeta(part) + "$"
	}
	return strings.Join(parts, "/")
}

type tally struct {
	mu                   sync.Mutex
	runs, failed, missed int
	// firstOf names the first run that failed in each way, and reports has their reports. One bug usually fails many.
	firstOf map[string]string
	reports []string
}

var numbers = regexp.MustCompile(`\d+`)

// add counts a run. If it failed, add returns the name of the first that failed in the same way.
func (t *tally) add(tr *Trial) (first string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.runs++; !tr.struck() {
		t.missed++
	}
	finding := numbers.ReplaceAllString(locked(tr, func() string { return tr.finding }), "0")
	if finding == "" {
		return ""
	}
	if t.failed++; t.firstOf[finding] == "" {
		t.firstOf[finding] = tr.plan.name()
		t.reports = append(t.reports, fmt.Sprintf("%s\nreplay it with the flag -explore.run=%s", tr.report(), tr.plan.name()))
	}
	return t.firstOf[finding]
}
