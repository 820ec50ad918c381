package oke

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/oracle/oci-go-sdk/v65/common"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/budget"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// apiError is an answer from OCI that reports a failure.
type apiError struct {
	common.ServiceError
	operation string
	header    http.Header
}

func (e *apiError) Error() string {
	return fmt.Sprintf("%s: %d %s: %.300s (opc-request-id %s)", e.operation, e.GetHTTPStatusCode(), e.GetCode(), e.GetMessage(), e.GetOpcRequestID())
}

// explain turns the SDK's error, which is eight lines long and lacks Retry-After, into ours.
func explain(operation string, res *http.Response, err error) error {
	var service common.ServiceError
	switch {
	case err == nil:
		return nil
	case res == nil || !errors.As(err, &service):
		return fmt.Errorf("%s: %w", operation, err)
	}
	err = &apiError{service, operation, res.Header}
	if res.StatusCode == http.StatusUnauthorized {
		return belay.Retry(v1alpha1.ReasonOCINotAuthenticated, "OCI does not accept these credentials: %w", err)
	}
	return err
}

func classify(err error) budget.Verdict {
	if lostRace(err) {
		return budget.Verdict{Class: budget.Answered}
	}
	if e, ok := errors.AsType[*apiError](err); ok {
		return budget.ForStatus(e.GetHTTPStatusCode(), e.header)
	}
	return budget.HTTP(err)
}

func hasStatus(err error, status int) bool {
	e, ok := errors.AsType[*apiError](err)
	return ok && e.GetHTTPStatusCode() == status
}

// lostRace reports whether a change was refused because of another one.
func lostRace(err error) bool {
	e, ok := errors.AsType[*apiError](err)
	return ok && (e.GetHTTPStatusCode() == http.StatusPreconditionFailed || e.GetCode() == "IncorrectState" || e.GetCode() == "LockConflict")
}

func refused(err error) bool {
	_, ok := errors.AsType[*budget.Refusal](err)
	return ok
}

// mayHaveApplied reports whether a change that failed with err could have been made all the same.
func mayHaveApplied(err error) bool {
	if e, ok := errors.AsType[*apiError](err); ok {
		return e.GetHTTPStatusCode() >= http.StatusInternalServerError
	}
	return err != nil && !refused(err)
}
