package addon

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/addon/render"
)

const (
	// maxAnswerBytes is the limit of a channel, and of a check's response.
	maxAnswerBytes = 1 << 20
	maxIndexBytes  = 64 << 20
)

// published is what a source has now. It has a Size unless a checksum or a commit proves that it is whole.
type published struct {
	v1alpha1.AddonRelease
	content render.Package
}

func checksum(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// setFiles is for files that come with no checksum. It works out their digest and their size.
func (found *published) setFiles(root string, files render.Files) {
	var sums []byte
	for _, name := range slices.Sorted(maps.Keys(files)) {
		found.Digest, found.Size = checksum(files[name]), found.Size+int64(len(files[name]))
		sums = fmt.Appendln(sums, found.Digest, name)
	}
	if found.content = (render.Package{Root: root, Files: files}); len(files) != 1 {
		found.Digest = checksum(sums)
	}
}

// fetch asks the source once in each interval, and when its ConfigMap or its Secret has changed.
func (p *pass) fetch(ctx context.Context) (*published, error) {
	p.c.RecheckAfter(p.interval()) // a broken release may be mended at its source
	defer p.memory.source.renew(p.c)
	source := p.addon.Spec.Source
	var address string
	var ask func(*pass, context.Context, *server, map[string]*response) (*published, error)
	switch {
	case source.ConfigMap != nil:
		var cm corev1.ConfigMap
		if err := p.needInput(ctx, *source.ConfigMap, &cm); err != nil {
			return nil, err
		}
		return p.memory.source.get(p, cm.ResourceVersion, func() (*published, error) { return p.read(ctx, configMap{&cm, belay.Ref(p.c, &cm)}) })
	case source.Path != "":
		return p.memory.source.get(p, "", func() (*published, error) { return p.readDirectory(ctx, source.Path) })
	case source.Manifest != nil:
		address, ask = strings.ReplaceAll(string(source.Manifest.URL), "{version}", cmp.Or(p.addon.Spec.Version, "{version}")), (*pass).fetchManifest
	case source.Git != nil:
		address, ask = source.Git.URL, (*pass).fetchCommit
	case source.OCI != nil:
		address, ask = source.OCI.URL, (*pass).fetchArtifact
	case source.Helm != nil:
		address, ask = source.Helm.Repository, (*pass).fetchChart
	default:
		address, ask = string(source.URL), (*pass).fetchChannel
	}
	s, err := p.server(ctx, "", address, source.SecretRef)
	if err != nil {
		return nil, err
	}
	// One call of the budget has all the requests, or an index's success would wipe out its chart's failures.
	return p.memory.source.get(p, s.version, func() (found *published, err error) {
		got := map[string]*response{}
		if err = p.budget.Do(ctx, s.endpoint, s.item, func(ctx context.Context) (err error) {
			found, err = ask(p, ctx, s, got)
			return err
		}); err == nil {
			p.memory.downloads = got
		}
		return found, err
	})
}

// known returns what was fetched before, or else an empty one.
func (p *pass) known() *published { return cmp.Or(p.memory.source.value, &published{}) }

func (p *pass) refuseDowngrade(found *published, offeredBy, pin string) error {
	if last := p.addon.Status.Attempted; last.Package == found.Package && render.CompareVersions(found.Version, last.Version) < 0 {
		return belay.Stall(v1alpha1.ReasonDowngrade, "%s offers %s %s, which is older than the applied %s: set %s to one of them", offeredBy, found.Package, found.Version, last.Version, pin)
	}
	return nil
}

func (p *pass) fetchChannel(ctx context.Context, s *server, got map[string]*response) (*published, error) {
	return p.read(ctx, website{p, s, got})
}

var versionInPath = regexp.MustCompile(`v?\d+\.\d+\.\d+(-(alpha|beta|rc)[.\d]*\d)?`)

func (p *pass) fetchManifest(ctx context.Context, s *server, got map[string]*response) (*published, error) {
	if strings.Contains(s.url.Path+s.url.RawQuery, "{version}") {
		return nil, belay.Stall(v1alpha1.ReasonInvalidSpec, "the manifest's url has {version} in it: set spec.version")
	}
	data, err := p.download(ctx, s, s.url, render.MaxBytes, got)
	if err != nil {
		return nil, err
	}
	name := baseName(s.url.Path)
	found := &published{AddonRelease: v1alpha1.AddonRelease{Package: name, Version: cmp.Or(p.addon.Spec.Version, versionInPath.FindString(s.url.Path))}}
	found.setFiles("", render.Files{name: data})
	if want := strings.ToLower(p.addon.Spec.Source.Manifest.SHA256); want != "" {
		found.Size, err = 0, verify(name, data, want)
	}
	found.content.Path = name
	return found, err
}

// baseName returns the last part of a path, as a name for a package.
func baseName(p string) string { return cmp.Or(strings.Trim(path.Base(p), "./"), "manifest") }

func verify(name string, data []byte, want string) error {
	if have := checksum(data); have != "sha256:"+strings.TrimPrefix(want, "sha256:") {
		return belay.Retry(v1alpha1.ReasonChecksumMismatch, "%s has the checksum %s, not %.80s", name, have, want)
	}
	return nil
}

func (p *pass) fetchCommit(ctx context.Context, s *server, _ map[string]*response) (*published, error) {
	spec := &p.addon.Spec
	commit, err := render.Checkout.Run(ctx, render.GitQuery{
		URL: spec.Source.Git.URL, Ref: spec.Source.Git.Ref, Path: spec.Source.Git.Path, Login: s.Login, Have: p.known().Digest,
		Package: spec.Package, Channel: p.channel(), Version: spec.Version,
	})
	if err != nil || commit.ID == p.known().Digest {
		return p.known(), err
	}
	found := &published{v1alpha1.AddonRelease{
		Package: cmp.Or(spec.Package, strings.TrimSuffix(baseName(s.url.Path), ".git")), Version: cmp.Or(commit.Version, commit.ID[:12]), Digest: commit.ID,
	}, commit.Package}
	if spec.Package != "" && spec.Version == "" {
		err = p.refuseDowngrade(found, "channel "+p.channel(), "spec.version")
	}
	return found, err
}

func (p *pass) fetchChart(ctx context.Context, s *server, got map[string]*response) (*published, error) {
	chart := p.addon.Spec.Source.Helm
	if s.url.Scheme == "oci" {
		return p.pull(ctx, s, v1alpha1.OCISource{URL: strings.TrimSuffix(chart.Repository, "/") + "/" + chart.Chart, Version: chart.Version, PlainHTTP: chart.PlainHTTP})
	}
	at := s.url.JoinPath("index.yaml")
	index, err := p.download(ctx, s, at, maxIndexBytes, got)
	if err != nil || p.known().Digest != "" && got[at.String()] == p.memory.downloads[at.String()] {
		return p.known(), err
	}
	entry, err := render.FindChart.Run(ctx, render.ChartQuery{Index: index, Chart: chart.Chart, Version: chart.Version})
	if err != nil || "sha256:"+entry.Digest == p.known().Digest {
		return p.known(), err
	}
	found := &published{AddonRelease: v1alpha1.AddonRelease{Package: chart.Chart, Version: entry.Version}}
	if render.IsRange(chart.Version) {
		if err := p.refuseDowngrade(found, "index.yaml", "source.helm.version"); err != nil {
			return nil, err
		}
	}
	ref, err := url.Parse(entry.URLs[0])
	if err != nil {
		return nil, belay.Stall(v1alpha1.ReasonInvalidSource, "index.yaml gives %s %s a url that is not valid", chart.Chart, entry.Version)
	}
	if ref.Scheme == "oci" { // a repository that has moved its charts to a registry
		name, _, _ := strings.Cut(ref.Path, ":")
		return p.pull(ctx, &server{url: ref}, v1alpha1.OCISource{URL: "oci://" + ref.Host + name, Version: entry.Version, PlainHTTP: chart.PlainHTTP})
	}
	if found.content.Archive, err = p.download(ctx, s, at.ResolveReference(ref), render.MaxBytes, got); err == nil && entry.Digest != "" {
		err = verify(baseName(ref.Path), found.content.Archive, entry.Digest)
	}
	found.content.Root, found.Digest = chart.Chart, checksum(found.content.Archive)
	return found, err
}
