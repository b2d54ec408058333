package acctest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-version"
)

// commandTimeout turns a hung run into a failure with its output.
const commandTimeout = 3 * time.Minute

// CLI is the terraform or tofu under test.
func CLI() string { return cmp.Or(os.Getenv("TF_ACC_TERRAFORM_PATH"), "terraform") }

// IsOpenTofu reports whether CLI is OpenTofu.
func IsOpenTofu() bool { return strings.Contains(filepath.Base(CLI()), "tofu") }

var cliVersion = sync.OnceValues(func() (*version.Version, error) {
	cmd := exec.CommandContext(context.Background(), CLI(), "version", "-json")
	cmd.Env = append(os.Environ(), "CHECKPOINT_DISABLE=1", "TF_CLI_CONFIG_FILE="+os.DevNull)
	out, err := cmd.Output()
	var report struct {
		Version string `json:"terraform_version"`
	}
	if err = errors.Join(err, json.Unmarshal(out, &report)); err != nil {
		return nil, err
	}
	return version.NewVersion(report.Version)
})

// Needs skips a test on a CLI that lacks a feature.
func Needs(t testing.TB, terraform, openTofu string) {
	t.Helper()
	if !AtLeast(t, terraform, openTofu) {
		have, _ := cliVersion()
		t.Skipf("%s %s lacks the feature", filepath.Base(CLI()), have)
	}
}

// AtLeast reports whether the CLI has reached its version. An empty version is never reached.
func AtLeast(t testing.TB, terraform, openTofu string) bool {
	t.Helper()
	least := terraform
	if IsOpenTofu() {
		least = openTofu
	}
	have, err := cliVersion()
	if err != nil {
		t.Fatalf("run %s: %v", CLI(), err)
	}
	return least != "" && !have.LessThan(version.Must(version.NewVersion(least)))
}

// Run runs any CLI command, and leaves judging it to the caller. With -json, the result has its diagnostics and changes.
func (w *Workspace) Run(args ...string) *Result {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, CLI(), args...)
	cmd.Dir, cmd.WaitDelay = w.Dir, time.Second
	// Nothing else is inherited, so the user's own credentials can never reach a test.
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + w.Dir, "TMPDIR=" + os.TempDir(), "TF_CLI_CONFIG_FILE=" + os.DevNull,
		"CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0",
		// A command is short and tests keep every core busy, so collecting and idle threads only waste CPU.
		"GOGC=400", "GOMAXPROCS=1",
	}
	if !w.separate {
		cmd.Env = append(cmd.Env, "TF_REATTACH_PROVIDERS="+w.inProcess())
	}
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out

	w.mu.Lock()
	for name, value := range w.env {
		if value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	err := cmd.Start()
	if err == nil {
		w.running = cmd
	}
	w.mu.Unlock()
	w.Must(err)

	err = cmd.Wait()
	w.mu.Lock()
	w.running = nil
	w.mu.Unlock()
	if ctx.Err() != nil {
		w.t.Fatalf("%v did not end:\n%s", args, &out)
	}
	return parseResult(w, args, out.String(), err != nil)
}

// PlanFile is where Plan saves, within Dir.
const PlanFile = "saved.tfplan"

// TryPlan saves a plan for ApplyPlan, and may fail.
func (w *Workspace) TryPlan(args ...string) *Result {
	w.t.Helper()
	return w.Run(append([]string{"plan", "-json", "-out=" + PlanFile}, args...)...)
}

// TryApply plans and applies, and may fail.
func (w *Workspace) TryApply(args ...string) *Result {
	w.t.Helper()
	return w.Run(append([]string{"apply", "-json", "-auto-approve"}, args...)...)
}

// TryApplyPlan applies the saved plan, and may fail.
func (w *Workspace) TryApplyPlan() *Result {
	w.t.Helper()
	return w.TryApply(PlanFile)
}

// TryDestroy may fail.
func (w *Workspace) TryDestroy() *Result {
	w.t.Helper()
	return w.TryApply("-destroy")
}

// Plan must succeed.
func (w *Workspace) Plan(args ...string) *Result {
	w.t.Helper()
	return w.TryPlan(args...).ExpectSuccess()
}

// Apply must succeed.
func (w *Workspace) Apply(args ...string) *Result {
	w.t.Helper()
	return w.TryApply(args...).ExpectSuccess()
}

// ApplyPlan must succeed.
func (w *Workspace) ApplyPlan() *Result {
	w.t.Helper()
	return w.TryApplyPlan().ExpectSuccess()
}

// Destroy must succeed.
func (w *Workspace) Destroy() *Result {
	w.t.Helper()
	return w.TryDestroy().ExpectSuccess()
}

// ExpectEmptyPlan plans, and fails on any change to a resource.
func (w *Workspace) ExpectEmptyPlan(args ...string) *Result {
	w.t.Helper()
	result := w.Plan(args...)
	if len(result.Changes) > 0 {
		w.t.Fatalf("the plan is not empty:\n%s", w.Run("show", "-no-color", PlanFile).Output)
	}
	return result
}
