package exoscale

import (
	"context"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Members implements lifecycle.Driver.
func (d *Driver) Members(ctx context.Context) ([]scaling.Member, error) {
	pool, err := d.client.Read(ctx, d.ref)
	if pool == nil {
		return nil, err
	}
	members, _ := d.members(pool)
	return members, err
}

// nodeChange implements kubenodes.Cluster.Change.
func (d *Driver) nodeChange(ctx context.Context) (workloads.Change, error) {
	pool, err := d.client.Read(ctx, d.ref)
	if pool == nil {
		return workloads.Change{}, err
	}
	var change workloads.Change
	if d.ref.IsNodepool() {
		// Exoscale does not say whether a change reaches the nodes that exist, so it is taken to.
		change = workloads.Change{Before: pool.traits(), After: d.spec.traits(), InPlace: true, MaxPods: d.spec.Machine.MaxPods}
		change.Reach(change.Before)
	}
	otherType := func(member Instance) bool { return member.Type != d.spec.Machine.Type }
	if !slices.ContainsFunc(pool.Members, otherType) {
		return change, nil
	}
	// If the type cannot be looked up, the first new member shows its size.
	if wanted, err := d.client.findType(ctx, d.ref.Zone, d.spec.Machine.Type); err == nil {
		change.Hardware = &workloads.Hardware{MilliCPU: wanted.CPUs * 1000, Memory: wanted.Memory, GPU: wanted.GPUs}
	}
	return change, nil
}

func (p Properties) traits() workloads.Traits {
	traits := workloads.Traits{Labels: p.Labels}
	for key, text := range p.Taints {
		value, effect := splitTaint(text)
		traits.Taints = append(traits.Taints, kubemeta.Taint{Key: key, Value: value, Effect: effect})
	}
	return traits
}

// Names returns those of the pools beside ref's, from the run's shared list.
func (c *Client) Names(ctx context.Context, ref Ref) (names []string) {
	listed, _ := c.listed(ctx, ref, cloudapi.Cached) // this is only for advice
	for _, pool := range listed {
		names = append(names, pool.Name)
	}
	return names
}
