package acctest

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	framework "github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"github.com/kubepool/terraform-provider-kubepool/internal/provider"
)

const pidFileVariable = "KUBEPOOL_TEST_PID_FILE"

// A test binary that Terraform starts as a plugin is the provider, so Separate needs no build.
func init() {
	pidFile := os.Getenv(pidFileVariable)
	if pidFile == "" || os.Getenv("TF_PLUGIN_MAGIC_COOKIE") == "" {
		// In this process the provider would log every step to the test's output.
		for _, name := range []string{"TF_LOG_SDK", "TF_LOG_SDK_PROTO", "TF_LOG_SDK_FRAMEWORK", "TF_LOG_PROVIDER_KUBEPOOL"} {
			if os.Getenv(name) == "" {
				_ = os.Setenv(name, "OFF")
			}
		}
		// The framework makes much garbage on a small heap, which by default is collected all the time.
		debug.SetGCPercent(800)
		return
	}
	if err := os.WriteFile(pidFile, []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		log.Fatal(err)
	}
	if err := tf6server.Serve(provider.Address, provider.NewServer("test", os.Getenv)); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

// Separate has Terraform start the provider as a process of its own, as it does
// for users. That is slower, and needed for KillProvider, TF_LOG and provider aliases.
func (w *Workspace) Separate() *Workspace {
	w.t.Helper()
	self, err := os.Executable()
	w.Must(err)
	dir := w.t.TempDir()
	w.Must(os.Symlink(self, filepath.Join(dir, "terraform-provider-kubepool")))
	config := filepath.Join(dir, "cli.tfrc")
	overrides := fmt.Sprintf("provider_installation {\n  dev_overrides {\n    \"kubepool/kubepool\" = %q\n  }\n}\n", dir)
	w.Must(os.WriteFile(config, []byte(overrides), 0o600))
	w.Setenv("TF_CLI_CONFIG_FILE", config)
	w.Setenv(pidFileVariable, filepath.Join(dir, "pid"))
	// A new certificate for each start of the provider is slow, and is no work of ours.
	w.Setenv("TF_DISABLE_PLUGIN_TLS", "1")
	w.separate = true
	return w
}

// Rejoin undoes Separate.
func (w *Workspace) Rejoin() {
	w.Setenv("TF_CLI_CONFIG_FILE", "")
	w.separate = false
}

// KillProvider sends SIGKILL to the provider of a Separate workspace. Call it from a simulator hook.
func (w *Workspace) KillProvider() {
	text, err := os.ReadFile(w.Getenv(pidFileVariable))
	pid, _ := strconv.Atoi(string(text))
	if err != nil || pid <= 0 {
		w.t.Errorf("no provider process to kill: %v", err)
		return
	}
	if process, err := os.FindProcess(pid); err == nil {
		_ = process.Kill()
	}
}

// Interrupt presses Ctrl-C on the running command. Call it from a simulator hook.
func (w *Workspace) Interrupt() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running != nil {
		_ = w.running.Process.Signal(os.Interrupt)
	}
}

type reattachAddress struct{ Network, String string }

type reattachConfig struct {
	Protocol             string
	ProtocolVersion, Pid int
	Test                 bool
	Addr                 reattachAddress
}

// inProcess serves the providers until the test ends, and gives the TF_REATTACH_PROVIDERS for them.
func (w *Workspace) inProcess() string {
	if _, serving := w.reattach[provider.Address]; !serving {
		w.serve("kubepool/kubepool", provider.NewServer("test", w.Getenv))
	}
	raw, err := json.Marshal(w.reattach)
	w.Must(err)
	return string(raw)
}

// ServeResource has the provider offer this resource instead of its own. Call it before the first command.
func (w *Workspace) ServeResource(newResource func() resource.Resource) {
	w.serve("kubepool/kubepool", providerserver.NewProtocol6(oneResource{provider.New("test", w.Getenv)(), newResource}))
}

type oneResource struct {
	framework.Provider
	newResource func() resource.Resource
}

func (p oneResource) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{p.newResource}
}

func (w *Workspace) serve(source string, server func() tfprotov6.ProviderServer) {
	ctx, stop := context.WithCancel(context.Background())
	listening, closed := make(chan *plugin.ReattachConfig, 1), make(chan struct{})
	go func() {
		_ = tf6server.Serve("registry.terraform.io/"+source, server,
			tf6server.WithDebug(ctx, listening, closed), tf6server.WithGoPluginLogger(hclog.NewNullLogger()), tf6server.WithoutLogStderrOverride())
	}()
	w.t.Cleanup(func() {
		stop()
		<-closed
	})
	got := <-listening
	for _, registry := range []string{"registry.terraform.io/", "registry.opentofu.org/"} {
		w.reattach[registry+source] = reattachConfig{
			Protocol: string(got.Protocol), ProtocolVersion: got.ProtocolVersion, Pid: got.Pid, Test: true,
			Addr: reattachAddress{Network: got.Addr.Network(), String: got.Addr.String()},
		}
	}
}
