package kapsulepool

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

type model struct {
	pools.Model
	ClusterID types.String `tfsdk:"cluster_id"`
	Region    types.String `tfsdk:"region"`
	Zone      types.String `tfsdk:"zone"`
	Zones     types.Set    `tfsdk:"zones"`

	Name             types.String `tfsdk:"name"`
	NodeType         types.String `tfsdk:"node_type"`
	ContainerRuntime types.String `tfsdk:"container_runtime"`
	RootVolumeType   types.String `tfsdk:"root_volume_type"`
	RootVolumeGB     types.Int64  `tfsdk:"root_volume_size_in_gb"`
	PlacementGroupID types.String `tfsdk:"placement_group_id"`
	PrivateNetworkID types.String `tfsdk:"private_network_id"`
	PublicIPDisabled types.Bool   `tfsdk:"public_ip_disabled"`
	UserData         types.Map    `tfsdk:"user_data"`

	UserDataWO        types.Map    `tfsdk:"user_data_wo"`
	UserDataWOVersion types.Int64  `tfsdk:"user_data_wo_version"`
	Fallbacks         types.List   `tfsdk:"fallback_node_types"`
	Autohealing       types.Bool   `tfsdk:"autohealing"`
	WaitForPoolReady  types.Bool   `tfsdk:"wait_for_pool_ready"`
	Version           types.String `tfsdk:"version"`
	UpgradePolicy     types.Object `tfsdk:"upgrade_policy"`
	Tags              types.Set    `tfsdk:"tags"`
	Labels            types.Map    `tfsdk:"labels"`
	Taints            types.Set    `tfsdk:"taints"`
	StartupTaints     types.Set    `tfsdk:"startup_taints"`
	KubeletArgs       types.Map    `tfsdk:"kubelet_args"`
	SecurityGroupID   types.String `tfsdk:"security_group_id"`
	GracePeriod       types.String `tfsdk:"max_termination_grace_period"`
	Kubernetes        types.Object `tfsdk:"kubernetes"`

	ID        types.String `tfsdk:"id"`
	PoolName  types.String `tfsdk:"pool_name"`
	Pools     types.List   `tfsdk:"pools"`
	Status    types.String `tfsdk:"status"`
	CreatedAt types.String `tfsdk:"created_at"`
	UpdatedAt types.String `tfsdk:"updated_at"`

	// earlierEffects is no attribute. It carries the record in private state over to the next snapshot.
	earlierEffects kapsule.TagEffects
	// clusterVersion is no attribute either. A refresh sets it for the snapshot.
	clusterVersion string
}

var (
	taintType          = types.ObjectType{AttrTypes: map[string]attr.Type{"key": types.StringType, "value": types.StringType, "effect": types.StringType}}
	upgradePolicyTypes = map[string]attr.Type{"max_unavailable": types.Int64Type, "max_surge": types.Int64Type}
)

func (m *model) Key() pools.Key {
	return pools.Key{Type: typeName, Cluster: scaleway.UUID(m.ClusterID.ValueString()), Name: m.Name.ValueString()}
}

func (m *model) Identity(snapshot) map[string]string {
	cluster := m.ref().Cluster
	return map[string]string{"region": string(cluster.Region), "cluster_id": cluster.ID, "name": m.Name.ValueString()}
}

// ref locates the resource of a state.
func (m *model) ref() kapsule.Ref {
	id, _ := scaleway.ParseID(m.ID.ValueString())
	updated, _ := time.Parse(time.RFC3339Nano, m.UpdatedAt.ValueString())
	return kapsule.Ref{
		Cluster: kapsule.Cluster{Region: id.Region(), ID: scaleway.UUID(m.ClusterID.ValueString())},
		Owner:   m.OwnerID.ValueString(), PoolID: id.UUID, Name: m.Name.ValueString(), UpdatedAt: updated,
		OtherIDs: pick.Where(m.poolIDs(), func(other string) bool { return other != id.UUID }), Zones: m.zones(),
	}
}

// statedRegion is the region that the arguments name, directly or not; else empty.
func (m *model) statedRegion() scw.Region {
	id, _ := scaleway.ParseID(m.ClusterID.ValueString())
	return cmp.Or(id.Region(), scw.Region(m.Region.ValueString()), scaleway.RegionOf(m.zonesOr("")[0]))
}

// place gives where a configuration puts a new pool.
func (m *model) place(defaults scaleway.Defaults) (kapsule.Cluster, []scw.Zone) {
	region := cmp.Or(m.statedRegion(), defaults.Region)
	return kapsule.Cluster{Region: region, ID: scaleway.UUID(m.ClusterID.ValueString())}, m.zonesOr(defaults.ZoneIn(region))
}

// rollsToVersion reports whether a new minor `version` is a rollout. Otherwise Kapsule replaces the nodes by itself.
func (m *model) rollsToVersion() bool {
	return !m.RolloutFlag("upgrade").Equal(types.BoolValue(false)) && !catalog.IsExternal(m.NodeType.ValueString())
}

func (m *model) machineKnown(ctx context.Context) bool {
	mayUpgrade := m.Version.IsUnknown() && m.rollsToVersion()
	return !mayUpgrade && m.TriggersKnown(ctx) && values.Known(ctx, m.Name, m.NodeType, m.ContainerRuntime, m.RootVolumeType, m.RootVolumeGB,
		m.PlacementGroupID, m.PrivateNetworkID, m.PublicIPDisabled, m.UserData, m.UserDataWOVersion, m.Zone, m.Zones, m.Fallbacks)
}

// spec reads a configuration, but for its zones.
func (m *model) spec() kapsule.Spec {
	policy, userData := m.Policy(scaling.DefaultPolicy()), m.userData()
	policy.DrainTimeout = m.gracePeriod()
	if catalog.IsExternal(m.NodeType.ValueString()) {
		policy.Upgrade, policy.MaxMemberAge = false, 0 // its nodes are not ours to replace
	}
	spec := kapsule.Spec{
		Fallbacks: m.fallbackNames(), UserData: userData, Version: m.Version.ValueString(), Size: m.SizeRule(), Intent: scaling.Intent{Policy: policy},
		Wait: m.WaitForPoolReady.IsNull() || m.WaitForPoolReady.ValueBool(),
		Machine: kapsule.Machine{
			Name: m.Name.ValueString(), NodeType: m.NodeType.ValueString(), ContainerRuntime: cmp.Or(m.ContainerRuntime.ValueString(), defaultRuntime),
			RootVolumeType: m.rootVolumeType(), RootVolumeGB: m.RootVolumeGB.ValueInt64(),
			PlacementGroupID: scaleway.UUID(m.PlacementGroupID.ValueString()), PrivateNetworkID: scaleway.UUID(m.PrivateNetworkID.ValueString()),
			PublicIPDisabled: m.PublicIPDisabled.ValueBool(), Inputs: ownership.Digest(userData, policy.Triggers),
		},
		Settings: kapsule.Settings{
			Autohealing: m.Autohealing.ValueBool(), Tags: values.Strings(m.Tags), Labels: values.StringMap(m.Labels), KubeletArgs: values.StringMap(m.KubeletArgs),
			Taints: taintsOf(m.Taints), StartupTaints: taintsOf(m.StartupTaints), UpgradePolicy: m.upgradePolicy(),
			SecurityGroupID: scaleway.UUID(m.SecurityGroupID.ValueString()), GracePeriod: m.gracePeriod(),
		},
	}
	if version := values.Int(m.UserDataWOVersion); version != nil {
		return spec.WithUserDataVersion(*version)
	}
	return spec
}

func (m *model) userData() map[string]string {
	if m.UserDataWO.IsNull() {
		return values.StringMap(m.UserData)
	}
	return values.StringMap(m.UserDataWO)
}

// rootVolumeType is empty when the choice is left to Kapsule.
func (m *model) rootVolumeType() string {
	if m.RootVolumeType.ValueString() == anyVolumeType {
		return ""
	}
	return m.RootVolumeType.ValueString()
}

func (m *model) gracePeriod() time.Duration {
	return values.Duration(m.GracePeriod, values.Duration(m.RolloutText("drain_timeout"), kapsule.DefaultGracePeriod))
}

func (m *model) upgradePolicy() kapsule.UpgradePolicy {
	policy := kapsule.DefaultUpgradePolicy
	if n := values.Int(values.Field[types.Int64](m.UpgradePolicy, "max_unavailable")); n != nil {
		policy.MaxUnavailable = uint32(*n)
	}
	if n := values.Int(values.Field[types.Int64](m.UpgradePolicy, "max_surge")); n != nil {
		policy.MaxSurge = uint32(*n)
	}
	return policy
}

func taintsOf(set types.Set) []kubemeta.Taint {
	var taints []kubemeta.Taint
	for _, element := range set.Elements() {
		object, _ := element.(types.Object)
		text := func(name string) string { return values.Field[types.String](object, name).ValueString() }
		taints = append(taints, kubemeta.Taint{Key: text("key"), Value: text("value"), Effect: text("effect")})
	}
	return kubemeta.SortedTaints(taints)
}

func keepTaints(prior types.Set, live []kubemeta.Taint) types.Set {
	if slices.Equal(taintsOf(prior), live) {
		return prior
	}
	if len(live) == 0 {
		return types.SetNull(taintType)
	}
	var elements []attr.Value
	for _, t := range live {
		elements = append(elements, types.ObjectValueMust(taintType.AttrTypes,
			map[string]attr.Value{"key": types.StringValue(t.Key), "value": values.String(t.Value), "effect": types.StringValue(t.Effect)}))
	}
	return types.SetValueMust(taintType, elements)
}
