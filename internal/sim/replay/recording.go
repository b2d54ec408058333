// Package replay checks the simulator against recordings of the real APIs.
// The recordings are not part of the repository.
package replay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// Exchange is one recorded request and its answer.
type Exchange struct {
	// Line is its line in the file, from 1.
	Line   int    `json:"-"`
	Method string `json:"method"`
	// Path includes the query.
	Path string `json:"path"`
	// Request and Response are JSON. A JSON string stands for a text/plain body.
	Request  json.RawMessage   `json:"request"`
	Status   int               `json:"status"`
	Headers  map[string]string `json:"headers"`
	Response json.RawMessage   `json:"response"`
}

// Dir returns the folder of the recordings: KUBEPOOL_RECORDINGS, or else ../shared/recordings.
// A relative path starts at the repository's root. The test is skipped only when the variable
// is unset and that folder does not exist. scripts/recordings.sh reports by the same rule.
func Dir(t testing.TB) string {
	t.Helper()
	// go test caches a result without watching files outside the module, but it does watch the
	// variables that a test reads. make sets this one to a checksum of the recordings.
	_ = os.Getenv("KUBEPOOL_RECORDINGS_CHECKSUM")

	chosen := os.Getenv("KUBEPOOL_RECORDINGS")
	dir := cmp.Or(chosen, filepath.Join("..", "shared", "recordings"))
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(moduleRoot(t), dir)
	}
	_, err := os.Stat(dir)
	if chosen == "" && errors.Is(err, fs.ErrNotExist) {
		t.Skip("there are no API recordings to replay; set KUBEPOOL_RECORDINGS to their folder")
	}
	if err != nil {
		t.Fatalf("cannot read the API recordings; correct or unset KUBEPOOL_RECORDINGS: %v", err)
	}
	return dir
}

func moduleRoot(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("no go.mod above the working directory")
	return ""
}

// Load reads a recording such as "scaleway/pool-size-zero.jsonl". A missing or empty file fails the test.
func Load(t testing.TB, name string) []Exchange {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(Dir(t), name)) // The developer chooses the path.
	if err != nil {
		t.Fatal(err)
	}
	var exchanges []Exchange
	for line := range bytes.Lines(bytes.TrimSpace(data)) {
		e := Exchange{Line: len(exchanges) + 1}
		if err := json.Unmarshal(line, &e); err != nil {
			t.Fatalf("%s:%d: %v", name, e.Line, err)
		}
		exchanges = append(exchanges, e)
	}
	if len(exchanges) == 0 {
		t.Fatalf("the recording %s is empty", name)
	}
	return exchanges
}
