package contract_test

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
)

func TestGoingBackFromAMachineThatDoesNotBootKeepsEveryOldMember(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Size: fixed(3)}
		p.configure(c).Apply()
		original := p.members()
		p.holdLimits(3, 4)
		p.failRollout(c.On(medium), 0)
		p.configure(c).Apply().ExpectWarning(p.count(1) + " will be replaced")
		p.expectSettled(3, small)
		acctest.Equal(t, "members", p.members(), original)
	})
}

func TestGoingBackHalfWayReplacesOnlyWhatDiffers(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Size: autoscaled(3, 6), Rollout: "max_surge = 1"}
		p.configure(c).Apply()
		p.holdLimits(3, 4)
		p.holdCeilings(6 + 1)
		p.failRollout(c.On(medium), 1)
		survivors := p.members().Of(small)
		acctest.Equal(t, "old members when the rollout stopped", len(survivors), 2)
		p.Plan().ExpectChange(p.address, "update").ExpectWarning(p.count(2) + " will be replaced")

		p.configure(c)
		tried := len(p.members().Of(medium)) // Exoscale has evicted the one that failed
		p.Apply().ExpectWarning(p.count(tried) + " will be replaced")
		p.expectSettled(3, small)
		p.expectAutoscaled(3, 6)
		acctest.Equal(t, "old members that were replaced", survivors.Without(p.members()), nil)
		p.ExpectEmptyPlan()
	})
}

func TestGoingBackDoesNotWaitForMembersThatHaveServed(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Size: autoscaled(2, 6), Extra: `timeouts = { update = "10s" }`}
		p.configure(c).Apply()
		original := p.members()
		p.holdLimits(2, 3)
		// The configuration keeps a min_ready_time that is far longer than its timeout.
		c = p.interruptFirstNewMember(c.On(medium))
		p.configure(c.On(small)).Apply()
		p.expectSettled(2, small)
		p.expectAutoscaled(2, 6)
		acctest.Equal(t, "members", p.members(), original)
	})
}
