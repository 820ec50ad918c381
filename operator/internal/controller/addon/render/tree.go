package render

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// A tree is files that are read only if they are needed.
type tree map[string]func() ([]byte, error)

// notManifest matches the files that people keep beside their manifests.
var notManifest = regexp.MustCompile(`^\.|(?i:\.(md|markdown|rst|adoc|png|svg|jpe?g|sh)$)|^(README|LICENSE|NOTICE|OWNERS|CHANGELOG)(\.txt)?$|^(Makefile|Kptfile)$`)

// build returns the objects of the folder or file at Path.
func (p Package) build() (objects []manifest, err error) {
	all := tree{}
	for name, data := range p.Files {
		all[name] = func() ([]byte, error) { return data, nil }
	}
	if p.Archive != nil {
		if err := all.unpack(p.Archive); err != nil {
			return nil, fmt.Errorf("unpacking %s: %w", p.Root, err)
		}
	}
	at := within(p.Path)
	content, err := all.collect(at)
	if err != nil {
		return nil, err
	}
	if all.kustomizationIn(at) != "" {
		return kustomize(p.Root, at, content)
	}
	for _, name := range slices.Sorted(maps.Keys(content)) {
		more, err := parse(path.Join(p.Root, name), content[name])
		if err != nil {
			return nil, err
		}
		objects = append(objects, more...)
	}
	return objects, nil
}

// within returns a path as a tree has it.
func within(name string) string { return path.Join(".", path.Join("/", name)) }

func (t tree) unpack(archive []byte) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return err
	}
	for entries := tar.NewReader(unzipped); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if header.Typeflag == tar.TypeReg {
			data, err := io.ReadAll(entries)
			t[within(header.Name)] = func() ([]byte, error) { return data, err }
		}
	}
}

func (t tree) kustomizationIn(dir string) string {
	for _, name := range kustomizationNames {
		if file := path.Join(dir, name); t[file] != nil {
			return file
		}
	}
	return ""
}

// collect returns what it takes to build a path: that file, the manifests in that folder, or all that its kustomization refers to.
func (t tree) collect(at string) (Files, error) {
	var queue []string
	if t[at] != nil || t.kustomizationIn(at) != "" {
		queue = append(queue, at)
	} else {
		exists := at == "."
		for name := range t {
			if exists = exists || strings.HasPrefix(name, at+"/"); path.Dir(name) == at && !notManifest.MatchString(path.Base(name)) {
				queue = append(queue, name)
			}
		}
		if !exists {
			return nil, belay.Wait(v1alpha1.ReasonPackageNotFound, "waiting for the source to have %s", at)
		}
	}
	found, size := Files{}, 0
	for ; len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if t[name] == nil {
			name = t.kustomizationIn(name)
		}
		if _, seen := found[name]; seen || name == "" { // kustomize reports what is missing
			continue
		}
		data, err := t[name]()
		if size += len(data); err == nil && size > MaxBytes {
			err = TooLarge(MaxBytes)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if found[name] = data; IsKustomization(path.Base(name)) {
			k, _, _ := readKustomization(name, data) // and what is invalid
			for _, ref := range references(&k) {
				queue = append(queue, path.Join(path.Dir(name), ref))
			}
		}
	}
	return found, nil
}
