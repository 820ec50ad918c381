package why

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Printable escapes whatever a terminal might take for a command, or not show.
func Printable(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) || r == utf8.RuneError }) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// oneLine makes a printable line of a message that may have several, or be a list.
func oneLine(text string) string {
	if !strings.Contains(text, "\n") {
		return Printable(strings.TrimPrefix(text, "* "))
	}
	var b strings.Builder
	for line := range strings.Lines(text) {
		switch line = strings.TrimPrefix(strings.TrimSpace(line), "* "); {
		case line == "" || b.Len() == 0:
		case strings.HasSuffix(b.String(), ":"):
			b.WriteString(" ")
		default:
			b.WriteString("; ")
		}
		b.WriteString(line)
	}
	return Printable(b.String())
}

// vague reports whether a message has no particulars: no name, number, path or quoted error.
func vague(message string) bool { return !strings.ContainsAny(message, `:"'/0123456789`) }

var (
	// noise is what wrappers add to an error on its way up.
	noise = pattern(`rpc error: code = \w+ desc = |Internal error occurred: |failed to call webhook: |\(combined from similar events\): |` +
		`,? (no new claims to deallocate, )?preemption: 0/\d+ nodes are available.*|failed to (pull and unpack image|resolve (reference|image)|do request: Head) "[^"]*": `)
	alarming = pattern(`(?i)error|fail|denied|invalid|forbidden|not found|refused|cannot|unable`)
)

// gist shortens a message to about limit characters. Of a chain of errors it keeps the start, which says what was being done, and
// the end, which says what went wrong. Of a list, it keeps the first item that reports an error.
func gist(message string, limit int) string {
	if len(message) <= minWidth {
		return message
	}
	message = noise().ReplaceAllString(message, "")
	if utf8.RuneCountInString(message) <= limit {
		return message
	}
	if items := strings.Split(message, "; "); len(items) > 2 {
		i := max(0, slices.IndexFunc(items, alarming().MatchString))
		if i > 0 {
			return "... " + gist(items[i], limit-8) + " ..."
		}
		return gist(items[0]+"; "+items[1], limit-4) + " ..."
	}
	runes := []rune(message)
	head, tail := string(runes[:limit/3]), string(runes[len(runes)-limit*2/3+5:])
	if i := strings.LastIndex(head, " "); i > len(head)/2 {
		head = head[:i]
	}
	if i := strings.Index(tail, " "); i >= 0 && i < len(tail)/3 {
		tail = tail[i+1:]
	}
	return head + " ... " + tail
}

// wrap breaks text at spaces into lines of at most width characters. It keeps a kubectl command at the end whole, so that it can be copied.
func wrap(text string, width int) (lines []string) {
	if width <= 0 || utf8.RuneCountInString(text) <= width {
		return []string{text}
	}
	var words []string
	if prose, command, ok := strings.Cut(" "+text, " kubectl "); ok && (prose == "" || strings.HasSuffix(prose, ":")) {
		words = append(strings.Fields(prose), "kubectl "+command)
	} else {
		words = strings.Fields(text)
	}
	for _, word := range words {
		if last := len(lines) - 1; last >= 0 && utf8.RuneCountInString(lines[last])+1+utf8.RuneCountInString(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// nearest returns the candidate that a slip of the fingers would turn into want, if there is one.
func nearest(want string, candidates []string) (best string) {
	least := min(len(want)/3, 2) + 1
	for _, c := range candidates {
		if c != want && max(len(c)-len(want), len(want)-len(c)) < least {
			if d := distance(want, c); d < least {
				best, least = c, d
			}
		}
	}
	return best
}

// distance counts the insertions, deletions, replacements and swaps that turn a into b, whatever their case.
func distance(a, b string) int {
	a, b = strings.ToLower(a), strings.ToLower(b)
	before, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for i := range len(a) + 1 {
		before, last, row = last, row, before
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = last[j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				row[j] = 1 + min(before[j-2], last[j], row[j-1])
			default:
				row[j] = 1 + min(last[j-1], last[j], row[j-1])
			}
		}
	}
	return row[len(b)]
}

// joinIf joins the parts, or returns nothing.
func joinIf(when bool, parts ...string) string {
	if !when {
		return ""
	}
	return strings.Join(parts, "")
}

func count(n int, noun string) string { return strconv.Itoa(n) + " " + noun + joinIf(n != 1, "s") }
