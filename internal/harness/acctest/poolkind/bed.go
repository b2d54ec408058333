package poolkind

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

// Config.Broken sets these, and a Bed's boot rules look for them. An SKS node pool has no user data.
const (
	brokenUserData  = "#cloud-config broken"
	brokenThreshold = "71"
)

// Bed is a workspace for one pool, whose members are the Nodes of a real control plane and run pods.
type Bed struct {
	*acctest.Workspace
	Kind     *Kind
	Pool     Cloud
	Cluster  *kubetest.FullCluster
	Kubelets *kubelets.Kubelets

	t testing.TB
}

// NewBed leases a control plane, and gives the provider full access to it through the cluster's proxy.
func (k *Kind) NewBed(t testing.TB, planes *kubetest.ControlPlanes) *Bed {
	t.Helper()
	return k.NewBedWith(t, planes, sim.Options{Step: acctest.Step})
}

// NewBedWith is NewBed with any simulator options.
func (k *Kind) NewBedWith(t testing.TB, planes *kubetest.ControlPlanes, options sim.Options) *Bed {
	t.Helper()
	cluster := planes.Lease(t)
	w := acctest.NewWith(t, options)
	w.AllowNoOutage()
	// Pods take real time, and faster polls would starve the control plane of CPU meanwhile.
	w.Setenv("KUBEPOOL_POLL_INTERVAL", "25ms")
	b := &Bed{Workspace: w, Kind: k, Pool: k.Cloud(w), Cluster: cluster, Kubelets: cluster.Join(w.Sim), t: t}
	b.Kubelets.AddBootRule(kubelets.BootRule{UserData: brokenUserData})
	b.Kubelets.AddBootRule(kubelets.BootRule{UserData: `"high-threshold":` + brokenThreshold})
	b.UseKubeconfig(cluster.Kubeconfig)
	return b
}

// UseKubeconfig has the clouds hand out this kubeconfig. Except on Kapsule, it is also the provider's `kubernetes`.
func (b *Bed) UseKubeconfig(kubeconfig string) {
	b.Kubelets.ServeKubeconfig([]byte(kubeconfig))
	if !b.Kind.IsKapsule() {
		b.Provider("kubernetes = { config_raw = %q }", kubeconfig)
	}
}

// Configure writes the pool's configuration, always with UsesKubernetes.
func (b *Bed) Configure(c Config) *Bed {
	c.UsesKubernetes = true
	b.Config(b.Kind.Write(c))
	return b
}

// CreatePool applies a pool of machines with four CPUs, waits for its Nodes, and returns its configuration.
// size is what Fixed, Autoscaled or AutoscaledFrom returns.
func (b *Bed) CreatePool(size string) Config {
	b.t.Helper()
	c := Config{Machine: b.Kind.FourCPUs, Size: size}
	b.Configure(c).Apply()
	b.Cluster.WaitForNodes(len(b.Pool.Members()))
	return c
}

// ExpectNothingForced fails the test if Kapsule forced a drain, or if a machine went while it ran pods.
func (b *Bed) ExpectNothingForced() {
	b.t.Helper()
	report := b.Kubelets.Report()
	acctest.Equal(b.t, "forced drains", report.ForcedDrains, nil)
	acctest.Equal(b.t, "killed pods", report.KilledPods, nil)
}
