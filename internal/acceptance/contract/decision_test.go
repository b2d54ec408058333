package contract_test

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

const threeAtOnce = "max_surge = 0, max_unavailable = 3"

// unseenChanges are those that make a new machine out of arguments that have served. Each leaves
// a pool of six members ready for the change, and returns the configuration that makes it.
var unseenChanges = []struct {
	name    string
	kind    *poolkind.Kind
	prepare func(*pool) config
}{
	{"kapsule_upgrade", poolkind.Kapsule, func(p *pool) config {
		c := config{Size: fixed(6), Rollout: threeAtOnce + ", upgrade = true"}
		p.configure(c).Apply()
		p.Must(p.Kapsule.SetClusterVersion(kapsule.ClusterID, kapsule.NextVersion))
		return c
	}},
	{"sks_upgrade", poolkind.SKS, func(p *pool) config {
		c := config{Size: fixed(6), Rollout: threeAtOnce + ", upgrade = true"}
		p.configure(c).Apply()
		p.Must(p.Exoscale.SetClusterVersion(exoscale.ClusterID, "1.36.0"))
		return c
	}},
	{"dropped_fallback", poolkind.Kapsule, func(p *pool) config {
		c := config{Size: fixed(1), Rollout: threeAtOnce, Extra: fmt.Sprintf("fallback_node_types = [%q]", p.kind.Type(medium))}
		p.configure(c).Apply()
		p.configure(c.Sized(fixed(0))).Apply()
		p.Must(p.Catalog.SetStock(p.kind.Zone, p.kind.Type(small), 0))
		p.configure(c.Sized(fixed(6))).Apply()
		acctest.Equal(p.t, "members of the fallback type", len(p.ready().Of(medium)), 6)
		p.Must(p.Catalog.SetStock(p.kind.Zone, p.kind.Type(small), -1))
		return config{Size: fixed(6), Rollout: threeAtOnce}
	}},
}

func TestAMachineThatTheArgumentsDoNotShowIsTriedOnOneMemberFirst(t *testing.T) {
	t.Parallel()
	for _, change := range unseenChanges {
		t.Run(change.name+"_never_starts", func(t *testing.T) {
			t.Parallel()
			p := newPool(t, change.kind)
			c := change.prepare(p)
			old := p.members()
			p.cloud.SetBoot(small, poolkind.Stalls, 0)
			p.pollSlowly()
			p.configure(c.Rolling(c.Rollout + `, ready_timeout = "1s"`)).TryApply().ExpectError("was not ready within 1s")
			acctest.Equal(t, "old members that have gone", len(old.Without(p.members())), 1)
		})
		t.Run(change.name+"_waits_for_min_ready_time", func(t *testing.T) {
			t.Parallel()
			p := newPool(t, change.kind)
			c := change.prepare(p)
			old := p.members()
			// Without the wait, the next members would go long before this many requests.
			const enough = 60
			var requests atomic.Int64
			p.When(func() bool { return len(p.ready().Without(old)) > 0 && requests.Add(1) > enough }, p.Interrupt)
			p.expectFailure(p.configure(c.Rolling(c.Rollout + `, min_ready_time = "10m"`)).TryApply())
			acctest.Equal(t, "old members that have gone", len(old.Without(p.members())), 1)
		})
	}
}

func TestThePlanAndTheApplyResumeFromTheSameCount(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Size: autoscaled(3, 9), Rollout: "max_surge = 1"}
		p.configure(c).Apply()
		p.failRollout(c.On(medium), 0)
		switch failed := p.members().Of(medium); {
		case len(failed) == 0: // Exoscale has evicted it
		case p.kind.IsKapsule():
			p.Must(p.Kapsule.Resize(failed[0].GroupID, 0))
		default:
			p.Must(p.Instance.DeleteServer(failed[0].ID))
		}
		p.Settle()
		p.cloud.Grow(1)
		p.Settle()
		acctest.Equal(t, "ready members", len(p.ready()), 4)

		p.Plan().ExpectWarning("starts from the live count, now 4")
		p.ApplyPlan()
		p.expectSettled(4, medium)
	})
}
