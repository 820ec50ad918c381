package status_test

import (
	"fmt"
	"testing"

	"github.com/belay-k8s/belay/internal/status"
)

func TestFind(t *testing.T) {
	for message, want := range map[string]string{
		"waiting for secrets/prod/db-login: not found":             "[secrets/prod/db-login]",
		"nodes/n1.example.com and (ippools.belay.dev/prod/a).":     "[nodes/n1.example.com ippools.belay.dev/prod/a]",
		"clusterroles.rbac.authorization.k8s.io/system:view, more": "[clusterroles.rbac.authorization.k8s.io/system:view]",
		`Get "https://host/api/v1/pods": refused, see a/b/c/d`:     "[]",
	} {
		if got := fmt.Sprint(status.FindRefs(message)); got != want {
			t.Errorf("Find(%q) = %s, want %s", message, got, want)
		}
	}
}
