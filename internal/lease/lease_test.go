package lease

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// server answers each write after a delay.
type server struct {
	resourcelock.Interface
	holder string
	delay  time.Duration
	err    error
}

func (s *server) Identity() string { return "us" }

func (s *server) Get(context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	return &resourcelock.LeaderElectionRecord{HolderIdentity: s.holder}, nil, nil
}

func (s *server) Update(context.Context, resourcelock.LeaderElectionRecord) error {
	time.Sleep(s.delay)
	return s.err
}

func record(holder string) resourcelock.LeaderElectionRecord {
	return resourcelock.LeaderElectionRecord{HolderIdentity: holder, RenewTime: metav1.Now(), LeaseDurationSeconds: 15}
}

func TestTheTermCountsFromTheSecondInWhichARenewalWasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, ctx, s, fence := NewWithT(t), t.Context(), &server{delay: 5 * time.Second}, &Fence{}
		lock, second := &Lock{s, fence}, time.Now()
		time.Sleep(900 * time.Millisecond)
		g.Expect(lock.Update(ctx, record("us"))).To(Succeed())
		call, release := fence.Bound(ctx)
		defer release()
		s.err = errors.New("no answer")
		g.Expect(lock.Update(ctx, record("us"))).NotTo(Succeed())
		g.Expect(fence.Check()).To(Succeed())
		<-call.Done()
		g.Expect(time.Since(second)).To(Equal(12 * time.Second))
		g.Expect(fence.Check()).To(MatchError(ErrLapsed))

		s.delay, s.err = time.Minute, nil
		g.Expect(lock.Update(ctx, record("us"))).To(Succeed())
		g.Expect(fence.Check()).To(MatchError(ErrLapsed), "the reply came too late")
		s.delay = 0
		g.Expect(lock.Update(ctx, record("us"))).To(Succeed())
		g.Expect(fence.Check()).To(Succeed(), "nobody took the Lease meanwhile")
	})
}

func TestATermEndsEarly(t *testing.T) {
	for name, happen := range map[string]func(context.Context, *Lock){
		"only the wall clock has moved": func(_ context.Context, l *Lock) { l.Fence.wallUntil = l.Fence.wallUntil.Add(-time.Minute) },
		"another holder is seen":        func(ctx context.Context, l *Lock) { _, _, _ = l.Get(ctx) },
		"the Lease is given up":         func(ctx context.Context, l *Lock) { _ = l.Update(ctx, record("")) },
	} {
		t.Run(name, func(t *testing.T) {
			g, lock := NewWithT(t), &Lock{&server{holder: "them"}, &Fence{}}
			happen(t.Context(), lock)
			g.Expect(lock.Fence.Check()).To(Succeed(), "a standby has no term")
			g.Expect(lock.Update(t.Context(), record("us"))).To(Succeed())
			g.Expect(lock.Fence.Check()).To(Succeed())
			happen(t.Context(), lock)
			g.Expect(lock.Fence.Check()).To(MatchError(ErrLapsed))
		})
	}
}
