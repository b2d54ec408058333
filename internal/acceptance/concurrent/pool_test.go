package concurrent_test

import (
	"fmt"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

// pool is one state that holds one pool of any kind.
type pool struct {
	*acctest.Workspace
	t       *testing.T
	kind    *poolkind.Kind
	cloud   poolkind.Cloud
	address string
}

func newPool(t *testing.T, kind *poolkind.Kind) *pool {
	w := newWorkspace(t)
	return &pool{Workspace: w, t: t, kind: kind, cloud: kind.Cloud(w), address: kind.Address(poolkind.DefaultName)}
}

func onKinds(t *testing.T, kinds []*poolkind.Kind, scenario func(*testing.T, *pool)) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind.Name, func(t *testing.T) { scenario(t, newPool(t, kind)) })
	}
}

// sized returns the configuration of a pool that is held at a size, and rolls one member at a time.
func sized(size int) poolkind.Config {
	return poolkind.Config{Size: poolkind.Fixed(size), Rollout: "max_surge = 1"}
}

func (p *pool) configure(c poolkind.Config) *pool {
	c.Extra += "\n" + shortTimeouts
	p.Config(p.kind.Write(c))
	return p
}

// copyOfState returns another folder with the same state and a provider process of its own.
func (p *pool) copyOfState() *pool {
	other := *p
	other.Workspace = p.Sibling().Separate()
	other.RestoreState(p.BackUpState())
	return &other
}

func (p *pool) members() poolkind.Members { return p.cloud.Members() }

func (p *pool) ready() poolkind.Members { return p.members().In(poolkind.Ready) }

func (p *pool) holdReadyFloor(floor int) (stop func()) {
	return hold(p.t, p.Workspace, func() error {
		ready := len(p.ready())
		if ready < floor {
			return fmt.Errorf("%d members are ready, want at least %d", ready, floor)
		}
		return nil
	})
}

// expectSettled checks that the cloud has exactly n members, all ready and of one machine, and that nothing is left to do.
func (p *pool) expectSettled(n int, machine poolkind.Machine) {
	p.t.Helper()
	p.Settle()
	acctest.Equal(p.t, "members", len(p.members()), n)
	acctest.Equal(p.t, "ready "+machine.String()+" members", len(p.ready().Of(machine)), n)
	if p.kind != poolkind.Kops {
		acctest.Equal(p.t, "pools", len(p.cloud.Groups()), 1)
	}
	expectNoRunMarked(p.t, p.Workspace)
	p.ExpectEmptyPlan()
}

func (p *pool) expectDestroyLeavesNothing() {
	p.t.Helper()
	p.Destroy()
	p.ExpectEmptyCloud()
}

// stopRolloutHalfWay applies a machine, and refuses the first removal of an old member.
func (p *pool) stopRolloutHalfWay(c poolkind.Config) {
	p.t.Helper()
	p.cloud.RefuseRemovals(0)
	p.configure(c).TryApply().ExpectError("403")
	p.ClearFaults()
}
