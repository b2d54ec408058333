// Package replay checks the simulator against recordings of the real APIs.
// The recordings are not part of the repository.
package replay

import (
	"bytes"
	"encoding/json"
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

// Dir finds the recordings: KUBEPOOL_RECORDINGS, or else ../shared/recordings
// from the repository's root. Without them the test skips, or fails if CI=true.
func Dir(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("KUBEPOOL_RECORDINGS")
	if dir == "" {
		dir = filepath.Join(moduleRoot(t), "..", "shared", "recordings")
	}
	if _, err := os.Stat(dir); err != nil { // The developer chooses the path.
		if os.Getenv("CI") == "true" {
			t.Fatalf("CI needs the API recordings; set KUBEPOOL_RECORDINGS: %v", err)
		}
		t.Skipf("no API recordings; set KUBEPOOL_RECORDINGS: %v", err)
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

// Load reads a recording such as "scaleway/pool-size-zero.jsonl".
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
	return exchanges
}
