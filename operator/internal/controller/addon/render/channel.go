package render

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

var versionName = regexp.MustCompile(`^[a-z0-9-][a-z0-9.-]{0,127}$`)

type channelEntry struct{ Name, Version string }

// ChannelQuery is the input of [Latest].
type ChannelQuery struct {
	Channel, Package string
	Data             []byte
}

// latest returns the version of a package that a channel offers.
func latest(channel string, data []byte, pkg string) (string, error) {
	entries, err := parseChannel(channel, data)
	if err != nil {
		return "", belay.Stall(v1alpha1.ReasonInvalidChannel, "channel %w", err)
	}
	var best *channelEntry
	for i, e := range entries {
		switch {
		case e.Name != pkg && e.Name != "":
		case e.Version == "":
			return "", belay.Stall(v1alpha1.ReasonInvalidChannel, "channel %s has no version in entry %d of its manifests", channel, i+1)
		case best == nil || e.outranks(*best):
			best = &e
		}
	}
	switch {
	case best == nil:
		return "", belay.Wait(v1alpha1.ReasonPackageNotFound, "waiting for channel %s to list the package %s under manifests", channel, pkg)
	case !versionName.MatchString(best.Version):
		return "", belay.Stall(v1alpha1.ReasonInvalidChannel, "channel %s gives %s a version that is not of a-z, 0-9, '.' and '-'", channel, pkg)
	}
	return best.Version, nil
}

// outranks puts an entry with a name before one for every package, and then the higher version first.
func (e channelEntry) outranks(other channelEntry) bool {
	if e.Name != other.Name {
		return e.Name != ""
	}
	return CompareVersions(e.Version, other.Version) > 0
}

func parseChannel(name string, data []byte) (entries []channelEntry, err error) {
	docs, err := split(name, data)
	if err != nil {
		return nil, err
	}
	for _, doc := range docs {
		// Not by way of JSON, where the version 1.10 would become 1.1.
		var channel struct{ Manifests []channelEntry }
		if err := yaml.Unmarshal(doc.text, &channel); err != nil {
			return nil, doc.yamlError(err, "expected manifests, a list of {name, version}")
		}
		entries = append(entries, channel.Manifests...)
	}
	return entries, nil
}

// CompareVersions reads versions leniently, as in v1.2. What is no version at all ranks lowest.
func CompareVersions(a, b string) int {
	x, errX := semver.NewVersion(a)
	y, errY := semver.NewVersion(b)
	switch {
	case errX != nil && errY != nil:
		return 0
	case errX != nil:
		return -1
	case errY != nil:
		return 1
	}
	return x.Compare(y)
}

// IsRange reports whether a wanted version may stand for more than one.
func IsRange(wanted string) bool {
	_, inexact := semver.StrictNewVersion(strings.TrimPrefix(wanted, "v"))
	_, err := semver.NewConstraint(wanted)
	return wanted == "" || inexact != nil && err == nil
}

// Highest returns the place of the version that is wanted, or of the highest in that range, or -1.
func Highest(versions []string, wanted string) int {
	if i := slices.Index(versions, wanted); i >= 0 {
		return i
	}
	best := -1
	allowed, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	for i := 0; err == nil && i < len(versions); i++ {
		if v, err := semver.NewVersion(versions[i]); err == nil && allowed.Check(v) && (best < 0 || CompareVersions(versions[i], versions[best]) > 0) {
			best = i
		}
	}
	return best
}
