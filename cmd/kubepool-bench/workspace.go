package main

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

const latency = 50 * time.Millisecond

//go:embed configs
var configs embed.FS

// workspace is one Terraform folder. It has a simulator to itself, so that no
// provider has to page through another's objects.
type workspace struct {
	*bench
	provider *provider
	scenario scenario
	cloud    *sim.Sim
	server   *httptest.Server
	folder   string
}

// open gives an initialised workspace with nothing applied. The caller closes it.
func (b *bench) open(ctx context.Context, p *provider, s scenario) (w *workspace, err error) {
	// The recordings keep a backend's addresses in order, and without that the peer's plan is never empty.
	options := sim.Options{Latency: latency, Speed: b.speed, Modes: core.Modes{BackendShuffle: core.Off, RequestLimit: core.RequestLimit(b.requestLimit)}}
	w = &workspace{bench: b, provider: p, cloud: sim.New(options)}
	if w.folder, err = os.MkdirTemp(b.dir, p.name); err != nil {
		return nil, err
	}
	w.server = httptest.NewServer(w.cloud)
	if err := w.initialise(ctx, s); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *workspace) initialise(ctx context.Context, s scenario) error {
	for _, name := range s.files(w.provider) {
		content, err := configs.ReadFile("configs/" + name)
		if err := errors.Join(err, w.write(name, string(content))); err != nil {
			return err
		}
	}
	mirrorOnly := fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", w.mirror())
	if err := errors.Join(w.write("cli.tfrc", mirrorOnly), w.write("provider.tf", w.provider.requirements(false)), w.configure(s)); err != nil {
		return err
	}
	_, err := w.terraform(ctx, "init")
	return err
}

func (w *workspace) close() {
	w.cloud.Close()
	w.server.Close()
}

func (w *workspace) write(name, content string) error {
	return os.WriteFile(filepath.Join(w.folder, name), []byte(content), 0o600)
}

func (w *workspace) configure(s scenario) (err error) {
	if w.scenario, err = s.prepare(w.cloud, w.provider); err != nil {
		return err
	}
	variables, err := json.Marshal(w.scenario)
	return errors.Join(err, w.write("terraform.tfvars.json", string(variables)))
}

// setUp applies with no latency, on a clock that ends each transition by the next request.
func (w *workspace) setUp(ctx context.Context) error {
	w.cloud.SetLatency(0)
	w.cloud.SetStep(10 * time.Minute)
	if err := w.write("provider.tf", w.provider.requirements(true)); err != nil {
		return err
	}
	if _, err := w.apply(ctx); err != nil {
		return err
	}
	w.cloud.Settle()
	w.cloud.SetStep(0)
	w.cloud.SetLatency(latency)
	return w.write("provider.tf", w.provider.requirements(false))
}

// plan fails unless the plan is empty.
func (w *workspace) plan(ctx context.Context, args ...string) (sample, error) {
	return w.terraform(ctx, "plan", append([]string{"-detailed-exitcode"}, args...)...)
}

func (w *workspace) apply(ctx context.Context, args ...string) (sample, error) {
	got, err := w.terraform(ctx, "apply", append([]string{"-auto-approve"}, args...)...)
	if err != nil {
		return got, err
	}
	return got, w.scenario.check(w.cloud.Inventory())
}

func (w *workspace) destroy(ctx context.Context) (sample, error) {
	got, err := w.terraform(ctx, "destroy", "-auto-approve")
	if left := w.cloud.Inventory().Created().Billed(); err == nil && len(left) > 0 {
		err = fmt.Errorf("%s left %d billed objects, such as %s %q", w.provider.name, len(left), left[0].Kind, left[0].Name)
	}
	return got, err
}

func (w *workspace) terraform(ctx context.Context, command string, args ...string) (sample, error) {
	cmd := exec.CommandContext(ctx, w.cli, append([]string{command, "-no-color"}, args...)...)
	var output strings.Builder
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = w.folder, w.environment(), &output, &output, time.Second

	w.cloud.ResetLog()
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return sample{}, err
	}
	peak := watchMemory(cmd.Process.Pid, w.provider.binary)
	err := cmd.Wait()
	got := sample{wall: time.Since(began), peakBytes: peak(), calls: w.cloud.Log(), output: output.String()}
	if err != nil {
		text := got.output
		return got, fmt.Errorf("terraform %s with %s: %w\n%s", command, w.provider.name, err, text[max(len(text)-4000, 0):])
	}
	got.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return got, nil
}

// environment inherits no credentials. The proxy catches any call that ignores SCW_API_URL.
func (w *workspace) environment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + w.folder, "TMPDIR=" + os.TempDir(),
		"TF_CLI_CONFIG_FILE=" + filepath.Join(w.folder, "cli.tfrc"), "CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0",
		"SCW_API_URL=" + w.server.URL, "HTTP_PROXY=" + w.server.URL, "HTTPS_PROXY=" + w.server.URL,
		"SCW_ACCESS_KEY=" + sim.AccessKey, "SCW_SECRET_KEY=" + sim.SecretKey, "SCW_DEFAULT_PROJECT_ID=" + sim.ProjectID,
		"SCW_DEFAULT_REGION=fr-par", "SCW_DEFAULT_ZONE=fr-par-1",
		"KUBEPOOL_ALLOW_OUTAGE=*", // most rows have no Kubernetes
	}
}
