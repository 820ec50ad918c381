package belay_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/belay-k8s/belay"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
)

func ExampleWait() {
	result := runOnce(func(ctx context.Context, c belay.Client, _ *v1.Database) error {
		job := &batchv1.Job{ObjectMeta: inProd("migrate")}
		if err := c.Create(ctx, job); err != nil {
			return err
		}
		return belay.Wait("Migrating", "waiting for %s to finish", belay.Ref(c, job))
	})
	fmt.Println(result.State, "-", result.Message)
	// Output: Waiting - waiting for jobs.batch/prod/migrate to finish
}

// Nothing in the cluster changes when a cloud finishes a restore, so this wait polls. It may rightly take hours.
func ExampleWaiting() {
	began := time.Now().Add(-3 * time.Hour)
	for _, deadline := range []time.Duration{4 * time.Hour, 2 * time.Hour} {
		err := belay.Wait("Restoring", "waiting for the restore").PollEvery(time.Minute).Since(began).Deadline(deadline)
		s := belay.SummaryOf(err)
		fmt.Println(s.State, "-", s.Message)
	}
	// Output:
	// Waiting - waiting for the restore (polling)
	// Overdue - overdue after 120m: waiting for the restore (polling)
}

func ExampleStall() {
	err := belay.Stall("UnknownRegion", "there is no region %q: correct spec.region", "eu-wset")
	fmt.Println(belay.SummaryOf(err))
	// Output: {Stalled UnknownRegion there is no region "eu-wset": correct spec.region}
}

func ExampleRetry() {
	err := belay.Retry("BackupFailed", "backing up: %w", io.ErrUnexpectedEOF)
	fmt.Println(belay.SummaryOf(err))
	// Output: {Retrying BackupFailed backing up: unexpected EOF}
}

func ExampleRetryAfter() {
	err := belay.RetryAfter(time.Minute, errors.New("429 Too Many Requests"))
	fmt.Println(belay.SummaryOf(err))
	// Output: {Retrying Throttled 429 Too Many Requests}
}

func ExampleFromResult() {
	oldHelper := func() (ctrl.Result, error) { return ctrl.Result{RequeueAfter: time.Minute}, nil }
	fmt.Println(belay.SummaryOf(belay.FromResult(oldHelper())))
	// Output: {Waiting Requeued not finished yet (polling)}
}

func ExampleIsWait() {
	wait := fmt.Errorf("attaching: %w", belay.Wait("Attaching", "not yet"))
	fmt.Println(belay.IsWait(wait), belay.IsWait(errors.Join(wait, errors.New("refused"))))
	// Output: true false
}

func ExampleIsStall() {
	stall := fmt.Errorf("checking the spec: %w", belay.Stall("TooLarge", "size is above the limit"))
	fmt.Println(belay.IsStall(stall), belay.IsStall(errors.New("refused")))
	// Output: true false
}

func ExampleState() {
	for _, err := range []error{nil, belay.Wait("Booting", "not yet"), errors.New("refused"), belay.Stall("TooLarge", "never")} {
		fmt.Println(belay.SummaryOf(err).State)
	}
	// Output:
	// Ready
	// Waiting
	// Retrying
	// Stalled
}

// In a join, the most severe part gives the state and the reason.
func ExampleSummary() {
	s := belay.SummaryOf(errors.Join(belay.Wait("Booting", "eu is booting"), belay.Stall("NoQuota", "us has no quota")))
	fmt.Println(s.State, s.Reason)
	// Output: Stalled NoQuota
}

// A status can describe each part of the work in the words that Belay uses for the whole.
func ExampleSummaryOf() {
	for _, err := range []error{nil, belay.Wait("Booting", "eu is booting"), errors.New("us refuses connections")} {
		fmt.Printf("%+v\n", belay.SummaryOf(err))
	}
	// Output:
	// {State:Ready Reason:Reconciled Message:}
	// {State:Waiting Reason:Booting Message:eu is booting}
	// {State:Retrying Reason:Error Message:us refuses connections}
}
