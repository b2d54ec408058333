package acctest

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// Examples is the folder of examples, as a package under internal/acceptance sees it.
const Examples = "../../../examples"

// ReadFile stops the test if the file cannot be read.
func ReadFile(t testing.TB, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// Example reads a file under Examples.
func Example(t testing.TB, path ...string) string {
	t.Helper()
	return ReadFile(t, Examples, filepath.Join(path...))
}

var codeBlock = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")

// CodeBlocks gives the fenced blocks of a Markdown file by language, so that a test can run what the page shows.
func CodeBlocks(t testing.TB, path string) map[string][]string {
	t.Helper()
	blocks := map[string][]string{}
	for _, block := range codeBlock.FindAllStringSubmatch(ReadFile(t, path), -1) {
		blocks[block[1]] = append(blocks[block[1]], block[2])
	}
	return blocks
}
