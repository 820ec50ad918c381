package budget

import (
	"container/list"
	"sync"
)

// queue holds the callers that wait for room, in the order in which they came.
type queue struct{ list.List }

// add queues a caller. The function that it returns takes mu, withdraws the caller and calls then.
func (q *queue) add(mu *sync.Mutex, wake, then func()) (cancel func()) {
	element := q.PushBack(wake)
	return func() {
		mu.Lock()
		defer mu.Unlock()
		q.Remove(element)
		then()
	}
}

// wake wakes up to n callers, and returns how many it did.
func (q *queue) wake(n int) (woken int) {
	for ; woken < n && q.Len() > 0; woken++ {
		if wake, ok := q.Remove(q.Front()).(func()); ok {
			go wake() // it may well call Do
		}
	}
	return woken
}
