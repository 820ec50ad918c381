package sandbox

import (
	"fmt"
	"os"
	"syscall"
)

// confine limits the address space, which is the one limit that a single huge allocation cannot pass.
func confine() error {
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) // so that the kernel prefers us to the operator
	statm, err := os.ReadFile("/proc/self/statm")
	var pages uint64
	if err == nil {
		_, err = fmt.Sscan(string(statm), &pages)
	}
	if err != nil {
		return err
	}
	limit := pages*uint64(os.Getpagesize()) + MemoryLimit //nolint:gosec // A page's size is positive.
	return syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: limit, Max: limit})
}
