package budget_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/budget"
)

func getPool(ctx context.Context, cloud *budget.Budget, url, account, poolID string) error {
	return cloud.Do(ctx, account, poolID, func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		return budget.CheckResponse(resp)
	})
}

// toResult is for a plain reconciler. A Belay controller returns the error as it is.
func toResult(err error) (ctrl.Result, error) {
	if at, ok := budget.RetryAt(err); ok {
		return ctrl.Result{RequeueAfter: max(time.Until(at), time.Millisecond)}, nil
	}
	return ctrl.Result{}, err
}

func Example() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer server.Close()

	cloud := budget.New("cloud", budget.Options{})
	for _, pool := range []string{"a", "b"} {
		err := getPool(context.Background(), cloud, server.URL, "account-1", pool)
		result, _ := toResult(err)
		fmt.Println(result.RequeueAfter.Round(time.Hour), err)
	}
	// Output:
	// 1h0m0s 429 Too Many Requests
	// 1h0m0s calls to account-1 are held back until it answers a probe: 429 Too Many Requests
}

// After three failures in a row an item cools down. Other items are left alone.
func ExampleBudget() {
	ctx := belaytest.NewClock().Freeze().Context()
	cloud := budget.New("cloud", budget.Options{})
	for _, pool := range []string{"a", "a", "a", "a", "b"} {
		called := false
		_ = cloud.Do(ctx, "account-1", pool, func(context.Context) error {
			called = true
			return errors.New("no such pool")
		})
		fmt.Println(pool, "called:", called)
	}
	// Output:
	// a called: true
	// a called: true
	// a called: true
	// a called: false
	// b called: true
}

// Each endpoint has its own state, so one account's throttling does not hold up another's calls.
func ExampleNew() {
	ctx := belaytest.NewClock().Freeze().Context()
	cloud := budget.New("cloud", budget.Options{})
	_ = cloud.Do(ctx, "account-1", "a", func(context.Context) error { return &budget.StatusError{Code: http.StatusTooManyRequests} })

	for _, account := range []string{"account-1", "account-2"} {
		fmt.Println(cloud.Do(ctx, account, "b", func(context.Context) error { return nil }))
	}
	// Output:
	// calls to account-1 are held back until it answers a probe: 429 Too Many Requests
	// <nil>
}

type sdkError struct{ status int }

func (e sdkError) Error() string { return http.StatusText(e.status) }

func classifySDK(err error) budget.Verdict {
	if failure := (sdkError{}); errors.As(err, &failure) {
		return budget.ForStatus(failure.status, nil)
	}
	return budget.HTTP(err) // network errors and timeouts
}

// A classifier teaches a budget the errors of an SDK.
func ExampleOptions() {
	ctx := belaytest.NewClock().Freeze().Context()
	cloud := budget.New("cloud", budget.Options{Classify: classifySDK, MaxInFlight: 2, Timeout: time.Minute})
	throttled := func(context.Context) error { return sdkError{http.StatusTooManyRequests} }

	fmt.Println(cloud.Do(ctx, "account-1", "a", throttled))
	fmt.Println(cloud.Do(ctx, "account-1", "b", throttled))
	// Output:
	// Too Many Requests
	// calls to account-1 are held back until it answers a probe: Too Many Requests
}

func ExampleRefusal() {
	ctx := belaytest.NewClock().Freeze().Context()
	cloud := budget.New("cloud", budget.Options{})
	throttled := func(context.Context) error { return &budget.StatusError{Code: http.StatusTooManyRequests} }
	for range 2 {
		var refusal *budget.Refusal
		if err := cloud.Do(ctx, "account-1", "a", throttled); errors.As(err, &refusal) {
			fmt.Println("not called, because of:", refusal.Cause)
		} else {
			fmt.Println("called:", err)
		}
	}
	// Output:
	// called: 429 Too Many Requests
	// not called, because of: 429 Too Many Requests
}

// A cool-down that is saved in an object's status survives a restart.
func ExampleCoolDown() {
	ctx := belaytest.NewClock().Freeze().Context()
	fail := func(context.Context) error { return errors.New("no such pool") }
	cloud := budget.New("cloud", budget.Options{})
	for range 3 {
		_ = cloud.Do(ctx, "account-1", "a", fail)
	}
	saved := cloud.CoolDown("account-1", "a")

	restarted := budget.New("cloud", budget.Options{})
	restarted.Restore(ctx, "account-1", "a", saved)
	err := restarted.Do(ctx, "account-1", "a", fail)
	fmt.Println(saved.Failures, "failures; refused:", errors.As(err, new(*budget.Refusal)))
	// Output: 3 failures; refused: true
}

func ExampleClass() {
	for _, code := range []int{404, 412, 429, 500} {
		fmt.Println(code, budget.ForStatus(code, nil).Class)
	}
	// Output:
	// 404 rejected
	// 412 answered
	// 429 throttled
	// 500 unavailable
}

func ExampleForStatus() {
	verdict := budget.ForStatus(http.StatusServiceUnavailable, http.Header{"Retry-After": {"120"}})
	fmt.Println(verdict.Class, verdict.RetryAfter)
	// Output: throttled 2m0s
}

func ExampleHTTP() {
	fmt.Println(budget.HTTP(io.ErrUnexpectedEOF).Class, budget.HTTP(errors.New("no such pool")).Class)
	// Output: unavailable rejected
}

func ExampleKubernetes() {
	fmt.Println(budget.Kubernetes(apierrors.NewNotFound(corev1.Resource("nodes"), "n1")).Class)
	// Output: answered
}

func ExampleCheckResponse() {
	for _, code := range []int{http.StatusCreated, http.StatusBadGateway} {
		fmt.Println(budget.CheckResponse(&http.Response{StatusCode: code}))
	}
	// Output:
	// <nil>
	// 502 Bad Gateway
}

func ExampleStatusError() {
	err := budget.CheckResponse(&http.Response{StatusCode: http.StatusNotFound})
	var failure *budget.StatusError
	fmt.Println(errors.As(err, &failure), failure)
	// Output: true 404 Not Found
}

func ExampleRetryAt() {
	err := budget.New("cloud", budget.Options{}).Do(context.Background(), "account-1", "a", func(context.Context) error {
		return &budget.StatusError{Code: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"3600"}}}
	})
	at, ok := budget.RetryAt(err)
	fmt.Println(time.Until(at).Round(time.Hour), ok)
	// Output: 1h0m0s true
}

// A classifier returns a Verdict. This one takes an SDK's quota error for throttling.
func ExampleVerdict() {
	errQuota := errors.New("quota exceeded")
	classify := func(err error) budget.Verdict {
		if errors.Is(err, errQuota) {
			return budget.Verdict{Class: budget.Throttled, RetryAfter: time.Hour}
		}
		return budget.HTTP(err)
	}
	cloud := budget.New("cloud", budget.Options{Classify: classify})
	at, _ := budget.RetryAt(cloud.Do(context.Background(), "account-1", "a", func(context.Context) error { return errQuota }))
	fmt.Println("next try in", time.Until(at).Round(time.Hour))
	// Output: next try in 1h0m0s
}
