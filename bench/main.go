// Command bench measures two small controllers, each written in several styles, on a real API server. See docs/performance.md.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"

	"github.com/go-logr/logr"
	ctrl "sigs.k8s.io/controller-runtime"
)

func main() {
	child := flag.String("serve", "", "be the controller of this `style`")
	sizes := flag.String("objects", "1000", "the `numbers` of objects; children uses a fifth of each, and rollouts a twentieth")
	only := flag.String("workloads", "all", "the `workloads` to run: life, wake, fanout, failure, hot, secrets, children, rollouts")
	among := flag.String("styles", "", "the `styles` to run, or all; by default, beyond the workload life, just Belay and its best peers")
	rounds := flag.Int("rounds", 2, "how many times each style takes its turn")
	chart := flag.String("chart", "", "write the first size's chart of the workload life to this SVG `file`")
	flag.Parse()
	for i := range suites {
		s := &suites[i]
		s.workloads = slices.DeleteFunc(s.workloads, func(w workload) bool { return !chosen(*only, w.name) })
		s.styles = slices.DeleteFunc(slices.Clone(s.styles), func(one style) bool { return !chosen(cmp.Or(*child, *among, s.usual), one.name) })
	}
	suites = slices.DeleteFunc(suites, func(s suite) bool { return len(s.workloads) == 0 || len(s.styles) == 0 })
	if len(suites) == 0 || *rounds < 1 {
		log.Fatal("there is nothing to run: see -help")
	} else if *child != "" {
		log.Fatal(serve(suites[0].styles[0]))
	}

	ctrl.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	for size := range strings.SplitSeq(*sizes, ",") {
		for _, s := range suites {
			n := max(1, value(strconv.Atoi(size))/s.fewer)
			r := s.run(ctx, n, *rounds)
			if fmt.Print(r.table(n)); *chart != "" {
				must(os.WriteFile(*chart, []byte(r.chart(n)), 0o600))
				*chart = ""
			}
		}
	}
}

func chosen(list, name string) bool {
	return list == "all" || slices.Contains(strings.Split(list, ","), name)
}

func (suite suite) run(ctx context.Context, n, rounds int) *results {
	r := &results{styles: suite.styles, samples: map[series][]float64{}}
	for _, w := range suite.workloads {
		for round := range rounds {
			for turn := range suite.styles {
				s := suite.styles[(round+turn)%len(suite.styles)] // nobody always goes first
				withCluster(ctx, s, func(b *bench) {
					b.workload = w.name
					w.run(b, s, n, func(measure string, v float64) {
						log.Printf("%d objects, round %d, %s: %s: %s", n, round+1, s.name, measure, number(v))
						r.add(series{measure, s.name}, v)
					})
				})
			}
		}
	}
	return r
}

// must ends the benchmark on an error. Deferred calls stop the control plane.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func value[T any](v T, err error) T {
	must(err)
	return v
}
