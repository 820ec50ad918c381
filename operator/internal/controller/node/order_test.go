package node

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

func TestWhoseTurnIsNext(t *testing.T) {
	// A name's first letter is the zone, and a capital is part of the control plane.
	nodes := func(names string) (all []*corev1.Node) {
		for name := range strings.FieldsSeq(names) {
			labels := map[string]string{corev1.LabelTopologyZone: strings.ToLower(name[:1])}
			if strings.ToLower(name) != name {
				labels["node-role.kubernetes.io/control-plane"] = ""
			}
			all = append(all, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}})
		}
		return all
	}
	for _, c := range []struct{ due, active, down, want string }{
		{"b1 a2 a1 a3 a4", "", "", "a1 a2 a3"},
		{"b1 a2", "a1", "", "a2"},
		{"b1 b2", "a1", "", ""},
		{"a1 a2 a3", "", "a1 x", "a2"},
		{"a1 b1", "", "a1", ""},
		{"a1 B1 B2", "", "", "B1"},
		{"a1 B2", "B1", "", ""},
	} {
		f := roster{due: nodes(c.due), active: nodes(c.active), out: map[string]bool{}}
		for name := range strings.FieldsSeq(c.active + " " + c.down) {
			f.out[name] = true
		}
		NewWithT(t).Expect(f.next(3)).To(Equal(nodes(c.want)), "%+v", c)
	}
}

func TestWindows(t *testing.T) {
	g := NewWithT(t)
	berlin, err := time.LoadLocation("Europe/Berlin")
	g.Expect(err).NotTo(HaveOccurred())
	at := func(text string) time.Time {
		parsed, err := time.ParseInLocation("2006-01-02 15:04", text, berlin)
		g.Expect(err).NotTo(HaveOccurred())
		return parsed
	}
	saturdayNight := []v1alpha1.Window{{Days: []v1alpha1.Weekday{"Sat"}, Start: "22:00", End: "04:00"}}
	for now, want := range map[string]string{
		"2027-03-27 21:59": "2027-03-27 22:00",
		"2027-03-27 22:00": "2027-03-27 22:00",
		"2027-03-28 03:59": "2027-03-28 03:59", // the clocks have gone forward
		"2027-03-28 04:00": "2027-04-03 22:00",
	} {
		g.Expect(opening(saturdayNight, at(now))).To(Equal(at(want)), now)
	}
}
