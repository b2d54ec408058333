// Package contract_test runs the same scenarios on every kind of pool, through the real CLI.
// Where a kind behaves differently, exceptions_test.go says why.
package contract_test

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

var (
	kube kubetest.Server
	// seeds keeps the simulators' IDs apart, since all tests share one Kubernetes and its Nodes.
	seeds atomic.Uint64
)

func TestMain(m *testing.M) {
	defer kube.Stop()
	m.Run()
}

// kinds adds a Kapsule pool in three zones, which has to keep the same contract.
var kinds = append(slices.Clone(poolkind.All), poolkind.ThreeZones)

type config = poolkind.Config

const (
	small  = poolkind.Small
	medium = poolkind.Medium
	large  = poolkind.Large

	noSurge = "max_surge = 0, max_unavailable = 1"
)

var (
	fixed          = poolkind.Fixed
	autoscaled     = poolkind.Autoscaled
	autoscaledFrom = poolkind.AutoscaledFrom
)

// pool is one scenario on one kind, in a workspace of its own.
type pool struct {
	*acctest.Workspace
	t       *testing.T
	kind    *poolkind.Kind
	cloud   poolkind.Cloud
	address string

	mu sync.Mutex
	// seen holds every member that has existed after any request.
	seen poolkind.Members
}

// onEveryKind runs a scenario on each kind, except those with an exception to a trait that it needs.
func onEveryKind(t *testing.T, scenario func(*testing.T, *pool), needs ...trait) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind.Name, func(t *testing.T) {
			for _, needed := range needs {
				why := exceptionTo(needed, kind)
				if why != "" {
					t.Skip(why)
				}
			}
			t.Parallel()
			scenario(t, newPool(t, kind))
		})
	}
}

func newPool(t *testing.T, kind *poolkind.Kind) *pool { return newPoolWith(t, kind, sim.Options{}) }

func newPoolWith(t *testing.T, kind *poolkind.Kind, options sim.Options) *pool {
	options.Step, options.Seed = acctest.Step, seeds.Add(1)
	w := acctest.NewWith(t, options)
	if kind == poolkind.ThreeZones {
		// The scenarios count on one price for each machine, and fr-par-3 is dearer.
		w.Must(w.Catalog.SetPrice("fr-par-3", kind.Type(small), "0.0561"))
		w.Must(w.Catalog.SetPrice("fr-par-3", kind.Type(medium), "0.1122"))
	}
	p := &pool{Workspace: w, t: t, kind: kind, cloud: kind.Cloud(w), address: kind.Address(poolkind.DefaultName)}
	w.After(func(core.Call) { p.everyMember() })
	return p
}

func (p *pool) configure(c config) *pool {
	p.Config(p.kind.Write(c))
	return p
}

func (p *pool) state() acctest.Instance {
	p.t.Helper()
	return p.State(p.address)
}

func (p *pool) members() poolkind.Members { return p.cloud.Members() }

func (p *pool) ready() poolkind.Members { return p.members().In(poolkind.Ready) }

// everyMember returns the members that exist and those that have gone.
func (p *pool) everyMember() poolkind.Members {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seen = append(p.seen, p.members().Without(p.seen)...)
	return slices.Clone(p.seen)
}

// count words a number of members as the provider does, such as "1 server" or "2 nodes".
func (p *pool) count(n int) string {
	if n == 1 {
		return "1 " + p.kind.Noun
	}
	return fmt.Sprintf("%d %ss", n, p.kind.Noun)
}

// pollSlowly is for an apply that waits in real time, which fast polls would fill with requests.
func (p *pool) pollSlowly() { p.Setenv("KUBEPOOL_POLL_INTERVAL", "20ms") }

// failRollout applies a machine of which only so many members boot, and then lets it boot again.
func (p *pool) failRollout(c config, booting int) {
	p.t.Helper()
	p.cloud.SetBoot(c.Machine, poolkind.Fails, booting)
	result := p.configure(c).TryApply()
	failed := p.everyMember().Of(c.Machine)
	zone := p.kind.Zone
	if pool, found := p.Kapsule.Pool(failed[len(failed)-1].GroupID); found {
		zone = pool.Zone
	}
	result.ExpectError(p.kind.Type(c.Machine), zone, p.kind.BootFailure)
	p.cloud.SetBoot(c.Machine, poolkind.Boots, 0)
}

// interruptFirstNewMember applies a machine, and presses Ctrl-C once its first member is ready but has not been accepted.
// It returns the configuration that it applied.
func (p *pool) interruptFirstNewMember(c config) config {
	p.t.Helper()
	c.Rollout = `max_surge = 1, min_ready_time = "10m"`
	var requestsSinceReady atomic.Int64
	providerHasSeenIt := func() bool { return len(p.ready().Of(c.Machine)) > 0 && requestsSinceReady.Add(1) > 10 }
	p.When(providerHasSeenIt, p.Interrupt)
	p.pollSlowly()
	p.expectFailure(p.configure(c).TryApply())
	return c
}

// stopHalfWay applies a configuration, and has the cloud refuse all but so many removals.
func (p *pool) stopHalfWay(c config, removals int) {
	p.t.Helper()
	p.cloud.RefuseRemovals(removals)
	p.configure(c).TryApply().ExpectError("403")
	p.ClearFaults()
	p.Settle()
}

// killWhen applies a configuration, and kills the provider once a condition holds.
func (p *pool) killWhen(c config, condition func() bool) {
	p.t.Helper()
	p.Separate()
	p.When(condition, p.KillProvider)
	p.expectFailure(p.configure(c).TryApply())
	p.Rejoin()
	p.Settle()
}

// scaleDown removes members of one machine until so many of it are left, as an autoscaler or a person would.
func (p *pool) scaleDown(machine poolkind.Machine, left int) {
	p.t.Helper()
	members := p.members().Of(machine)
	switch p.kind {
	case poolkind.Kapsule:
		p.Must(p.Kapsule.Autoscale(members[0].GroupID, left))
	case poolkind.Kops:
		for _, m := range members[left:] {
			p.Must(p.Instance.DeleteServer(m.ID))
		}
	case poolkind.ThreeZones:
		for _, m := range members[left:] {
			pool, _ := p.Kapsule.Pool(m.GroupID)
			p.Must(p.Kapsule.Resize(pool.ID, pool.Size-1))
		}
	default:
		p.cloud.Resize(len(p.members()) - len(members) + left)
	}
	p.Settle()
}
