package stoppable_test

import (
	"strconv"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay/internal/stoppable"
)

func TestABusyQueueShutsDown(t *testing.T) {
	g := NewWithT(t)
	for round := range 300 {
		q := stoppable.Of(priorityqueue.New[reconcile.Request](""))
		var workers sync.WaitGroup
		var once sync.Once
		busy, ended := make(chan struct{}), make(chan struct{})
		for range 8 {
			workers.Go(func() {
				for req, shutdown := q.Get(); !shutdown; req, shutdown = q.Get() {
					if req.Name == "" {
						t.Error("a worker got an item that nobody added")
					}
					once.Do(func() { close(busy) })
					q.Done(req)
					q.Add(req)
				}
			})
		}
		for i := range 1 + round%8 {
			q.Add(reconcile.Request{NamespacedName: types.NamespacedName{Name: strconv.Itoa(i)}})
		}
		<-busy
		go func() {
			q.ShutDown()
			workers.Wait()
			q.Len() // it needs the queue's lock
			close(ended)
		}()
		g.Eventually(ended, "20s", "1ms").Should(BeClosed())
	}
}
