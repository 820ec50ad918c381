package main

import (
	"debug/buildinfo"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay/operator/internal/sim/deploy"
)

// make check-dist sets these.
var (
	distVersion = flag.String("dist.version", "", "check what make dist built as this version")
	distImage   = flag.String("dist.image", "", "the name that make dist gave the image")
)

var programs = []string{"belay-operator", "kubectl-belay", "belay-vet"}

// A shell runs commands in a directory, with some variables added to the environment.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func (s shell) run(name string, args ...string) string {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), name, args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, append(os.Environ(), s.env...), &stderr
	out, err := cmd.Output()
	NewWithT(s.t).Expect(err).NotTo(HaveOccurred(), "%s: %s%s", cmd, out, &stderr)
	return strings.TrimSpace(string(out))
}

// outside returns the checkout's path, and a shell in an empty directory.
func outside(t *testing.T) (g *WithT, root string, sh shell) {
	g = NewWithT(t)
	root, err := filepath.Abs("../../..")
	g.Expect(err).NotTo(HaveOccurred())
	return g, root, shell{t: t, dir: t.TempDir()}
}

func TestDistArchivesRunAndInstall(t *testing.T) {
	if *distVersion == "" {
		t.Skip("run make check-dist")
	}
	g, root, sh := outside(t)
	g.Expect(os.CopyFS(sh.dir, os.DirFS(filepath.Join(root, "dist")))).To(Succeed())
	files, err := os.ReadDir(sh.dir)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(strings.Split(sh.run("shasum", "-a", "256", "-c", "SHA256SUMS"), "\n")).To(HaveLen(len(files) - 1))

	prefix := "belay-" + *distVersion + "-"
	for _, file := range files {
		dir, ok := strings.CutSuffix(file.Name(), ".tar.gz")
		if !ok {
			continue
		}
		sh.run("tar", "-xzf", file.Name())
		system, arch, _ := strings.Cut(strings.TrimPrefix(dir, prefix), "-")
		for _, program := range programs {
			info, err := buildinfo.ReadFile(filepath.Join(sh.dir, dir, program))
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(info.Settings).To(ContainElements([]debug.BuildSetting{
				{Key: "GOOS", Value: system}, {Key: "GOARCH", Value: arch}, {Key: "CGO_ENABLED", Value: "0"}, {Key: "-trimpath", Value: "true"},
			}))
		}
		if system == "linux" {
			checkImage(g, sh, dir, arch)
		}
	}

	native := filepath.Join(sh.dir, prefix+runtime.GOOS+"-"+runtime.GOARCH)
	for _, program := range programs {
		g.Expect(sh.run(filepath.Join(native, program), "--version")).To(HaveSuffix(" " + *distVersion))
	}
	g.Expect(os.ReadFile(filepath.Join(sh.dir, "ipam-components.yaml"))).To(ContainSubstring("image: %s:%s\n", *distImage, *distVersion))
	for _, name := range []string{"metadata.yaml", "finalizer-policy-v1.yaml", "finalizer-policy-v1beta1.yaml", "monitoring.yaml", "dashboard.json"} {
		g.Expect(filepath.Join(sh.dir, name)).To(BeARegularFile())
	}
	g.Expect(sh.run("sh", "-c", "tar -xzOf belay-*.tgz belay/Chart.yaml belay/values.yaml")).To(And(
		MatchRegexp(`appVersion: "?%s"?\n`, regexp.QuoteMeta(*distVersion)), ContainSubstring("repository: %q", *distImage)))
	g.Expect(os.ReadFile(filepath.Join(sh.dir, "belay.yaml"))).To(
		ContainSubstring("sha256: %s", strings.Fields(sh.run("shasum", "-a", "256", native+".tar.gz"))[0]))
	in := newInstallation(t)
	in.operator = filepath.Join(native, "belay-operator")
	in.kubectl("apply", "--warnings-as-errors", "-f", filepath.Join(sh.dir, "install.yaml"))
	g.Expect(strings.Fields(in.kubectl("get", "deployments", "-A", "-o=jsonpath={..image}"))).To(HaveEach(*distImage + ":" + *distVersion))
	for _, controller := range []string{"network", "ipam"} {
		g.Expect(in.start(controller).Await(t.Context(), deploy.Working)).To(Succeed())
	}
}

// checkImage compares an image with the archive that is unpacked in dir.
func checkImage(g *WithT, sh shell, dir, arch string) {
	image := dir + "-image.tar"
	var index []struct {
		Config           string
		RepoTags, Layers []string
	}
	g.Expect(json.Unmarshal([]byte(sh.run("tar", "-xOf", image, "manifest.json")), &index)).To(Succeed())
	g.Expect(index).To(ConsistOf(And(HaveField("RepoTags", ConsistOf(*distImage+":"+*distVersion)), HaveField("Layers", HaveLen(1)))))

	var settings struct {
		OS, Architecture string
		Config           struct {
			User       string
			Entrypoint []string
		}
	}
	g.Expect(json.Unmarshal([]byte(sh.run("tar", "-xOf", image, index[0].Config)), &settings)).To(Succeed())
	g.Expect(settings).To(And(HaveField("OS", "linux"), HaveField("Architecture", arch),
		HaveField("Config.User", "65532:65532"), HaveField("Config.Entrypoint", ConsistOf("/belay-operator"))))

	layer := index[0].Layers[0]
	sh.run("tar", "-xf", image, layer)
	g.Expect(sh.run("tar", "-tvzf", layer)).To(MatchRegexp(`^-rwxr-xr-x .* belay-operator$`))
	sh.run("tar", "-xzf", layer)
	sh.run("cmp", "belay-operator", filepath.Join(dir, "belay-operator"))
}
