package render

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// Chart is what a chart is rendered with.
type Chart struct {
	Release, Namespace string
	Revision           int
	Values             []Values
	Now                int64
	// Generated are the random values of earlier renders.
	Generated map[string][]byte

	// The rest is what earlier results have said that the chart needs of the cluster.
	KubeVersion string
	APIVersions []string
	// Found has the JSON of each object or list, which is empty for one that is missing.
	Found map[Lookup][]byte
}

// Values are a YAML document or, with a TargetPath, one string.
type Values struct {
	From, TargetPath string
	Data             []byte
	Secret           bool
}

// Lookup is the arguments of the template function of that name.
type Lookup struct{ APIVersion, Kind, Namespace, Name string }

// Needs are the facts about the cluster that a chart has asked for and not been given.
type Needs struct {
	APIVersions bool
	Lookups     []Lookup
}

// Met reports whether there are none.
func (n Needs) Met() bool { return !n.APIVersions && len(n.Lookups) == 0 }

// mayAskForAPIs spares most charts the cluster's discovery. With tpl, the question may be in a value.
var mayAskForAPIs = regexp.MustCompile(`APIVersions|\btpl\s`)

// gluedSeparator is what a template that trims too much makes of one. Helm accepts it, so charts have it.
var gluedSeparator = regexp.MustCompile(`(?m)^---(\S)`)

func (c *Chart) render(archive []byte, result *Result) ([]manifest, error) {
	chart, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return nil, fmt.Errorf("loading the chart: %w", err)
	}
	values, hide, err := c.values()
	if err != nil {
		return nil, err
	}
	texts, err := c.execute(chart, values, result)
	if err != nil && !belay.IsWait(err) {
		err = errors.New(hide.Replace(err.Error()))
	}
	if err != nil || !result.Needs.Met() {
		return nil, err
	}

	var objects []manifest
	for name, text := range texts {
		texts[name] = gluedSeparator.ReplaceAllString(text, "--- $1")
	}
	for _, crd := range chart.CRDObjects() {
		texts[crd.Filename] = string(crd.File.Data)
	}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if path.Base(name) == "NOTES.txt" {
			continue
		}
		more, err := parse(name, []byte(texts[name]))
		if err != nil {
			return nil, fmt.Errorf("as rendered, %w", err)
		}
		for _, m := range more {
			if m.GetAnnotations()["helm.sh/resource-policy"] == "keep" {
				m.SetAnnotations(labels.Merge(labels.Set{v1alpha1.AddonPruneAnnotation: "false"}, m.GetAnnotations()))
			}
			// Subcharts may bring the same CRD.
			if !slices.ContainsFunc(objects, func(o manifest) bool { return o.GetName() == m.GetName() && reflect.DeepEqual(o.Object, m.Object) }) {
				objects = append(objects, m)
			}
		}
	}
	return objects, nil
}

func (c *Chart) execute(chart *helmchart.Chart, values map[string]any, result *Result) (map[string]string, error) {
	version, err := common.ParseKubeVersion(c.KubeVersion)
	if err != nil {
		return nil, err
	}
	if wanted := chart.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, version.String()) {
		return nil, belay.Wait(v1alpha1.ReasonVersionMismatch, "waiting for Kubernetes %s, which the chart needs: the cluster has %s", wanted, version.Version)
	}
	for _, wanted := range chart.Metadata.Dependencies {
		if !slices.ContainsFunc(chart.Dependencies(), func(sub *helmchart.Chart) bool { return sub.Name() == wanted.Name }) {
			return nil, fmt.Errorf("the chart was packaged without its dependency %s", wanted.Name)
		}
	}
	if err := chartutil.ProcessDependencies(chart, values); err != nil {
		return nil, err
	}

	g := newGenerator(c.Generated, c.Now, result)
	for _, file := range templatesOf(chart) {
		file.Data = g.markCalls(file.path, file.Data)
		result.Needs.APIVersions = result.Needs.APIVersions || c.APIVersions == nil && mayAskForAPIs.Match(file.Data)
	}
	if !result.Needs.Met() {
		return nil, nil
	}
	g.funcs["lookup"] = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		l := Lookup{apiVersion, kind, namespace, name}
		text, known := c.Found[l]
		if !known && !slices.Contains(result.Needs.Lookups, l) {
			result.Needs.Lookups = append(result.Needs.Lookups, l)
		}
		if len(text) == 0 {
			return map[string]any{}, nil
		}
		found, err := decodeJSON(text)
		fields, _ := found.(map[string]any)
		return fields, err
	}

	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion, capabilities.APIVersions = *version, c.APIVersions
	top, err := commonutil.ToRenderValues(chart, values, common.ReleaseOptions{
		Name: c.Release, Namespace: c.Namespace, Revision: c.Revision, IsInstall: c.Revision == 1, IsUpgrade: c.Revision > 1,
	}, capabilities)
	if err != nil {
		return nil, err
	}
	return engine.Engine{CustomTemplateFuncs: g.funcs}.RenderWithContext(context.Background(), chart, top)
}

type template struct {
	*common.File
	path string
}

func templatesOf(chart *helmchart.Chart) (all []template) {
	for _, file := range chart.Templates {
		all = append(all, template{file, path.Join(chart.ChartFullPath(), file.Name)})
	}
	for _, sub := range chart.Dependencies() {
		all = append(all, templatesOf(sub)...)
	}
	return all
}

// values merges the Addon's, and returns what hides the secret ones in a message.
func (c *Chart) values() (merged map[string]any, hide *strings.Replacer, _ error) {
	var pairs []string
	var collect func(value any)
	collect = func(value any) {
		switch value := value.(type) {
		case map[string]any:
			collect(slices.Collect(maps.Values(value)))
		case []any:
			for _, inner := range value {
				collect(inner)
			}
		case string, float64:
			if text := fmt.Sprint(value); len(text) > 3 {
				pairs = append(pairs, text, "(withheld)")
			}
		}
	}
	merged = map[string]any{}
	for _, v := range c.Values {
		var layer map[string]any
		if v.TargetPath != "" {
			var value any = string(v.Data)
			for _, key := range slices.Backward(strings.Split(v.TargetPath, ".")) {
				layer = map[string]any{key: value}
				value = layer
			}
		} else if text, err := plainText(v.Data); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", v.From, err)
		} else if layer, err = loader.LoadValues(bytes.NewReader(text)); err != nil {
			return nil, nil, fmt.Errorf("%s is not a YAML map of values: for a single value, set targetPath", v.From)
		}
		if merged = loader.MergeMaps(merged, layer); v.Secret {
			collect(layer)
		}
	}
	return merged, strings.NewReplacer(pairs...), nil
}

// ChartQuery is the input of [FindChart].
type ChartQuery struct {
	Index          []byte
	Chart, Version string
}

// ChartVersion is an entry of index.yaml.
type ChartVersion struct {
	Version, Digest string
	URLs            []string
}

func findChart(q ChartQuery) (ChartVersion, error) {
	var index struct{ Entries map[string][]ChartVersion }
	if yaml.Unmarshal(q.Index, &index) != nil || index.Entries == nil {
		return ChartVersion{}, belay.Retry(v1alpha1.ReasonInvalidSource, "index.yaml is not the index of a chart repository")
	}
	entries := slices.DeleteFunc(index.Entries[q.Chart], func(e ChartVersion) bool { return len(e.URLs) == 0 })
	versions := make([]string, len(entries))
	for i, e := range entries {
		versions[i] = e.Version
	}
	if i := Highest(versions, q.Version); i >= 0 {
		return entries[i], nil
	}
	return ChartVersion{}, belay.Wait(v1alpha1.ReasonPackageNotFound, "waiting for index.yaml to list the chart %s at %s: it has %s",
		q.Chart, cmp.Or(q.Version, "any version"), cmp.Or(belay.Few(versions, 3, ", "), "no such chart"))
}
