package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
)

// patience is how long a change may take before the demo fails.
const patience = time.Minute

// A change is an object's new state, as a watch delivered it.
type change struct {
	object, state, detail string
	at                    time.Time
}

// follow watches a kind. describe returns an object's state in a few words ("" for none worth telling), and a detail.
func follow[T client.Object](ctx context.Context, s *stage, kind, namespace string, list client.ObjectList, describe func(T) (state, detail string)) {
	s.do(func() error {
		w, err := s.client.Watch(ctx, list, client.InNamespace(namespace))
		if err != nil {
			return err
		}
		s.background(ctx, func(ctx context.Context) error {
			context.AfterFunc(ctx, w.Stop)
			for event := range w.ResultChan() {
				if obj, ok := event.Object.(T); ok {
					state, detail := describe(obj)
					select {
					case s.changes <- change{kind + "/" + obj.GetName(), state, detail, time.Now()}:
					case <-ctx.Done():
					}
				}
			}
			return nil
		})
		return nil
	})
}

// describeConditions is a describe for the conditions that Belay writes.
func describeConditions(conditions []metav1.Condition) (state, detail string) {
	switch ready := meta.FindStatusCondition(conditions, belay.ConditionReady); {
	case ready == nil:
		return "", ""
	case ready.Status == metav1.ConditionTrue:
		return "Ready", ""
	case meta.IsStatusConditionTrue(conditions, belay.ConditionStalled):
		return "Stalled: " + ready.Reason, ready.Message
	default:
		return "Waiting: " + ready.Reason, ready.Message
	}
}

// act announces what the scene does next. Delays are measured from here.
func (s *stage) act(text string) {
	s.do(func() error {
		fmt.Fprintf(s.out, "\n%s\n", text)
		s.acted = time.Now()
		return nil
	})
}

// expect prints changes until the object's state starts with want, and fails if that does not come.
func (s *stage) expect(ctx context.Context, object, want string) {
	s.await(ctx, object, want, func(c change) bool { return strings.HasPrefix(c.state, want) })
}

// expectDetail is expect for words in the detail, which it prints although the state is the same.
func (s *stage) expectDetail(ctx context.Context, object, want string) {
	s.await(ctx, object, want, func(c change) bool { return strings.Contains(c.detail, want) })
}

func (s *stage) await(ctx context.Context, object, want string, reached func(change) bool) {
	s.do(func() error {
		timeout := time.After(patience)
		for !reached(s.states[object]) {
			select {
			case c := <-s.changes:
				if c.object == object && reached(c) {
					delete(s.states, object)
				}
				s.tell(c)
			case <-s.operatorEnded:
				return errors.New("the operator ended")
			case <-timeout:
				return fmt.Errorf("%s did not become %q within %s: it is %q", object, want, patience, s.states[object].state)
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
}

// linger prints whatever changes for a while.
func (s *stage) linger(ctx context.Context, d time.Duration) {
	s.do(func() error {
		for timeout := time.After(d); ; {
			select {
			case c := <-s.changes:
				s.tell(c)
			case <-timeout:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
}

func (s *stage) tell(c change) {
	if c.state == "" || c.state == s.states[c.object].state {
		return
	}
	s.states[c.object] = c
	fmt.Fprintf(s.out, "  %+7.3fs  %-20s %s\n", c.at.Sub(s.acted).Seconds(), c.object, c.state)

	const indent, width = "              ", 110
	line := indent
	for word := range strings.FieldsSeq(c.detail) {
		if len(line)+len(word) > width && line != indent {
			fmt.Fprintln(s.out, line)
			line = indent
		}
		line += " " + word
	}
	if line != indent {
		fmt.Fprintln(s.out, line)
	}
}

// why prints what the kubectl plugin, which is built beside the operator, says of an object.
func (s *stage) why(ctx context.Context, args ...string) {
	s.do(func() error {
		fmt.Fprintf(s.out, "\n  $ kubectl belay why %s\n", strings.Join(args, " "))
		plugin := filepath.Join(filepath.Dir(s.opts.operator), "kubectl-belay")
		out, err := exec.CommandContext(ctx, plugin, append([]string{"why", "--kubeconfig", s.kubeconfig}, args...)...).CombinedOutput()
		for line := range strings.Lines(string(out)) {
			fmt.Fprint(s.out, "  ", line)
		}
		return err
	})
}
