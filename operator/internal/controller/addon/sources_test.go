package addon_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	. "github.com/onsi/gomega"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/belay-k8s/belay/internal/test/testbed"
)

func (w *world) write(name, text string) {
	name = filepath.Join(w.opts.Root, name)
	w.Expect(os.MkdirAll(filepath.Dir(name), 0o700)).To(Succeed())
	w.Expect(os.WriteFile(name, []byte(text), 0o600)).To(Succeed())
}

func (w *world) archive(files map[string]string) []byte {
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	entries := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		w.Expect(entries.WriteHeader(&tar.Header{Name: name, Size: int64(len(files[name])), Mode: 0o600})).To(Succeed())
		w.Expect(io.WriteString(entries, files[name])).Error().NotTo(HaveOccurred())
	}
	w.Expect(entries.Close()).To(Succeed())
	w.Expect(zipped.Close()).To(Succeed())
	return data.Bytes()
}

// private serves h to the user me, with the password hush.
func (w *world) private(h http.Handler) (host string) {
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != "hush" {
			rw.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			rw.WriteHeader(http.StatusUnauthorized)
			return
		}
		h.ServeHTTP(rw, r)
	}))
	w.t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestAManifestWithAVersionOrAChecksum(t *testing.T) {
	w := newWorld(t)
	w.put("/v1.2.3/install.yaml", configMap("a", "1"))
	w.put("/v1.3.0/install.yaml", configMap("a", "2"))
	a := w.addon("a", `{source: {manifest: {url: "$URL/{version}/install.yaml"}}}`)
	w.says(a, "set spec.version")
	w.patch(a, "spec: {version: v1.2.3}")
	w.expect(a).ToBeReady()
	w.patch(a, fmt.Sprintf(`spec: {version: null, source: {manifest: {url: $URL/v1.3.0/install.yaml, sha256: "%x"}}}`, sha256.Sum256(nil)))
	w.says(a, "ChecksumMismatch")
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(configMap("a", "2"))))
	w.patch(a, fmt.Sprintf("spec: {source: {manifest: {sha256: %q}}}", sum))
	w.expect(a).ToBeReady()
	w.Expect([]string{w.value("a")(), a.Status.Version, a.Status.Attempted.Digest}).To(Equal([]string{"2", "v1.3.0", "sha256:" + sum}))
}

func TestGit(t *testing.T) {
	w := newWorld(t)
	git := func(args ...string) string {
		cmd := exec.CommandContext(w.ctx, "git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		cmd.Dir, cmd.Env = filepath.Join(w.opts.Root, "repo"), append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
		out, err := cmd.CombinedOutput()
		w.Expect(err).NotTo(HaveOccurred(), "%s", out)
		return strings.TrimSpace(string(out))
	}
	commit := func(value string) string {
		w.write("repo/base/cm.yaml", configMap("a", value))
		git("add", ".")
		git("commit", "-m", value)
		return git("rev-parse", "HEAD")
	}
	w.write("repo/base/kustomization.yaml", "resources: [cm.yaml]")
	w.write("repo/overlays/prod/kustomization.yaml", "{resources: [../../base], namePrefix: prod-}")
	w.write("repo/channels/stable", "manifests: [{version: 1.0.0}]")
	w.write("repo/channels/packages/app/1.0.0/manifest.yaml", configMap("channel", "1"))
	w.write("repo/channels/packages/app/1.0.0/README.md", "# Not: a: manifest")
	git("init", "-b", "trunk")
	commit("1")
	git("tag", "-a", "-m", "first", "v1")
	middle, head := commit("2"), commit("3")
	program, err := exec.LookPath("git")
	w.Expect(err).NotTo(HaveOccurred())
	host := w.private(&cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT=" + w.opts.Root}})
	w.create("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {username: me, password: hush}}")
	source := func(path string) string {
		return fmt.Sprintf("source: {secretRef: {namespace: $NS, name: login}, git: {url: 'http://%s/repo', path: %s}}", host, path)
	}

	channel, a := w.addon("channel", "{package: app, "+source("channels")+"}"), w.addon("a", "{"+source("./overlays/prod/")+"}")
	w.expect(channel).ToBeReady()
	w.expect(a).ToBeReady()
	w.Expect([]string{w.value("channel")(), channel.Status.Version, w.value("prod-a")(), a.Status.Attempted.Digest}).To(Equal([]string{"1", "1.0.0", "3", head}))
	commit("4")
	w.Eventually(ticking(w, w.value("prod-a"))).Should(Equal("4"))
	for ref, want := range map[string]string{"v1": "1", middle: "2", "trunk": "4"} {
		w.patch(a, fmt.Sprintf("spec: {source: {git: {ref: %q}}}", ref))
		w.expect(a).ToBeReady()
		w.Expect(w.value("prod-a")()).To(Equal(want), ref)
	}
	w.patch(a, "spec: {source: {git: {ref: typo}}}")
	w.says(a, "to have the branch or tag typo")
	w.patch(a, "spec: {source: {secretRef: null}}")
	w.says(a, "authentication required")
}

// registry returns the host of a private one, whose login is in the Secret "pull", and a way to push to it.
func (w *world) registry() (host string, push func(repository, tag, mediaType string, layer []byte) (digest string)) {
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	open := httptest.NewServer(store)
	w.t.Cleanup(open.Close)
	host = w.private(store)
	w.create(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: pull}, stringData: {.dockerconfigjson: '{"auths": {%q: {"auth": "bWU6aHVzaA=="}}}'}}`, host))
	return host, func(repository, tag, mediaType string, layer []byte) string {
		repo, err := remote.NewRepository(open.Listener.Addr().String() + "/" + repository)
		w.Expect(err).NotTo(HaveOccurred())
		repo.PlainHTTP = true
		pushed, err := oras.PushBytes(w.ctx, repo, mediaType, layer)
		w.Expect(err).NotTo(HaveOccurred())
		manifest, err := oras.PackManifest(w.ctx, repo, oras.PackManifestVersion1_1, "application/vnd.example", oras.PackManifestOptions{Layers: []ocispec.Descriptor{pushed}})
		w.Expect(err).NotTo(HaveOccurred())
		w.Expect(repo.Tag(w.ctx, manifest, tag)).To(Succeed())
		return manifest.Digest.String()
	}
}

func TestARegistrysArtifactsAndCharts(t *testing.T) {
	w := newWorld(t)
	host, push := w.registry()
	digests := map[string]string{}
	for _, tag := range []string{"1.0.0", "1.1.0", "2.0.0", "latest"} {
		digests[tag] = push("team/app", tag, ocispec.MediaTypeImageLayerGzip, w.archive(map[string]string{"./deploy/a.yaml": configMap("a", tag)}))
	}
	push("charts/app", "1.0.0_build", "application/vnd.cncf.helm.chart.content.v1.tar+gzip", w.chart("1.0.0+build", map[string]string{"templates/a.yaml": configMap("chart", "{{ .Chart.Version }}")}))
	const login = "source: {secretRef: {namespace: $NS, name: pull}, "
	a := w.addon("a", fmt.Sprintf("{"+login+"oci: {url: 'oci://%s/team/app', version: ^1, path: deploy, plainHTTP: true}}}", host))
	w.expect(a).ToBeReady()
	w.Expect(a.Status.Attempted.Digest).To(Equal(digests["1.1.0"]))
	for version, want := range map[string]string{"latest": "latest", digests["1.0.0"]: "1.0.0"} {
		w.patch(a, fmt.Sprintf("spec: {source: {oci: {version: %q}}}", version))
		w.expect(a).ToBeReady()
		w.Expect(w.value("a")()).To(Equal(want))
	}
	w.expect(w.addon("chart", fmt.Sprintf("{"+login+"helm: {repository: 'oci://%s/charts', chart: app, plainHTTP: true}}}", host))).ToBeReady()
	w.Expect(w.value("chart")()).To(Equal("1.0.0+build"))
}

func (w *world) chart(version string, files map[string]string) []byte {
	all := map[string]string{"app/Chart.yaml": "{apiVersion: v2, name: app, version: " + version + "}"}
	for name, text := range files {
		all["app/"+name] = text
	}
	return w.archive(all)
}

// publishChart makes it the only version in the site's index.
func (w *world) publishChart(version string, files map[string]string) {
	data := w.chart(version, files)
	w.put("/app-"+version+".tgz", string(data))
	w.put("/index.yaml", fmt.Sprintf("{apiVersion: v1, entries: {app: [{name: app, apiVersion: v2, version: %s, urls: [app-%[1]s.tgz], digest: '%x'}]}}", version, sha256.Sum256(data)))
}

func TestAChartSeesItsValuesAndTheClusterAndKeepsWhatItGenerated(t *testing.T) {
	w := newWorld(t)
	w.create(configMap("theirs", "found"))
	w.create("{apiVersion: v1, kind: Secret, metadata: {name: values}, stringData: {values.yaml: 'b: secret', one: hush}}")
	files := map[string]string{
		"values.yaml":         "{a: default, b: default, c: {d: default}}",
		"crds/widget.yaml":    w.crd(),
		"templates/NOTES.txt": "Thanks: for: installing",
		"templates/test.yaml": job("test", "test", "annotations: {helm.sh/hook: test}"),
		"templates/all.yaml": strings.Join([]string{
			w.widget(),
			configMap("values", "{{ .Values.a }} {{ .Values.b }} {{ .Values.c.d }} {{ .Release.Name }} now"),
			`{apiVersion: v1, kind: ConfigMap, metadata: {name: cluster}, data: {key: '{{ (lookup "v1" "ConfigMap" .Release.Namespace "theirs").data.key }}` +
				` {{ .Capabilities.APIVersions.Has "belay.dev/v1alpha1/Addon" }} {{ .Capabilities.KubeVersion.Major }} {{ "now" }}'}}`,
			`{{ $ca := genCA "ca" 365 }}`,
			configMap("random", "{{ randAlphaNum 9 }} {{ randAlphaNum 9 }} {{ sha256sum $ca.Cert }} {{ now }}"),
		}, "\n---\n"),
	}
	w.publishChart("1.0.0", files)
	a := w.addon("a", `{source: {helm: {repository: $URL, chart: app, version: ^1, releaseName: r, values: {a: inline, b: inline},
  valuesFrom: [{namespace: $NS, name: values}, {namespace: $NS, name: values, key: one, targetPath: c.d}]}}}`)
	w.Eventually(ticking(w, w.find(w.widget()))).Should(Succeed())
	w.expect(a).ToBeReady()
	w.Expect([]string{w.value("values")(), w.value("cluster")()}).To(Equal([]string{"inline secret hush r now", "found true 1 now"}))
	w.Expect(w.tap.Calls("patch jobs")).To(BeEmpty())
	random := w.value("random")()
	w.Expect(strings.Fields(random)[0]).NotTo(Equal(strings.Fields(random)[1]))

	w.stop()
	files["templates/all.yaml"] = configMap("first", "{{ randAlphaNum 9 }}") + "\n---" + files["templates/all.yaml"]
	w.publishChart("1.1.0", files)
	w.start()
	w.Eventually(func() string { return testbed.Read(w, a).Status.Version }).Should(Equal("1.1.0"))
	w.Expect(w.value("random")()).To(Equal(random))
	w.Expect(random).NotTo(ContainSubstring(w.value("first")()))
	w.patch(w.object("{apiVersion: v1, kind: Secret, metadata: {name: values}}"), "stringData: {one: rotated}")
	w.Eventually(w.value("values")).Should(ContainSubstring("rotated"))

	files["templates/fail.yaml"] = `{{ fail (print "bad: " .Values.c.d) }}`
	w.publishChart("1.2.0", files)
	w.patch(a, "metadata: {annotations: {belay.dev/retry: '1'}}")
	w.says(a, "bad: (withheld)")
}

func TestHooksRunInOrderOnceForEachVersion(t *testing.T) {
	w := newWorld(t)
	hook := func(events string, weight int) string {
		return fmt.Sprintf("annotations: {helm.sh/hook: %q, helm.sh/hook-weight: '%d', helm.sh/hook-delete-policy: hook-succeeded}", events, weight)
	}
	account := "{apiVersion: v1, kind: ServiceAccount, metadata: {name: z, " + hook("pre-install,pre-upgrade", -1) + "}}"
	files := map[string]string{"templates/all.yaml": strings.Join([]string{
		configMap("a", "{{ .Chart.Version }}"), account,
		job("a-second", "i", hook("pre-install, pre-upgrade", 10)), job("b-first", "i", hook("pre-install", 9)),
		"{apiVersion: v1, kind: Pod, metadata: {name: after, " + hook("post-upgrade", 0) + "}, spec: {restartPolicy: Never, " + oneContainer + "}}",
	}, "\n---\n")}
	w.publishChart("1.0.0", files)
	a := w.addon("a", "{prune: true, source: {helm: {repository: $URL, chart: app}}}")
	w.says(a, "jobs.batch/$NS/b-first")
	w.Expect(w.find(account)()).To(Succeed())
	w.Expect(w.tap.Calls("patch jobs")).To(HaveLen(1))
	w.finish("b-first", "i")
	w.says(a, "jobs.batch/$NS/a-second")
	w.Expect(w.value("a")()).To(Equal("absent"))
	w.finish("a-second", "i")
	w.expect(a).ToBeReady()
	w.Expect(w.tap.Calls("delete ")).To(HaveLen(3))

	w.stop()
	w.tap.Reset()
	w.start()
	w.patch(a, "spec: {interval: 1m}")
	w.expect(a).ToBeReady()
	w.Expect(w.tap.Writes()).NotTo(ContainElement(Not(HavePrefix("patch addons"))))

	w.publishChart("2.0.0", files)
	w.patch(a, "spec: {interval: 2m}")
	w.finish("a-second", "i")
	w.says(a, "jobs.batch/$NS/after")
	w.Expect(w.value("a")()).To(Equal("2.0.0"))
	w.finish("after", "i")
	w.expect(a).ToBeReady()
	w.Expect(a.Status.Attempted.Revision).To(BeEquivalentTo(2))
}

func TestAnotherRenderOfOneReleasePrunesNothing(t *testing.T) {
	w := newWorld(t)
	w.publishChart("1.0.0", map[string]string{
		"templates/a.yaml": configMap("a", `{{ empty (lookup `+"`v1` `ConfigMap`"+` .Release.Namespace `+"`once`"+`) }}`),
		"templates/b.yaml": `{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "once") }}` + configMap("once", "1") + "{{ end }}",
	})
	a := w.addon("a", "{prune: true, source: {helm: {repository: $URL, chart: app}}}")
	w.expect(a).ToBeReady()
	w.patch(a, "spec: {interval: 1m}")
	w.expect(a).ToBeReady()
	w.Expect([]string{w.value("a")(), w.value("once")()}).To(Equal([]string{"false", "1"}))
}
