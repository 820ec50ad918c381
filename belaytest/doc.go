// Package belaytest tests Kubernetes controllers.
//
// [Run] calls one Belay function against a fake client, and returns its outcome
// and what it read. Use it for a controller's own logic.
//
// [Main] and [Start] run a real etcd and kube-apiserver on loopback, and
// kube-controller-manager if asked. Use them for whatever depends on watches,
// RBAC, validation or garbage collection, which a fake client lacks. They serve
// any controller-runtime controller, on Belay or not.
//
// [ControlPlane.Explore] searches for the fault that breaks such a controller.
// With [Attach] it runs on a suite's own envtest, and from Ginkgo.
//
// A [Clock] moves a Belay controller past a ten-minute deadline at once.
package belaytest
