package node

import (
	"context"
	"slices"
	"strings"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// hooks are the annotations by which other controllers hold back a stage.
type hooks struct{ stage, prefix string }

var (
	preDrainHooks     = hooks{stagePreDrain, v1alpha1.PreDrainHookPrefix}
	preTerminateHooks = hooks{stagePreTerminate, v1alpha1.PreTerminateHookPrefix}
)

func (h hooks) on(ret *retirement) (keys []string) {
	for key := range ret.Annotations {
		if strings.HasPrefix(key, h.prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (h hooks) present(ret *retirement) bool { return len(h.on(ret)) > 0 }

// await is for a stage that runs only while hooks are present.
func (h hooks) await(_ context.Context, _ belay.Client, ret *retirement) error {
	return belay.Wait(h.stage, "waiting for their owners to remove the annotations %s", strings.Join(h.on(ret), ", "))
}
