// Package kapsulepool is the resource kubepool_kapsule_pool.
package kapsulepool

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kube"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

const typeName = "kubepool_kapsule_pool"

type (
	stored = pools.Stored[*model, snapshot]
	change = pools.Change[*model, snapshot]
	found  = pools.Found[*model]
)

// New makes the resource.
func New() resource.Resource { return newResource() }

// NewList makes the list resource.
func NewList() list.ListResource { return newResource() }

func newResource() *pools.Resource[*model, kapsule.Owned, snapshot] {
	r := pools.NewResource(pools.Kind[*model, kapsule.Owned, snapshot]{
		TypeName: typeName, CloudName: "Scaleway", Noun: "pool", Member: "node", Upgrades: true,
		MachineArguments: []string{
			"zone", "zones", "name", "node_type", "container_runtime", "root_volume_type", "root_volume_size_in_gb",
			"placement_group_id", "private_network_id", "public_ip_disabled", "user_data", "user_data_wo_version",
		},
		Schema: poolSchema, NewModel: func() *model { return &model{} }, Connect: connect,
		// The identity leaves out the pool's ID, which a rollout changes. A rollout can change the name too.
		MutableIdentity: true,
		Identity: []pools.Field{
			{Name: "region", Description: "The cluster's region. Defaults to the provider's."},
			{Name: "cluster_id", Required: true, Description: "The cluster's UUID."},
			{Name: "name", Required: true, Description: "The pool's `name`."},
		},
		ListDescription: "The pools of a Kapsule cluster, for `terraform query`. The pools of an unfinished rollout are one result.",
		Filters: []pools.Field{
			{Name: "cluster_id", Required: true, Rule: check.ScalewayID, Description: "The cluster, as a UUID or `region/uuid`."},
			{Name: "region", Rule: scaleway.CheckRegion, Description: "The region of a bare ID. Defaults to the provider's."},
		},
	})
	pools.MoveFrom(r, "scaleway_k8s_pool", seedFromOfficial)
	return r
}

// cloud implements pools.Cloud. account is nil while the provider's settings are unknown.
type cloud struct {
	*clients.Clients
	account *clients.Scaleway
}

func connect(c *clients.Clients) (pools.Cloud[*model, kapsule.Owned, snapshot], error) {
	account, err := c.Scaleway()
	return cloud{c, account}, err
}

func (c cloud) Read(ctx context.Context, state stored) (reading pools.Reading[kapsule.Owned], err error) {
	m := state.Model
	for _, zone := range m.zones() {
		c.PrefetchScalewayPrices(ctx, zone, m.NodeType.ValueString())
	}
	if state.Crashed {
		if err := c.account.Kapsule.AwaitLate(ctx, m.ref()); err != nil {
			return reading, err
		}
	}
	reading.Live, err = c.account.Kapsule.Read(ctx, m.ref())
	if err == nil {
		reading.Warnings = c.account.Kapsule.Lookalikes(ctx, m.ref())
	}
	if reading.Live == nil {
		return reading, err
	}
	pool := (*reading.Live)[0]
	if err := c.readForRollout(ctx, m, *reading.Live); err != nil {
		return reading, err
	}
	m.earlierEffects = state.Snapshot.TagEffects.Expecting(pool, m.spec().Settings)
	reading.Warnings = slices.Concat(reading.Warnings, reading.Live.FallbackWarnings(m.NodeType.ValueString()))
	reading.Neighbours = func() []string { return c.account.Kapsule.Names(ctx, pool.Cluster) }
	if !c.SkipCatalogChecks {
		reading.Warnings = append(reading.Warnings, c.account.Kapsule.WarnOfVersion(ctx, pool.Cluster.Region, pool.Name, reading.Live.Version())...)
	}
	return reading, nil
}

// readForRollout reads what only some settings of `rollout` need, or a rollout that has stopped. Each is one request for the whole cluster.
func (c cloud) readForRollout(ctx context.Context, m *model, owned kapsule.Owned) error {
	policy := m.spec().Policy
	if policy.Upgrade || !c.SkipCatalogChecks {
		cluster, err := c.account.Kapsule.Cluster(ctx, owned[0].Cluster)
		if err != nil && policy.Upgrade {
			return err
		}
		m.clusterVersion = pick.Value(cluster).Version // without rollout.upgrade, it is only for a warning
	}
	if policy.MaxMemberAge > 0 || owned.HasStoppedRollout() {
		return c.account.Kapsule.ReadNodes(ctx, owned)
	}
	return nil
}

func (c cloud) Driver(ctx context.Context, ch change) (lifecycle.Driver[kapsule.Owned], error) {
	order := kapsule.Order{Operation: ch.Operation, Warn: ch.Warn, Access: kapsule.Access{
		Own: kube.Parse(ctx, ch.Config.Kubernetes).Connect(c.Options), Providers: c.Kubernetes.Connect(c.Options), Options: kube.Options(c.Options),
	}}
	if !c.SkipCatalogChecks {
		order.Catalog = c.account.Catalog
	}
	if ch.Prior == nil {
		spec, ref := ch.Config.spec(), kapsule.Ref{Owner: ch.Plan.OwnerID.ValueString()}
		ref.Cluster, spec.Zones = ch.Config.place(c.account.Defaults)
		spec.Intent = ch.Intent(spec.Policy)
		return c.account.Kapsule.Driver(ref, spec, order), nil
	}
	plan, state := ch.Plan, ch.Prior.Model
	seen := ch.Prior.Snapshot
	spec := seen.wanted(ch.Config, state)
	spec.Intent = ch.Intent(spec.Policy)
	order.KeepsIDs = ch.Operation == lifecycle.Update && !plan.ID.IsUnknown() && spec.Cause != scaling.Rollback
	if len(seen.Groups) > 1 && spec.Accepts(seen.Machines()[0]) {
		order.Applied = new(state.spec().Settings)
	}
	state.earlierEffects = seen.TagEffects // for the state that a failed update saves
	spec.Settings = state.earlierEffects.Restore(spec.Settings)
	return c.account.Kapsule.Driver(state.ref(), spec, order), nil
}
