package testrig

import "github.com/belay-k8s/belay/internal/apicall"

// Tap is [apicall.Tap].
type Tap = apicall.Tap
