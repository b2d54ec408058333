// Package outages_test tries every way in which machines leave outside a rollout, with the provider's default settings.
package outages_test

import (
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
)

var planes kubetest.ControlPlanes

func TestMain(m *testing.M) {
	defer planes.Stop()
	m.Run()
}

// patient has both timeouts, so that an apply that hangs fails in seconds.
const patient = `ready_timeout = "20s", drain_timeout = "20s"`

// bed is a cluster with several pools.
type bed struct {
	*poolkind.Bed
	t *testing.T
}

func newBed(t *testing.T, kind *poolkind.Kind) *bed {
	t.Parallel()
	return &bed{kind.NewBed(t, &planes), t}
}

func onEachKind(t *testing.T, test func(*testing.T, *bed)) {
	t.Parallel()
	for _, kind := range poolkind.All {
		t.Run(kind.Name, func(t *testing.T) { test(t, newBed(t, kind)) })
	}
}

// pool returns the configuration of so many machines with four CPUs.
func (b *bed) pool(name string, size int) poolkind.Config {
	return poolkind.Config{Name: name, Machine: b.Kind.FourCPUs, Size: poolkind.Fixed(size), Rollout: patient, UsesKubernetes: true}
}

func (b *bed) write(pools ...poolkind.Config) *acctest.Workspace {
	var text strings.Builder
	for _, pool := range pools {
		text.WriteString(b.Kind.Write(pool))
	}
	return b.Config(text.String())
}

// create applies the pools, waits for their Nodes, and returns the members that are new.
func (b *bed) create(pools ...poolkind.Config) poolkind.Members {
	before := b.Pool.Members()
	b.write(pools...).Apply()
	b.Cluster.WaitForNodes(len(b.Pool.Members()))
	return b.Pool.Members().Without(before)
}

// run starts a Deployment, and forgets what has happened so far.
func (b *bed) run(name string, replicas int, cpu string) *kubetest.Workload {
	workload := b.Cluster.AddDeployment(name, replicas, cpu)
	workload.WaitForReady(replicas)
	b.Cluster.Mark()
	b.ResetLog()
	return workload
}

func (b *bed) expectNeverUnder(least int, workload *kubetest.Workload) {
	b.t.Helper()
	if lowest := workload.LowestReady(); lowest < least {
		b.t.Errorf("%s fell to %d ready pods, want at least %d", workload.Name, lowest, least)
	}
}

func (b *bed) expectGone(members poolkind.Members) {
	b.t.Helper()
	acctest.Equal(b.t, "members that have gone", len(members.Without(b.Pool.Members())), len(members))
}

// expectServing fails unless the members are all there, and no Node is cordoned.
func (b *bed) expectServing(members poolkind.Members) {
	b.t.Helper()
	acctest.Equal(b.t, "members that have gone", members.Without(b.Pool.Members().In(poolkind.Ready)), nil)
	for _, node := range b.Cluster.Nodes() {
		if node.Spec.Unschedulable {
			b.t.Errorf("Node %s is cordoned", node.Name)
		}
	}
}

// expectUntouched is expectServing, with no eviction.
func (b *bed) expectUntouched(members poolkind.Members) {
	b.t.Helper()
	b.expectServing(members)
	acctest.Equal(b.t, "evictions", b.Cluster.Evictions(), nil)
}

// withoutKubernetes returns a workspace with the default settings, and no control plane.
func withoutKubernetes(t *testing.T) *acctest.Workspace {
	t.Parallel()
	w := acctest.New(t)
	w.AllowNoOutage()
	return w
}
