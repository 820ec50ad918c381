// Package render does all the parsing, rendering and evaluating of what others have published. Each job runs in a sandbox.
package render

import (
	"time"

	"github.com/belay-k8s/belay/operator/internal/controller/addon/sandbox"
)

// The jobs.
var (
	// Build turns a package into objects.
	Build = sandbox.Define("rendering the package", 30*time.Second, render)
	// Latest reads a channel.
	Latest = sandbox.Define("reading the channel", 10*time.Second, func(q ChannelQuery) (string, error) { return latest(q.Channel, q.Data, q.Package) })
	// FindChart reads a Helm repository's index.
	FindChart = sandbox.Define("reading index.yaml", 30*time.Second, findChart)
	// Checkout fetches from Git, whose packs can unfold to any size.
	Checkout = sandbox.Define("fetching from Git", 30*time.Second, checkout)
	// Evaluate runs CEL.
	Evaluate = sandbox.Define("evaluating the expression", 5*time.Second, evaluate)
)

func init() { sandbox.Serve() }
