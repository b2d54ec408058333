package compat_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

var release = flag.String("release", "", "with -record, the absolute path of a released provider to record in place of this one")

// needsRecording reports a folder that has no state yet. What is stored is never written again.
func needsRecording(t *testing.T, folder string) bool {
	if _, err := os.Stat(filepath.Join(folder, "state.json")); !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	if !*record {
		t.Fatalf("%s has no state yet; CONTRIBUTING.md says how to record it", folder)
	}
	return true
}

// newRecording gives a workspace with the folder's configuration, which runs the -release binary if there is one.
func newRecording(t *testing.T, folder string) *acctest.Workspace {
	w := acctest.NewWith(t, sim.Options{
		// A seed of its own, so that no stored identifier is also a live one.
		Seed: 1, Step: acctest.Step,
		// The clock moves an hour with each request. That must neither take it into the future nor upgrade the cluster.
		Behind: 90 * 24 * time.Hour, Modes: core.Modes{ForcedUpgrade: "off"},
	})
	if *release != "" {
		useRelease(t, w)
	}
	return w.Config(read(t, folder, "main.tf"))
}

// useRelease starts the binary through a script that notes its process ID, as KillProvider needs.
func useRelease(t *testing.T, w *acctest.Workspace) {
	dir := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\necho $$ | tr -d '\\n' > \"$KUBEPOOL_TEST_PID_FILE\"\nexec %q\n", *release)
	w.Must(os.WriteFile(filepath.Join(dir, "terraform-provider-kubepool"), []byte(script), 0o755))
	overrides := fmt.Sprintf("provider_installation {\n  dev_overrides {\n    \"kubepool/kubepool\" = %q\n  }\n}\n", dir)
	w.Separate().Setenv("TF_CLI_CONFIG_FILE", w.Write("release.tfrc", overrides))
}

// store applies a folder's main.tf and keeps the outcome.
func store(t *testing.T, folder string) {
	if !needsRecording(t, folder) {
		return
	}
	w := newRecording(t, folder)
	requests := recordCloud(t, w, func() string {
		if strings.Contains(read(t, folder, "main.tf"), `variable "earlier"`) {
			w.Apply("-parallelism=1", "-var=earlier=true")
		}
		w.Apply("-parallelism=1")
		return read(t, w.Dir, "terraform.tfstate")
	})
	save(t, w, folder, requests)
}

// save writes the state last, since that makes the folder final.
func save(t *testing.T, w *acctest.Workspace, folder string, requests []request) {
	w.Must(os.WriteFile(filepath.Join(folder, "cloud.json"), indented(t, requests), 0o644))
	w.Must(os.WriteFile(filepath.Join(folder, "state.json"), []byte(read(t, w.Dir, "terraform.tfstate")), 0o644))
}

func indented[T any](t *testing.T, value T) []byte {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return append(text, '\n')
}
