package addon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/addon/render"
)

// A repository is a channel repository. Paths are from its root, with slashes.
type repository interface {
	channel(ctx context.Context, name string) ([]byte, error)
	folder(ctx context.Context, dir string) (render.Files, error)
}

// read returns the package of a channel repository.
func (p *pass) read(ctx context.Context, repo repository) (*published, error) {
	spec := &p.addon.Spec
	found := &published{AddonRelease: v1alpha1.AddonRelease{Package: spec.Package, Version: spec.Version}}
	if found.Version == "" {
		data, err := repo.channel(ctx, p.channel())
		if err != nil {
			return nil, err
		}
		if found.Version, err = render.Latest.Run(ctx, render.ChannelQuery{Channel: p.channel(), Package: spec.Package, Data: data}); err != nil {
			return nil, err
		}
		if err := p.refuseDowngrade(found, "channel "+p.channel(), "spec.version"); err != nil {
			return nil, err
		}
	}
	dir := path.Join("packages", found.Package, found.Version)
	content, err := repo.folder(ctx, dir)
	found.setFiles(dir, content)
	return found, err
}

func (p *pass) channel() string { return cmp.Or(p.addon.Spec.Channel, "stable") }

func notFound(format string, args ...any) belay.Waiting {
	return belay.Wait(v1alpha1.ReasonPackageNotFound, format, args...)
}

// A configMap holds a repository with "_" for "/", which neither a package nor a version has in its name.
type configMap struct {
	*corev1.ConfigMap
	ref string
}

func (cm configMap) keys() render.Files {
	all := render.Files{}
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

func (cm configMap) folder(_ context.Context, dir string) (render.Files, error) {
	prefix, found := strings.ReplaceAll(dir, "/", "_")+"_", render.Files{}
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

func (w website) channel(ctx context.Context, name string) ([]byte, error) {
	return w.download(ctx, w.server, w.server.url.JoinPath(name), maxAnswerBytes, w.got) //nolint:gosec // The CRD admits no name with a slash or a leading dot.
}

func (w website) folder(ctx context.Context, dir string) (render.Files, error) {
	const only = "manifest.yaml"
	data, err := w.download(ctx, w.server, w.server.url.JoinPath(dir, only), render.MaxBytes, w.got) //nolint:gosec // Neither the CRD nor a channel admits a name with a slash or a leading dot.
	return render.Files{only: data}, err
}

// A directory is a repository on disk. Neither ".." nor a link leads out of the root.
type directory struct {
	root fs.FS
	dir  string
}

func (p *pass) readDirectory(ctx context.Context, dir string) (*published, error) {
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
func (d directory) folder(_ context.Context, dir string) (render.Files, error) {
	dir = path.Join(d.dir, dir)
	top, err := fs.ReadDir(d.root, dir)
	if err != nil {
		return nil, err
	}
	deep := slices.ContainsFunc(top, func(entry fs.DirEntry) bool { return render.IsKustomization(entry.Name()) })
	found, size := render.Files{}, 0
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
		data, err := d.file(name, render.MaxBytes)
		if size += len(data); size > render.MaxBytes {
			return fmt.Errorf("%s: %w", dir, render.TooLarge(render.MaxBytes))
		}
		found[strings.TrimPrefix(name, dir+"/")] = data
		return err
	})
	return found, err
}
