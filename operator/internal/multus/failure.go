package multus

import (
	"regexp"
	"strings"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// A Failure is what a sandbox event's text reveals.
type Failure struct {
	Reason string
	// Summary is the cause in a few words.
	Summary string
	// Network is the name of a NetworkAttachmentDefinition or of its Config, if the text gives one.
	Network string
	// Text is the event's own, since plugins word their errors freely, less the IDs that differ on every try.
	// Of a long one it is the part around the cause.
	Text string
}

const maxText = 700

// causes are tried in order. Multus wraps a plugin's error in the last one.
var causes = []struct {
	text            *regexp.Regexp
	reason, summary string
}{
	{phrase("cannot find a network-attachment-definition"), v1alpha1.ReasonNetworkNotFound, "Multus did not find the network"},
	{phrase("namespace isolation enabled"), v1alpha1.ReasonNetworkNotAllowed, "Multus's namespace isolation forbids the network"},
	{phrase("could not allocate ip in range"), v1alpha1.ReasonAddressPoolExhausted, "the address range is exhausted"},
	{phrase("no ip addresses available"), v1alpha1.ReasonAddressPoolExhausted, "the address range is exhausted"},
	{phrase("link not found"), v1alpha1.ReasonHostLinkNotFound, "the node lacks the link that the network's config names"},
	{phrase("failed to find plugin"), v1alpha1.ReasonPluginNotFound, "the node lacks the CNI plugin"},
	{phrase("error adding container to network"), v1alpha1.ReasonAttachmentFailed, "the CNI plugin failed"},
}

var (
	// The quotes may have been escaped on the way, more than once.
	networkName = regexp.MustCompile(`(?:error adding container to network \\*"|network-attachment-definition \()([\w.-]+)`)
	volatileID  = regexp.MustCompile(`[0-9a-f]{64}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// Classify reads the text of an EventSandboxFailed or EventNoNetworkFound.
func Classify(text string) Failure {
	text = volatileID.ReplaceAllLiteralString(text, "…")
	failure := Failure{Reason: v1alpha1.ReasonSandboxFailed, Summary: "the pod's sandbox could not be created"}
	if name := networkName.FindStringSubmatch(text); name != nil {
		failure.Network = name[1]
	}
	at := 0
	for _, cause := range causes {
		if found := cause.text.FindStringIndex(text); found != nil {
			failure.Reason, failure.Summary, at = cause.reason, cause.summary, found[0]
			break
		}
	}
	failure.Text = excerpt(text, at)
	return failure
}

func excerpt(text string, at int) string {
	start := max(0, min(at-maxText/2, len(text)-maxText))
	end := min(len(text), start+maxText)
	part := strings.ToValidUTF8(text[start:end], "")
	if start > 0 {
		part = "…" + part
	}
	if end < len(text) {
		part += "…"
	}
	return part
}

func phrase(text string) *regexp.Regexp { return regexp.MustCompile("(?i)" + text) }
