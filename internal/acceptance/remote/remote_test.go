// Package remote_test runs the packaged provider as a remote runner such as HCP Terraform does.
package remote_test

import (
	"archive/zip"
	"debug/buildinfo"
	"debug/elf"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
)

const (
	version  = "1.2.3"
	platform = runtime.GOOS + "_" + runtime.GOARCH
	// source is the address in a private registry, which the binary was not built for.
	source = "app.terraform.io/example/kubepool"
)

// packaged unpacks the archive of `make dist` into a folder, where a configuration would carry it, and gives the binary.
func packaged(t *testing.T, folder string) string {
	dist := t.TempDir()
	build := exec.CommandContext(t.Context(), "make", "-C", "../../..", "dist", "VERSION="+version, "DIST="+dist)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("make dist: %v\n%s", err, out)
	}
	archive, err := zip.OpenReader(filepath.Join(dist, "terraform-provider-kubepool_"+version+"_"+platform+".zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	target := filepath.Join(folder, source, version, platform)
	if err := os.CopyFS(target, archive); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(target, "terraform-provider-kubepool_v"+version)
}

func expectStatic(t *testing.T, binary string) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(info.String(), "CGO_ENABLED=0") {
		t.Errorf("the provider is built with cgo: %v", info.Settings)
	}
	if runtime.GOOS != "linux" {
		return
	}
	file, err := elf.Open(binary)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP || p.Type == elf.PT_DYNAMIC }) {
		t.Error("the provider is linked dynamically")
	}
}

// runner gives each stage a new folder, which holds only the workspace's files and the provider.
type runner struct {
	*acctest.Workspace
	t       *testing.T
	plugins string
}

// stage runs a command, keeps the one file that it is to make, and throws the folder away.
func (r runner) stage(keep string, args ...string) string {
	r.t.Helper()
	folder := r.t.TempDir()
	r.Must(os.CopyFS(folder, os.DirFS(r.Dir)))
	r.Must(os.Mkdir(filepath.Join(folder, "terraform.d"), 0o700))
	r.Must(os.Symlink(r.plugins, filepath.Join(folder, "terraform.d", "plugins")))
	r.run(folder, "init")
	before := files(folder)
	out := r.run(folder, args...)
	for _, name := range files(folder) {
		if !slices.Contains(before, name) && !strings.HasPrefix(name, keep) {
			r.t.Errorf("%s left %s behind", args[0], name)
		}
	}
	r.Write(keep, acctest.ReadFile(r.t, folder, keep))
	r.Must(os.RemoveAll(folder))
	return out
}

func files(folder string) (names []string) {
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	})
	return names
}

// run has no HOME, PATH or TMPDIR, and the provider inherits no more than the CLI has.
func (r runner) run(folder string, args ...string) string {
	r.t.Helper()
	cmd := exec.CommandContext(r.t.Context(), acctest.CLI(), slices.Insert(args, 1, "-no-color", "-input=false")...)
	cmd.Dir = folder
	// The first three keep the CLI from reading the user's settings and from reaching any host but the simulator.
	cmd.Env = []string{"TF_CLI_CONFIG_FILE=" + os.DevNull, "CHECKPOINT_DISABLE=1", "HTTPS_PROXY=" + r.URL}
	for _, name := range []string{"SCW_API_URL", "SCW_SECRET_KEY", "SCW_DEFAULT_PROJECT_ID", "EXOSCALE_API_ENDPOINT", "EXOSCALE_API_KEY", "EXOSCALE_API_SECRET"} {
		cmd.Env = append(cmd.Env, name+"="+r.Getenv(name))
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("%v: %v\n%s", args, err, out)
	}
	return string(out)
}

func TestThePackagedProviderNeedsOnlyItsVariables(t *testing.T) {
	t.Parallel()
	r := runner{Workspace: acctest.New(t), t: t, plugins: t.TempDir()}
	expectStatic(t, packaged(t, r.plugins))

	r.Provider(`poll_interval = "1ms"`)
	r.Write("versions.tf", "terraform {\nrequired_providers {\nkubepool = { source = \""+source+"\" }\n}\n}")
	config := acctest.ReadFile(t, "testdata/main.tf")
	r.Config(config)
	r.stage("saved.tfplan", "plan", "-out=saved.tfplan")
	r.ExpectNoWrites()
	r.stage("terraform.tfstate", "apply", "saved.tfplan")
	acctest.Equal(t, "nodes", len(r.Kapsule.Nodes("")), 1)
	acctest.Equal(t, "servers", len(r.Inventory().OfKind(instance.KindServer)), 1)
	acctest.Equal(t, "instances", len(r.Inventory().OfKind(exoscale.KindInstance)), 1)

	// While a plan waits for its approval, the autoscaler goes on.
	r.Config(strings.ReplaceAll(config, "DEV1-M", "DEV1-L"))
	r.stage("saved.tfplan", "plan", "-out=saved.tfplan")
	r.Must(r.Kapsule.Autoscale("workers", 3))
	r.stage("terraform.tfstate", "apply", "saved.tfplan")
	pools := r.Kapsule.Pools()
	acctest.Equal(t, "pools", len(pools), 1)
	acctest.Equal(t, "type", pools[0].NodeType, "dev1_l")
	acctest.Equal(t, "size", pools[0].Size, 3)
	acctest.Equal(t, "server type", r.State("kubepool_kops_instance_group.nodes").Get("servers.0.node_type"), "DEV1-L")
}
