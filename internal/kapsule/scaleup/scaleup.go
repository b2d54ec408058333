// Package scaleup gathers the pools and node types that could take pending pods, and packs the pods onto each.
package scaleup

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule/specs"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling/packing"
)

// Planner holds the shared reads that a plan draws on.
type Planner struct {
	Kapsule *kapsule.Service
	Specs   *specs.Reader
	Catalog *catalog.Catalog
}

// Request is what to place, and where.
type Request struct {
	Workloads []packing.Workload
	// Cluster offers its autoscaled pools, and all its nodes count towards Limits. It may be nil.
	Cluster *kapsule.Cluster
	NewPools
	Reserved packing.Reserved
	// Limits are totals for the cluster.
	Limits     packing.Limits
	Expander   packing.Expander
	Priorities packing.Priorities
}

// NewPools are pools that do not exist yet, one for each type.
type NewPools struct {
	NodeTypes    []string
	Zone         scw.Zone
	Labels       map[string]string
	RootVolumeGB int64
	KapsuleOnly  bool
}

// Plan is the outcome. Choice is nil when no option places a pod.
type Plan struct {
	Options  []packing.Option
	Choice   *packing.Option
	Spread   packing.Spread
	Warnings []problem.Problem
}

// Plan packs the workloads onto each candidate. Errors about the request are problems.
func (p Planner) Plan(ctx context.Context, r Request) (Plan, error) {
	types, err := p.typeCandidates(ctx, r)
	if err != nil {
		return Plan{}, err
	}
	candidates, plan := types.candidates, Plan{Warnings: types.warnings}
	limits := r.Limits
	if r.Cluster != nil {
		pools, warnings, err := p.Specs.Pools(ctx, *r.Cluster)
		if err != nil {
			return Plan{}, err
		}
		plan.warnOnce(warnings)
		most, err := p.Kapsule.NodeLimit(ctx, *r.Cluster)
		if err != nil {
			return Plan{}, err
		}
		if most > 0 && (limits.Nodes == nil || *limits.Nodes > int64(most)) {
			limits.Nodes = new(int64(most))
		}
		for _, pool := range pools {
			if pool.Status == k8s.PoolStatusDeleting {
				continue
			}
			candidate := poolCandidate(pool, r.Reserved)
			limits = limits.Less(int64(pool.Size), candidate.Capacity)
			switch {
			case !pool.Specs.Known():
				plan.Warnings = append(plan.Warnings, problem.Warnf("cluster_id", "A pool is left out of the scale-up plan",
					"Nothing tells the size of type %s, so pool %q is not an option, and its nodes count only towards the limit on nodes.", pool.NodeType, pool.Name))
			case pool.Autoscaling:
				candidates = append(candidates, candidate)
			}
		}
	}
	if len(candidates) == 0 && len(types.unknown) > 0 {
		return Plan{}, errors.Join(types.unknown...)
	}
	if plan.Options, err = packing.Pack(r.Workloads, candidates, limits); err != nil {
		return Plan{}, problem.Errorf("workloads", "Invalid workloads", "%v.", err)
	}
	plan.Choice = r.Expander.Choose(plan.Options, r.Priorities)
	plan.Spread = r.Expander.Spread(r.Workloads, plan.Options, limits, r.Priorities)
	plan.Warnings = append(plan.Warnings, plan.shortfall(r.Workloads)...)
	return plan, nil
}

// warnOnce adds the warnings whose summary is new, so that one outage of the product catalog is reported once.
func (plan *Plan) warnOnce(warnings []problem.Problem) {
	for _, warning := range warnings {
		if !slices.ContainsFunc(plan.Warnings, func(earlier problem.Problem) bool { return earlier.Summary == warning.Summary }) {
			plan.Warnings = append(plan.Warnings, warning)
		}
	}
}

func (plan *Plan) shortfall(workloads []packing.Workload) []problem.Problem {
	warn := func(format string, args ...any) []problem.Problem {
		return []problem.Problem{problem.Warnf("workloads", "Some pods are not placed", format, args...)}
	}
	switch {
	case !slices.ContainsFunc(workloads, func(w packing.Workload) bool { return w.Replicas > 0 }):
		return nil
	case len(plan.Options) == 0:
		return warn("There is no autoscaled pool that could grow and no type to try, so choice is null. " +
			"Turn autoscaling on for a pool, or put a type that is on sale in node_types.")
	case plan.Choice == nil:
		return warn("No option takes any pod, so choice is null. Each option's left_over says why.")
	case plan.Spread.PodsLeftOver > 0:
		return warn("The choice, %s, leaves %s without a node; its left_over says why. With every other option grown too, %d would still have none.",
			plan.Choice.Name, problem.Count(int(plan.Choice.PodsLeftOver()), "pod"), plan.Spread.PodsLeftOver)
	}
	return nil
}

// triedTypes is what became of a request's node types.
type triedTypes struct {
	candidates []packing.Candidate
	warnings   []problem.Problem
	// unknown has an error for each name that no catalog knows. They count only if nothing else is left to try.
	unknown []error
}

// typeCandidates leaves out a type that the zone does not sell, since Scaleway can withdraw one at any time.
func (p Planner) typeCandidates(ctx context.Context, r Request) (triedTypes, error) {
	if len(r.NodeTypes) == 0 {
		return triedTypes{}, nil
	}
	listing, err := p.Catalog.List(ctx, r.Zone)
	if err != nil {
		return triedTypes{}, err
	}
	tried := triedTypes{warnings: listing.Warnings}
	var refusals []error
	for _, name := range r.NodeTypes {
		t, problems := listing.Resolve(name, r.KapsuleOnly)
		for _, refusal := range problems {
			refusal.Attribute = "node_types"
			if listing.Find(name) != nil {
				refusals = append(refusals, refusal)
				continue
			}
			tried.warnings = append(tried.warnings, problem.Warnf("node_types", "A type is left out of the scale-up plan", "%s", refusal.Detail))
			if !listing.Withdrawn(name) {
				tried.unknown = append(tried.unknown, refusal)
			}
		}
		if t == nil || slices.ContainsFunc(tried.candidates, func(c packing.Candidate) bool { return c.Name == t.Name }) {
			continue
		}
		c := packing.Candidate{
			Name: t.Name, NodeType: t.Name, HourlyPrice: t.HourlyPrice, Labels: nodeLabels(r.Zone, t.Name, t, r.Labels), Estimated: true,
			Capacity: packing.Resources{MilliCPU: t.CPU * 1000, Memory: t.Memory, Storage: r.RootVolumeGB * catalog.GB, GPU: t.GPU, Pods: packing.DefaultMaxPods},
		}
		c.Free = packing.Kapsule.Estimate(c.Capacity).Less(1, r.Reserved.Of(c.Capacity))
		tried.candidates = append(tried.candidates, c)
	}
	if len(refusals) > 0 {
		return triedTypes{}, errors.Join(append(refusals, tried.unknown...)...)
	}
	return tried, nil
}

func poolCandidate(pool specs.Pool, reserved packing.Reserved) packing.Candidate {
	s := pool.Specs
	c := packing.Candidate{
		Name: pool.Name, ID: pool.ID, NodeType: scaleway.InstanceType(pool.NodeType), HourlyPrice: s.HourlyPrice,
		Capacity: packing.Resources{MilliCPU: s.Capacity.MilliCPU, Memory: s.Capacity.Memory, Storage: s.Capacity.Storage, GPU: s.GPU, Pods: cmp.Or(s.MaxPods, packing.DefaultMaxPods)},
		Labels:   nodeLabels(pool.Zone, pool.NodeType, pool.Type, s.Labels),
		Taints:   s.Taints, Room: new(int64(pool.MaxSize) - int64(pool.Size)),
	}
	allocatable := packing.Kapsule.Estimate(c.Capacity)
	// No node gives pods all that it has, so a figure that says so was rounded up, and the estimate stands.
	trust := func(estimate *int64, reported, capacity int64) {
		if reported > 0 && reported < capacity {
			*estimate = reported
		} else {
			c.Estimated = true
		}
	}
	trust(&allocatable.MilliCPU, s.Allocatable.MilliCPU, s.Capacity.MilliCPU)
	trust(&allocatable.Memory, s.Allocatable.Memory, s.Capacity.Memory)
	trust(&allocatable.Storage, s.Allocatable.Storage, s.Capacity.Storage)
	c.Free = allocatable.Less(1, reserved.Of(c.Capacity))
	return c
}

// nodeLabels adds the labels that Kubernetes itself gives every node.
func nodeLabels(zone scw.Zone, nodeType string, t *catalog.Type, own map[string]string) map[string]string {
	labels := map[string]string{
		"kubernetes.io/os":                 "linux",
		"node.kubernetes.io/instance-type": scaleway.InstanceType(nodeType),
		"topology.kubernetes.io/zone":      zone.String(),
		"topology.kubernetes.io/region":    scaleway.RegionOf(zone).String(),
	}
	if t != nil {
		labels["kubernetes.io/arch"] = t.KubernetesArch()
	}
	maps.Copy(labels, own)
	return labels
}
