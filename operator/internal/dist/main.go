// Command dist writes the parts of a release that are made from config/: the Helm chart, the finalizer policies, the
// monitoring manifests, and a krew manifest for the archives that it finds in the output directory. Run it with make dist.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/Masterminds/semver/v3"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"sigs.k8s.io/yaml"
)

type release struct {
	// version is the image's tag, and part of each archive's name.
	version, image string
	// url is where the archives will be published.
	url string
}

func main() {
	var r release
	flag.StringVar(&r.version, "version", "dev", "the release's version")
	flag.StringVar(&r.image, "image", "belay-operator", "the image's name, without a tag")
	flag.StringVar(&r.url, "url", "", "the URL under which the archives will be published")
	config := flag.String("config", "config", "the directory of the manifests")
	out := flag.String("out", "dist", "the directory to write to")
	flag.Parse()
	if err := r.write(*config, *out); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

// semver returns the version as Helm and krew need it. A name such as dev, or a commit, is no release.
func (r release) semver() string {
	if v, err := semver.StrictNewVersion(strings.TrimPrefix(r.version, "v")); err == nil {
		return v.String()
	}
	return "0.0.0-dev"
}

func (r release) write(configDir, out string) error {
	c, err := loadConfig(configDir)
	if err != nil {
		return err
	}
	chart, err := r.chart(c)
	if err != nil {
		return err
	}
	if _, err := chartutil.Save(chart, out); err != nil {
		return err
	}

	monitoring := c.monitoring()
	files := map[string][]byte{
		"dashboard.json":  c.read("monitoring/dashboard.json"),
		"monitoring.yaml": c.stream(monitoring["podMonitor"], monitoring["alerts"], monitoring["dashboard"]),
	}
	for _, version := range []string{"v1", "v1beta1"} {
		files["finalizer-policy-"+version+".yaml"] = c.stream(c.defaultPolicies(version))
	}
	plugin, err := r.krew(c, out)
	if err != nil {
		return err
	}
	if plugin != nil {
		if files["belay.yaml"], err = yaml.Marshal(plugin); err != nil { // krew wants the plugin's name for the file
			return err
		}
	}
	if err = c.err; err != nil {
		return err
	}
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(out, name), content, 0o644)) //nolint:gosec // A release is public.
	}
	return err
}
