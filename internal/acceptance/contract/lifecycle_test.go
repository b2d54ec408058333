package contract_test

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
)

// This is the scenario that also runs on the oldest Terraform and on OpenTofu.
func TestLifecycleFromCreateThroughARolloutToDestroy(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		c := config{Size: autoscaledFrom(2, 2, 9)}
		p.configure(c).Apply().ExpectNoWarnings()
		p.expectSettled(2, small)
		p.expectAutoscaled(2, 9)
		owner := p.state().Get("owner_id")

		// The rollout starts from the live count, of which the default surge is a quarter, rounded up.
		p.cloud.Grow(3)
		stop := p.holdLimits(5, 7)
		p.holdCeilings(9 + 2)
		p.configure(c.On(medium)).Apply().ExpectChange(p.address, "update").ExpectWarning(p.count(5) + " will be replaced")
		stop()
		p.expectSettled(5, medium)
		p.expectAutoscaled(2, 9)
		p.expectRemoved(5)
		acctest.Equal(t, "revision", p.state().Int("revision"), 2)
		acctest.Equal(t, "owner_id", p.state().Get("owner_id"), owner)
		p.ExpectEmptyPlan()
		p.expectDestroyLeavesNothing()
	})
}
