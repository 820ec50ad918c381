package status

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Limits of the API, in bytes.
const (
	MaxMessage   = 32 * 1024
	MaxEventNote = 1024
)

const (
	ellipsis = "..."
	minShare = 200
)

// Message makes one line of at most limit bytes from an error's text. The lines
// of a join share the room, so that one long part does not push out the others.
func Message(text string, limit int) string {
	lines := strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), func(r rune) bool { return r == '\n' || r == '\r' })
	const separator = "; "
	if joined := strings.Join(lines, separator); len(joined) <= limit {
		return joined
	}
	share := max(limit/len(lines)-len(separator), minShare)
	for i := range lines {
		lines[i] = Cut(lines[i], share)
	}
	return Cut(strings.Join(lines, separator), limit)
}

// Few joins the first n texts, and counts the rest, as in "a, b and 3 more".
func Few(texts []string, n int, separator string) string {
	if len(texts) <= n {
		return strings.Join(texts, separator)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(texts[:n], separator), len(texts)-n)
}

// Cut shortens text to at most limit bytes, between runes.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit - len(ellipsis)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}
