package contract_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

func TestRecreateIsTerraformsOwnReplacement(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		p.Must(p.SetMode("list_lag", "on"))
		c := config{Size: fixed(2), Rollout: `strategy = "recreate"`, UsesKubernetes: true}
		p.configure(c).Apply()
		before := p.cloud.Groups()
		p.configure(c.On(medium)).Apply().ExpectChange(p.address, "replace").ExpectWarning("destroyed and created again")
		p.expectSettled(2, medium)
		for _, group := range before {
			acctest.Equal(t, "the old pool was kept", p.cloud.Groups()[0].ID == group.ID, false)
		}
		p.expectDestroyLeavesNothing()
	})
}

func TestTheManualStrategyOnlyReportsOutdatedMembers(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Size: fixed(3), Rollout: `strategy = "manual"`, UsesKubernetes: true}
		p.configure(c).Apply()
		c.Customized = true
		p.configure(c.Sized(fixed(4))).Apply().ExpectWarning(p.count(3) + " will stay outdated")
		p.ExpectEmptyPlan().ExpectWarning(p.count(3) + " will stay outdated")
		p.expectRemoved(0)
		ready := p.ready()
		if len(ready) != 4 {
			t.Fatalf("the ready members are %+v, want 4", ready)
		}
		state := p.state()
		for i, want := range []bool{false, false, false, true} {
			if p.kind.IsKapsule() {
				// A node's machine is that of its pool.
				acctest.Equal(t, ready[i].ID+" is in the current pool", strings.Contains(state.Get("pools"), ready[i].GroupID), want)
				continue
			}
			attribute := fmt.Sprintf("%s.%d.up_to_date", p.memberList(), i)
			acctest.Equal(t, attribute, state.Bool(attribute), want)
			acctest.Equal(t, ready[i].ID+" is customized", ready[i].Customized, want)
		}
		acctest.Equal(t, "revision", state.Int("revision"), 1)

		p.configure(config{Customized: true, Size: fixed(4)}).Apply().ExpectWarning(p.count(3) + " will be replaced")
		p.expectSettled(4, small)
		p.expectRemoved(3)
		acctest.Equal(t, "the members that have gone", ready.Without(p.members()), ready[:3])
	})
}

func TestTheAutoscalerCannotTakeARolloutPastTheCeilingAndTheSurge(t *testing.T) {
	onEveryKind(t, func(_ *testing.T, p *pool) {
		c := config{Size: autoscaledFrom(8, 2, 12), Rollout: `max_surge = 2, min_ready_time = "100ms"`}
		p.configure(c).Apply()
		p.holdLimits(8, 14)
		p.holdCeilings(14)
		p.When(func() bool { return len(p.ready().Of(medium)) > 0 }, func() { p.cloud.Grow(100) })
		p.configure(c.On(medium)).Apply()
		p.expectSettled(12, medium)
		p.expectAutoscaled(2, 12)
	}, hasBoundsInTheCloud)
}

func TestMinAvailableIsRestoredAfterARolloutWithNoSurge(t *testing.T) {
	t.Parallel()
	for name, stops := range map[string]bool{"in_one_apply": false, "after_a_stop": true} {
		t.Run(name, func(t *testing.T) {
			onEveryKind(t, func(t *testing.T, p *pool) {
				p.Must(p.SetMode("exoscale_below_min_available", "refuse"))
				c := config{Size: fixed(2), Rollout: noSurge}
				p.configure(c).Apply()
				p.Must(p.Exoscale.EditPool(poolkind.DefaultName, func(spec *exoscale.Spec) { spec.MinAvailable = 2 }))
				if stops {
					p.failRollout(c.On(medium), 0)
				}
				p.configure(c.On(medium)).Apply()
				p.expectSettled(2, medium)
				acctest.Equal(t, "min-available in the cloud", p.Exoscale.Pools()[0].MinAvailable, 2)
				acctest.Equal(t, "min_available in state", p.state().Int("min_available"), 2)
			}, hasMinAvailable)
		})
	}
}
