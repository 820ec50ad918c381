package budget_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"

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
