package kopsetcdvolume

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kopsglue"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

type model struct {
	kopsglue.Common
	kopsglue.Place
	kopsglue.Marked
	Group     types.String `tfsdk:"instance_group"`
	Etcd      types.String `tfsdk:"etcd_cluster"`
	Member    types.String `tfsdk:"member"`
	GB        types.Int64  `tfsdk:"size_in_gb"`
	IOPS      types.Int64  `tfsdk:"iops"`
	Tags      types.Set    `tfsdk:"tags"`
	Protected types.Bool   `tfsdk:"deletion_protection"`
	Name      types.String `tfsdk:"name"`
	API       types.String `tfsdk:"api"`
}

func (m *model) wanted(cluster kops.Cluster) kops.EtcdVolume {
	return kops.EtcdVolume{
		Owned: kops.Owned{Cluster: cluster, ID: m.UUID(), Owner: m.OwnerID.ValueString()},
		Group: m.Group.ValueString(), Etcd: m.Etcd.ValueString(), Member: m.Member.ValueString(),
		GB: m.GB.ValueInt64(), IOPS: m.IOPS.ValueInt64(), Tags: values.Strings(m.Tags),
	}
}

// refresh leaves the replacing arguments alone, so that a tag removed by hand never plans the loss of the data.
func (m *model) refresh(cluster kops.Cluster, volume *kops.Volume) {
	m.UnfinishedWork = values.List(m.wanted(cluster).Unfinished(volume))
	m.ID, m.Name, m.API = types.StringValue(volume.Ref.String()), types.StringValue(volume.Name), types.StringValue(string(volume.API))
	m.Group, m.Tags = values.String(kops.ParseTags(volume.Tags).Group), values.KeepSet(m.Tags, kops.UserTags(volume.Tags))
	m.GB, m.IOPS = types.Int64Value(volume.Bytes/catalog.GB), values.Positive(volume.IOPS)
}

func (m *model) Plan(ctx context.Context, p *kopsglue.Planning, config, state *model) {
	m.UnfinishedWork = values.List(nil)
	if values.Known(ctx, m.ClusterName, m.Etcd, m.Member) {
		m.Name = types.StringValue(m.wanted(kops.Cluster{Name: m.ClusterName.ValueString()}).VolumeName())
	}
	if state == nil {
		m.API = types.StringValue(string(kops.BlockAPI))
		values.IfUnset(config.GB, &m.GB, types.Int64Value(kops.DefaultEtcdGB))
		values.IfUnset(config.IOPS, &m.IOPS, types.Int64Value(kops.StandardIOPS))
		return
	}
	m.OwnerID, m.API = state.OwnerID, state.API
	values.IfUnset(config.GB, &m.GB, state.GB)
	values.IfUnset(config.IOPS, &m.IOPS, state.IOPS)
	if !m.Etcd.Equal(state.Etcd) {
		p.Replace("etcd_cluster", m.Etcd.IsUnknown())
	}
	if !m.Member.Equal(state.Member) {
		p.Replace("member", m.Member.IsUnknown())
	}
	if p.Replaces() {
		return
	}
	m.planSize(p, state)
	if m.IOPS.ValueInt64() > 0 && state.API.ValueString() == string(kops.InstanceAPI) {
		p.Report(problem.Errorf("iops", "This volume has no IOPS setting", "It is an Instance volume, and only Block Storage volumes have that setting. Remove iops."))
	}
	if p.Service != nil {
		m.guard(ctx, p, state)
	}
}

// planSize refuses a configuration that lowers the size, and keeps the size of a volume that has outgrown its configuration.
func (m *model) planSize(p *kopsglue.Planning, state *model) {
	have, want := state.GB.ValueInt64(), m.GB.ValueInt64()
	switch {
	case m.GB.IsUnknown() || want >= have:
	case p.GrownFromGB > 0 && want >= p.GrownFromGB:
		m.GB = state.GB
		p.Report(problem.Warnf("size_in_gb", fmt.Sprintf("Volume %q was grown outside Terraform", state.Name.ValueString()),
			"It has %d GB, and size_in_gb asks for %d. A volume cannot shrink, so it keeps its size. Set size_in_gb to %d.", have, want, have))
	default:
		p.Report(kops.ErrShrink(have, want))
	}
}

// guard names the volume to its group, and to the one that it is moving to.
func (m *model) guard(ctx context.Context, p *kopsglue.Planning, state *model) {
	sameTags := values.Known(ctx, m.Tags) && slices.Equal(values.Strings(m.Tags), values.Strings(state.Tags))
	kept := kops.KeptVolume{
		ID: state.UUID(), Name: state.Name.ValueString(), Protected: m.Protected.ValueBool() || m.Protected.IsUnknown(),
		Written: !sameTags || !m.GB.Equal(state.GB) || !m.IOPS.Equal(state.IOPS) || !m.Group.Equal(state.Group) || len(state.UnfinishedWork.Elements()) > 0,
	}
	for _, name := range slices.Compact([]string{state.Group.ValueString(), m.Group.ValueString()}) {
		p.Report(p.Service.Exposures.VolumeStays(kops.GroupKey{Cluster: p.Cluster, Name: name}, kept)...)
	}
}

// RefuseDestroy leaves an unfinished volume to Delete, which can see whether it was ever used.
func (m *model) RefuseDestroy() []problem.Problem {
	if !m.Protected.ValueBool() || slices.Equal(m.UnfinishedWork.Elements(), values.List([]string{kops.WorkFinishCreation}).Elements()) {
		return nil
	}
	return []problem.Problem{kops.ErrProtected(m.Name.ValueString())}
}

func (m *model) Create(ctx context.Context, env kopsglue.Env) (bool, error) {
	m.OwnerID = types.StringValue(ownership.NewToken())
	volume, err := env.CreateEtcdVolume(ctx, m.wanted(env.Cluster))
	if volume != nil {
		m.refresh(env.Cluster, volume)
	}
	return volume != nil, err
}

func (m *model) Read(ctx context.Context, env kopsglue.Env) (bool, error) {
	volume, err := env.ReadEtcdVolume(ctx, m.wanted(env.Cluster), kops.VolumeAPI(m.API.ValueString()))
	if volume == nil {
		return false, err
	}
	if env.GrownFromGB == 0 && volume.Bytes/catalog.GB > m.GB.ValueInt64() {
		env.GrownFromGB = m.GB.ValueInt64()
	}
	m.refresh(env.Cluster, volume)
	return true, err
}

func (m *model) Update(ctx context.Context, env kopsglue.Env, state *model) error {
	wanted := m.wanted(env.Cluster)
	// A size that the plan keeps is not sent, so it cannot undo what was done since.
	if m.GB.Equal(state.GB) {
		wanted.GB = 0
	}
	if m.IOPS.Equal(state.IOPS) {
		wanted.IOPS = 0
	}
	volume, err := env.UpdateEtcdVolume(ctx, wanted)
	if err == nil && wanted.GB > 0 {
		env.GrownFromGB = 0
	}
	if err != nil && volume != nil {
		state.refresh(env.Cluster, volume)
	}
	return err
}

func (m *model) Delete(ctx context.Context, env kopsglue.Env) error {
	return env.DeleteEtcdVolume(ctx, m.wanted(env.Cluster), m.Protected.ValueBool())
}

func (m *model) Seed(ctx context.Context, service *kops.Service, target kopsglue.Target) (kops.Cluster, error) {
	volume, err := service.Volume(ctx, kops.AnyAPI, target.Ref().InAnyProject())
	if volume == nil {
		return kops.Cluster{}, cmp.Or(err, fmt.Errorf("there is no volume %s", target.Ref()))
	}
	found, err := kops.EtcdVolumeOf(volume)
	m.OwnerID, m.Etcd, m.Member, m.Protected = values.String(found.Owner), values.String(found.Etcd), values.String(found.Member), types.BoolValue(true)
	m.refresh(found.Cluster, volume)
	return found.Cluster, err
}

func targets(ctx context.Context, service *kops.Service, scope kops.Scope) ([]kopsglue.Target, error) {
	volumes, err := service.Volumes(ctx, scope, cloudapi.Cached)
	var found []kopsglue.Target
	for _, volume := range volumes {
		if etcd, err := kops.EtcdVolumeOf(volume); err == nil {
			found = append(found, kopsglue.Target{Zone: string(scope.Zone), ID: volume.ID, ClusterName: etcd.Name, Title: volume.Name})
		}
	}
	return found, err
}
