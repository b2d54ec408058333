// Package acctest drives the real Terraform CLI against the simulator. It exists
// beside terraform-plugin-testing for what that cannot see or do: warnings,
// saved plans, Ctrl-C and a killed provider.
package acctest

import (
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

// Step is how far each request moves the simulated clock. It is well under a
// node's boot, so passing states are seen, yet no test waits on real time.
const Step = 5 * time.Second

const requirements = `terraform {
  required_providers {
    kubepool = { source = "kubepool/kubepool" }
  }
}
`

// Workspace is one Terraform folder with a simulator of its own.
type Workspace struct {
	*sim.Sim
	// URL is the simulator's.
	URL string
	Dir string

	t        testing.TB
	separate bool
	reattach map[string]reattachConfig

	mu      sync.Mutex
	env     map[string]string
	running *exec.Cmd
}

// New starts a simulator, and writes a provider block that leaves the credentials to the environment.
func New(t testing.TB, modes ...core.Modes) *Workspace {
	options := sim.Options{Step: Step}
	if len(modes) > 0 {
		options.Modes = modes[0]
	}
	return NewWith(t, options)
}

// NewWith is New with any simulator options.
func NewWith(t testing.TB, options sim.Options) *Workspace {
	t.Helper()
	cloud := sim.New(options)
	server := httptest.NewServer(cloud)
	t.Cleanup(func() {
		cloud.Close()
		server.Close()
	})
	return attach(t, cloud, server.URL)
}

// Sibling is another folder, with its own state, on the same simulator.
func (w *Workspace) Sibling() *Workspace { return attach(w.t, w.Sim, w.URL) }

func attach(t testing.TB, cloud *sim.Sim, url string) *Workspace {
	w := &Workspace{Sim: cloud, URL: url, Dir: t.TempDir(), t: t, reattach: map[string]reattachConfig{}, env: map[string]string{
		"SCW_API_URL": url, "SCW_SECRET_KEY": sim.SecretKey, "SCW_DEFAULT_PROJECT_ID": sim.ProjectID,
		"EXOSCALE_API_ENDPOINT": url + "/v2", "EXOSCALE_API_KEY": exoscale.Key, "EXOSCALE_API_SECRET": exoscale.Secret,
		"KUBEPOOL_POLL_INTERVAL": "1ms",
		// Most tests have no Kubernetes, so their machines run no pods to protect.
		"KUBEPOOL_ALLOW_OUTAGE": "*",
	}}
	w.Write("versions.tf", requirements)
	w.Provider("")
	return w
}

// Provider rewrites the provider block with these arguments. Pacing is off unless they set it.
func (w *Workspace) Provider(format string, args ...any) {
	arguments := fmt.Sprintf(format, args...)
	if !strings.Contains(arguments, "max_requests_per_second") {
		arguments += "\nmax_requests_per_second = 100000"
	}
	w.Write("provider.tf", "provider \"kubepool\" {\n"+arguments+"\n}\n")
}

// Config rewrites main.tf. With no args, the text is taken as it is.
func (w *Workspace) Config(text string, args ...any) *Workspace {
	if len(args) > 0 {
		text = fmt.Sprintf(text, args...)
	}
	w.Write("main.tf", text)
	return w
}

// Write puts a file in the folder and gives its path.
func (w *Workspace) Write(name, content string) string {
	w.t.Helper()
	path := filepath.Join(w.Dir, name)
	w.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	w.Must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Setenv changes the environment of the CLI and the provider. An empty value unsets.
// The API addresses must stay on the simulator, by this or by another setting.
func (w *Workspace) Setenv(name, value string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.env[name] = value
}

// AllowNoOutage gives the provider its default, which refuses what could take a workload down.
func (w *Workspace) AllowNoOutage() { w.Setenv("KUBEPOOL_ALLOW_OUTAGE", "") }

// Getenv is the provider's whole environment.
func (w *Workspace) Getenv(name string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.env[name]
}

// Must fails the test on an error from a simulator control.
func (w *Workspace) Must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// ExpectNoWrites fails if the cloud was written to since the last ResetLog.
func (w *Workspace) ExpectNoWrites() {
	w.t.Helper()
	for _, call := range w.Log().Writes() {
		w.t.Errorf("unexpected write: %s %s %s", call.Method, call.Path, call.Body)
	}
}

// ExpectEmptyCloud fails if anything but the starting state exists.
func (w *Workspace) ExpectEmptyCloud() {
	w.t.Helper()
	for _, item := range w.Inventory().Created() {
		w.t.Errorf("left in the cloud: %s %q (%s) %v", item.Kind, item.Name, item.State, item.Tags)
	}
}
