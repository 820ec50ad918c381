package why

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/belay-k8s/belay/internal/status"
)

// maxLine bounds a message in a tree. -o json has all of it.
const maxLine = 600

// A Printer writes answers for a person.
type Printer struct {
	Out    io.Writer
	Now    time.Time
	Colour bool
}

const (
	bold, faint        = "1", "2"
	red, green, yellow = "31", "32", "33"
)

func (p Printer) paint(colour, text string) string {
	if !p.Colour {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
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

func (s State) colour() string {
	switch {
	case s.well():
		return green
	case s == Stalled, s == Overdue, s == Retrying, s == NotFound:
		return red
	}
	return yellow
}

func age(now, then time.Time) string { return duration.HumanDuration(max(now.Sub(then), 0)) }

// headline is an object on one line, without its message.
func (p Printer) headline(f *Finding) string {
	var parts []string
	add := func(when bool, text string) {
		if when {
			parts = append(parts, text)
		}
	}
	state := f.State.words()
	if !f.Since.IsZero() {
		state += " for " + age(p.Now, f.Since)
	}
	add(!f.TerminatingSince.IsZero(), p.paint(yellow, "terminating for "+age(p.Now, f.TerminatingSince)))
	add(f.Step != "", "in step "+f.Step)
	add(f.State != Terminating || f.Repeated, p.paint(f.State.colour(), state))
	add(f.Deadline.After(p.Now), "deadline in "+age(f.Deadline, p.Now))
	add(f.NextAttempt.After(p.Now), "next try in "+age(f.NextAttempt, p.Now))
	add(f.NextAttempt.IsZero() && f.State == Retrying && f.byBelay, "next try within 5m")
	line := p.paint(bold, f.Object) + "  " + strings.Join(parts, ", ")
	if f.Guess {
		line += p.paint(faint, " (a guess)")
	}
	if f.Repeated {
		line += p.paint(faint, " (see above)")
	}
	return line
}

func (p Printer) details(f *Finding, indent string) {
	if f.Message != "" {
		fmt.Fprintf(p.Out, "%s%s\n", indent, status.Cut(f.Message, maxLine))
	}
	for _, note := range f.Notes {
		fmt.Fprintf(p.Out, "%s%s\n", indent, p.paint(faint, status.Cut(note, maxLine)))
	}
	if f.Advice != "" {
		fmt.Fprintf(p.Out, "%s%s %s\n", indent, p.paint(bold, "next:"), f.Advice)
	}
}

// Answer prints the tree.
func (p Printer) Answer(a Answer) {
	p.tree(a.Finding, "", "")
	p.gaps(a.Gaps)
}

func (p Printer) tree(f *Finding, branch, indent string) {
	fmt.Fprintf(p.Out, "%s%s\n", branch, p.headline(f))
	if len(f.Causes)+f.Omitted > 0 {
		p.details(f, indent+"│  ")
	} else {
		p.details(f, indent+"   ")
	}
	for i, cause := range f.Causes {
		if i == len(f.Causes)-1 && f.Omitted == 0 {
			p.tree(cause, indent+"└─ ", indent+"   ")
		} else {
			p.tree(cause, indent+"├─ ", indent+"│  ")
		}
	}
	if f.Omitted > 0 {
		fmt.Fprintf(p.Out, "%s└─ and %d more\n", indent, f.Omitted)
	}
}

// Survey prints each root cause with the first of its objects.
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
		fmt.Fprintln(p.Out, p.headline(group.Cause))
		p.details(group.Cause, "   ")
		others := slices.DeleteFunc(slices.Clone(group.Objects), func(f *Finding) bool { return f.name == group.Cause.name })
		if len(others) > 0 {
			fmt.Fprintf(p.Out, "   %d more with this cause:\n", len(others))
		}
		for _, f := range others[:min(len(others), maxShown)] {
			fmt.Fprintf(p.Out, "     %s\n", p.headline(f))
		}
		if len(others) > maxShown {
			fmt.Fprintln(p.Out, "     ... (-o json has them all)")
		}
	}
	p.gaps(s.Gaps)
}

func (p Printer) gaps(gaps []string) {
	for _, gap := range gaps {
		fmt.Fprintln(p.Out, p.paint(faint, "note: "+gap))
	}
}
