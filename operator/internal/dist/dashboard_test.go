package main

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/prometheus/common/model"

	"github.com/belay-k8s/belay/operator/internal/sim/deploy"
)

// quietPanels show only zeros in the demo, where nothing of their kind goes wrong.
var quietPanels = map[string]bool{"Watches that cannot start": true}

func TestEachQueryOfTheDashboardHasDataFromTheDemo(t *testing.T) {
	g, dir := needPrograms(t), t.TempDir()
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
		Templating struct {
			List []struct{ Type, Query string }
		}
	}
	g.Expect(json.Unmarshal(must(os.ReadFile(configDir+"/monitoring/dashboard.json")), &dashboard)).To(Succeed())
	g.Expect(dashboard.Panels).NotTo(BeEmpty())

	// The demo runs this script as its operator, and finds its other programs beside it.
	script, targets := "#!/bin/sh\ncase \"$*\" in\n", []string{}
	for name := range controllers {
		address := must(deploy.FreeAddress(t.Context()))
		script, targets = script+fmt.Sprintf("*--controllers=%s*) address=%s;;\n", name, address), append(targets, address)
	}
	script += fmt.Sprintf("esac\nexec %q --metrics-insecure --metrics-bind-address=$address \"$@\"\n", filepath.Join(*programs, "belay-operator"))
	g.Expect(os.WriteFile(filepath.Join(dir, "belay-operator"), []byte(script), 0o700)).To(Succeed())
	for _, name := range []string{"kubectl-belay", "webapp"} {
		g.Expect(os.Symlink(filepath.Join(*programs, name), filepath.Join(dir, name))).To(Succeed())
	}
	ask := startPrometheus(t, targets)

	began := time.Now()
	out, err := exec.CommandContext(t.Context(), filepath.Join(*programs, "demo"), "--operator="+filepath.Join(dir, "belay-operator"), "--config="+configDir).CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), "%s", out)
	period := func(key, value string) url.Values {
		return url.Values{key: {value}, "start": {fmt.Sprint(began.Unix())}, "end": {fmt.Sprint(time.Now().Unix())}, "step": {"100ms"}}
	}

	variables := strings.NewReplacer("$job", "belay", "$controller", ".*", "$__rate_interval", "10s")
	for _, v := range dashboard.Templating.List {
		if v.Type == "query" {
			series, label, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(v.Query, "label_values("), ")"), ", ")
			var values []string
			g.Expect(ask("label/"+label+"/values", period("match[]", variables.Replace(series)), &values)).To(Succeed())
			g.Expect(values).NotTo(BeEmpty(), v.Query)
		}
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			var data struct{ Result model.Matrix }
			g.Expect(ask("query_range", period("query", variables.Replace(target.Expr)), &data)).To(Succeed())
			highest := math.Inf(-1)
			for _, series := range data.Result {
				g.Expect(series.Metric["endpoint"]).NotTo(BeEquivalentTo("metrics"), "%s shows the port's name", panel.Title)
				for _, sample := range series.Values {
					if float64(sample.Value) > highest { // NaN never is
						highest = float64(sample.Value)
					}
				}
			}
			t.Logf("%-42s %3d series, up to %.3g", panel.Title, len(data.Result), highest)
			if highest < 0 || highest == 0 && !quietPanels[panel.Title] {
				t.Errorf("%q shows nothing of the demo: %s", panel.Title, target.Expr)
			}
		}
	}
}

// startPrometheus scrapes the targets as a ServiceMonitor would, which adds a label "endpoint" of its own.
// The function that it returns asks the HTTP API.
func startPrometheus(t *testing.T, targets []string) func(path string, query url.Values, data any) error {
	g, dir, address := NewWithT(t), t.TempDir(), must(deploy.FreeAddress(t.Context()))
	g.Expect(os.WriteFile(filepath.Join(dir, "prometheus.yml"), fmt.Appendf(nil, `
global: {scrape_interval: 200ms}
rule_files: [%q]
scrape_configs: [{job_name: belay, static_configs: [{targets: %s, labels: {endpoint: metrics}}]}]`,
		must(filepath.Abs(configDir+"/alerts/rules.yaml")), must(json.Marshal(targets))), 0o600)).To(Succeed())
	cmd := exec.CommandContext(t.Context(), "prometheus", "--web.listen-address="+address, "--log.level=warn")
	cmd.Dir, cmd.Stderr = dir, t.Output()
	g.Expect(cmd.Start()).To(Succeed())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it

	ask := func(path string, query url.Values, data any) error {
		response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/api/v1/"+path+"?"+query.Encode(), nil)))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		reply := struct {
			Data  any
			Error string
		}{Data: data}
		if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || reply.Error == "" {
			return err
		}
		return fmt.Errorf("%v: %s", query, reply.Error)
	}
	g.Eventually(func() (active []any, err error) {
		var data struct{ ActiveTargets []any }
		err = ask("targets", nil, &data)
		return data.ActiveTargets, err
	}, time.Minute, 200*time.Millisecond).Should(HaveLen(len(targets)))
	return ask
}
