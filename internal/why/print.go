package why

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/belay-k8s/belay/internal/status"
)

// Limits on the text. -o json has all of it.
const (
	maxVerdict, maxMessage = 200, 500
	maxShown               = 8
	// minWidth is what is left for text however deep the tree is.
	minWidth = 30
)

// A Printer writes answers for a person.
type Printer struct {
	Out    io.Writer
	Now    time.Time
	Colour bool
	// Width is the terminal's. With 0, no line is wrapped.
	Width int
}

const (
	bold, faint        = "1", "2"
	red, green, yellow = "31", "32", "33"
)

func (p Printer) paint(colour, text string) string {
	if !p.Colour || colour == "" {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

// text prints a paragraph, with one margin before its first line and another before the rest.
func (p Printer) text(first, rest, colour, text string) {
	width := 0
	if p.Width > 0 {
		width = max(p.Width-utf8.RuneCountInString(rest), minWidth)
	}
	for _, line := range wrap(text, width) {
		fmt.Fprintf(p.Out, "%s%s\n", first, p.paint(colour, line))
		first = rest
	}
}

func (s State) words() string {
	switch s {
	case Retrying:
		return "failing"
	case Overdue:
		return "blocked"
	case NotReady:
		return "not ready"
	case NotFound:
		return "not found"
	case Unobserved:
		return "not reconciled"
	default:
		return strings.ToLower(string(s))
	}
}

func (f *Finding) colour() string {
	switch {
	case f.State.well() && !f.blamed && !f.Unsure:
		return green
	case f.State == Stalled, f.State == Overdue, f.State == Retrying, f.State == NotFound:
		return red
	}
	return yellow
}

func age(now, then time.Time) string { return duration.HumanDuration(max(now.Sub(then), 0)) }

// standing is an object's state and its clocks.
func (p Printer) standing(f *Finding) string {
	var parts []string
	add := func(when bool, text string) {
		if when {
			parts = append(parts, text)
		}
	}
	state := f.State.words() + joinIf(!f.Since.IsZero(), " for ", age(p.Now, f.Since))
	if f.Unsure {
		state = "exists; cannot tell whether it works"
	} else if f.blamed {
		state = "in the way"
	}
	add(f.terminating(), "terminating for "+age(p.Now, f.TerminatingSince))
	add(f.Step != "", "in step "+f.Step)
	add(f.State != Terminating || f.Repeated, state)
	add(f.GiveUpAt.After(p.Now), "may give up in "+age(f.GiveUpAt, p.Now))
	add(f.Deadline.After(p.Now), "deadline in "+age(f.Deadline, p.Now))
	add(f.NextAttempt.After(p.Now), "next try in "+age(f.NextAttempt, p.Now))
	add(f.NextAttempt.IsZero() && f.State == Retrying && f.byBelay, "next try within 5m")
	return strings.Join(parts, ", ") + joinIf(f.Guess, " (a guess)") + joinIf(f.Repeated, " (see above)")
}

// headline prints an object, and how many more are like it.
func (p Printer) headline(first, rest string, f *Finding, alike int) {
	name, standing := f.Object+andMore(alike), p.standing(f)
	if p.Width > 0 && utf8.RuneCountInString(first+name+"  "+standing) > p.Width {
		fmt.Fprintf(p.Out, "%s%s\n", first, p.paint(bold, name))
		p.text(rest, rest, f.colour(), standing)
		return
	}
	fmt.Fprintf(p.Out, "%s%s  %s\n", first, p.paint(bold, name), p.paint(f.colour(), standing))
}

func andMore(n int) string { return joinIf(n > 0, fmt.Sprintf(" and %d more", n)) }

// cause is a root cause in one line.
func cause(f *Finding, alike int) string {
	name := joinIf(f.Guess, "probably ") + f.Object + andMore(alike)
	switch said := gist(f.Message, maxVerdict); {
	case f.State == NotFound:
		return name + " does not exist" + joinIf(said != "", ": ", said)
	case f.terminating() && f.Step != "":
		return fmt.Sprintf("%s is terminating, in step %s: %s", name, f.Step, said)
	case f.terminating() && said == "" && len(f.obj.meta.GetFinalizers()) > 0:
		return name + " is held by the finalizer " + Printable(strings.Join(f.obj.meta.GetFinalizers(), ", and by "))
	case f.terminating():
		return name + " is terminating" + joinIf(said != "", ": ", said)
	case said == "":
		return name + " is " + f.State.words() + ", and does not say why"
	default:
		return name + ": " + said
	}
}

// held lists what a cause holds up. It counts the pods, and leaves out the ReplicaSets that only pass the trouble on.
func held(names []status.Ref) string {
	var named, podNames []string
	for _, name := range names {
		switch text := Printable(name.String()); {
		case name.Resource == pods:
			podNames = append(podNames, text)
		case name.Resource != replicaSets || len(names) == 1:
			named = append(named, text)
		}
	}
	text := status.Few(named, 3, ", ")
	if len(named) > 0 && len(podNames) > 0 || len(podNames) > 1 {
		return joinIf(text != "", text, ", ") + count(len(podNames), "pod")
	}
	return cmp.Or(text, strings.Join(podNames, ""), "nothing else that was looked at")
}

// verdict prints the three lines that a person needs first.
func (p Printer) verdict(root *Finding, alike int, heldUp string) {
	const margin = "          "
	label := func(text string) string { return p.paint(bold, text) + margin[len(text):] }
	p.text(label("cause:"), margin, root.colour(), cause(root, alike))
	p.text(label("holds up:"), margin, "", heldUp)
	p.text(label("next:"), margin, "", root.Advice)
}

// Summary is an answer in one line, with no clock in it.
func (a Answer) Summary() string {
	switch {
	case a.RootCause != nil:
		return cause(a.RootCause, 0)
	case a.Unsure:
		return "cannot tell whether " + a.Object + " works: " + a.Message
	}
	return a.Object + " is " + a.State.words()
}

// Answer prints the root cause, and then the tree.
func (p Printer) Answer(a Answer) {
	t := treePrinter{Printer: p, said: map[string]bool{}}
	if a.RootCause != nil {
		t.root = a.roots[0]
		p.verdict(a.RootCause, a.countAlike(t.root)-1, held(a.held)+joinIf(len(a.roots) > 1, fmt.Sprintf(" (%s below)", count(len(a.roots)-1, "other cause"))))
		fmt.Fprintln(p.Out)
	}
	t.print(a.Finding, 0, "", "")
	p.gaps(a.Gaps)
}

// countAlike counts the nodes of a tree that are the same root cause as one.
func (f *Finding) countAlike(root *Finding) (n int) {
	if f.Advice != "" && f.causeKey() == root.causeKey() {
		n++
	}
	for _, c := range f.Causes {
		n += c.countAlike(root)
	}
	return n
}

type treePrinter struct {
	Printer
	// root has had its message and advice printed.
	root *Finding
	// said has the messages that have been printed.
	said map[string]bool
}

func (t treePrinter) print(f *Finding, alike int, branch, indent string) {
	folds := fold(f.Causes)
	omitted := f.Omitted
	for _, rest := range folds[min(len(folds), maxShown):] {
		omitted += len(rest)
	}
	folds = folds[:min(len(folds), maxShown)]
	margin := indent + "   "
	if len(folds)+omitted > 0 {
		margin = indent + "│  "
	}
	t.headline(branch, margin, f, alike)
	// The verdict has the root cause's message, unless that was too long for it.
	if f.Message != "" && (f != t.root || gist(f.Message, maxVerdict) != gist(f.Message, maxMessage)) && (!t.said[f.Message] || f.Advice != "" && f != t.root) {
		t.said[f.Message] = true
		t.text(margin, margin, "", gist(f.Message, maxMessage))
	}
	t.notes(f, margin)
	if f.Advice != "" && f != t.root {
		t.text(margin+t.paint(bold, "next: "), margin+"      ", "", f.Advice)
	}
	for i, like := range folds {
		if i == len(folds)-1 && omitted == 0 {
			t.print(like[0], len(like)-1, indent+"└─ ", indent+"   ")
		} else {
			t.print(like[0], len(like)-1, indent+"├─ ", indent+"│  ")
		}
	}
	if omitted > 0 {
		fmt.Fprintf(t.Out, "%s└─ and %d more\n", indent, omitted)
	}
}

func (p Printer) notes(f *Finding, margin string) {
	for _, note := range f.Notes {
		p.text(margin, margin, faint, gist(note, maxMessage))
	}
	for _, line := range f.log {
		p.text(margin+p.paint(faint, "log: "), margin+"     ", "", gist(line, maxMessage))
	}
}

// fold groups siblings that tell the same story. A ReplicaSet that only passes on its causes' trouble gives way to them.
func fold(causes []*Finding) (folds [][]*Finding) {
	var flat []*Finding
	for _, c := range causes {
		if c.name.Resource == replicaSets && len(c.Causes) > 0 && c.Omitted == 0 && !c.terminating() {
			flat = append(flat, c.Causes...)
		} else {
			flat = append(flat, c)
		}
	}
	var stories []string
	for _, c := range flat {
		if i := slices.Index(stories, story(c)); i >= 0 {
			folds[i] = append(folds[i], c)
		} else {
			stories, folds = append(stories, story(c)), append(folds, []*Finding{c})
		}
	}
	return folds
}

// story is the same for two objects of a kind that are well, are one root cause, or have causes with the same story.
func story(f *Finding) string {
	switch {
	case f.Repeated || f.State == NotFound:
		return f.Object
	case len(f.links) == 0 && f.troubled():
		return fmt.Sprint(f.causeKey())
	}
	parts := []string{f.name.Resource.String(), string(f.State)}
	for _, l := range f.links {
		parts = append(parts, fmt.Sprint(l.to.causeKey()))
	}
	return strings.Join(parts, " ")
}

// Survey prints each root cause, what it holds up, and what to do.
func (p Printer) Survey(s Survey) {
	if len(s.Groups) == 0 && len(s.Gaps) > 0 {
		fmt.Fprintln(p.Out, "Nothing is stuck among what could be read.")
	} else if len(s.Groups) == 0 {
		fmt.Fprintln(p.Out, "Nothing is stuck.")
	}
	for i, group := range s.Groups {
		if i > 0 {
			fmt.Fprintln(p.Out)
		}
		var names []status.Ref
		longest := p.Now
		for _, f := range group.held {
			names = append(names, f.name)
		}
		for _, f := range group.Objects {
			if since := cmp.Or(f.TerminatingSince, f.Since); !since.IsZero() && since.Before(longest) {
				longest = since
			}
		}
		p.verdict(group.Cause, group.alike-1, held(names))
		if longest != p.Now {
			fmt.Fprintf(p.Out, "%s      %s\n", p.paint(bold, "for:"), age(p.Now, longest))
		}
		p.notes(group.Cause, "          ")
	}
	p.gaps(s.Gaps)
}

func (p Printer) gaps(gaps []string) {
	for _, gap := range gaps {
		p.text("", "", faint, "note: "+gist(gap, maxMessage))
	}
}
