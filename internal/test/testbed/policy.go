package testbed

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/status"
)

// InstallPolicy creates the objects of a finalizer policy, and waits until each sample would be born with a finalizer.
func InstallPolicy(ctx context.Context, c client.Client, manifest []byte, samples ...client.Object) error {
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifest)); ; {
		obj := &unstructured.Unstructured{}
		err := decoder.Decode(&obj.Object)
		if errors.Is(err, io.EOF) {
			break
		} else if err == nil && obj.Object != nil {
			err = c.Create(ctx, obj, client.FieldValidation("Strict"))
		}
		if err != nil {
			return err
		}
	}
	var last error
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		for _, sample := range samples {
			// The server refuses these until it has read the schema of a new CRD.
			born := status.Clone(sample)
			last = c.Create(ctx, born, client.DryRunAll)
			if len(born.GetFinalizers()) == 0 {
				return false, nil
			}
		}
		return true, nil
	})
	return errors.Join(err, last)
}
