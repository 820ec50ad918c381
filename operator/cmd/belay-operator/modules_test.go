package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay/operator/internal/sim/deploy"
)

// make check-install sets this.
var fromGit = flag.Bool("from-git", false, "check go get and go install of the last commit")

const (
	module = "github.com/belay-k8s/belay"
	// The oldest that the library supports.
	oldestGo, oldestRuntime = "1.25.0", "sigs.k8s.io/controller-runtime@v0.23.3"
)

var unwelcome = MatchRegexp(`oracle|infoblox|cluster-api|k8snetworkplumbingwg|helm|go-git|kustomize|golangci|honnef`)

// oldestUser returns a shell in a new module that has controller-runtime and nothing else, and that module's graph.
func oldestUser(g *WithT, sh shell) (user shell, graph []string) {
	sh.dir = filepath.Join(sh.dir, "user")
	g.Expect(os.Mkdir(sh.dir, 0o750)).To(Succeed())
	sh.write("go.mod", "module example.com/database\n\ngo "+oldestGo+"\n")
	sh.write("imports.go", "package main\n\nimport _ \"sigs.k8s.io/controller-runtime\"\n")
	sh.run("go", "get", oldestRuntime)
	sh.run("go", "mod", "tidy")
	var imports string
	for _, pkg := range []string{"", "/budget", "/children", "/inuse", "/remote", "/belaytest"} {
		imports += fmt.Sprintf("import _ %q\n", module+pkg)
	}
	graph = strings.Split(sh.run("go", "list", "-m", "all"), "\n")
	sh.write("library.go", "package main\n\n"+imports)
	return sh, graph
}

func (s shell) write(name, text string) {
	s.t.Helper()
	NewWithT(s.t).Expect(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600)).To(Succeed())
}

func expectNothingMoved(g *WithT, user shell, before []string) {
	after := strings.Split(user.run("go", "list", "-m", "all"), "\n")
	g.Expect(after).NotTo(ContainElement(unwelcome))
	for _, line := range before {
		if strings.Contains(line, "k8s.io/") {
			g.Expect(after).To(ContainElement(line))
		}
	}
	g.Expect(user.run("go", "list", "-m", "-f", "{{.GoVersion}}")).To(Equal(oldestGo))
}

// These are the README's lines for using a clone.
func TestTheLibraryMovesNoVersionOfTheOldestOperator(t *testing.T) {
	t.Parallel()
	g, root, sh := outside(t)
	user, before := oldestUser(g, sh)
	user.run("go", "mod", "edit", "-require="+module+"@v0.0.0", "-replace="+module+"="+root)
	user.run("go", "mod", "tidy")
	expectNothingMoved(g, user, before)

	sh.dir = "."
	g.Expect(strings.Fields(sh.run("go", "list", "-deps"))).To(ContainElement(unwelcome), "the operator has what the library must not")
}

// origin returns a shell in which the module's URL leads to a clone of the checkout, so it sees only what is committed.
func origin(t *testing.T) (g *WithT, sh shell, commit string) {
	if !*fromGit {
		t.Skip("run make check-install")
	}
	g, root, sh := outside(t)
	bare := filepath.Join(sh.dir, "origin")
	sh.run("git", "clone", "--quiet", "--bare", root, bare)
	sh.env = []string{
		"GOPRIVATE=" + module, "GOBIN=" + sh.dir, "GOWORK=off", "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", fmt.Sprintf("GIT_CONFIG_KEY_0=url.file://%s.insteadOf", bare), "GIT_CONFIG_VALUE_0=https://" + module,
	}
	return g, sh, sh.run("git", "-C", bare, "rev-parse", "HEAD")
}

func TestFromGitTheTutorialsOperatorWorksOnTheOldestVersions(t *testing.T) {
	g, sh, commit := origin(t)
	sh.env = append(sh.env, "GOTOOLCHAIN=go"+oldestGo)
	user, before := oldestUser(g, sh)
	const example = "examples/database"
	g.Expect(os.CopyFS(user.dir, os.DirFS("../../../"+example))).To(Succeed())
	sources, err := filepath.Glob(filepath.Join(user.dir, "*.go"))
	g.Expect(err).NotTo(HaveOccurred())
	for _, file := range sources {
		text, err := os.ReadFile(file)
		g.Expect(err).NotTo(HaveOccurred())
		if strings.Contains(string(text), module+"/internal/") { // the test of our own upgrades
			g.Expect(os.Remove(file)).To(Succeed())
			continue
		}
		user.write(filepath.Base(file), strings.ReplaceAll(string(text), module+"/"+example, "example.com/database"))
	}
	user.run("go", "get", module+"@"+commit)
	user.run("go", "mod", "tidy")
	expectNothingMoved(g, user, before)
	user.run("go", "test", "-race", ".")
}

func TestFromGitTheProgramsInstallAndWork(t *testing.T) {
	g, sh, commit := origin(t)
	sh.run("go", "install", module+"/cmd/kubectl-belay@"+commit)
	sh.run("go", "install", module+"/lint/cmd/belay-vet@"+commit)
	sh.run("sh", "-c", "git clone --quiet https://"+module+" && go -C belay/operator install ./cmd/belay-operator")

	in := newInstallation(t)
	in.operator = filepath.Join(sh.dir, "belay-operator")
	in.kubectl("apply", "-k", manifests+"/default")
	g.Expect(in.start("network").Await(t.Context(), deploy.Working)).To(Succeed())

	sh.write("kubeconfig", string(cp.Kubeconfig()))
	g.Expect(sh.run("./kubectl-belay", "--version")).To(ContainSubstring(commit[:12]))
	g.Expect(sh.run("./kubectl-belay", "--kubeconfig=kubeconfig", "why", "namespace/default")).To(HavePrefix("namespaces/default"))

	vet := exec.CommandContext(t.Context(), filepath.Join(sh.dir, "belay-vet"), "./...")
	vet.Dir = filepath.Join(sh.dir, "belay/lint/cmd/belay-vet/testdata")
	findings, _ := vet.CombinedOutput()
	g.Expect(string(findings)).To(ContainSubstring("(requeueerror)"))
}
