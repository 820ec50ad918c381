package addon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/budget"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

const maxCaptured = 256

func (p *pass) checkHTTP(ctx context.Context, check *v1alpha1.HTTPCheck, onFailure v1alpha1.FailureResponse, name string) (map[string]string, error) {
	for _, text := range append(slices.Sorted(maps.Values(check.Capture)), cmp.Or(check.Expect, "true")) {
		if _, err := responseCEL.compile(text); err != nil {
			return nil, err
		}
	}
	s, err := p.server(ctx, name, check.URL, check.SecretRef)
	if err != nil {
		return nil, err
	}
	captured, err := p.memory.checks[name].get(p, s.login, func() (captured map[string]string, _ error) {
		err := p.budget.Do(ctx, s.endpoint, s.item, func(ctx context.Context) error {
			resp, err := p.get(ctx, s, s.url, maxAnswerBytes, nil)
			if err == nil {
				captured, err = p.judge(ctx, check, resp, s.token)
			}
			return err
		})
		// A call that was not made is no reason to stall, nor is the wait for a turn a failure.
		refusal, refused := errors.AsType[*budget.Refusal](err)
		if err == nil || refused && (refusal.Cause == nil || onFailure == v1alpha1.OnFailureStall) {
			return captured, err
		}
		return nil, verdict{err}
	})
	return maps.Clone(captured), err
}

// judge holds a response against expect, and returns the captured values.
func (p *pass) judge(ctx context.Context, check *v1alpha1.HTTPCheck, resp *response, token string) (map[string]string, error) {
	self, err := p.self()
	if err != nil {
		return nil, err
	}
	body, err := decodeJSON(resp.body)
	if err != nil {
		body = string(resp.body)
	}
	headers := map[string]string{}
	for key, values := range resp.header {
		headers[strings.ToLower(key)] = strings.Join(values, ", ")
	}
	variables := map[string]any{"self": self, "status": resp.status, "headers": headers, "body": body}

	expect, err := responseCEL.compile(cmp.Or(check.Expect, "true"))
	if err != nil {
		return nil, err
	}
	if ok, err := expect.holds(ctx, variables); err != nil {
		return nil, evaluationError(check.Expect, err)
	} else if !ok {
		return nil, belay.Retry(failed, "the response does not meet %q", check.Expect)
	}
	captured := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(check.Capture)) {
		if captured[name], err = capture(ctx, check.Capture[name], variables); err != nil {
			return nil, fmt.Errorf("capturing %s: %w", name, err)
		}
		if token != "" && strings.Contains(captured[name], token) {
			return nil, belay.Retry(failed, "capturing %s: the value has the token in it", name)
		}
	}
	return captured, nil
}

func capture(ctx context.Context, text string, variables map[string]any) (string, error) {
	expr, err := responseCEL.compile(text)
	if err != nil {
		return "", err
	}
	value, err := expr.value(ctx, variables)
	if err != nil {
		return "", evaluationError(text, err)
	}
	captured, ok := value.ConvertToType(types.StringType).(types.String)
	if !ok || value == types.NullValue || len(captured) > maxCaptured {
		return "", belay.Retry(failed, "%q must give a string, number or boolean of at most %d bytes", text, maxCaptured)
	}
	return string(captured), nil
}

// evaluationError leaves out CEL's own words, which may quote the response.
func evaluationError(text string, err error) error {
	if errors.Is(err, errTooCostly) || errors.Is(err, errNotBoolean) {
		return belay.Stall(v1alpha1.ReasonInvalidCheck, "%q: %w", text, err)
	}
	return belay.Retry(failed, "%q cannot be evaluated: the response lacks a field, or has one of another type", text)
}
