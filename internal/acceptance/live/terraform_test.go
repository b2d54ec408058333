package live_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/acceptance/live"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
)

// commandTimeout ends a stuck step early enough for the clean-up to finish within go test's own timeout.
const commandTimeout = 45 * time.Minute

const providerBlocks = `terraform {
  required_providers {
    kubepool = { source = "kubepool/kubepool" }
  }
}

provider "kubepool" {
  max_requests_per_second = %d
}
`

// variables holds the values of a configuration's input variables, as -var takes them.
type variables map[string]string

// folder is a Terraform working directory for one resource type. It stands in
// for acctest.Workspace, whose commands are too short-lived for real machines.
type folder struct {
	t         *testing.T
	kind      string
	dir       string
	reattach  string
	variables variables
}

// newFolder starts with the kind's main.tf from testdata.
func newFolder(t *testing.T, account *live.Account, kind string, values variables) *folder {
	watcher := newWitness(values["name"], func(fact string) { t.Log("FACT:", fact) })
	f := &folder{t: t, kind: kind, dir: t.TempDir(), reattach: serveProvider(t, watcher.watch(t, account)), variables: values}
	requestsPerSecond := 100_000
	if isLive() {
		// Four tests share Scaleway's rate limit with the Kapsule test, each through a provider of its own.
		requestsPerSecond = 8
	}
	f.write("provider.tf", fmt.Sprintf(providerBlocks, requestsPerSecond))
	f.write("main.tf", acctest.ReadFile(t, "testdata", kind, "main.tf"))
	return f
}

func (f *folder) address() string { return "kubepool_" + f.kind + ".test" }

func (f *folder) write(name, content string) {
	f.t.Helper()
	must(f.t, os.WriteFile(filepath.Join(f.dir, name), []byte(content), 0o600))
}

// include adds one of the kind's files until remove is called, so that a broken data source or action cannot block the destroy.
func (f *folder) include(name string) (remove func()) {
	f.write(name, acctest.ReadFile(f.t, "testdata", f.kind, name))
	return func() { must(f.t, os.Remove(filepath.Join(f.dir, name))) }
}

// try runs the CLI and returns what it printed.
func (f *folder) try(args ...string) (string, error) {
	// The test's own context has ended by the time that its clean-up runs.
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, acctest.CLI(), args...)
	cmd.Dir = f.dir
	// After an interrupt, Terraform still saves what it has made, so the destroy can find it.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 5 * time.Minute
	// The provider runs in the test's process, so the CLI gets no credentials.
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + f.dir, "TMPDIR=" + os.TempDir(), "TF_CLI_CONFIG_FILE=" + os.DevNull,
		"CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0", "TF_REATTACH_PROVIDERS=" + f.reattach,
		// A command does little work, so garbage collection and idle threads would be most of its CPU time.
		"GOGC=400", "GOMAXPROCS=1",
	}
	for name, value := range f.variables {
		cmd.Env = append(cmd.Env, "TF_VAR_"+name+"="+value)
	}
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", strings.Join(args, " "), err, output)
	}
	return string(output), nil
}

func (f *folder) run(args ...string) string {
	f.t.Helper()
	output, err := f.try(args...)
	must(f.t, err)
	return output
}

// plannedAction finds, in the output of -json, what the plan does to the resource: "create", "update", "replace" or "".
func (f *folder) plannedAction(output string) string {
	for line := range strings.Lines(output) {
		var event struct {
			Type   string
			Change struct {
				Resource struct{ Addr string }
				Action   string
			}
		}
		err := json.Unmarshal([]byte(line), &event)
		if err == nil && event.Type == "planned_change" && event.Change.Resource.Addr == f.address() {
			return event.Change.Action
		}
	}
	return ""
}
