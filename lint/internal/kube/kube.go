// Package kube recognises the Kubernetes libraries in SSA, by types and by the
// shapes that their APIs have kept across versions.
package kube

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/belay-k8s/belay/lint/internal/flow"
)

// Import paths.
const (
	Runtime        = "sigs.k8s.io/controller-runtime"
	Builder        = Runtime + "/pkg/builder"
	Client         = Runtime + "/pkg/client"
	ControllerUtil = Runtime + "/pkg/controller/controllerutil"
	Predicate      = Runtime + "/pkg/predicate"
	Reconcile      = Runtime + "/pkg/reconcile"
	Source         = Runtime + "/pkg/source"
	Meta           = "k8s.io/apimachinery/pkg/api/meta"
	MetaV1         = "k8s.io/apimachinery/pkg/apis/meta/v1"
	Wait           = "k8s.io/apimachinery/pkg/util/wait"
	Retry          = "k8s.io/client-go/util/retry"
)

// IsLibrary reports whether the package is part of Kubernetes' own libraries.
func IsLibrary(pkg *types.Package) bool {
	path := flow.ImportPath(pkg)
	return slices.ContainsFunc([]string{
		Runtime, "k8s.io/api", "k8s.io/apimachinery", "k8s.io/client-go", "k8s.io/apiserver", "k8s.io/apiextensions-apiserver",
		"k8s.io/component-base", "k8s.io/cli-runtime", "k8s.io/kubectl", "k8s.io/kube-aggregator", "k8s.io/metrics",
	}, func(module string) bool { return strings.HasPrefix(path+"/", module+"/") })
}

// ResultIndex returns the position of a reconcile.Result among the results of sig, or -1.
func ResultIndex(sig *types.Signature) int {
	return slices.IndexFunc(slices.Collect(sig.Results().Variables()), func(v *types.Var) bool {
		return flow.IsType(v.Type(), Reconcile, "Result")
	})
}

// IsReconcile reports whether fn is a reconciler's own method, which controller-runtime calls.
func IsReconcile(fn *ssa.Function) bool {
	return fn.Name() == "Reconcile" && fn.Signature.Results().Len() == 2 && ResultIndex(fn.Signature) == 0 && fn.Signature.Params().Len() <= 2 &&
		slices.ContainsFunc(fn.Params, func(p *ssa.Parameter) bool { return flow.IsType(p.Type(), Reconcile, "Request") || IsObject(p.Type()) })
}

// IsObject reports whether t is an API object or a list of them.
func IsObject(t types.Type) bool {
	method, _, _ := types.LookupFieldOrMethod(t, true, nil, "DeepCopyObject")
	return method != nil
}

// A Request is a call to the API server.
type Request struct {
	// Verb is Get, List, Create, Update, Patch, Apply, Delete or DeleteAllOf.
	Verb string
	// Status is set for a write to the status subresource.
	Status bool
	// Object is what is sent or filled in, if anything.
	Object ssa.Value
	// Refills is set if the reply is decoded into Object, as controller-runtime
	// does; client-go returns a new object.
	Refills bool
}

// Reads reports whether the request changes nothing.
func (r Request) Reads() bool { return r.Verb == "Get" || r.Verb == "List" }

// RequestOf recognises a call on a controller-runtime client, or on a typed or dynamic client of client-go's kind.
func RequestOf(call ssa.CallInstruction) (Request, bool) {
	fn := flow.Callee(call)
	if fn == nil || fn.Signature().Recv() == nil || flow.ErrorIndex(fn.Signature()) < 0 {
		return Request{}, false
	}
	verb, status := strings.CutSuffix(fn.Name(), "Status")
	if !slices.Contains([]string{"Get", "List", "Create", "Update", "Patch", "Apply", "Delete", "DeleteAllOf"}, verb) {
		return Request{}, false
	}
	args := flow.Args(call)
	req := Request{Verb: verb, Status: status}
	if i := slices.IndexFunc(args[1:], func(arg ssa.Value) bool { return IsObject(arg.Type()) && !flow.IsType(arg.Type(), MetaV1) }); i >= 0 {
		req.Object = args[1+i]
	}
	if flow.Declared(fn, Client) {
		req.Refills = true
		req.Status = !req.Reads() && flow.IsType(args[0].Type(), Client, "StatusWriter", "SubResourceWriter", "SubResourceClient")
		return req, true
	}
	takesOptions := slices.ContainsFunc(args, func(arg ssa.Value) bool { return flow.IsType(arg.Type(), MetaV1, verb+"Options") })
	// Before client-go 0.18, writes had no options.
	results := fn.Signature().Results()
	echoes := req.Object != nil && len(args) == 2 && results.Len() == 2 && types.Identical(results.At(0).Type(), req.Object.Type())
	return req, call.Common().IsInvoke() && (takesOptions || echoes)
}
