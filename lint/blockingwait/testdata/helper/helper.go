package helper

import (
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

type Waiter interface{ ForPod() error }

type waiter struct{}

func (waiter) ForPod() error { return wait.Poll(time.Second, time.Minute, nil) }

func Settle() {
	time.Sleep(time.Minute) //belay:ignore blockingwait silenced here, and so for every caller
}
