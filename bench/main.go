// Command bench measures one small controller, written in four styles, on a real API server. See docs/performance.md.
package main

import (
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
	sizes := flag.String("objects", "1000,20000", "the `numbers` of objects")
	only := flag.String("workloads", "life,wake,fanout,failure,hot,secrets", "the `workloads` to run")
	among := flag.String("styles", "kubebuilder,Flux,hand-tuned,Belay", "the `styles` to run")
	rounds := flag.Int("rounds", 3, "how many times each style takes its turn")
	chart := flag.String("chart", "", "write the first size's chart of the workload life to this SVG `file`")
	flag.Parse()
	if i := slices.IndexFunc(styles, func(s style) bool { return s.name == *child }); i >= 0 {
		log.Fatal(serve(styles[i]))
	}
	styles = slices.DeleteFunc(styles, func(s style) bool { return !slices.Contains(strings.Split(*among, ","), s.name) })
	workloads = slices.DeleteFunc(workloads, func(w workload) bool { return !slices.Contains(strings.Split(*only, ","), w.name) })
	if len(styles) == 0 || len(workloads) == 0 || *rounds < 1 {
		log.Fatal("there is nothing to run: see -help")
	}

	ctrl.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	for i, size := range strings.Split(*sizes, ",") {
		n, r := value(strconv.Atoi(size)), &results{samples: map[series][]float64{}}
		for _, w := range workloads {
			for round := range *rounds {
				for turn := range styles {
					s := styles[(round+turn)%len(styles)] // nobody always goes first
					withCluster(ctx, func(b *bench) {
						w.run(b, s, n, func(measure string, v float64) {
							log.Printf("%d objects, round %d, %s: %s: %s", n, round+1, s.name, measure, number(v))
							r.add(series{measure, s.name}, v)
						})
					})
				}
			}
		}
		fmt.Print(r.table(n))
		if i == 0 && *chart != "" {
			must(os.WriteFile(*chart, []byte(r.chart(n)), 0o600))
		}
	}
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
