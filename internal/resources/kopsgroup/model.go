package kopsgroup

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops/group"
	"github.com/kubepool/terraform-provider-kubepool/internal/providerid"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kopsglue"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// model's machine arguments are the ones last applied. What each member is made of is in the snapshot.
type model struct {
	pools.Model
	kopsglue.Place
	Name types.String `tfsdk:"name"`
	Role types.String `tfsdk:"role"`

	NodeType          types.String `tfsdk:"node_type"`
	Image             types.String `tfsdk:"image"`
	UserData          types.String `tfsdk:"user_data"`
	UserDataWO        types.String `tfsdk:"user_data_wo"`
	UserDataWOVersion types.Int64  `tfsdk:"user_data_wo_version"`
	RootVolumeType    types.String `tfsdk:"root_volume_type"`
	RootVolumeGB      types.Int64  `tfsdk:"root_volume_size_in_gb"`
	PublicIP          types.String `tfsdk:"public_ip"`
	PrivateNetworkID  types.String `tfsdk:"private_network_id"`
	PlacementGroupID  types.String `tfsdk:"placement_group_id"`

	SecurityGroupID       types.String `tfsdk:"security_group_id"`
	Tags                  types.Set    `tfsdk:"tags"`
	Labels                types.Map    `tfsdk:"labels"`
	LoadBalancerID        types.String `tfsdk:"load_balancer_id"`
	DeleteAttachedVolumes types.Bool   `tfsdk:"delete_attached_volumes"`
	Kubernetes            types.Object `tfsdk:"kubernetes"`

	ID               types.String `tfsdk:"id"`
	ImageID          types.String `tfsdk:"image_id"`
	TargetSize       types.Int64  `tfsdk:"target_size"`
	BackendAddresses types.List   `tfsdk:"backend_addresses"`
	Servers          types.List   `tfsdk:"servers"`
}

var serverType = types.ObjectType{AttrTypes: map[string]attr.Type{
	"id": types.StringType, "name": types.StringType, "provider_id": types.StringType, "node_type": types.StringType,
	"state": types.StringType, "public_ip": types.StringType, "private_ip": types.StringType, "up_to_date": types.BoolType,
}}

var importedDigest = regexp.MustCompile(`^` + pools.DigestPrefix + `\w+$`)

func (m *model) userDataImported() bool { return importedDigest.MatchString(m.UserData.ValueString()) }

// userData ignores the digest, which ignore_changes copies from state into the configuration.
func (m *model) userData() string {
	if m.userDataImported() {
		return m.UserDataWO.ValueString()
	}
	return cmp.Or(m.UserData.ValueString(), m.UserDataWO.ValueString())
}

func (m *model) Key() pools.Key {
	return pools.Key{Type: group.TypeName, Cluster: m.ClusterName.ValueString(), Name: m.Name.ValueString()}
}

func (m *model) Identity(snapshot group.Snapshot) map[string]string {
	cluster := m.cluster(snapshot.ProjectID)
	return map[string]string{"zone": string(cluster.Zone), "project_id": cluster.ProjectID, "cluster_name": cluster.Name, "name": m.Name.ValueString()}
}

func (m *model) Snapshot(g *group.Group) group.Snapshot { return g.Snapshot(m.allTags()) }

func (m *model) AssumedSnapshot() group.Snapshot {
	return group.AssumedSnapshot(m.template(), int(m.CurrentSize.ValueInt64()))
}

func (m *model) role() kops.Role { return kops.ParseRole(m.Role.ValueString()).OrNode() }

func (m *model) policy() scaling.Policy { return m.Policy(group.DefaultPolicy(m.role())) }

func (m *model) allTags() []string {
	return group.JoinLabels(values.Strings(m.Tags), values.StringMap(m.Labels))
}

func (m *model) balancer(zone scw.Zone) kops.Ref {
	id, err := scaleway.ParseID(m.LoadBalancerID.ValueString())
	if err != nil {
		return kops.Ref{}
	}
	return kops.Ref{Zone: cmp.Or(id.Zone(), zone), ID: id.UUID}
}

// cluster locates the resource of a state. project stands in for one that was configured as "".
func (m *model) cluster(project string) kops.Cluster {
	zone, _, _ := strings.Cut(m.ID.ValueString(), "/")
	return kops.Cluster{Name: m.ClusterName.ValueString(), Scope: kops.Scope{Zone: scw.Zone(zone), ProjectID: strings.ToLower(cmp.Or(m.ProjectID.ValueString(), project))}}
}

// ref is what a state knows of its group.
func (m *model) ref(snapshot group.Snapshot, crashed bool, defaults scaleway.Defaults) group.Ref {
	cluster := m.cluster(cmp.Or(snapshot.ProjectID, defaults.ProjectID))
	ref := group.Ref{
		Cluster: cluster, Name: m.Name.ValueString(), Owner: m.OwnerID.ValueString(),
		Balancer: m.balancer(cluster.Zone), Applied: m.template(), UserData: snapshot.UserData, Crashed: crashed,
	}
	// An update that died may have been a rollout, whose starting count is then the one in state.
	if snapshot.Rolling || crashed && snapshot.Count > 0 && m.Autoscaling.ValueBool() {
		ref.Progress = &scaling.Progress{Start: snapshot.Count, Surge: snapshot.Surge}
	}
	for _, element := range m.Servers.Elements() {
		server, _ := element.(types.Object)
		ref.Servers = append(ref.Servers, scaleway.UUID(values.Field[types.String](server, "id").ValueString()))
	}
	ref.Built = snapshot.Built(ref.Servers)
	for _, element := range m.BackendAddresses.Elements() {
		address, _ := element.(types.String)
		ref.BackendAddresses = append(ref.BackendAddresses, address.ValueString())
	}
	return ref
}

func (m *model) template() group.Template {
	return group.Template{
		NodeType: m.NodeType.ValueString(), Image: m.Image.ValueString(), ImageID: cmp.Or(scaleway.UUID(m.Image.ValueString()), m.ImageID.ValueString()),
		RootType: m.RootVolumeType.ValueString(), RootGB: m.RootVolumeGB.ValueInt64(), PublicIP: cmp.Or(m.PublicIP.ValueString(), group.DynamicIP),
		NetworkID: scaleway.UUID(m.PrivateNetworkID.ValueString()), PlacementGroupID: scaleway.UUID(m.PlacementGroupID.ValueString()),
		UserData: group.UserData{Content: m.userData(), Version: values.Int(m.UserDataWOVersion), Any: m.userDataImported()},
		Triggers: m.policy().Triggers,
	}
}

// wanted reads a configuration's machine, with what the plan has kept from state.
func (m *model) wanted(plan *model) group.Template {
	want := m.template()
	want.ImageID = cmp.Or(want.ImageID, plan.ImageID.ValueString())
	want.UserData.Any = plan.userDataImported() && want.UserData.Content == ""
	return want
}

// spec reads a configuration, with what the plan has kept from state.
func (m *model) spec(plan *model, zone scw.Zone) group.Spec {
	size := m.SizeRule()
	if size.Size == nil {
		size.Size = values.Int(plan.TargetSize)
	}
	return group.Spec{
		Template: m.wanted(plan), Role: m.role(), Size: size, Intent: scaling.Intent{Policy: m.policy()}, Tags: m.allTags(),
		SecurityGroupID: scaleway.UUID(m.SecurityGroupID.ValueString()), Balancer: m.balancer(zone), AllowOutage: m.allowsOutage(),
	}
}

// allowsOutage reports a max_unavailable that is written out, and not the control plane's default.
func (m *model) allowsOutage() bool {
	_, unavailable := m.policy().Limits(1)
	return m.RolloutText("max_unavailable").ValueString() != "" && unavailable > 0
}

func (m *model) machineKnown(ctx context.Context) bool {
	return m.TriggersKnown(ctx) && values.Known(ctx, m.NodeType, m.Image, m.UserData, m.UserDataWOVersion,
		m.RootVolumeType, m.RootVolumeGB, m.PublicIP, m.PrivateNetworkID, m.PlacementGroupID)
}

func (m *model) Refresh(g *group.Group) {
	ref := g.Ref
	m.Place.Refresh(ref.Cluster)
	if _, agreed := group.Shared(g, func(member *group.Member) string { return strings.Join(kops.UserTags(member.Tags), "\n") }); agreed {
		m.refreshTags(g.Members[0])
	}
	if id, agreed := group.Shared(g, (*group.Member).SecurityGroupID); agreed {
		m.SecurityGroupID = values.KeepComputed(m.SecurityGroupID, id, scaleway.SameID)
	}
	if g.Balancer.ID != m.balancer(ref.Cluster.Zone).ID {
		m.LoadBalancerID = types.StringNull()
		if g.Balancer.ID != "" {
			m.LoadBalancerID = types.StringValue(g.Balancer.String())
		}
	}
	m.list(g)
}

func (m *model) refreshTags(member *group.Member) {
	if live := kops.UserTags(member.Tags); !slices.Equal(live, m.allTags()) {
		tags, labels := group.SplitLabels(live, values.Strings(m.Tags))
		m.Tags, m.Labels = values.KeepSet(m.Tags, tags), values.KeepMap(m.Labels, labels)
	}
}

// adopt fills in the arguments of an import from its newest member.
func (m *model) adopt(g *group.Group) {
	newest := g.Members[len(g.Members)-1]
	machine := newest.Machine
	m.ID, m.Name, m.OwnerID = types.StringValue(g.Ref.ID()), types.StringValue(g.Ref.Name), types.StringValue(g.Ref.Owner)
	m.Role, m.NodeType = types.StringValue(string(kops.RoleOf(newest.Server))), types.StringValue(machine.NodeType)
	m.Image, m.ImageID = values.String(cmp.Or(machine.ImageLabel, machine.ImageID)), values.String(machine.ImageID)
	m.PublicIP, m.PlacementGroupID = types.StringValue(machine.PublicIP()), values.String(machine.PlacementGroupID)
	if len(machine.NetworkIDs) > 0 {
		m.PrivateNetworkID = types.StringValue(machine.NetworkIDs[0])
	}
	if slices.ContainsFunc(g.Members, func(member *group.Member) bool { return member.Machine.UserData != group.NoUserData }) {
		m.UserData = types.StringValue(pools.DigestPrefix + machine.UserData)
	}
	m.RootVolumeType, m.RootVolumeGB = sharedRoot(g)
	m.refreshTags(newest)
	m.DeleteAttachedVolumes = types.BoolValue(false)
	m.TargetSize = types.Int64Value(int64(m.Snapshot(g).Count))
	m.Refresh(g)
}

func (m *model) Applied(g *group.Group) {
	ref := g.Ref
	rootType, rootGB := sharedRoot(g)
	securityGroup, _ := group.Shared(g, (*group.Member).SecurityGroupID)
	values.Fill(&m.ID, types.StringValue(ref.ID()))
	values.Fill(&m.Zone, types.StringValue(string(ref.Cluster.Zone)))
	values.Fill(&m.ProjectID, types.StringValue(ref.Cluster.ProjectID))
	values.Fill(&m.ImageID, values.String(g.ImageID))
	values.Fill(&m.RootVolumeType, rootType)
	values.Fill(&m.RootVolumeGB, rootGB)
	values.Fill(&m.SecurityGroupID, values.String(securityGroup))
	values.Fill(&m.TargetSize, types.Int64Value(int64(len(g.Members))))
	m.list(g)
}

func sharedRoot(g *group.Group) (types.String, types.Int64) {
	kind, _ := group.Shared(g, func(m *group.Member) string { return m.Machine.RootType })
	gb, _ := group.Shared(g, func(m *group.Member) int64 { return m.Machine.RootGB })
	return values.String(kind), values.Positive(gb)
}

func (m *model) list(g *group.Group) {
	applied := m.template()
	servers := make([]attr.Value, len(g.Members))
	for i, member := range g.Members {
		private := member.PrivateIPs[applied.NetworkID]
		if networks := member.Machine.NetworkIDs; private == "" && len(networks) > 0 {
			private = member.PrivateIPs[networks[0]]
		}
		servers[i] = types.ObjectValueMust(serverType.AttrTypes, map[string]attr.Value{
			"id": types.StringValue(string(member.Zone) + "/" + member.ID), "name": types.StringValue(member.Name),
			"provider_id": types.StringValue(providerid.ScalewayInstance(string(member.Zone), member.ID).String()),
			"node_type":   types.StringValue(member.CommercialType), "state": types.StringValue(string(member.State)),
			"public_ip": values.String(kops.PublicAddress(member.Server)), "private_ip": values.String(private),
			"up_to_date": types.BoolValue(member.Machine.Satisfies(applied)),
		})
	}
	m.Servers, m.BackendAddresses = types.ListValueMust(serverType, servers), values.List(g.BackendAddresses)
}
