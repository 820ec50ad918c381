package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"go.uber.org/zap/zapcore"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/belay-k8s/belay"
)

// options are the flags that all controllers share.
type options struct {
	controllers, namespaces       list
	kubeconfig                    string
	leaderElect                   bool
	leaderElectionNamespace       string
	metricsAddress, probesAddress string
	metricsInsecure               bool
	webhookPort                   int
	webhookCertDir                string
	log                           zap.Options
	shard                         belay.Shard
	policyVersion                 string

	// ownNamespace is the pod's, or the kubeconfig context's. newManager sets it.
	ownNamespace string
}

// parseFlags returns flag.ErrHelp once it has written the usage, or the version, to help.
func parseFlags(args []string, help io.Writer) (*options, error) {
	opts := &options{log: zap.Options{StacktraceLevel: zapcore.PanicLevel}} // an overdue wait is no crash
	known := strings.Join(slices.Sorted(maps.Keys(plugins)), ",")

	fs := flag.NewFlagSet("belay-operator", flag.ContinueOnError)
	fs.Var(&opts.controllers, "controllers", "required: the `names` of the controllers to run, any of "+known)
	fs.Var(&opts.namespaces, "watch-namespaces", "the `namespaces` to serve, separated by commas (default all)")
	fs.StringVar(&opts.kubeconfig, "kubeconfig", "", "a kubeconfig `file` (default $KUBECONFIG, then ~/.kube/config, then the pod's service account)")
	fs.BoolVar(&opts.leaderElect, "leader-elect", true, "act only while holding a Lease, so that several replicas can run; --leader-elect=false turns it off")
	fs.StringVar(&opts.leaderElectionNamespace, "leader-election-namespace", "", "the Lease's `namespace` (default the pod's, or the kubeconfig context's)")
	fs.StringVar(&opts.metricsAddress, "metrics-bind-address", "0", "the `address` for /metrics, such as :8080; 0 is off")
	fs.BoolVar(&opts.metricsInsecure, "metrics-insecure", false, "serve /metrics over plain HTTP to anyone, in place of HTTPS to those whom RBAC allows")
	showVersion := fs.Bool("version", false, "print the version")
	fs.StringVar(&opts.probesAddress, "health-probe-bind-address", "0", "the `address` for /healthz and /readyz, such as :8081; 0 is off")
	fs.IntVar(&opts.webhookPort, "webhook-port", 0, "the `port` for the chosen controllers' admission webhooks; 0 is off")
	fs.StringVar(&opts.webhookCertDir, "webhook-cert-dir", "", "the `directory` with the webhooks' tls.crt and tls.key, read again when they change (default $TMPDIR/k8s-webhook-server/serving-certs)")
	fs.StringVar(&opts.shard.Label, "shard-label", "", "be the shard of the objects whose `label` of this key has the value --shard-name, or with no name of those that lack it")
	fs.StringVar(&opts.shard.Ring, "shard-ring", "", "be a shard of the ControllerRing of this `name`")
	fs.StringVar(&opts.shard.Name, "shard-name", "", "the shard's `name` (default none with --shard-label, and the host's with --shard-ring)")
	fs.StringVar(&opts.policyVersion, "print-finalizer-policy", "", "print the admission policy that adds the finalizers of an operator with these flags, in this API `version`, v1 or v1beta1, and exit")
	opts.log.BindFlags(fs)
	for _, p := range plugins {
		if p.flags != nil {
			p.flags(fs)
		}
	}

	fs.SetOutput(io.Discard) // the caller reports an error, in one line
	if err := fs.Parse(args); err != nil {
		if errors.Is(err, flag.ErrHelp) {
			fs.SetOutput(help)
			fs.Usage()
		}
		return nil, err
	}
	switch {
	case *showVersion:
		fmt.Fprintln(help, "belay-operator", version())
		return nil, flag.ErrHelp
	case fs.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q", fs.Arg(0))
	case len(opts.controllers) == 0:
		return nil, fmt.Errorf("--controllers is required: any of %s", known)
	case opts.webhookPort < 0 || opts.webhookPort > math.MaxUint16:
		return nil, fmt.Errorf("--webhook-port: %d is not a port", opts.webhookPort)
	case !slices.Contains([]string{"", "v1", "v1beta1"}, opts.policyVersion):
		return nil, fmt.Errorf("--print-finalizer-policy: %q is neither v1 nor v1beta1", opts.policyVersion)
	case opts.shard.Label != "" && opts.shard.Ring != "":
		return nil, errors.New("give --shard-label or --shard-ring, not both")
	case opts.shard.Name != "" && !opts.sharded():
		return nil, errors.New("--shard-name needs --shard-label or --shard-ring")
	}
	for _, name := range opts.controllers {
		p, ok := plugins[name]
		if !ok {
			return nil, fmt.Errorf("--controllers: %q is not one of %s", name, known)
		} else if opts.sharded() && len(p.shardedKinds) == 0 {
			return nil, fmt.Errorf("%s cannot be sharded, since it needs one view of the cluster: run it in a process of its own", name)
		}
		opts.shard.Kinds = append(opts.shard.Kinds, p.shardedKinds...)
	}
	for _, name := range opts.namespaces {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return nil, fmt.Errorf("--watch-namespaces: %q cannot be the name of a namespace", name)
		}
	}
	return opts, nil
}

func (o *options) sharded() bool { return o.shard.Label != "" || o.shard.Ring != "" }

// A list is a flag of comma-separated names. It is kept sorted, without repeats.
type list []string

func (l *list) String() string { return strings.Join(*l, ",") }

func (l *list) Set(value string) error {
	if value == "" {
		return nil
	}
	for name := range strings.SplitSeq(value, ",") {
		*l = append(*l, strings.TrimSpace(name))
	}
	slices.Sort(*l)
	*l = slices.Compact(*l)
	return nil
}
