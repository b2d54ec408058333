package replay

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

const (
	oneExchange = `{"method": "GET", "path": "/", "status": 200}`
	beside      = "../shared/recordings/a.jsonl"
)

// observedTest notes how a test would have ended, without ending the real one.
type observedTest struct {
	testing.TB
	outcome string
}

func (o *observedTest) end(outcome string) {
	o.outcome = outcome
	runtime.Goexit()
}

func (o *observedTest) Skip(...any)           { o.end("skipped") }
func (o *observedTest) Fatal(...any)          { o.end("failed") }
func (o *observedTest) Fatalf(string, ...any) { o.end("failed") }

func outcomeOfLoad(t *testing.T, name string) string {
	observed := &observedTest{TB: t, outcome: "loaded"}
	var done sync.WaitGroup
	done.Go(func() { Load(observed, name) })
	done.Wait()
	return observed.outcome
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// enterFreshClone moves the test into a package of a new checkout with nothing beside it, and returns its root.
func enterFreshClone(t *testing.T) string {
	t.Helper()
	script, err := os.ReadFile(filepath.Join(moduleRoot(t), "scripts", "recordings.sh"))
	if err != nil {
		t.Fatal(err)
	}
	root := filepath.Join(t.TempDir(), "clone")
	writeFile(t, filepath.Join(root, "go.mod"), "module clone\n")
	writeFile(t, filepath.Join(root, "scripts", "recordings.sh"), string(script))
	t.Chdir(filepath.Join(root, "scripts"))
	t.Setenv("CI", "true")
	t.Setenv("KUBEPOOL_RECORDINGS", "")
	return root
}

func runScript(t *testing.T, command string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "bash", "recordings.sh", command).CombinedOutput()
	if err != nil {
		t.Fatalf("recordings.sh %s: %v\n%s", command, err, output)
	}
	return string(output)
}

func TestRecordingsAreRequiredOnlyWhereProvided(t *testing.T) {
	for name, tc := range map[string]struct{ variable, file, content, want string }{
		"not provided":            {want: "skipped"},
		"beside the checkout":     {file: beside, content: oneExchange, want: "loaded"},
		"file missing beside it":  {file: "../shared/recordings/b.jsonl", content: oneExchange, want: "failed"},
		"file empty beside it":    {file: beside, content: "\n", want: "failed"},
		"named by the variable":   {variable: "mine", file: "mine/a.jsonl", content: oneExchange, want: "loaded"},
		"named folder is missing": {variable: "mine", file: beside, content: oneExchange, want: "failed"},
		"named file is empty":     {variable: "mine", file: "mine/a.jsonl", want: "failed"},
	} {
		t.Run(name, func(t *testing.T) {
			root := enterFreshClone(t)
			t.Setenv("KUBEPOOL_RECORDINGS", tc.variable)
			if tc.file != "" {
				writeFile(t, filepath.Join(root, tc.file), tc.content)
			}
			if got := outcomeOfLoad(t, "a.jsonl"); got != tc.want {
				t.Errorf("the outcome is %q, want %q", got, tc.want)
			}
			report := runScript(t, "report")
			if strings.Contains(report, "SKIPPED") != (tc.want == "skipped") {
				t.Errorf("the outcome is %q, but the report says: %s", tc.want, report)
			}
		})
	}
}

func TestChecksumChangesWithTheRecordings(t *testing.T) {
	root := enterFreshClone(t)
	absent := runScript(t, "checksum")
	writeFile(t, filepath.Join(root, beside), oneExchange)
	present := runScript(t, "checksum")
	writeFile(t, filepath.Join(root, beside), "")
	emptied := runScript(t, "checksum")
	if absent == present || present == emptied || emptied == absent {
		t.Errorf("want three different checksums, got %q, %q and %q", absent, present, emptied)
	}
}
