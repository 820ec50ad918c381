package results

import "sigs.k8s.io/controller-runtime/pkg/reconcile"

var Later = reconcile.Result{RequeueAfter: 1}
