package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/filters/patchstrategicmerge"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"
)

var kustomizationNames = konfig.RecognizedKustomizationFileNames()

// IsKustomization reports whether kustomize would take a file of this name for one.
func IsKustomization(name string) bool { return slices.Contains(kustomizationNames, name) }

// kustomize builds the folder at a path, from the package's own files alone. Messages call their top folder dir.
func kustomize(dir, at string, content Files) ([]manifest, error) {
	content = maps.Clone(content)
	for _, name := range slices.Sorted(maps.Keys(content)) {
		if IsKustomization(path.Base(name)) {
			if err := prepare(dir, name, content); err != nil {
				return nil, err
			}
		}
	}
	disk, secret := filesys.MakeFsInMemory(), false
	for name, data := range content {
		secret = secret || mentionsSecret.Match(data)
		if err := disk.WriteFile(path.Join("/", name), data); err != nil {
			return nil, err
		}
	}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, path.Join("/", at))
	dir = path.Join(dir, at)
	if err != nil {
		return nil, kustomizeError(dir, err, secret)
	}
	var objects []manifest
	for _, resource := range built.Resources() {
		if objects, err = appendNode(objects, &resource.RNode, place{file: dir}); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

var (
	mentionsSecret = regexp.MustCompile(`kind\W+Secret\b|secretGenerator`)
	// remote matches whatever kustomize might take for a URL or a Git repository.
	remote = regexp.MustCompile(`(?i)[:@]|^github\.com`)
)

// readKustomization returns one, and its text without a BOM or carriage returns.
func readKustomization(file string, data []byte) (k types.Kustomization, text []byte, _ error) {
	docs, err := split(file, data)
	if err != nil {
		return k, nil, err
	}
	if len(docs) != 1 {
		return k, nil, fmt.Errorf("%s must have one document, and has %d", file, len(docs))
	}
	if _, err := yaml.YAMLToJSON(docs[0].text); err != nil {
		return k, nil, docs[0].yamlError(err, "this is not valid YAML")
	}
	if err := k.Unmarshal(docs[0].text); err != nil {
		return k, nil, kustomizeError(file, err, mentionsSecret.Match(docs[0].text))
	}
	k.FixKustomization()
	return k, docs[0].text, nil
}

// prepare refuses a kustomization that reaches outside the package, and rewrites its resources as clean YAML.
func prepare(dir, name string, content Files) error {
	file := path.Join(dir, name)
	k, text, err := readKustomization(file, content[name])
	if err != nil {
		return err
	}
	content[name] = text
	if len(k.Generators)+len(k.Transformers)+len(k.Validators)+len(k.HelmCharts)+len(k.OpenAPI) > 0 {
		return fmt.Errorf("%s: generators, transformers, validators, helmCharts and openapi are not supported: publish what kustomize build prints", file)
	}
	for _, ref := range references(&k) {
		target := path.Join(path.Dir(name), ref)
		if remote.MatchString(ref) || path.IsAbs(ref) || strings.HasPrefix(target, "..") {
			return fmt.Errorf("%s refers to a URL, or to a path outside %s: copy that into the package", file, dir)
		}
		data, isFile := content[target]
		if !isFile && !slices.ContainsFunc(kustomizationNames, func(n string) bool { return content[path.Join(target, n)] != nil }) {
			return fmt.Errorf("%s refers to %s, which the package does not have", file, ref)
		}
		if isFile && slices.Contains(k.Resources, ref) {
			if content[target], err = clean(path.Join(dir, target), data); err != nil {
				return err
			}
		}
	}
	return nil
}

// references returns every path that kustomize would load.
func references(k *types.Kustomization) []string {
	refs := slices.Concat(k.Resources, k.Components, k.Crds, k.Configurations)
	for _, p := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // Old packages use it.
		refs = append(refs, p.Path)
	}
	for _, p := range k.PatchesStrategicMerge { //nolint:staticcheck // Old packages use it.
		if !strings.Contains(string(p), "\n") { // or it is the patch itself
			refs = append(refs, string(p))
		}
	}
	for _, r := range k.Replacements {
		refs = append(refs, r.Path)
	}
	generated := func(sources types.KvPairSources) {
		refs = append(refs, sources.EnvSources...)
		for _, source := range sources.FileSources { // [key=]path
			refs = append(refs, source[strings.Index(source, "=")+1:])
		}
	}
	for _, g := range k.ConfigMapGenerator {
		generated(g.KvPairSources)
	}
	for _, g := range k.SecretGenerator {
		generated(g.KvPairSources)
	}
	return slices.DeleteFunc(refs, func(ref string) bool { return ref == "" })
}

func clean(file string, data []byte) ([]byte, error) {
	objects, err := parse(file, data)
	if err != nil {
		return nil, err
	}
	docs := make([][]byte, len(objects))
	for i, m := range objects {
		if docs[i], err = yaml.Marshal(m.Object); err != nil {
			return nil, kustomizeError(file, err, true)
		}
	}
	return bytes.Join(docs, []byte("---\n")), nil
}

// kustomizeError allows for kustomize's habit of quoting whole objects.
func kustomizeError(where string, err error, secret bool) error {
	if secret {
		return fmt.Errorf("%s: kustomize failed, and its message might quote a Secret: run kustomize yourself to see it", where)
	}
	first, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Errorf("%s: %.300s", where, first)
}

func appendNode(objects []manifest, node *kyaml.RNode, from place) ([]manifest, error) {
	text, err := node.MarshalJSON()
	if err != nil {
		return nil, kustomizeError(from.String(), err, node.GetKind() == kindSecret.Kind)
	}
	value, err := decodeJSON(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", from, err)
	}
	return appendObjects(objects, value, from)
}

// patch merges a partial object into its match: strategically for a built-in kind, and else as a JSON merge patch.
func patch(objects []manifest, from place, raw json.RawMessage) ([]manifest, error) {
	value, err := decodeJSON(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", from, err)
	}
	patches, err := appendObjects(nil, value, from)
	if err != nil {
		return nil, err
	}
	if len(patches) == 0 {
		return nil, fmt.Errorf("%s is empty: give it the apiVersion, kind and metadata.name of an object in the package, or remove it", from)
	}
	for _, p := range patches {
		similar := func(m manifest) bool { return m.GetKind() == p.GetKind() && m.GetName() == p.GetName() }
		i := slices.IndexFunc(objects, func(m manifest) bool {
			return similar(m) && m.GetAPIVersion() == p.GetAPIVersion() && m.GetNamespace() == p.GetNamespace()
		})
		if i < 0 {
			hint := ""
			if near := slices.IndexFunc(objects, similar); near >= 0 {
				hint = fmt.Sprintf(": the package has it with apiVersion %s and namespace %q", objects[near].GetAPIVersion(), objects[near].GetNamespace())
			}
			return nil, fmt.Errorf("%s, for %s %s, matches nothing%s", from, p.GetKind(), p.GetName(), hint)
		}
		nodes, err := merge(objects[i], p)
		if err != nil {
			return nil, kustomizeError(from.String(), err, kindOf(p.Unstructured) == kindSecret)
		}
		var merged []manifest // stays empty for $patch: delete
		for _, node := range nodes {
			if merged, err = appendNode(merged, node, objects[i].from); err != nil {
				return nil, err
			}
		}
		objects = slices.Replace(objects, i, i+1, merged...)
	}
	return objects, nil
}

func merge(object, patch manifest) ([]*kyaml.RNode, error) {
	target, err := kyaml.FromMap(object.Object)
	if err != nil {
		return nil, err
	}
	unquote(target.YNode())
	change, err := kyaml.FromMap(patch.Object)
	if err != nil {
		return nil, err
	}
	nodes, err := patchstrategicmerge.Filter{Patch: change}.Filter([]*kyaml.RNode{target})
	return slices.DeleteFunc(nodes, (*kyaml.RNode).IsNilOrEmpty), err
}

// unquote leaves each value's type to its tag. kustomize gives a new value the old one's quotes, which makes a number a string.
func unquote(node *kyaml.Node) {
	node.Style = 0
	for _, child := range node.Content {
		unquote(child)
	}
}
