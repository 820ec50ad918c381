package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// krew returns the plugin's manifest for the release's archives in a directory, or nil if it has none.
func (r release) krew(c *config, dir string) (object, error) {
	prefix, files := "belay-"+r.version+"-", os.DirFS(dir)
	archives, err := fs.Glob(files, prefix+"*.tar.gz")
	if err != nil || len(archives) == 0 {
		return nil, err
	}
	var platforms []any
	for _, name := range archives {
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		folder := strings.TrimSuffix(name, ".tar.gz")
		system, arch, _ := strings.Cut(strings.TrimPrefix(folder, prefix), "-")
		program := "kubectl-belay"
		if system == "windows" {
			program += ".exe"
		}
		platforms = append(platforms, map[string]any{
			"selector": map[string]any{"matchLabels": map[string]any{"os": system, "arch": arch}},
			"uri":      r.url + "/" + name,
			"sha256":   fmt.Sprintf("%x", sha256.Sum256(content)),
			"files":    []any{map[string]any{"from": folder + "/" + program, "to": "."}, map[string]any{"from": folder + "/LICENSE", "to": "."}},
			"bin":      program,
		})
	}
	plugins := c.objects("krew/belay.yaml")
	if len(plugins) != 1 {
		return nil, errors.Join(c.err, errors.New("krew/belay.yaml must hold one object"))
	}
	return plugins[0], errors.Join(
		unstructured.SetNestedField(plugins[0].Object, "v"+r.semver(), "spec", "version"),
		unstructured.SetNestedSlice(plugins[0].Object, platforms, "spec", "platforms"))
}
