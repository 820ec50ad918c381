package addon

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"
	"k8s.io/utils/lru"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// celCostLimit is the API server's for one validation rule: about a tenth of a second.
const celCostLimit = 1_000_000

// A dialect is CEL with some variables.
type dialect struct {
	env      func() (*cel.Env, error)
	programs *lru.Cache
}

var (
	addonCEL    = newDialect()
	responseCEL = newDialect(
		cel.Variable("status", cel.IntType), cel.Variable("headers", cel.MapType(cel.StringType, cel.StringType)), cel.Variable("body", cel.DynType))
)

func newDialect(variables ...cel.EnvOption) dialect {
	return dialect{programs: lru.New(256), env: sync.OnceValues(func() (*cel.Env, error) {
		return cel.NewEnv(append(variables, cel.Variable("self", cel.DynType),
			cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(), ext.Sets())...)
	})}
}

type expression struct{ cel.Program }

// compile returns a stall for an expression that is not valid.
func (d dialect) compile(text string) (expression, error) {
	if cached, ok := d.programs.Get(text); ok {
		return cached.(expression), nil //nolint:forcetypeassert // Nothing else is put there.
	}
	env, err := d.env()
	if err != nil {
		return expression{}, err
	}
	ast, issues := env.Compile(text)
	if issues.Err() != nil {
		first, _, _ := strings.Cut(strings.TrimPrefix(issues.Err().Error(), "ERROR: <input>:"), "\n")
		return expression{}, belay.Stall(v1alpha1.ReasonInvalidCheck, "the expression %q is not valid at %s", text, first)
	}
	program, err := env.Program(ast, cel.CostLimit(celCostLimit), cel.InterruptCheckFrequency(100))
	if err != nil {
		return expression{}, belay.Stall(v1alpha1.ReasonInvalidCheck, "the expression %q is not valid: %w", text, err)
	}
	d.programs.Add(text, expression{program})
	return expression{program}, nil
}

var errTooCostly = fmt.Errorf("the expression costs more than the limit of %d", celCostLimit)

func (e expression) value(ctx context.Context, variables map[string]any) (ref.Val, error) {
	value, _, err := e.ContextEval(ctx, variables)
	if cancelled, ok := errors.AsType[interpreter.EvalCancelledError](err); ok && cancelled.Cause == interpreter.CostLimitExceeded {
		return nil, errTooCostly
	}
	return value, err
}

var errNotBoolean = errors.New("the expression must give true or false")

func (e expression) holds(ctx context.Context, variables map[string]any) (bool, error) {
	value, err := e.value(ctx, variables)
	if err == nil && value.Type() != types.BoolType {
		err = errNotBoolean
	}
	return value == types.True, err
}
