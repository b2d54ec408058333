package guides_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
)

const root = "../../.."

var (
	fenced  = regexp.MustCompile("(?s)```.*?```")
	link    = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.+)$`)
	anchor  = regexp.MustCompile(`<a id="([^"]+)"`)
	notSlug = regexp.MustCompile(`[^\w\- ]`)
)

func files(t *testing.T, folder, suffix string) (paths []string) {
	t.Helper()
	err := filepath.WalkDir(filepath.Join(root, folder), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, suffix) {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil || len(paths) == 0 {
		t.Fatalf("%s has no %s file: %v", folder, suffix, err)
	}
	return paths
}

func anchors(page string) (all []string) {
	for _, match := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
		all = append(all, strings.ReplaceAll(notSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	for _, match := range anchor.FindAllStringSubmatch(page, -1) {
		all = append(all, match[1])
	}
	return all
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	top, _ := filepath.Glob(filepath.Join(root, "*.md"))
	for _, page := range slices.Concat(top, files(t, "docs", ".md"), files(t, "modules", ".md"), files(t, "contributing", ".md")) {
		for _, match := range link.FindAllStringSubmatch(fenced.ReplaceAllString(acctest.ReadFile(t, page), ""), -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			target, fragment, _ := strings.Cut(match[1], "#")
			if target == "" {
				target = filepath.Base(page)
			}
			target = filepath.Join(filepath.Dir(page), target)
			if _, err := os.Stat(target); err != nil || fragment != "" && !slices.Contains(anchors(acctest.ReadFile(t, target)), fragment) {
				t.Errorf("%s links to %s, which is not there", page, match[1])
			}
		}
	}
}

// The simulator's source stands for the clouds' own messages.
func TestTheErrorGuideHasTheWordsOfTheMessages(t *testing.T) {
	var source strings.Builder
	for _, path := range files(t, "internal", ".go") {
		if !strings.HasSuffix(path, "_test.go") {
			source.WriteString(acctest.ReadFile(t, path))
		}
	}
	entries := regexp.MustCompile(`(?m)^(?:### |\| )([^|\n]+)`).FindAllStringSubmatch(acctest.ReadFile(t, guide("errors")), -1)
	if len(entries) == 0 {
		t.Fatal("the guide has no entries")
	}
	for _, entry := range entries {
		for words := range strings.SplitSeq(entry[1], "…") {
			if !strings.Contains(source.String(), strings.TrimSpace(words)) {
				t.Errorf("no message says %q", words)
			}
		}
	}
}

func TestEachPatternOfTheSampleMatchesATest(t *testing.T) {
	var names []string
	for _, path := range files(t, "internal/acceptance", "_test.go") {
		for _, match := range regexp.MustCompile(`(?m)^func (Test\w+)`).FindAllStringSubmatch(acctest.ReadFile(t, path), -1) {
			names = append(names, match[1])
		}
	}
	for _, pattern := range regexp.MustCompile(`(?m)^[^#\n].*`).FindAllString(acctest.ReadFile(t, "..", "sample.txt"), -1) {
		if !slices.ContainsFunc(names, regexp.MustCompile(pattern).MatchString) {
			t.Errorf("no test matches %s, so `make test` runs less than it should", pattern)
		}
	}
}
