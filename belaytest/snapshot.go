package belaytest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/belay-k8s/belay/internal/test/programs"
)

// revisionBump puts every revision after a restore beyond those that clients saw before it.
const revisionBump = "1000000000"

// A Snapshot is what a control plane's etcd held at one moment.
type Snapshot struct {
	cp   *ControlPlane
	data []byte
}

// Snapshot saves what etcd holds now.
func (cp *ControlPlane) Snapshot(ctx context.Context) (*Snapshot, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, cp.env.ControlPlane.Etcd.URL.JoinPath("v3/maintenance/snapshot").String(), strings.NewReader("{}"))
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, fmt.Errorf("taking a snapshot: %w", err)
	}
	defer resp.Body.Close()
	s := &Snapshot{cp: cp}
	for stream := json.NewDecoder(resp.Body); ; {
		var chunk struct{ Result *struct{ Blob []byte } }
		switch err := stream.Decode(&chunk); {
		case errors.Is(err, io.EOF):
			return s, nil
		case err != nil:
			return nil, fmt.Errorf("taking a snapshot: %w", err)
		case chunk.Result == nil:
			return nil, fmt.Errorf("taking a snapshot: etcd answered %s with no data", resp.Status)
		}
		s.data = append(s.data, chunk.Result.Blob...)
	}
}

// Restore takes the control plane back to the snapshot, as an administrator would: it stops kube-apiserver and etcd,
// restores with the revision bumped and compacted, and starts both. etcdutl is the path of that program, from
// go.etcd.io/etcd/etcdutl/v3. What [ControlPlane.RestartAPIServer] says of other tests and calls holds here too.
func (s *Snapshot) Restore(ctx context.Context, etcdutl string) error {
	cp, etcd := s.cp, s.cp.env.ControlPlane.Etcd
	file, restored := filepath.Join(cp.tether.Dir, "snapshot"), etcd.DataDir+".restored"
	if err := os.WriteFile(file, s.data, 0o600); err != nil {
		return err
	}
	if _, err := programs.Run(ctx, "", etcdutl, "snapshot", "restore", file, "--data-dir", restored, "--bump-revision", revisionBump, "--mark-compacted"); err != nil {
		return err
	}
	return cp.withoutAPIServer(func() error {
		if err := etcd.Stop(); err != nil {
			return err
		}
		if err := errors.Join(os.RemoveAll(etcd.DataDir), os.Rename(restored, etcd.DataDir)); err != nil {
			return err
		}
		if err := etcd.Start(); err != nil {
			return cp.tether.Explain(err, "etcd")
		}
		return nil
	})
}
