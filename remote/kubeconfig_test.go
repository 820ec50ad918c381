package remote

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlyASelfContainedKubeconfigIsAccepted(t *testing.T) {
	g := NewWithT(t)
	kubeconfig := func(cluster, user string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
			clusters: [{name: c, cluster: {%s}}], users: [{name: u, user: {%s}}]}`, cluster, user)
	}
	const server = `server: "https://127.0.0.1:1"`
	g.Expect(parseKubeconfig([]byte("# yaml\n" + kubeconfig(server, "token: hunter2")))).To(HaveField("BearerToken", "hunter2"))

	for text, want := range map[string]string{
		kubeconfig(server, "exec: {command: hunter2}"):                  "exec plugin",
		kubeconfig(server, "auth-provider: {name: hunter2}"):            "auth provider",
		kubeconfig(server, "tokenFile: hunter2"):                        "file path",
		kubeconfig(server, "client-certificate: hunter2"):               "file path",
		kubeconfig(server, "client-key: hunter2"):                       "file path",
		kubeconfig(server+", certificate-authority: hunter2", ""):       "file path",
		kubeconfig(server+", certificate-authority-data: aGVsbG8=", ""): "TLS",
		kubeconfig(`server: "https://me:hunter2@127.0.0.1:1"`, ""):      "no credentials",
		kubeconfig("", "token: hunter2"):                                "current-context",
		"current-context: hunter2":                                      "current-context",
		"users: hunter2":                                                "cannot be parsed",
	} {
		_, err := parseKubeconfig([]byte("# yaml\n" + text))
		g.Expect(err).To(MatchError(And(ContainSubstring(want), Not(ContainSubstring("hunter2")))), text)
	}
}
