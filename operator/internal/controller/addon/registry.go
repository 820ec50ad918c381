package addon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/addon/render"
)

const maxTags = 100_000

func (p *pass) fetchArtifact(ctx context.Context, s *server, _ map[string]*response) (*published, error) {
	return p.pull(ctx, s, *p.addon.Spec.Source.OCI)
}

// pull returns an artifact or a chart. Every part is checked against its digest.
func (p *pass) pull(ctx context.Context, s *server, source v1alpha1.OCISource) (*published, error) {
	repo, err := remote.NewRepository(strings.TrimPrefix(source.URL, "oci://"))
	if err != nil {
		return nil, belay.Stall(v1alpha1.ReasonInvalidSpec, "%s is no repository of a registry: %w", source.URL, err)
	}
	repo.PlainHTTP, repo.Client = source.PlainHTTP, &auth.Client{
		Client: p.client(s), Cache: auth.NewCache(),
		Credential: auth.StaticCredential(repo.Reference.Registry, auth.Credential{Username: s.Username, Password: s.Password, AccessToken: s.Token}),
	}
	found := &published{AddonRelease: v1alpha1.AddonRelease{Package: path.Base(source.URL), Version: source.Version}}
	if render.IsRange(source.Version) {
		if found.Version, err = highestTag(ctx, repo, source); err != nil {
			return nil, err
		}
		if err := p.refuseDowngrade(found, source.URL, "the source's version"); err != nil {
			return nil, err
		}
	}

	described, data, err := oras.FetchBytes(ctx, repo, strings.ReplaceAll(found.Version, "+", "_"), oras.DefaultFetchBytesOptions)
	if errors.Is(err, errdef.ErrNotFound) {
		return nil, notFound("waiting for %s to have %s", source.URL, found.Version)
	} else if err != nil {
		return nil, fmt.Errorf("pulling %s: %w", source.URL, err)
	}
	found.Digest, found.content = described.Digest.String(), render.Package{Root: found.Package, Path: source.Path, Files: render.Files{}}
	if found.AddonRelease == p.known().AddonRelease {
		return p.known(), nil
	}
	var manifest ocispec.Manifest
	if json.Unmarshal(data, &manifest) != nil || len(manifest.Layers) == 0 {
		return nil, belay.Stall(v1alpha1.ReasonInvalidSource, "%s at %s has no layers, so it is no package", source.URL, found.Version)
	}
	size := int64(0)
	for _, layer := range manifest.Layers {
		if size += max(layer.Size, 0); size > render.MaxBytes || layer.Size > render.MaxBytes {
			return nil, fmt.Errorf("%s: %w", source.URL, render.TooLarge(render.MaxBytes))
		}
		data, err := content.FetchAll(ctx, repo, layer)
		switch title, zipped := layer.Annotations[ocispec.AnnotationTitle], strings.HasPrefix(string(data), "\x1f\x8b"); {
		case err != nil:
			return nil, fmt.Errorf("pulling %s: %w", source.URL, err)
		case zipped && found.content.Archive != nil:
			return nil, belay.Stall(v1alpha1.ReasonInvalidSource, "%s at %s has more than one archive: is it a container image?", source.URL, found.Version)
		case zipped:
			found.content.Archive = data
		default:
			found.content.Files[path.Clean(cmp.Or(title, layer.Digest.Encoded()))] = data
		}
	}
	return found, nil
}

func highestTag(ctx context.Context, repo *remote.Repository, source v1alpha1.OCISource) (string, error) {
	var versions []string
	if err := repo.Tags(ctx, "", func(tags []string) error {
		for _, tag := range tags {
			versions = append(versions, strings.ReplaceAll(tag, "_", "+")) // as Helm writes a version's build
		}
		if len(versions) > maxTags {
			return belay.Stall(v1alpha1.ReasonPackageTooLarge, "there are more than %d: name one version", maxTags)
		}
		return nil
	}); err != nil {
		return "", fmt.Errorf("listing the tags of %s: %w", source.URL, err)
	}
	if i := render.Highest(versions, source.Version); i >= 0 {
		return versions[i], nil
	}
	return "", notFound("waiting for %s to have a tag that is a version within %s", source.URL, cmp.Or(source.Version, "*"))
}
