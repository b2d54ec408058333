// Package exoscalepool is the resources kubepool_exoscale_sks_nodepool and
// kubepool_exoscale_instance_pool: one implementation, and a schema for each.
package exoscalepool

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kube"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

type (
	kind         = pools.Kind[model, exoscale.Pool, exoscale.Snapshot]
	poolResource = pools.Resource[model, exoscale.Pool, exoscale.Snapshot]
	stored       = pools.Stored[model, exoscale.Snapshot]
	change       = pools.Change[model, exoscale.Snapshot]
	found        = pools.Found[model]
)

// NewNodepool makes kubepool_exoscale_sks_nodepool.
func NewNodepool() resource.Resource { return nodepools() }

// NewNodepoolList makes the list resource of node pools.
func NewNodepoolList() list.ListResource { return nodepools() }

// NewInstancePool makes kubepool_exoscale_instance_pool.
func NewInstancePool() resource.Resource { return instancePools() }

// NewInstancePoolList makes the list resource of instance pools.
func NewInstancePoolList() list.ListResource { return instancePools() }

// newResource adds to a kind what the two have in common.
func newResource(k kind, officialType string) *poolResource {
	nodepool := k.TypeName == exoscale.NodepoolType
	k.CloudName, k.Noun, k.NeedsMember, k.ZonalNames = "Exoscale", "pool", true, true
	k.MachineArguments = append(k.MachineArguments, "instance_type", "disk_size", "ipv6", "anti_affinity_group_ids", "deploy_target_id")
	k.Identity = append(k.Identity,
		pools.Field{Name: "zone", Description: "The pool's zone. Defaults to the provider's."},
		pools.Field{Name: "id", Required: true, Description: "The pool's UUID."})
	k.Filters = append(k.Filters, pools.Field{Name: "zone", Rule: exoscale.CheckZone, Description: "The zone. Defaults to the provider's."})
	k.Connect = func(c *clients.Clients) (pools.Cloud[model, exoscale.Pool, exoscale.Snapshot], error) {
		client, err := c.Exoscale()
		return cloud{c, client, nodepool}, err
	}
	r := pools.NewResource(k)
	pools.MoveFrom(r, officialType, seedFromOfficial)
	return r
}

// cloud implements pools.Cloud. client is nil while the provider's settings are unknown.
type cloud struct {
	*clients.Clients
	client   *exoscale.Client
	nodepool bool
}

func refOf(state stored) exoscale.Ref {
	ref := state.Model.ref()
	ref.Unfinished = state.Snapshot.Rollout()
	return ref
}

func (c cloud) Read(ctx context.Context, state stored) (pools.Reading[exoscale.Pool], error) {
	m, ref := state.Model.shared(), refOf(state)
	currency := m.currency()
	go func() { _, _ = c.prices(ctx, currency) }() // Price reports any failure
	pool, err := c.client.Read(ctx, ref)
	reading := pools.Reading[exoscale.Pool]{Live: pool}
	if err != nil {
		return reading, err
	}
	reading.Neighbours = func() []string { return c.client.Names(ctx, ref) }
	reading.Warnings = c.client.Lookalikes(ctx, ref, m.Name.ValueString())
	if pool == nil {
		return reading, nil
	}
	switch {
	case pool.Marks.Owner != "":
	case ref.Unfinished != nil:
		reading.Warnings = append(reading.Warnings, problem.Warnf("", "Cannot tell which members are up to date",
			"The labels that recorded which members of %s are outdated have been removed, so they all count as outdated.", ref.Describe(pool.Name)))
	case state.Crashed:
		reading.Warnings = append(reading.Warnings, problem.Warnf("", "Cannot tell which members are up to date",
			"The last apply of %s was killed, and the pool has none of the labels that record which members are outdated. "+
				"To be sure of them, change rollout.triggers and apply, and do so again if that replaces nothing.", ref.Describe(pool.Name)))
	}
	return reading, c.client.NameWithdrawnType(ctx, pool, exoscale.TypeName(m.InstanceType.ValueString()))
}

func (c cloud) Driver(ctx context.Context, ch change) (lifecycle.Driver[exoscale.Pool], error) {
	order := exoscale.Order{Operation: ch.Operation, Warn: ch.Warn}
	order.Access.Connect = c.access(ctx, ch.Config).Connect(c.Options)
	if ch.Prior == nil {
		ref := ch.Plan.ref()
		ref.Zone = cmp.Or(ref.Zone, c.client.Zone)
		return c.client.Driver(ref, specOf(ch), order), nil
	}
	plan, state := ch.Plan.shared(), ch.Prior.Model.shared()
	ch.Config.inherit(ch.Prior.Model, ch.Prior.Snapshot.Progress != nil)
	order.Renames = !plan.Name.Equal(state.Name)
	return c.client.Driver(refOf(*ch.Prior), specOf(ch), order), nil
}

func specOf(ch change) exoscale.Spec {
	spec := ch.Config.spec()
	spec.Intent = ch.Intent(spec.Policy)
	return spec
}

func (c cloud) access(ctx context.Context, config model) kube.Access {
	return kube.Parse(ctx, config.shared().Kubernetes).Or(c.Kubernetes)
}
