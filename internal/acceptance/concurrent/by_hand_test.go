package concurrent_test

import (
	"regexp"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestAStoppedServerWithARestoredRootSurvivesAnImport(t *testing.T) {
	p := newPool(t, poolkind.Kops)
	p.configure(sized(2)).Apply()
	id, server := p.State(p.address).Get("id"), p.Instance.Servers()[0]
	p.swapRoot(server)
	p.cloud.Stop(server.ID)
	restored, _ := p.Instance.Server(server.ID)
	p.Run("state", "rm", p.address).ExpectSuccess()
	p.Run("import", p.address, id).ExpectSuccess()
	p.Apply()
	for _, id := range []string{server.ID, server.RootVolumeID, restored.RootVolumeID} {
		acctest.Equal(t, id+" exists", exists(p.Workspace, id), true)
	}
}

func TestARolloutGoesOnWhenAServerIsDeletedByHand(t *testing.T) {
	t.Parallel()
	for name, rollout := range map[string]string{"surge": "max_surge = 1", "no_surge": "max_surge = 0, max_unavailable = 1"} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t, poolkind.Kops)
			c := sized(2).Rolling(rollout)
			p.configure(c).Apply()
			oldest := p.members()[0].ID
			p.ResetLog()
			p.When(func() bool { return len(p.Log().Writes()) > 1 }, func() { p.Must(p.Instance.DeleteServer(oldest)) })
			p.configure(c.On(medium)).Apply()
			acctest.Equal(t, "ready new members", len(p.ready().Of(medium)), 2)
			acctest.Equal(t, "volumes", len(p.Block.Volumes()), 2)
			p.ExpectEmptyPlan()
		})
	}
}

func TestAKapsuleCloneWithALabelOfItsOwnIsStillACopy(t *testing.T) {
	p := newPool(t, poolkind.Kapsule)
	p.configure(sized(2)).Apply()
	clones := p.cloneOldest()
	p.Must(p.Kapsule.EditPool(clones[0].GroupID, func(pool *kapsule.Pool) { pool.Labels = map[string]string{"kubepool-name": cloneName} }))
	p.holdRunning("the clone", clones)
	p.Apply().ExpectWarning(cloneName, "copy")
}

func (p *plane) cloneServerOf(group planeGroup) instance.Server {
	original := p.serversOf(group)[0]
	clone, err := p.Instance.AddServer(instance.ServerSpec{
		Name: cloneName, Zone: original.Zone, Type: original.Type, Image: original.ImageID, Tags: original.Tags,
	})
	p.Must(err)
	p.Settle()
	return clone
}

func TestAStoppedCloneDoesNotHoldUpTheControlPlane(t *testing.T) {
	p := newPlane(t)
	p.Config(p.withoutAliases(oldUserData, planeGroups...)).Apply()
	clone := p.cloneServerOf(groupB)
	p.Must(p.Instance.SetState(clone.ID, instance.Stopped))
	p.Config(p.withoutAliases(newUserData, planeGroups...)).Apply()
	p.Apply("-destroy", groupC.target())
	now, _ := p.Instance.Server(clone.ID)
	acctest.Equal(t, "the clone's tags", now.Tags, clone.Tags)
}

func TestACloneIsNoStandInForTheOnlyControlPlaneServer(t *testing.T) {
	p := newPlane(t)
	balancer := regexp.MustCompile(`load_balancer_id.*`)
	p.Config(balancer.ReplaceAllString(p.withoutAliases(oldUserData, groupA), "")).Apply()
	p.cloneServerOf(groupA)
	p.Config(balancer.ReplaceAllString(p.withoutAliases(newUserData, groupA), "")).TryApply().ExpectError("only control-plane server")
}
