package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

// namespace is where the manifests put the operator. The chart replaces it with the release's.
const namespace = "belay-system"

type object = *unstructured.Unstructured

// A config is the directory config/. Its methods keep their failures in err, so that a caller checks once.
type config struct {
	files fs.FS
	// copied is in memory, where a kustomization can be added.
	copied filesys.FileSystem
	err    error
}

func loadConfig(dir string) (*config, error) {
	c := &config{files: os.DirFS(dir), copied: filesys.MakeFsInMemory()}
	for _, name := range c.list(".") {
		c.check(name, c.copied.WriteFile("/"+name, c.read(name)))
	}
	return c, c.err
}

func (c *config) check(what string, err error) {
	if err != nil && c.err == nil {
		c.err = fmt.Errorf("%s: %w", what, err)
	}
}

// list returns every file under a directory.
func (c *config) list(dir string) (names []string) {
	c.check(dir, fs.WalkDir(c.files, dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func (c *config) read(name string) []byte {
	content, err := fs.ReadFile(c.files, name)
	c.check(name, err)
	return content
}

func (c *config) objects(name string) []object { return c.parse(name, c.read(name)) }

func (c *config) parse(what string, stream []byte) (objects []object) {
	for decoder := kubeyaml.NewYAMLToJSONDecoder(bytes.NewReader(stream)); ; {
		var fields map[string]any
		if err := decoder.Decode(&fields); err != nil {
			if !errors.Is(err, io.EOF) {
				c.check(what, err)
			}
			return objects
		}
		if fields != nil {
			objects = append(objects, &unstructured.Unstructured{Object: fields})
		}
	}
}

func (c *config) stream(lists ...[]object) (text []byte) {
	for _, o := range slices.Concat(lists...) {
		document, err := yaml.Marshal(o)
		c.check(o.GetName(), err)
		text = fmt.Appendf(text, "---\n%s", document)
	}
	return text
}

// kustomize renders directories as the "resources" or the "components" of a kustomization.
func (c *config) kustomize(as string, dirs ...string) []object {
	what, text := fmt.Sprint("rendering ", dirs), []byte(as+":\n")
	for _, dir := range dirs {
		text = fmt.Appendf(text, "- ../%s\n", dir)
	}
	c.check(what, c.copied.WriteFile("/rendered/kustomization.yaml", text))
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(c.copied, "/rendered")
	if err == nil {
		text, err = resources.AsYaml()
	}
	if c.check(what, err); err != nil {
		return nil
	}
	return c.parse(what, text)
}

// policies returns a controller's finalizer policies, if it has any.
func (c *config) policies(controller string) []object {
	name := "policy/" + controller + ".yaml"
	if !slices.Contains(c.list("policy"), name) {
		return nil
	}
	return c.objects(name)
}

// defaultPolicies returns the policies of the controllers in install.yaml. The API's versions differ only in name.
func (c *config) defaultPolicies(version string) (policies []object) {
	for _, o := range c.kustomize("resources", "default") {
		if o.GetKind() == "Deployment" {
			policies = append(policies, c.policies(o.GetLabels()["app.kubernetes.io/component"])...)
		}
	}
	for _, o := range policies {
		o.SetAPIVersion("admissionregistration.k8s.io/" + version)
	}
	return policies
}

// monitoring returns the objects for each switch under "monitoring" in the chart's values.
func (c *config) monitoring() map[string][]object {
	wrap := func(apiVersion, kind, name, field string, content any) object {
		return &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": name, "namespace": namespace}, field: content,
		}}
	}
	var rules map[string]any
	c.check("alerts/rules.yaml", yaml.Unmarshal(c.read("alerts/rules.yaml"), &rules))
	dashboard := wrap("v1", "ConfigMap", "belay-dashboard", "data", map[string]any{"belay.json": string(c.read("monitoring/dashboard.json"))})
	dashboard.SetLabels(map[string]string{"grafana_dashboard": "1"})
	return map[string][]object{
		"podMonitor": c.objects("monitoring/podmonitor.yaml"),
		"alerts":     {wrap("monitoring.coreos.com/v1", "PrometheusRule", "belay", "spec", rules)},
		"dashboard":  {dashboard},
	}
}
