package budget_test

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/belay-k8s/belay/budget"
)

func TestClassifiers(t *testing.T) {
	pods := schema.GroupResource{Resource: "pods"}
	disruption := apierrors.NewTooManyRequests("budget", 10)
	disruption.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause}}
	for _, c := range []struct {
		classify func(error) budget.Verdict
		err      error
		class    budget.Class
		after    time.Duration
	}{
		{budget.HTTP, status(404), budget.Rejected, 0},
		{budget.HTTP, status(501), budget.Rejected, 0},
		{budget.HTTP, status(412), budget.Answered, 0},
		{budget.HTTP, status(401), budget.Unavailable, 0},
		{budget.HTTP, status(503), budget.Unavailable, 0},
		{budget.HTTP, status(503, "Retry-After", "5"), budget.Throttled, 5 * time.Second},
		{budget.HTTP, status(429), budget.Throttled, 0},
		{budget.HTTP, status(429, "Retry-After", "-3"), budget.Throttled, 0},
		{budget.HTTP, status(429, "Retry-After", "soon"), budget.Throttled, 0},
		{budget.HTTP, status(429, "Retry-After", "99999999999999999999999"), budget.Throttled, (1<<31 - 1) * time.Second},
		{budget.HTTP, status(429, "Date", "Mon, 01 Jan 2001 00:00:00 GMT", "Retry-After", "Mon, 01 Jan 2001 00:02:00 GMT"), budget.Throttled, 2 * time.Minute},
		{budget.HTTP, status(429, "Retry-After", "Mon, 01 Jan 2001 00:02:00 GMT"), budget.Throttled, 0},
		{budget.HTTP, &url.Error{Op: "Get", Err: io.EOF}, budget.Unavailable, 0},
		{budget.HTTP, errors.New("bad JSON"), budget.Rejected, 0},
		{budget.Kubernetes, apierrors.NewNotFound(pods, "p"), budget.Answered, 0},
		{budget.Kubernetes, apierrors.NewAlreadyExists(pods, "p"), budget.Answered, 0},
		{budget.Kubernetes, disruption, budget.Answered, 0},
		{budget.Kubernetes, apierrors.NewForbidden(pods, "p", io.EOF), budget.Rejected, 0},
		{budget.Kubernetes, apierrors.NewTooManyRequests("slow down", 3), budget.Throttled, 3 * time.Second},
		{budget.Kubernetes, apierrors.NewInternalError(io.EOF), budget.Unavailable, 0},
		{budget.Kubernetes, &url.Error{Op: "Get", Err: io.EOF}, budget.Unavailable, 0},
	} {
		NewWithT(t).Expect(c.classify(fmt.Errorf("wrapped: %w", c.err))).To(Equal(budget.Verdict{Class: c.class, RetryAfter: c.after}), "%#v", c.err)
	}
}
