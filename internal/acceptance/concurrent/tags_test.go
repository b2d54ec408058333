package concurrent_test

import (
	"fmt"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestTagsThatOnlyResembleAKapsuleNodesDoNotHideAServer(t *testing.T) {
	p := newPool(t, poolkind.Kops)
	c := sized(2)
	c.Extra = `tags = ["kapsule=no", "pool=workers"]`
	// A provider that does not count its servers would otherwise add more until its timeout.
	p.cloud.SetQuota(6)
	hold(t, p.Workspace, func() error {
		servers := len(p.members())
		if servers > 2 {
			return fmt.Errorf("there are %d servers, want at most 2", servers)
		}
		return nil
	})
	p.configure(c).Apply()
	p.expectSettled(2, small)
	p.expectDestroyLeavesNothing()
}

func TestTagsThatImitateAKapsuleNodeAreRefused(t *testing.T) {
	p := newPool(t, poolkind.Kops)
	c := sized(2)
	c.Extra = fmt.Sprintf(`tags = ["kapsule=%[1]s1", "pool=%[1]s2", "node=%[1]s3"]`, "aaaaaaaa-0000-4000-8000-00000000000")
	p.configure(c).TryPlan().ExpectErrorAt("tags")
}

func TestAKapsuleSuccessorIsFoundByWhicheverMarksSurvive(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string]func(*kapsule.Pool){
		"tags_cleared":   func(pool *kapsule.Pool) { pool.Tags = []string{} },
		"labels_cleared": func(pool *kapsule.Pool) { pool.Labels = map[string]string{} },
	} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t, poolkind.Kapsule)
			p.configure(sized(2)).Apply()
			p.stopRolloutHalfWay(sized(2).On(medium))
			p.Must(p.Kapsule.EditPool(p.cloud.Groups()[1].ID, edit))
			p.Settle()
			p.expectDestroyLeavesNothing()
		})
	}
}

func (p *pool) clearExoscaleLabels() {
	err := p.Exoscale.EditPool(poolkind.DefaultName, func(spec *exoscale.Spec) { spec.Labels = nil })
	if err != nil {
		p.t.Error(err)
	}
}

func TestClearedLabelsAfterAStoppedRolloutWarnThatTheMachineIsUnknown(t *testing.T) {
	onKinds(t, exoscaleKinds, func(_ *testing.T, p *pool) {
		c := sized(2)
		p.configure(c).Apply()
		c.Customized = true
		p.stopRolloutHalfWay(c)
		p.clearExoscaleLabels()
		p.Settle()
		p.Plan().ExpectWarning("Cannot tell which members are up to date")
	})
}

func TestLabelsClearedWhileARolloutRunsDoNotHideTheOldMembers(t *testing.T) {
	onKinds(t, exoscaleKinds, func(t *testing.T, p *pool) {
		c := sized(2)
		p.configure(c).Apply()
		old := p.members()
		p.holdReadyFloor(2)
		c.Customized = true
		p.When(func() bool { return len(p.ready().Without(old)) > 0 }, p.clearExoscaleLabels)
		result := p.configure(c).TryApply()
		acctest.Equal(t, "a bug in the provider", result.ProviderBug(), false)

		p.Settle()
		plan := p.Plan()
		oldMembersStay := len(old.Without(p.members())) < len(old)
		if oldMembersStay && !plan.Has("warning", "Cannot tell which members are up to date") && !plan.Has("warning", "will be replaced") {
			t.Errorf("old members stay, and the plan does not say so; %s", plan)
		}
	})
}
