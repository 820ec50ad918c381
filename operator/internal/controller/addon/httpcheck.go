package addon

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/budget"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/addon/render"
)

const maxCaptured = 256

func (p *pass) checkHTTP(ctx context.Context, check *v1alpha1.HTTPCheck, onFailure v1alpha1.FailureResponse, name string) (map[string]string, error) {
	if _, err := render.Evaluate.Run(ctx, evaluationOf(check)); err != nil { // before any call is made
		return nil, err
	}
	s, err := p.server(ctx, name, string(check.URL), check.SecretRef)
	if err != nil {
		return nil, err
	}
	captured, err := p.memory.checks[name].get(p, s.version, func() (captured map[string]string, _ error) {
		err := p.budget.Do(ctx, s.endpoint, s.item, func(ctx context.Context) error {
			resp, err := p.get(ctx, s, s.url, maxAnswerBytes, nil)
			if err == nil {
				captured, err = p.judge(ctx, check, resp, s.Login)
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

func evaluationOf(check *v1alpha1.HTTPCheck) render.Evaluation {
	e := render.Evaluation{Condition: cmp.Or(check.Expect, "true"), OfResponse: true}
	for _, name := range slices.Sorted(maps.Keys(check.Capture)) {
		e.Texts = append(e.Texts, check.Capture[name])
	}
	return e
}

// judge holds a response against expect, and returns the captured values.
func (p *pass) judge(ctx context.Context, check *v1alpha1.HTTPCheck, resp *response, login render.Login) (map[string]string, error) {
	e := evaluationOf(check)
	e.Status, e.Body, e.Headers = resp.status, resp.body, map[string]string{}
	for key, values := range resp.header {
		e.Headers[strings.ToLower(key)] = strings.Join(values, ", ")
	}
	values, err := p.evaluate(ctx, e)
	if err != nil {
		return nil, err
	}
	// CEL's own words may quote the response.
	const unevaluated = "%q cannot be evaluated: the response lacks a field, or has one of another type"
	if values[0].Error != "" {
		return nil, belay.Retry(failed, unevaluated, check.Expect)
	} else if values[0].Text != "true" {
		return nil, belay.Retry(failed, "the response does not meet %q", check.Expect)
	}
	captured := map[string]string{}
	for i, name := range slices.Sorted(maps.Keys(check.Capture)) {
		switch value, secret := values[i+1], cmp.Or(login.Token, login.Password); {
		case value.Error != "":
			return nil, belay.Retry(failed, "capturing %s: "+unevaluated, name, e.Texts[i])
		case value.NoText || len(value.Text) > maxCaptured:
			return nil, belay.Retry(failed, "capturing %s: %q must give a string, number or boolean of at most %d bytes", name, e.Texts[i], maxCaptured)
		case secret != "" && strings.Contains(value.Text, secret):
			return nil, belay.Retry(failed, "capturing %s: the value has the token in it", name)
		default:
			captured[name] = value.Text
		}
	}
	return captured, nil
}
