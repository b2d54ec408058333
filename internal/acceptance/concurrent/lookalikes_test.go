package concurrent_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/block"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
)

// cloneAs clones the oldest pool that is ours, or for kops the oldest server, which it also stops. It returns the clone's ID.
func (p *pool) cloneAs(name string, others ...string) string {
	original := p.members().Where(func(m poolkind.Member) bool { return !slices.Contains(others, cmp.Or(m.GroupID, m.ID)) })[0]
	id := p.cloud.Clone(cmp.Or(original.GroupID, original.ID), name)
	if p.kind == poolkind.Kops {
		p.cloud.Stop(id)
	}
	p.Settle()
	return id
}

// holdUntouched fails the test if one of the objects goes.
func (p *pool) holdUntouched(ids ...string) {
	hold(p.t, p.Workspace, func() error {
		for _, id := range ids {
			if !exists(p.Workspace, id) {
				return fmt.Errorf("%s is not ours, and has gone", id)
			}
		}
		return nil
	})
}

func TestCopiesWithNamesLikeOursAreLeftAlone(t *testing.T) {
	names := map[*poolkind.Kind][]string{
		poolkind.Kops:    {"web-snapshot", "web-abcd2345"},
		poolkind.Kapsule: {"db-00001", "web-00001", "web-0123456789"},
	}
	onKinds(t, []*poolkind.Kind{poolkind.Kops, poolkind.Kapsule}, func(t *testing.T, p *pool) {
		c := sized(2)
		p.configure(c).Apply()
		var clones []string
		for _, name := range names[p.kind] {
			clones = append(clones, p.cloneAs(name, clones...))
		}
		p.holdUntouched(clones...)
		p.ResetLog()

		result := p.Apply().ExpectChange(p.address, "")
		for _, name := range names[p.kind] {
			result.ExpectWarning(name, "copy")
		}
		p.ExpectNoWrites()

		// A run that was killed leaves objects that no state names, among which the copies must not pass.
		p.configure(c.On(medium))
		applyUntilKilled(t, p.Workspace, func() bool { return len(p.members().Of(medium)) > 0 })
		p.Apply()
		p.Settle()
		acctest.Equal(t, "medium members", len(p.members().Of(medium)), 2)
		p.Destroy()
		acctest.Equal(t, "members after the destroy", len(p.members()), len(clones))
	})
}

func TestACopyThatTakesThePoolsFirstNameIsLeftAlone(t *testing.T) {
	p := newPool(t, poolkind.Kapsule)
	c := sized(2)
	p.configure(c).Apply()
	p.configure(c.On(medium)).Apply()
	p.Settle()
	p.holdUntouched(p.cloneAs(poolkind.DefaultName))

	p.Apply().ExpectChange(p.address, "").ExpectWarning("copy")
	p.configure(c.On(large)).Apply()
	p.Destroy().ExpectWarning("copy")
	acctest.Equal(t, "pools after the destroy", len(p.cloud.Groups()), 1)
}

func TestACopyOfAPausedRolloutsPoolIsLeftAlone(t *testing.T) {
	p := newPool(t, poolkind.Kapsule)
	c := sized(2)
	p.configure(c).Apply()
	p.configure(c.On(medium).Rolling("pause_at = 1")).Apply()
	p.Settle()
	p.holdUntouched(p.cloneAs("web-00001"))

	p.configure(c.On(medium)).Apply().ExpectWarning("web-00001", "copy")
	p.Settle()
	acctest.Equal(t, "pools", len(p.cloud.Groups()), 2)
}

func TestAStoppedServerWithOnlyKopsTagsIsLeftAlone(t *testing.T) {
	p := newPool(t, poolkind.Kops)
	p.configure(sized(2)).Apply()
	clone := p.cloneAs("backup")
	p.cloud.Untag(clone)
	p.holdUntouched(clone)
	p.Apply().ExpectChange(p.address, "").ExpectWarning("backup", "never been seen running")
	p.Destroy()
}

func TestTheActionLeavesACopyOfAServerAlone(t *testing.T) {
	acctest.Needs(t, "1.14.0", "")
	p := newPool(t, poolkind.Kops)
	p.configure(sized(2)).Apply()
	clone := p.cloneAs("web-snapshot")
	p.Write("action.tf", `action "kubepool_kops_delete_server" "it" {
		config {
			cluster_name = "prod"
			server_id    = "web-snapshot"
			cloud_only   = true
		}
	}`)
	p.holdUntouched(clone)
	p.TryApply("-invoke=action.kubepool_kops_delete_server.it").ExpectError("web-snapshot", "copy")
}

func TestARootVolumeUnderRescueIsNoWaste(t *testing.T) {
	acctest.Needs(t, "1.14.0", "")
	p := newPool(t, poolkind.Kops)
	p.configure(sized(1)).Apply()
	server := p.Instance.Servers()[0]
	p.Must(p.Instance.SetState(server.ID, instance.Stopped))
	p.Must(p.Instance.SwapRoot(server.ID, p.Block.AddVolume(block.Spec{Name: "rescue", Zone: server.Zone, ProjectID: server.ProjectID}).ID))
	p.Settle()
	p.holdUntouched(server.RootVolumeID)

	reader := p.Sibling()
	reader.Config(`data "kubepool_kops_cluster" "prod" { cluster_name = "prod" }
		action "kubepool_kops_delete_volume" "it" {
			config {
				cluster_name = "prod"
				volume_id    = %q
			}
		}`, server.RootVolumeID).Apply()
	acctest.Equal(t, "orphans", reader.State("data.kubepool_kops_cluster.prod").Get("orphans"), "[]")
	reader.TryApply("-invoke=action.kubepool_kops_delete_volume.it").ExpectError("root volume", server.Name)
}

func TestACopyOfARootVolumeOutlivesItsServer(t *testing.T) {
	p := newPool(t, poolkind.Kops)
	p.configure(sized(1)).Apply()
	root, _ := p.Block.Volume(p.Instance.Servers()[0].RootVolumeID)
	root.Name = "backup"
	p.holdUntouched(p.Block.AddVolume(root.Spec).ID)

	p.configure(sized(1).On(medium)).Apply().ExpectWarning("backup", "copy")
	p.Destroy().ExpectWarning("backup", "copy")
}
