package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// provider is one side of the comparison.
type provider struct {
	name string
	// binary is the installed copy.
	binary string
}

const noPacing = "max_requests_per_second = 100000\n"

func (p *provider) isOurs() bool { return p.name == "kubepool" }

// install puts a binary in a mirror that `terraform init` takes it from. Unlike a
// development override, that has Terraform verify it on every run, as for a user.
func (b *bench) install(name, binary string) (*provider, error) {
	content, err := os.ReadFile(binary)
	if err != nil {
		return nil, fmt.Errorf("read the %s provider: %w", name, err)
	}
	dir := filepath.Join(b.mirror(), "registry.terraform.io", name, name, "1.0.0", runtime.GOOS+"_"+runtime.GOARCH)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	p := &provider{name: name, binary: filepath.Join(dir, "terraform-provider-"+name)}
	return p, os.WriteFile(p.binary, content, 0o700)
}

func (b *bench) mirror() string { return filepath.Join(b.dir, "mirror") }

// requirements speeds our provider up for a set-up.
func (p *provider) requirements(settingUp bool) string {
	arguments := ""
	if settingUp && p.isOurs() {
		arguments = "poll_interval = \"10ms\"\n" + noPacing
	}
	return fmt.Sprintf(`terraform {
  required_providers {
    %[1]s = { source = "registry.terraform.io/%[1]s/%[1]s" }
  }
}

provider %[1]q {
%[2]s}
`, p.name, arguments)
}
