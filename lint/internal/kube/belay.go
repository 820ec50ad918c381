package kube

import (
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/belay-k8s/belay/lint/internal/flow"
)

// Import paths of Belay's own.
const (
	Belay    = flow.Belay
	Children = Belay + "/children"
	InUse    = Belay + "/inuse"
)

// IsPass reports whether fn is given a belay.Client and returns only an error, as a pass, a step and their parts do.
func IsPass(fn *ssa.Function) bool {
	return fn.Signature.Results().Len() == 1 && flow.ErrorIndex(fn.Signature) == 0 &&
		slices.ContainsFunc(fn.Params, func(p *ssa.Parameter) bool { return flow.IsType(p.Type(), Belay, "Client") })
}

// Asks reports whether call is a request to the API server, or a library's function that returns the errors of some.
func Asks(call ssa.CallInstruction) bool {
	_, isRequest := RequestOf(call)
	return isRequest || Declares(call) ||
		flow.Calls(call, ControllerUtil, "CreateOrUpdate", "CreateOrPatch") ||
		flow.Calls(call, Belay, "Need", "Checkpoint", "Edit") ||
		flow.Calls(call, Children, "AwaitReady", "Delete") ||
		flow.Calls(call, InUse, "Use")
}

// Declares reports whether call makes a child of the pass's object, if that is not there.
func Declares(call ssa.CallInstruction) bool {
	return flow.Calls(call, Children, "Declare", "RunJob", "Apply")
}
