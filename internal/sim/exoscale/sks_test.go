package exoscale_test

import (
	"testing"

	v3 "github.com/exoscale/egoscale/v3"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

func (f fixture) nodepoolRequest() v3.CreateSKSNodepoolRequest {
	return v3.CreateSKSNodepoolRequest{Name: "workers", Size: 1, DiskSize: 50, InstanceType: f.typeNamed("standard.medium")}
}

func (f fixture) runningNodepool(clusterID v3.UUID, req v3.CreateSKSNodepoolRequest) *v3.SKSNodepool {
	op := must(f.api.CreateSKSNodepool(f.t.Context(), clusterID, req))
	f.Settle()
	return must(f.api.GetSKSNodepool(f.t.Context(), clusterID, op.Reference.ID))
}

func (f fixture) updateNodepool(id v3.UUID, req v3.UpdateSKSNodepoolRequest) *v3.SKSNodepool {
	f.is("update", f.outcome(f.api.UpdateSKSNodepool(f.t.Context(), exoscale.ClusterID, id, req)), "success")
	return must(f.api.GetSKSNodepool(f.t.Context(), exoscale.ClusterID, id))
}

func TestTheDefaultSecurityGroupIsAttachedToEveryNodepool(t *testing.T) {
	for removable, groupsLeft := range map[core.Switch]int{core.On: 1, core.Off: 2} {
		f := start(t, core.Modes{ExoscaleDefaultGroupRemovable: removable})
		cluster := must(f.api.GetSKSCluster(t.Context(), exoscale.ClusterID))
		f.is("the cluster's group", cluster.DefaultSecurityGroupID.String(), exoscale.DefaultSecurityGroupID)
		pool := f.runningNodepool(cluster.ID, f.nodepoolRequest())
		f.is("the pool's group", pool.SecurityGroups[0].ID, *cluster.DefaultSecurityGroupID)
		pool = f.updateNodepool(pool.ID, v3.UpdateSKSNodepoolRequest{SecurityGroups: []v3.SecurityGroup{{ID: groupID}}})
		f.is("groups after an update that leaves it out", len(pool.SecurityGroups), groupsLeft)
	}
	f := start(t, core.Modes{})
	for withGroup, groups := range map[bool]int{true: 1, false: 0} {
		cluster := f.Exoscale.AddClusterWith(exoscale.ClusterSpec{Name: "other", CreateDefaultSecurityGroup: withGroup})
		f.is("groups in an added cluster", len(f.runningNodepool(v3.UUID(cluster.ID), f.nodepoolRequest()).SecurityGroups), groups)
	}
}

func TestMaxPodsThroughAnUpdateThatLeavesItOut(t *testing.T) {
	for _, keeps := range []core.Switch{core.On, core.Off} {
		f := start(t, core.Modes{ExoscaleKeepsMaxPods: keeps})
		req := f.nodepoolRequest()
		req.KubeletMaxPods = new(int64(200))
		pool := f.runningNodepool(exoscale.ClusterID, req)
		f.is("max pods", *pool.KubeletMaxPods, int64(200))
		f.is("kept", f.updateNodepool(pool.ID, v3.UpdateSKSNodepoolRequest{}).KubeletMaxPods != nil, keeps == core.On)
	}
}

func TestANodepoolsPrefixMustBeLowerCase(t *testing.T) {
	f := start(t, core.Modes{})
	req := f.nodepoolRequest()
	req.InstancePrefix = "Web"
	f.is("create", f.outcome(f.api.CreateSKSNodepool(t.Context(), exoscale.ClusterID, req)), "refused")
}

func TestNewNodesGetTheNewestPatch(t *testing.T) {
	f := start(t, core.Modes{})
	f.runningNodepool(exoscale.ClusterID, f.nodepoolRequest())
	f.is("release", f.Exoscale.SetNewestPatch("1.35.10"), nil)
	f.is("resize", f.Exoscale.Resize("workers", 2), nil)
	f.is("control plane", must(f.api.GetSKSCluster(t.Context(), exoscale.ClusterID)).Version, exoscale.ClusterVersion)
	f.is("upgrade", f.Exoscale.SetClusterVersion(exoscale.ClusterID, "1.36.1"), nil)
	f.is("resize", f.Exoscale.Resize("workers", 3), nil)
	for i, want := range []string{exoscale.NodeVersion, "1.35.10", "1.36.1"} {
		f.is("node version", f.Exoscale.Instances("workers")[i].Version, want)
	}
}
