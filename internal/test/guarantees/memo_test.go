package guarantees_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
)

// sessions records which values of a Memo were made, and which have ended.
type sessions struct {
	mu  sync.Mutex
	log []string
}

func (s *sessions) note(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = append(s.log, text)
}

func (s *sessions) history() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]string{}, s.log...)
}

// login returns a function that gets the session of the widget's login, if it has one.
func (s *sessions) login() belay.Func[*Widget] {
	memo := belay.NewMemo(func(life context.Context, login string) (string, error) {
		switch login {
		case "wrong":
			return "", belay.Stall("BadLogin", "refused")
		case "hangs":
			<-life.Done()
			return "", life.Err()
		}
		s.note("open " + login)
		context.AfterFunc(life, func() { s.note("close " + login) })
		return "session of " + login, nil
	})
	return func(ctx context.Context, c belay.Client, w *Widget) (err error) {
		if w.Spec["fail"] != "" {
			return errors.New("boom")
		} else if w.Spec["login"] != "" {
			w.Status.ID, err = memo.Get(ctx, c, w.Spec["login"])
		}
		return err
	}
}

func TestAMemosValueIsSharedRebuiltAndClosed(t *testing.T) {
	r, s := newRig(t), &sessions{}
	stop := r.reconcile(s.login())
	a, b := r.widget("a"), r.widget("b")
	use := func(w *Widget, login string) {
		r.edit(w, "login", login)
		r.awaitReady(w)
	}
	use(a, "one")
	use(b, "one")
	use(a, "two")
	r.Expect(r.get(a).Status.ID).To(Equal("session of two"))
	r.Expect(s.history()).To(Equal([]string{"open one", "open two"}))
	use(b, "two")
	r.Eventually(s.history).Should(ContainElement("close one"))

	r.edit(a, "login", "wrong")
	r.await(a, belaytest.Stalled, "BadLogin")
	r.delete(a)
	r.edit(b, "fail", "early")
	r.await(b, belaytest.Retrying, "Error")
	r.run(2 * time.Minute)
	r.Expect(s.history()).NotTo(ContainElement("close two"), "a pass that ends early keeps what it held")

	r.patch(b, `{"spec":{"fail":null,"login":null}}`)
	r.awaitReady(b)
	r.Expect(s.history()).NotTo(ContainElement("close two"), "it is kept for the next object")
	r.Eventually(func() []string {
		r.clock.Advance(time.Minute)
		return s.history()
	}).Should(ContainElement("close two"))

	r.edit(r.widget("c"), "login", "hangs")
	use(b, "three")
	stop()
	r.Eventually(s.history).Should(ContainElement("close three"))
}
