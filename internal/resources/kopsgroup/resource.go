// Package kopsgroup is the resource kubepool_kops_instance_group.
package kopsgroup

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops/group"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kube"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

type (
	stored = pools.Stored[*model, group.Snapshot]
	change = pools.Change[*model, group.Snapshot]
	found  = pools.Found[*model]
)

// New makes the resource.
func New() resource.Resource { return newResource() }

// NewList makes the list resource.
func NewList() list.ListResource { return newResource() }

func newResource() *pools.Resource[*model, group.Group, group.Snapshot] {
	place := []pools.Field{
		{Name: "cluster_name", Required: true, Rule: kops.CheckClusterName, Description: "The kops cluster's name."},
		{Name: "zone", Rule: scaleway.CheckZone, Description: "The cluster's zone. Defaults to the provider's."},
		{Name: "project_id", Rule: scaleway.CheckProjectID, Description: "The cluster's project. Defaults to the provider's."},
	}
	return pools.NewResource(pools.Kind[*model, group.Group, group.Snapshot]{
		TypeName: group.TypeName, CloudName: "Scaleway", Noun: "instance group", Member: "server", FollowMachine: []string{"image_id"},
		ZonalNames: true, NamedByCluster: true,
		Schema: groupSchema, NewModel: func() *model { return &model{} }, Connect: connect, CheckDestroy: checkDestroy,
		MachineArguments: []string{
			"node_type", "image", "user_data", "user_data_wo_version", "root_volume_type", "root_volume_size_in_gb",
			"public_ip", "private_network_id", "placement_group_id",
		},
		Identity: append([]pools.Field{{Name: "name", Required: true, Description: "The group's name."}}, place...),
		ListDescription: "The instance groups of a kops cluster that have servers, under either tag scheme, for `terraform query`. " +
			"Generated configuration leaves user data out: add it before you grow or roll a group.",
		Filters: place,
	})
}

// cloud implements pools.Cloud. account is nil while the provider's settings are unknown.
type cloud struct {
	*clients.Clients
	account *clients.Scaleway
}

func connect(c *clients.Clients) (pools.Cloud[*model, group.Group, group.Snapshot], error) {
	account, err := c.Scaleway()
	return cloud{c, account}, err
}

// Read never finds a group gone, since a group may be empty.
func (c cloud) Read(ctx context.Context, state stored) (reading pools.Reading[group.Group], err error) {
	m, ref := state.Model, c.ref(state)
	c.PrefetchScalewayPrices(ctx, ref.Cluster.Zone, m.NodeType.ValueString())
	if state.Crashed {
		if err := c.account.Groups.AwaitLate(ctx, ref); err != nil {
			return reading, err
		}
	}
	reading.Live, err = c.account.Groups.Read(ctx, ref)
	if err != nil {
		return reading, err
	}
	reading.Warnings = reading.Live.Lookalikes()
	reading.Neighbours = func() []string { return c.account.Groups.Names(ctx, ref.Cluster) }
	if reading.Live != nil && m.DeleteAttachedVolumes.ValueBool() {
		c.account.Kops.Exposures.GroupRefreshed(ref.Key())
	}
	return reading, nil
}

func (c cloud) Driver(ctx context.Context, ch change) (lifecycle.Driver[group.Group], error) {
	config, plan, order := ch.Config, ch.Plan, group.Order{Operation: ch.Operation, Replaced: ch.Replaced, Warn: ch.Warn}
	if ch.Prior == nil {
		cluster, err := plan.Cluster(c.account.Defaults)
		if err != nil {
			return nil, err
		}
		ref := group.Ref{Cluster: cluster, Name: plan.Name.ValueString(), Owner: plan.OwnerID.ValueString(), Balancer: config.balancer(cluster.Zone)}
		return c.account.Groups.Driver(ref, c.spec(ctx, ch, cluster), order), nil
	}
	state, ref := ch.Prior.Model, c.ref(*ch.Prior)
	spec := c.spec(ctx, ch, ref.Cluster)
	spec.KeptSecurityGroupID = scaleway.UUID(state.SecurityGroupID.ValueString())
	order.WithVolumes = ch.Operation == lifecycle.Delete && state.DeleteAttachedVolumes.ValueBool()
	// Others in the queue may be waiting for a group that is under repair, so it does not queue.
	// Control-plane groups still take turns at their own gate.
	order.SkipsQueue = !ch.Prior.Snapshot.AnyRunning() || (spec.Role == kops.RoleControlPlane && state.HasUnfinishedWork())
	return c.account.Groups.Driver(ref, spec, order), nil
}

func (c cloud) spec(ctx context.Context, ch change, cluster kops.Cluster) group.Spec {
	spec := ch.Config.spec(ch.Plan, cluster.Zone)
	spec.Intent = ch.Intent(spec.Policy)
	spec.Types, spec.Connect = c.types(), kube.Parse(ctx, ch.Config.Kubernetes).Or(c.Kubernetes).Connect(c.Options)
	return spec
}

func (c cloud) types() group.Types {
	return group.Types{Catalog: c.account.Catalog, SkipChecks: c.SkipCatalogChecks}
}

func (c cloud) ref(state stored) group.Ref {
	var defaults scaleway.Defaults
	if c.account != nil {
		defaults = c.account.Defaults
	}
	return state.Model.ref(state.Snapshot, state.Crashed, defaults)
}

// checkDestroy keeps a destroy from taking an imported etcd volume along.
func checkDestroy(all *clients.Clients, state stored) (problems []problem.Problem) {
	account, err := all.Scaleway()
	if err != nil {
		return nil
	}
	c := cloud{all, account}
	if state.Model.role() == kops.RoleControlPlane && state.Snapshot.AnyRunning() {
		problems = append(problems, problem.Warnf("", "A control-plane group will be destroyed", "%s", quorumNotice(state.Model)))
	}
	if state.Model.DeleteAttachedVolumes.ValueBool() {
		problems = append(problems, c.account.Kops.Exposures.GroupDeletesVolumes(c.ref(state).Key(), true)...)
	}
	return problems
}

func quorumNotice(state *model) string {
	return "An apply deletes " + group.Describe(state.Name.ValueString()) + " only while more than half of the control plane stays healthy, " +
		"and stops otherwise. Groups that it replaces go one at a time. `terraform destroy` checks nothing. " + kubenodes.Override(state.Name.ValueString())
}
