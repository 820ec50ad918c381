package helper

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

var Slow = reconcile.Result{RequeueAfter: time.Hour}

func Soon() reconcile.Result { return reconcile.Result{RequeueAfter: time.Second} }
