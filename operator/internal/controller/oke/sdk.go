package oke

import (
	"context"
	"net/http"

	"github.com/oracle/oci-go-sdk/v65/common"
)

// limitKey carries a call's real context past the SDK.
type limitKey struct{}

// call makes one of the SDK's calls within ctx. The SDK must not see ctx end: common.Retry then reads a result that
// its own goroutine is writing. Nor does it heed ctx while it renews a token.
func call[Req, Res any](ctx context.Context, f func(context.Context, Req) (Res, error), req Req) (none Res, _ error) {
	var res Res
	done := make(chan error, 1)
	go func() {
		var err error
		res, err = f(context.WithValue(context.WithoutCancel(ctx), limitKey{}, ctx), req)
		done <- err
	}()
	select {
	case err := <-done:
		return res, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// limited gives a request the context that call kept from the SDK.
type limited struct{ next common.HTTPRequestDispatcher }

func (l limited) Do(req *http.Request) (*http.Response, error) {
	if ctx, ok := req.Context().Value(limitKey{}).(context.Context); ok {
		req = req.WithContext(ctx)
	}
	return l.next.Do(req)
}
