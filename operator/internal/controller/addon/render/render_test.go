package render

import (
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	gotemplate "text/template"

	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	. "github.com/onsi/gomega"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

const (
	yamlA = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  text: |\n    é\n    ---\n"
	yamlB = "apiVersion: v1\nkind: Service\nmetadata:\n  name: b\nspec:\n  ports:\n  - port: 80\n"
	jsonA = `{"apiVersion":"v1","data":{"text":"é\n---\n"},"kind":"ConfigMap","metadata":{"name":"a"}}`
	jsonB = `{"apiVersion":"v1","kind":"Service","metadata":{"name":"b"},"spec":{"ports":[{"port":80}]}}`
)

func asJSON(objects []manifest, err error) (texts []string, _ error) {
	for _, m := range objects {
		text, err := json.Marshal(m.Object)
		if err != nil {
			return nil, err
		}
		texts = append(texts, string(text))
	}
	return texts, err
}

func TestManifestsAsPeopleSaveThem(t *testing.T) {
	g := NewWithT(t)
	clean := yamlA + "---\n" + yamlB
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	g.Expect(err).NotTo(HaveOccurred())
	for form, text := range map[string]string{
		"clean":           clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOMs":            "\ufeff" + yamlA + "\ufeff---\n" + yamlB,
		"UTF-16":          utf16,
		"comments":        "# top\n--- # one\n" + yamlA + "---\n# only this\n---\n" + yamlB + "# end",
		"empty documents": "---\n---\n\n" + yamlA + "---\nnull\n---\n{}\n--- \n" + yamlB + "---",
		"end markers":     "%YAML 1.1\n---\n" + yamlA + "...\n" + yamlB,
		"List":            "apiVersion: v1\nkind: List\nitems:\n- " + jsonA + "\n- {kind: ServiceList, items: [" + jsonB + "]}",
		"JSON List":       "\ufeff{\r\n\t\"kind\": \"List\", \"items\": [" + jsonA + "," + jsonB + "]}",
		"JSON stream":     "# made by jq\n" + jsonA + "\n" + jsonB + "\n# end\n",
		"JSON array":      "[" + jsonA + "," + jsonB + "]",
	} {
		g.Expect(asJSON(parse("f", []byte(text)))).To(Equal([]string{jsonA, jsonB}), form)
		g.Expect(asJSON(Package{Root: "p", Files: Files{"f": []byte(text), "kustomization.yaml": []byte("\ufeffresources:\r\n- f\r\n")}}.build())).To(Equal([]string{jsonA, jsonB}), form)
	}
}

func TestABrokenManifestGivesItsLineAndNoText(t *testing.T) {
	for text, want := range map[string]string{
		"a: b\n\tc: hush":                  "f:11: found a tab",
		"kind: X\nspec:\n  a: {{ .hush }}": "f:12: this is a Go template",
		"a: b: hush":                       "f:10: mapping values",
		"a:\n  b: 1\n c: hush":             "f:12: did not find expected key",
		"a: *hush":                         "f:10: the document has an alias",
		"a: !!int hush":                    "f:10: the document has an alias, tag",
		"\n<html>hush</html>":              "f:11: this is not a Kubernetes object",
		"apiVersion: v1\nkind: hush":       "f:10: the object needs",
		yamlB + yamlB:                      "f:18: a second kind",
		"a: b\nc: hush\xe9":                "f:11: this is not UTF-8",
		"{\n\"a\": 1,\n hush}":             "f:12: this is not valid JSON",
		"{apiVersion: v1, kind: X, metadata: {name: a/hush}}":                 "f:10: metadata.name and metadata.namespace may not",
		"{apiVersion: v1, kind: X, metadata: {name: x, namespace: '%hush%'}}": "f:10: metadata.name and metadata.namespace may not",
		"{apiVersion: v1, kind: X, metadata: {name: x, labels: {hush: 1}}}":   "f:10: metadata.labels must have only strings",
	} {
		_, err := parse("f", []byte(yamlA+"---\n"+text))
		NewWithT(t).Expect(err).To(MatchError(And(HavePrefix(want), Not(ContainSubstring("hush")))), text)
	}
}

func TestAKustomizationKeepsToItsPackage(t *testing.T) {
	for kustomization, want := range map[string]string{
		"resources: ['http://127.0.0.1:1/x.yaml']":                         "refers to a URL",
		"bases: [../other]":                                                "outside p",
		"configMapGenerator: [{name: c, files: ['k=http://127.0.0.1:1']}]": "refers to a URL",
		"transformers: [f]":                                                "not supported",
		"resources: [typo.yaml]":                                           "does not have",
		"resources: [f]":                                                   "p/f:1: ",
		"secretGenerator: [{name: s, literals: [hush]}]":                   "might quote a Secret",
	} {
		_, err := Package{Root: "p", Files: Files{"kustomization.yaml": []byte(kustomization), "f": []byte("a: b: c")}}.build()
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), kustomization)
	}
}

func TestPatches(t *testing.T) {
	g := NewWithT(t)
	const (
		service = `{"apiVersion":"v1","kind":"Service","metadata":{"name":"s"},%s}`
		pod     = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p"},"spec":{"containers":[%s]}}`
		custom  = `{"apiVersion":"example.com/v1","kind":"X","metadata":{"name":"x"},"spec":%s}`
	)
	patched := func(object, change string) ([]string, error) {
		objects, err := parse("f", []byte(object))
		g.Expect(err).NotTo(HaveOccurred())
		return asJSON(patch(objects, place{file: "patch"}, []byte(change)))
	}
	g.Expect(patched(fmt.Sprintf(pod, `{"name":"a","image":"1","args":["on"]},{"name":"b","image":"1"}`), fmt.Sprintf(pod, `{"name":"a","image":"2"}`))).
		To(ConsistOf(MatchJSON(fmt.Sprintf(pod, `{"name":"a","image":"2","args":["on"]},{"name":"b","image":"1"}`))))
	g.Expect(patched(fmt.Sprintf(custom, `{"l":[{"name":"a"}],"gone":1,"kept":"2020-01-01","n":"1","s":1}`), fmt.Sprintf(custom, `{"l":[{"name":"b"}],"gone":null,"n":2,"s":"2"}`))).
		To(ConsistOf(MatchJSON(fmt.Sprintf(custom, `{"l":[{"name":"b"}],"kept":"2020-01-01","n":2,"s":"2"}`))))
	g.Expect(patched(fmt.Sprintf(service, `"spec":{}`), fmt.Sprintf(service, `"$patch":"delete"`))).To(BeEmpty())
}

func TestChannels(t *testing.T) {
	for entries, want := range map[string]string{
		"{version: 1.9}, {version: 1.10}":                         "1.10",
		"{version: 9.0.0}, {name: app, version: 0.1.0}":           "0.1.0",
		"{name: other, version: 9}, {version: v1}":                "v1",
		"{version: latest}, {version: 0.0.1}, {version: nightly}": "0.0.1",
		"{version: 1.0.0}, {version: 1.1.0-rc.1}":                 "1.1.0-rc.1",
		"{version: v1.0}, {version: 1.0.0}":                       "v1.0",
	} {
		NewWithT(t).Expect(latest("stable", []byte("\ufeff---\r\nmanifests: ["+entries+"]\r\n"), "app")).To(Equal(want))
	}
	for text, want := range map[string]string{
		"":                                       "to list the package app",
		"manifests: [{version: ../..}]":          "not of a-z",
		"manifests: [{version: 1}, {name: app}]": "no version in entry 2",
		"# hi\nmanifests:\n- hush":               "stable:3: expected manifests",
	} {
		_, err := latest("stable", []byte(text), "app")
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
	}
}

func TestAChannelOffersItsHighestVersionInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		numbers := rapid.SliceOfN(rapid.IntRange(0, 399), 1, 10).Draw(t, "versions")
		version := func(n int) string { return fmt.Sprintf("%d.%d", n/20, n%20) }
		text := "manifests:\n"
		for _, n := range numbers {
			text += "- version: " + version(n) + "\n"
		}
		NewWithT(t).Expect(latest("stable", []byte(text), "app")).To(Equal(version(slices.Max(numbers))))
	})
}

func TestCELHasACostLimit(t *testing.T) {
	g := NewWithT(t)
	self, err := json.Marshal(map[string]any{"list": make([]int, 1000), "text": strings.Repeat("x", 1000)})
	g.Expect(err).NotTo(HaveOccurred())
	_, err = evaluate(Evaluation{Condition: "self.list.all(x, self.text.contains(self.text))", Self: self})
	g.Expect(err).To(MatchError(ContainSubstring("costs more than the limit")))
}

func TestAGeneratedValueStaysWithItsSubject(t *testing.T) {
	g := NewWithT(t)
	var stored map[string][]byte
	passwords := func(users ...any) []string {
		var result Result
		generator, out := newGenerator(stored, 0, &result), &strings.Builder{}
		text := generator.markCalls("f", []byte(`{{ range . }}{{ 9 | randAlphaNum }}{{ printf "%.0s" now }} {{ end }}`))
		parsed, err := gotemplate.New("").Funcs(generator.funcs).Parse(string(text))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(parsed.Execute(out, users)).To(Succeed())
		stored = result.Generated
		return strings.Fields(out.String())
	}
	first := passwords("admin", map[string]any{"name": "bob", "quota": 1.0})
	g.Expect(passwords(map[string]any{"name": "bob", "quota": 2.0}, "carol")).To(HaveExactElements(first[1], Not(BeElementOf(first))))
}

func TestSSHTrustsAKeyOnlyForItsHost(t *testing.T) {
	g := NewWithT(t)
	public, private, err := ed25519.GenerateKey(nil)
	g.Expect(err).NotTo(HaveOccurred())
	key, errKey := ssh.NewPublicKey(public)
	block, errBlock := ssh.MarshalPrivateKey(private, "")
	g.Expect(errors.Join(errKey, errBlock)).To(Succeed())
	auth, err := Login{SSHKey: pem.EncodeToMemory(block), KnownHosts: []byte(knownhosts.Line([]string{"ours.invalid"}, key))}.overSSH("git")
	g.Expect(err).NotTo(HaveOccurred())
	check := auth.(*gitssh.PublicKeys).HostKeyCallback
	g.Expect(check("ours.invalid:22", &net.TCPAddr{}, key)).To(Succeed())
	g.Expect(check("other.invalid:22", &net.TCPAddr{}, key)).NotTo(Succeed())
}
