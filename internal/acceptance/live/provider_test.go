package live_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"github.com/kubepool/terraform-provider-kubepool/internal/provider"
)

type reattachAddress struct{ Network, String string }

type reattachConfig struct {
	Protocol             string
	ProtocolVersion, Pid int
	Test                 bool
	Addr                 reattachAddress
}

// serveProvider runs the provider in this process until the test ends, and returns the TF_REATTACH_PROVIDERS for it.
func serveProvider(t *testing.T, getenv func(string) string) string {
	t.Helper()
	ctx, stop := context.WithCancel(context.Background())
	listening := make(chan *plugin.ReattachConfig, 1)
	ended := make(chan error, 1)
	go func() {
		ended <- tf6server.Serve(provider.Address, provider.NewServer("test", getenv),
			tf6server.WithDebug(ctx, listening, make(chan struct{})),
			tf6server.WithGoPluginLogger(hclog.NewNullLogger()),
			tf6server.WithoutLogStderrOverride())
	}()
	var server *plugin.ReattachConfig
	select {
	case server = <-listening:
	case err := <-ended:
		stop()
		t.Fatalf("the provider did not start: %v", err)
	}
	t.Cleanup(func() {
		stop()
		<-ended
	})

	config := reattachConfig{
		Protocol: string(server.Protocol), ProtocolVersion: server.ProtocolVersion, Pid: server.Pid, Test: true,
		Addr: reattachAddress{Network: server.Addr.Network(), String: server.Addr.String()},
	}
	text, err := json.Marshal(map[string]reattachConfig{
		"registry.terraform.io/kubepool/kubepool": config,
		"registry.opentofu.org/kubepool/kubepool": config,
	})
	must(t, err)
	return string(text)
}
