package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/why"
)

// defaultTimeout keeps one dead API service from holding up the answer.
const defaultTimeout = 15 * time.Second

// session is a connection made from kubectl's flags.
type session struct {
	config    *rest.Config
	discovery discovery.CachedDiscoveryInterface
	metadata  metadata.Interface
	namespace string
}

// connectionFlags gives a command kubectl's flags. They come from client-go, since
// cli-runtime would put kustomize into the module graph of the library's users.
func connectionFlags(cmd *cobra.Command) clientcmd.ClientConfig {
	files, overrides := clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{ClusterDefaults: clientcmd.ClusterDefaults}
	overrides.AuthInfo.ImpersonateUserExtra = map[string][]string{}
	flags, names := cmd.PersistentFlags(), clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(overrides, flags, names)
	flags.StringVar(&files.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "", "Path to the kubeconfig file to use")
	flags.Func("as-user-extra", "User extras to impersonate, as key=value; may be repeated", func(extra string) error {
		key, value, ok := strings.Cut(extra, "=")
		if !ok {
			return errors.New("use key=value")
		}
		extras := overrides.AuthInfo.ImpersonateUserExtra
		extras[key] = append(extras[key], value)
		return nil
	})
	flags.String("cache-dir", "", "Accepted as kubectl accepts it; nothing is cached")
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(files, overrides)
}

func connect(flags clientcmd.ClientConfig) (*session, error) {
	config, err := flags.ClientConfig()
	if err != nil {
		return nil, err
	}
	config.QPS, config.WarningHandler, config.Timeout = -1, rest.NoWarnings{}, cmp.Or(config.Timeout, defaultTimeout)
	s := &session{config: config}
	if s.namespace, _, err = flags.Namespace(); err != nil {
		return nil, err
	}
	if s.metadata, err = metadata.NewForConfig(config); err != nil {
		return nil, err
	}
	// Not kubectl's cache on disk: a kind that it has yet to learn of would be passed over in silence.
	served, err := discovery.NewDiscoveryClientForConfig(config)
	s.discovery = memory.NewMemCacheClient(served)
	return s, err
}

type target struct {
	status.Ref
	resource schema.GroupVersionResource
}

// connectTo is connect for a command whose arguments name objects.
func connectTo(flags clientcmd.ClientConfig, args []string) (*session, []target, error) {
	s, err := connect(flags)
	if err != nil {
		return nil, nil, err
	}
	targets, err := s.targets(args)
	return s, targets, err
}

// annotate sets an annotation or, for a nil value, removes it.
func (s *session) annotate(ctx context.Context, t target, key string, value *string) error {
	patch, err := json.Marshal(map[string]map[string]map[string]*string{"metadata": {"annotations": {key: value}}})
	if err == nil {
		_, err = s.metadata.Resource(t.resource).Namespace(t.Key.Namespace).Patch(ctx, t.Key.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}

// targets reads TYPE/NAME..., TYPE NAME..., and the TYPE/NAMESPACE/NAME of Belay's messages.
func (s *session) targets(args []string) ([]target, error) {
	if len(args) > 1 && !strings.Contains(args[0], "/") {
		typ := args[0]
		args = slices.Clone(args[1:])
		for i := range args {
			args[i] = typ + "/" + args[i]
		}
	}
	if len(args) == 0 {
		return nil, errors.New("name an object, as in deployment/web")
	}
	var targets []target
	for _, arg := range args {
		parts := strings.Split(arg, "/")
		if len(parts) == 2 {
			parts = slices.Insert(parts, 1, s.namespace)
		}
		if len(parts) != 3 || slices.Contains(parts, "") {
			return nil, fmt.Errorf("%q names no object: use TYPE/NAME, as in deployment/web", arg)
		}
		t, err := s.resolve(parts[0], types.NamespacedName{Namespace: parts[1], Name: parts[2]})
		if err != nil {
			return nil, err
		}
		targets = append(targets, t)
	}
	return targets, nil
}

// resolve takes a type as kubectl does: plural, singular, short name or kind, with or without its version and group.
func (s *session) resolve(typ string, key types.NamespacedName) (target, error) {
	mapper := restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(s.discovery), s.discovery, nil)
	full, short := schema.ParseResourceArg(strings.ToLower(typ))
	kind, err := mapper.KindFor(short.WithVersion(""))
	if err != nil && full != nil {
		kind, err = mapper.KindFor(*full)
	}
	if meta.IsNoMatchError(err) {
		return target{}, fmt.Errorf("the server doesn't have a resource type %q", typ)
	} else if err != nil {
		return target{}, err
	}
	mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return target{}, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		key.Namespace = ""
	}
	return target{status.Ref{Resource: mapping.Resource.GroupResource(), Key: key}, mapping.Resource}, nil
}

// complete offers the candidates that start with what has been typed. An error offers nothing.
func complete(flags clientcmd.ClientConfig, candidates func(s *session, cmd *cobra.Command, args []string, typed string) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		s, err := connect(flags)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		offers := slices.DeleteFunc(candidates(s, cmd, args, typed), func(offer string) bool { return !strings.HasPrefix(offer, typed) })
		if slices.Sort(offers); len(offers) > 0 && strings.HasSuffix(offers[0], "/") {
			return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

func completeNamespaces(flags clientcmd.ClientConfig) cobra.CompletionFunc {
	return complete(flags, func(s *session, cmd *cobra.Command, _ []string, _ string) []string {
		return s.names(cmd, "namespaces", "")
	})
}

func completeObjects(flags clientcmd.ClientConfig) cobra.CompletionFunc {
	return complete(flags, func(s *session, cmd *cobra.Command, args []string, typed string) (offers []string) {
		if len(args) > 0 && !strings.Contains(args[0], "/") {
			return s.names(cmd, args[0], "")
		}
		if typ, _, ok := strings.Cut(typed, "/"); ok {
			return s.names(cmd, typ, typ+"/")
		}
		lists, _ := s.discovery.ServerPreferredResources()
		resources, _ := discovery.GroupVersionResources(lists)
		for r := range resources {
			offers = append(offers, r.GroupResource().String()+"/")
		}
		return offers
	})
}

func (s *session) names(cmd *cobra.Command, typ, prefix string) (names []string) {
	t, err := s.resolve(typ, types.NamespacedName{Namespace: s.namespace})
	if err != nil {
		return nil
	}
	list, err := s.metadata.Resource(t.resource).Namespace(t.Key.Namespace).List(cmd.Context(), metav1.ListOptions{})
	if err != nil {
		return nil
	}
	for _, item := range list.Items {
		names = append(names, prefix+why.Printable(item.Name))
	}
	return names
}
