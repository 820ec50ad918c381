package track

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestG2AnEventMeetsOnlyTheInterestsThatItWakes(t *testing.T) {
	g, f := NewWithT(t), newFeed(nil, feedKey{})
	var watchers []*Watcher
	for n := range 10_000 {
		w := NewWatcher(func(Cause) {})
		r := &route{watcher: w, feed: f, state: f.state.Load()}
		w.Begin()
		r.watch(slot{"ns", fmt.Sprint("object", n)}, nil)
		selector := labels.SelectorFromSet(labels.Set{"app": "db", "instance": fmt.Sprint(n)})
		r.watchList(query{client.ListOptions{Namespace: "ns"}, &filter{labels: selector}})
		w.End(true)
		watchers = append(watchers, w)
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "object7", Labels: map[string]string{"app": "db", "instance": "8"}}}
	g.Expect(len(f.interests.candidates(&Event{After: pod}))).To(BeNumerically("~", 3, 1))

	for _, w := range watchers {
		w.Close()
	}
	g.Expect(f.interests.buckets).To(BeEmpty())
}
