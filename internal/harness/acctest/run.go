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
	return w.start(args...).Wait()
}

// Command is a CLI command that runs in the background.
type Command struct {
	w    *Workspace
	args []string
	// done is closed once the fields below are final.
	done         chan struct{}
	output       bytes.Buffer
	failed, hung bool
	exitCode     int
}

// StartApply is TryApply in the background, for a test in which several runs overlap.
func (w *Workspace) StartApply(args ...string) *Command {
	w.t.Helper()
	return w.start(append([]string{"apply", "-json", "-auto-approve"}, args...)...)
}

// Wait returns what the command did, once it has ended.
func (c *Command) Wait() *Result {
	c.w.t.Helper()
	<-c.done
	if c.hung {
		c.w.t.Fatalf("%v did not end:\n%s", c.args, &c.output)
	}
	return parseResult(c.w, c.args, c.output.String(), c.failed)
}

// Script runs shell commands in which `terraform` is the CLI under test, and returns their exit code.
func (w *Workspace) Script(commands string) int {
	w.t.Helper()
	command := w.startProgram("sh", "-c", `cli=$1; terraform() { command "$cli" "$@"; }; `+commands, "sh", CLI())
	<-command.done
	return command.exitCode
}

func (w *Workspace) start(args ...string) *Command {
	w.t.Helper()
	return w.startProgram(CLI(), args...)
}

func (w *Workspace) startProgram(program string, args ...string) *Command {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	w.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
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
	command := &Command{w: w, args: args, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &command.output, &command.output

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

	go func() {
		defer close(command.done)
		command.failed = cmd.Wait() != nil
		command.exitCode = cmd.ProcessState.ExitCode()
		command.hung = ctx.Err() != nil
		w.mu.Lock()
		defer w.mu.Unlock()
		w.running = nil
	}()
	// A test that stops early must not leave the command writing to a folder that is being removed.
	w.t.Cleanup(func() {
		cancel()
		<-command.done
	})
	return command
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
	return w.StartApply(args...).Wait()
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
