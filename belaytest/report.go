package belaytest

import (
	"fmt"
	"slices"
	"strings"
)

// A timeline shows this many lines before the fault, after it, and at its end.
const linesBefore, linesAfter, linesAtEnd = 8, 16, 6

// report is the failure, with the calls around the fault and the last ones.
func (tr *Trial) report() string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	text := fmt.Sprintf("after %q, %s", tr.failedIn, tr.finding)
	if tr.hit != nil || tr.rule().fault == FaultSlow {
		text += fmt.Sprintf("\nthe fault %s: %s", tr.plan.fault, tr.rule().story)
		if tr.plan.then != "" {
			text += "; then " + rules[tr.plan.then].story
		}
	}
	// The trouble may be the test's own, such as a quota.
	refused := slices.DeleteFunc(slices.Clone(tr.calls), func(c *call) bool {
		return c.complaint == "" || strings.Contains(tr.finding, tr.anonymous(c.complaint))
	})
	if len(refused) > 0 {
		last := refused[len(refused)-1]
		text += fmt.Sprintf("\nthe API server, not a fault, refused %q: %s", last.what, tr.anonymous(last.complaint))
	}
	return text + "\ntimeline:\n  " + strings.Join(tr.timeline(), "\n  ")
}

func (tr *Trial) timeline() []string {
	var lines []string
	step, fault, repeats := -1, -1, 1
	for i, c := range tr.calls {
		for ; step < c.step; step++ {
			lines = append(lines, tr.anonymous(tr.steps[step+1].what))
		}
		if next := tr.calls[min(i+1, len(tr.calls)-1)]; next != c && next.step == c.step && next.what == c.what && next.result == c.result {
			repeats++
			continue
		}
		line := "  " + c.what + ": " + c.result
		if c.nth == 0 {
			line = "  (" + c.what + ")"
		} else if repeats > 1 {
			line += fmt.Sprintf(", %d times", repeats)
		}
		if c == tr.hit {
			fault = len(lines)
		}
		lines, repeats = append(lines, line), 1
	}
	if fault < 0 {
		return lines[max(0, len(lines)-linesAfter):]
	}
	if from, to := fault+1+linesAfter, len(lines)-linesAtEnd; to-from > 1 {
		lines = slices.Replace(lines, from, to, fmt.Sprintf("  ... %d more lines", to-from))
	}
	return lines[max(0, fault-linesBefore):]
}

func indent(lines []string) string {
	const most = 12
	if len(lines) > most {
		lines = append(lines[:most:most], "...")
	}
	return "  " + strings.Join(lines, "\n  ")
}
