package kapsulepool

import (
	"cmp"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

func (m *model) Refresh(owned *kapsule.Owned) {
	pool := (*owned)[0]
	m.identify(*owned)
	m.Pools = poolsValue(owned.Standing())
	m.Region = values.KeepComputed(m.Region, string(pool.Cluster.Region), values.Exact)
	m.refreshZones(*owned)
	m.Version = values.KeepComputed(m.Version, owned.Version(), kapsule.SameVersion)

	m.Name = types.StringValue(pool.Name)
	m.refreshNodeType(*owned)
	m.ContainerRuntime = values.KeepComputed(m.ContainerRuntime, pool.ContainerRuntime, values.Exact)
	if m.RootVolumeType.ValueString() != anyVolumeType {
		m.RootVolumeType = values.KeepComputed(m.RootVolumeType, pool.RootVolumeType, values.Exact)
	}
	m.RootVolumeGB = values.Positive(pool.RootVolumeGB)
	m.PlacementGroupID = values.KeepString(m.PlacementGroupID, pool.PlacementGroupID, scaleway.SameID)
	m.PublicIPDisabled = types.BoolValue(pool.PublicIPDisabled)
	m.PrivateNetworkID = values.KeepComputed(m.PrivateNetworkID, pool.PrivateNetworkID, scaleway.SameID)

	m.WaitForPoolReady = types.BoolValue(m.WaitForPoolReady.IsNull() || m.WaitForPoolReady.ValueBool())
	m.refreshSettings(m.mostChanged(*owned))

	// During a rollout the pools share the bounds, so those of one pool are not the resource's.
	if !owned.Rolling() || m.Imported() {
		sharing := *owned
		if owned.Rolling() {
			sharing = owned.Standing()
		}
		scale, _ := sharing.Scale(m.SizeRule(), m.zonesOr(pool.Zone))
		m.Autoscaling = types.BoolValue(scale.Autoscaling)
		if scale.Autoscaling {
			m.MaxSize = types.Int64Value(int64(scale.Max))
			if m.SizeRule().Floor() != scale.Min || m.Imported() {
				m.MinSize = types.Int64Value(int64(scale.Min))
			}
		}
	}
}

// mostChanged returns a pool whose settings differ from the state's, so that drift in any zone shows. Failing that, it returns the first.
func (m *model) mostChanged(owned kapsule.Owned) *kapsule.Pool {
	known := m.spec().Settings
	return cmp.Or(pick.First(owned.Standing(), func(p *kapsule.Pool) bool { return !p.HasSettings(known) }), owned[0])
}

func (m *model) refreshSettings(pool *kapsule.Pool) {
	m.Autohealing = types.BoolValue(pool.Autohealing)
	settings := pool.AsConfigured(m.spec().Settings)
	m.Tags = values.KeepSet(m.Tags, settings.Tags)
	m.Labels = values.KeepMap(m.Labels, settings.Labels)
	m.Taints = keepTaints(m.Taints, settings.Taints)
	m.StartupTaints = keepTaints(m.StartupTaints, pool.StartupTaints)
	m.KubeletArgs = values.KeepMap(m.KubeletArgs, pool.KubeletArgs)
	if len(m.zones()) < 2 {
		m.SecurityGroupID = values.KeepComputed(m.SecurityGroupID, pool.SecurityGroupID, scaleway.SameID)
	}
	if m.upgradePolicy() != pool.UpgradePolicy {
		m.UpgradePolicy = types.ObjectValueMust(upgradePolicyTypes, map[string]attr.Value{
			"max_unavailable": types.Int64Value(int64(pool.UpgradePolicy.MaxUnavailable)), "max_surge": types.Int64Value(int64(pool.UpgradePolicy.MaxSurge)),
		})
	}
	if pool.GracePeriod != 0 && pool.GracePeriod != m.gracePeriod() {
		m.GracePeriod = types.StringValue(pool.GracePeriod.String())
	}
}

func (m *model) Applied(owned *kapsule.Owned) {
	pool := (*owned)[0]
	createdAt := m.CreatedAt
	m.identify(*owned)
	values.Fill(&m.Pools, poolsValue(owned.Standing()))
	if !m.Zones.IsNull() {
		m.Zone = types.StringNull()
	}
	if len(m.zones()) > 1 {
		values.Fill(&m.SecurityGroupID, types.StringNull())
	}
	if !createdAt.IsUnknown() {
		m.CreatedAt = createdAt
	}
	values.Fill(&m.Region, values.String(string(pool.Cluster.Region)))
	values.Fill(&m.Zone, values.String(string(pool.Zone)))
	values.Fill(&m.Version, values.String(owned.Version()))
	values.Fill(&m.RootVolumeType, values.String(pool.RootVolumeType))
	values.Fill(&m.RootVolumeGB, values.Positive(pool.RootVolumeGB))
	values.Fill(&m.PrivateNetworkID, values.String(pool.PrivateNetworkID))
	values.Fill(&m.SecurityGroupID, values.String(pool.SecurityGroupID))
}

func (m *model) identify(owned kapsule.Owned) {
	first, standing := owned[0], owned.Standing()
	m.ID, m.PoolName = idOf(first), types.StringValue(first.PoolName)
	busy := pick.First(standing, func(p *kapsule.Pool) bool { return p.Status != k8s.PoolStatusReady })
	m.Status = types.StringValue(string(cmp.Or(busy, first).Status))
	m.CreatedAt, m.UpdatedAt = values.Time(first.CreatedAt), values.Time(standing.UpdatedAt())
}
