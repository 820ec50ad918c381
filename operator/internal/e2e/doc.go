// Package e2e is make e2e: it builds a release, installs it on nodes with a real kubelet, and runs pods.
//
// To add a case, write a test in a file of its own that starts with begin(t); trial_test.go has what it can then do,
// and webapp_test.go is a short example. Cases run at the same time, each in a namespace of its own.
package e2e
