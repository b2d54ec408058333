package concurrent_test

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

const cloneName = "experiment"

// cloneOldest clones the oldest pool, or for kops the oldest server. It returns the members that this adds.
func (p *pool) cloneOldest() poolkind.Members {
	before := p.members()
	original := cmp.Or(before[0].GroupID, before[0].ID)
	p.cloud.Clone(original, cloneName)
	p.Settle()
	return p.members().Without(before)
}

func (p *pool) holdRunning(what string, members poolkind.Members) (stop func()) {
	return hold(p.t, p.Workspace, func() error {
		lost := members.Without(p.ready())
		if len(lost) > 0 {
			return fmt.Errorf("%s lost %v", what, lost.IDs())
		}
		return nil
	})
}

func TestACloneIsNamedAndLeftAlone(t *testing.T) {
	onKinds(t, poolkind.All, func(t *testing.T, p *pool) {
		c := sized(2)
		p.configure(c).Apply()
		originals := p.members()
		clones := p.cloneOldest()
		p.holdRunning("the clone", clones)

		p.Plan().ExpectWarning(cloneName, "copy")
		p.Apply()
		acctest.Equal(t, "members besides the clone", p.members().Without(clones), originals)

		p.configure(c.On(medium)).Apply()
		p.Settle()
		acctest.Equal(t, "members besides the clone after a rollout", len(p.members().Without(clones)), 2)
		acctest.Equal(t, "ready medium members", len(p.ready().Of(medium)), 2)

		p.Destroy().ExpectWarning(cloneName)
		acctest.Equal(t, "members after the destroy", p.members(), clones)
	})
}

func TestADestroyLeavesACloneThatNoApplyHasSeen(t *testing.T) {
	onKinds(t, poolkind.All, func(t *testing.T, p *pool) {
		p.configure(sized(2)).Apply()
		clones := p.cloneOldest()
		p.Destroy().ExpectWarning(cloneName)
		acctest.Equal(t, "members after the destroy", p.members(), clones)
	})
}

func TestAStoppedServerIsNotGivenUpForItsClone(t *testing.T) {
	p := newPool(t, poolkind.Kops)
	p.configure(sized(2)).Apply()
	originals := p.members()
	clones := p.cloneOldest()
	p.cloud.Stop(originals[0].ID)
	p.holdRunning("the clone", clones)

	p.Plan().ExpectWarning(cloneName, "copy")
	p.Apply()
	acctest.Equal(t, "servers besides the clone", p.members().Without(clones).IDs(), originals.IDs())
}

func TestACloneBlocksNeitherAReplacementNorTheGrowthAfterIt(t *testing.T) {
	onKinds(t, poolkind.All, func(t *testing.T, p *pool) {
		p.configure(sized(1)).Apply()
		clones := p.cloneOldest()
		p.holdRunning("the clone", clones)
		p.Apply("-replace=" + p.address)
		p.configure(sized(2)).Apply()
		p.Settle()
		acctest.Equal(t, "members besides the clone", len(p.members().Without(clones)), 2)
	})
}
