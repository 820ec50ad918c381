package addon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

const (
	maxPackageBytes = 32 << 20
	// maxAnswerBytes is the limit of a channel, and of a check's response.
	maxAnswerBytes = 1 << 20
)

// files are a package's, by their paths within its folder.
type files map[string][]byte

// A repository is a channel repository. Paths are from its root, with slashes.
type repository interface {
	channel(ctx context.Context, name string) ([]byte, error)
	folder(ctx context.Context, dir string) (files, error)
}

// A release is a version of the package, patched. Passes share its objects, and must not change them.
type release struct {
	v1alpha1.AddonRelease
	objects []manifest
}

// load returns what the Addon should have installed.
func (p *pass) load(ctx context.Context) (*release, error) {
	p.c.RecheckAfter(p.interval()) // a broken release may be mended at its source
	defer p.memory.release.renew(p.c)
	switch source := p.addon.Spec.Source; {
	case source.ConfigMap != nil:
		var cm corev1.ConfigMap
		if err := p.c.Need(ctx, client.ObjectKey(*source.ConfigMap), &cm); err != nil {
			return nil, err
		}
		return p.memory.release.get(p, cm.ResourceVersion, func() (*release, error) {
			return p.read(ctx, configMap{&cm, belay.Ref(p.c, &cm)})
		})
	case source.URL != "":
		s, err := p.server(ctx, "", source.URL, source.SecretRef)
		if err != nil {
			return nil, err
		}
		return p.memory.release.get(p, s.login, func() (*release, error) { return p.download(ctx, s) })
	default:
		return p.memory.release.get(p, "", func() (*release, error) { return p.readDirectory(ctx, source.Path) })
	}
}

func (p *pass) read(ctx context.Context, repo repository) (*release, error) {
	r, content, err := p.fetch(ctx, repo)
	if err != nil {
		return nil, err
	}
	return p.render(r, content)
}

func (p *pass) fetch(ctx context.Context, repo repository) (r v1alpha1.AddonRelease, _ files, err error) {
	spec := &p.addon.Spec
	r = v1alpha1.AddonRelease{Package: spec.Package, Version: spec.Version}
	if r.Version == "" {
		channel := cmp.Or(spec.Channel, "stable")
		data, err := repo.channel(ctx, channel)
		if err != nil {
			return r, nil, err
		}
		if r.Version, err = latest(channel, data, r.Package); err != nil {
			return r, nil, err
		}
		if last := p.addon.Status.Attempted; last.Package == r.Package && compareVersions(r.Version, last.Version) < 0 {
			return r, nil, belay.Stall(v1alpha1.ReasonDowngrade, "channel %s offers %s %s, which is older than the applied %s: set spec.version to one of them",
				channel, r.Package, r.Version, last.Version)
		}
	}
	content, err := repo.folder(ctx, folderOf(r))
	return r, content, err
}

func folderOf(r v1alpha1.AddonRelease) string { return path.Join("packages", r.Package, r.Version) }

func notFound(format string, args ...any) belay.Waiting {
	return belay.Wait(v1alpha1.ReasonPackageNotFound, format, args...)
}

// A configMap holds a repository with "_" for "/", which neither a package nor a version has in its name.
type configMap struct {
	*corev1.ConfigMap
	ref string
}

func (cm configMap) keys() files {
	all := files{}
	maps.Copy(all, cm.BinaryData)
	for key, text := range cm.Data {
		all[key] = []byte(text)
	}
	return all
}

func (cm configMap) channel(_ context.Context, name string) ([]byte, error) {
	data, ok := cm.keys()[name]
	if !ok {
		return nil, notFound("waiting for %s to have the key %s, which is the channel", cm.ref, name)
	}
	return data, nil
}

func (cm configMap) folder(_ context.Context, dir string) (files, error) {
	prefix, found := strings.ReplaceAll(dir, "/", "_")+"_", files{}
	for key, data := range cm.keys() {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			found[name] = data
		}
	}
	if len(found) == 0 {
		return nil, notFound("waiting for %s to have a key such as %smanifest.yaml", cm.ref, prefix)
	}
	return found, nil
}

// A website is a repository on an HTTP server, which lists no folders.
type website struct {
	*pass
	server *server
	got    map[string]*response
}

// download spends one call of the budget on the channel and the manifest, or the channel's
// success would wipe out the manifest's failures.
func (p *pass) download(ctx context.Context, s *server) (*release, error) {
	site := website{p, s, map[string]*response{}}
	var r v1alpha1.AddonRelease
	var content files
	err := p.budget.Do(ctx, s.endpoint, s.item, func(ctx context.Context) (err error) {
		r, content, err = p.fetch(ctx, site)
		return err
	})
	if err != nil {
		return nil, err
	}
	p.memory.downloads = site.got
	return p.render(r, content)
}

func (w website) file(ctx context.Context, name string, limit int64) ([]byte, error) {
	resp, err := w.get(ctx, w.server, w.server.url.JoinPath(name), limit, w.memory.downloads[name]) //nolint:gosec // The CRD and the channel reader admit no name with a slash or a leading dot.
	if err != nil {
		return nil, err
	}
	if resp.status != http.StatusOK {
		return nil, fmt.Errorf("%s: %w", name, unexpectedStatus(resp.status))
	}
	w.got[name] = resp
	return resp.body, nil
}

func (w website) channel(ctx context.Context, name string) ([]byte, error) {
	return w.file(ctx, name, maxAnswerBytes)
}

func (w website) folder(ctx context.Context, dir string) (files, error) {
	const only = "manifest.yaml"
	data, err := w.file(ctx, path.Join(dir, only), maxPackageBytes)
	return files{only: data}, err
}

// A directory is a repository on disk. Neither ".." nor a link leads out of the root.
type directory struct {
	root fs.FS
	dir  string
}

func (p *pass) readDirectory(ctx context.Context, dir string) (*release, error) {
	if p.Root == "" {
		return nil, belay.Stall(v1alpha1.ReasonInvalidSource, "a path source needs the operator's flag --addon-root")
	}
	if !filepath.IsLocal(dir) {
		return nil, belay.Stall(v1alpha1.ReasonInvalidSource, "the path %q must be relative to --addon-root, and stay within it", dir)
	}
	root, err := os.OpenRoot(p.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	release, err := p.read(ctx, directory{root.FS(), dir})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notFound("waiting for a file under --addon-root: %w", err).Poll()
	}
	return release, err
}

func (d directory) file(name string, limit int64) ([]byte, error) {
	// Opening a named pipe would block for ever.
	if info, err := fs.Stat(d.root, name); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, belay.Stall(v1alpha1.ReasonInvalidSource, "%s is not a regular file", name)
	}
	f, err := d.root.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := readUpTo(f, limit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return data, nil
}

func (d directory) channel(_ context.Context, name string) ([]byte, error) {
	return d.file(path.Join(d.dir, name), maxAnswerBytes)
}

// folder leaves out hidden files, and goes into subfolders only for a kustomization.
func (d directory) folder(_ context.Context, dir string) (files, error) {
	dir = path.Join(d.dir, dir)
	top, err := fs.ReadDir(d.root, dir)
	if err != nil {
		return nil, err
	}
	deep := slices.ContainsFunc(top, func(entry fs.DirEntry) bool { return isKustomization(entry.Name()) })
	found, size := files{}, 0
	err = fs.WalkDir(d.root, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == dir {
			return err
		}
		switch hidden := strings.HasPrefix(entry.Name(), "."); {
		case entry.IsDir() && (hidden || !deep):
			return fs.SkipDir
		case entry.IsDir(), hidden && (!deep || strings.HasPrefix(entry.Name(), "..")): // a generator may read .env
			return nil
		}
		data, err := d.file(name, maxPackageBytes)
		if size += len(data); size > maxPackageBytes {
			return fmt.Errorf("%s: %w", dir, tooLarge(maxPackageBytes))
		}
		found[strings.TrimPrefix(name, dir+"/")] = data
		return err
	})
	return found, err
}
