package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"sigs.k8s.io/yaml"
)

// An option is a value of a controller that adds a kustomize component.
type option struct{ value, component string }

var controllers = map[string]struct {
	components []string
	options    []option
}{
	"network": {components: []string{"components/network"}},
	"ipam":    {[]string{"components/ipam", "credentials"}, []option{{"webhook", "webhook"}, {"inPlaceOf", "in-place"}}},
	"node":    {components: []string{"components/node"}},
	"oke":     {[]string{"components/oke"}, []option{{"autoscaler", "autoscaler"}}},
	"addon":   {[]string{"components/addon"}, []option{{"clusterAdmin", "components/addon-wide"}}},
}

// chart returns config/chart, with the manifests that its templates read.
func (r release) chart(c *config) (*helmchart.Chart, error) {
	var files []*archive.BufferedFile
	for _, source := range c.list("chart") {
		name, content := strings.TrimPrefix(source, "chart/"), c.read(source)
		switch name {
		case "values.yaml": // as text, since helm show values prints its comments
			content = bytes.Replace(content, []byte("repository: belay-operator"), fmt.Appendf(nil, "repository: %q", r.image), 1)
		case "values.schema.yaml":
			var err error
			name = "values.schema.json"
			content, err = yaml.YAMLToJSON(content)
			c.check(source, err)
		}
		files = append(files, &archive.BufferedFile{Name: name, Data: content})
	}
	for name, content := range c.chartFiles() {
		text, err := json.Marshal(content)
		c.check(name, err)
		files = append(files, &archive.BufferedFile{Name: "files/" + name + ".json", Data: text})
	}
	if c.err != nil {
		return nil, c.err
	}
	slices.SortFunc(files, func(a, b *archive.BufferedFile) int { return strings.Compare(a.Name, b.Name) })
	chart, err := loader.LoadFiles(files)
	if err != nil {
		return nil, err
	}
	chart.Metadata.Version, chart.Metadata.AppVersion = r.semver(), r.version
	return chart, nil
}

func (c *config) chartFiles() map[string]any {
	files := map[string]any{
		"crd": c.kustomize("resources", "crd"),
		// The release's namespace is the user's: Helm keeps its own records there.
		"base": slices.DeleteFunc(c.kustomize("resources", "base"), func(o object) bool {
			return o.GetKind() == "Namespace" || o.GetKind() == "CustomResourceDefinition"
		}),
	}
	for _, role := range []string{"rbac/shard", "rbac/node-jobs"} {
		files[role] = c.kustomize("resources", role)
	}
	for name, objects := range c.monitoring() {
		files["monitoring/"+name] = objects
	}
	options := map[string][]string{}
	for name, controller := range controllers {
		variants := map[string][]string{name: controller.components}
		for _, o := range controller.options {
			options[name] = append(options[name], o.value)
			for variant, components := range maps.Clone(variants) {
				variants[variant+"+"+o.value] = slices.Concat(components, []string{o.component})
			}
		}
		for variant, components := range variants {
			files["controllers/"+variant] = c.kustomize("components", components...)
		}
		if policies := c.policies(name); policies != nil {
			files["policy/"+name] = policies
		}
	}
	files["options"] = options
	return files
}
