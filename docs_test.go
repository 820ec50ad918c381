package belay_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// files returns the content of the repository's files with an extension, by path.
func files(t *testing.T, extension string) map[string]string {
	t.Helper()
	found := map[string]string{}
	NewWithT(t).Expect(filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != extension {
			return err
		}
		content, err := os.ReadFile(path)
		found[path] = string(content)
		return err
	})).To(Succeed())
	return found
}

func words(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestEveryGoSampleIsAnExcerptOfCodeThatCompiles(t *testing.T) {
	var code strings.Builder
	expectation := regexp.MustCompile(`// want ".*`) // the analyzers' tests compile their samples, and check which lines are wrong
	for _, source := range files(t, ".go") {
		code.WriteString(words(expectation.ReplaceAllString(source, "")))
	}
	for page, text := range files(t, ".md") {
		for _, sample := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(text, -1) {
			if !strings.Contains(code.String(), words(sample[1])) {
				t.Errorf("%s has a sample that is in no Go file:\n%s", page, sample[1])
			}
		}
	}
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	pages := files(t, ".md")
	for page, text := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(regexp.MustCompile("(?s)```.*?```|`.*?`").ReplaceAllString(text, ""), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			heading := regexp.MustCompile(`(?im)^#+ \W*` + strings.ReplaceAll(regexp.QuoteMeta(link[2]), "-", `\W+`) + `\W*$`)
			if _, err := os.Stat(target); err != nil || link[2] != "" && !heading.MatchString(pages[target]) {
				t.Errorf("%s links to %s, which does not exist", page, link[0])
			}
		}
	}
}
