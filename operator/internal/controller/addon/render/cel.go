package render

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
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

// compile returns a stall for an expression that is not valid.
func (d dialect) compile(text string) (cel.Program, error) {
	if cached, ok := d.programs.Get(text); ok {
		return cached.(cel.Program), nil //nolint:forcetypeassert // Nothing else is put there.
	}
	env, err := d.env()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(text)
	if issues.Err() != nil {
		first, _, _ := strings.Cut(strings.TrimPrefix(issues.Err().Error(), "ERROR: <input>:"), "\n")
		return nil, belay.Stall(v1alpha1.ReasonInvalidCheck, "the expression %q is not valid at %s", text, first)
	}
	program, err := env.Program(ast, cel.CostLimit(celCostLimit))
	if err != nil {
		return nil, belay.Stall(v1alpha1.ReasonInvalidCheck, "the expression %q is not valid: %w", text, err)
	}
	d.programs.Add(text, program)
	return program, nil
}

// Evaluation is the input of [Evaluate].
type Evaluation struct {
	// Condition must give true or false, and each of Texts a string, a number or a boolean.
	Condition string
	Texts     []string
	// Self is the Addon, in JSON. Without it the expressions are only compiled.
	Self []byte
	// OfResponse gives them the variables of the next three fields.
	OfResponse bool
	Status     int
	Headers    map[string]string
	Body       []byte
}

// A Value is what an expression came to.
type Value struct {
	Text string
	// Error is in CEL's words, which may quote the input. NoText is set for a value that has none.
	Error  string
	NoText bool
}

// evaluate returns the value of the condition, and then those of the texts.
func evaluate(e Evaluation) (values []Value, _ error) {
	d, variables := addonCEL, map[string]any{}
	variables["self"], _ = decodeJSON(e.Self) // the operator wrote it
	if e.OfResponse {
		body, err := decodeJSON(e.Body)
		if err != nil {
			body = string(e.Body)
		}
		d, variables["status"], variables["headers"], variables["body"] = responseCEL, e.Status, e.Headers, body
	}
	for i, text := range append([]string{e.Condition}, e.Texts...) {
		program, err := d.compile(text)
		if err != nil {
			return nil, err
		} else if e.Self == nil {
			continue
		}
		value, _, err := program.Eval(variables)
		if cancelled, ok := errors.AsType[interpreter.EvalCancelledError](err); ok && cancelled.Cause == interpreter.CostLimitExceeded {
			return nil, belay.Stall(v1alpha1.ReasonInvalidCheck, "%q: the expression costs more than the limit of %d", text, celCostLimit)
		} else if err != nil {
			values = append(values, Value{Error: fmt.Sprintf("%.512s", err)})
			continue
		} else if i == 0 && value.Type() != types.BoolType {
			return nil, belay.Stall(v1alpha1.ReasonInvalidCheck, "%q: the expression must give true or false", text)
		}
		asText, ok := value.ConvertToType(types.StringType).(types.String)
		values = append(values, Value{Text: fmt.Sprintf("%.1024s", string(asText)), NoText: !ok || value == types.NullValue})
	}
	return values, nil
}
