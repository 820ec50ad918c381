package addon

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/addon/render"
)

// A release is a package, rendered and patched. Passes share its objects, and must not change them.
type release struct {
	v1alpha1.AddonRelease
	objects []manifest
	// confidential says that any of its fields may have come from a Secret.
	confidential bool

	// generated are a chart's random values, and stored are those that the cluster had before the render. renewAt is
	// when the first of them expires.
	generated, stored map[string][]byte
	renewAt           time.Time
}

// A manifest is an object, and where it was read.
type manifest struct {
	*unstructured.Unstructured
	from string
	// chart says that we rendered it from a chart. In a file that someone else rendered, hooks are objects like any other.
	chart bool
}

// load returns what the Addon should have installed. It renders only when something that goes into that has changed.
func (p *pass) load(ctx context.Context) (*release, error) {
	found, err := p.fetch(ctx)
	if err != nil {
		return nil, err
	}
	request := render.Request{Package: found.content, OperatorVersion: p.OperatorVersion.String()}
	for _, patch := range p.addon.Spec.Patches {
		request.Patches = append(request.Patches, patch.Raw)
	}
	inputs := []any{found.AddonRelease, request.Patches, p.targetNamespace()}
	if p.addon.Spec.Source.Helm != nil {
		var salt string
		if request.Chart, salt, err = p.chart(ctx); err != nil {
			return nil, err
		}
		inputs = append(inputs, request.Chart.Release, request.Chart.Values, salt)
	}
	if git, oci := p.addon.Spec.Source.Git, p.addon.Spec.Source.OCI; git != nil || oci != nil {
		inputs = append(inputs, found.content.Path)
	}
	r := &release{AddonRelease: found.AddonRelease}
	r.ID = shortDigest(inputs)

	if last := p.memory.release; last != nil && last.ID == r.ID {
		if good, err := p.stillGood(ctx, last); good || err != nil {
			return last, err
		}
	}
	if r.Revision, err = p.revisionOf(ctx, r, request.Chart); err != nil {
		return nil, err
	}
	var result render.Result
	if request.Chart == nil {
		result, err = render.Build.Run(ctx, request)
	} else {
		result, err = p.renderChart(ctx, request, r)
	}
	if err != nil {
		return nil, err
	}
	for _, obj := range result.Objects {
		m := manifest{&unstructured.Unstructured{}, obj.From, request.Chart != nil}
		if err := m.UnmarshalJSON(obj.JSON); err != nil {
			return nil, fmt.Errorf("%s cannot be decoded", obj.From)
		}
		r.objects = append(r.objects, m)
	}
	p.memory.release = r
	return r, nil
}

func shortDigest(value any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(value) // all of it came from JSON
	return fmt.Sprintf("%.6x", hash.Sum(nil))
}

// begun reports whether a release is the one that the Addon has applied, or is applying. The first format stored no ID.
func (p *pass) begun(r *release) bool {
	last := p.addon.Status.Attempted
	return last.ID == r.ID || last.ID == "" && last.Package == r.Package && last.Version == r.Version
}

// revisionOf counts as Helm does, except that an install which has not yet succeeded stays an install.
func (p *pass) revisionOf(ctx context.Context, r *release, chart *render.Chart) (int64, error) {
	last := p.addon.Status.Attempted
	switch {
	case p.begun(r), last.Revision == 1 && p.addon.Status.Version == "":
		return cmp.Or(last.Revision, 1), nil
	case last.Package == "" && chart != nil && p.addon.Spec.Adopt:
		earlier, err := p.helmRevision(ctx, chart.Release)
		return earlier + 1, err
	}
	return last.Revision + 1, nil
}
