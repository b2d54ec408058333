package kopsbalancer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"
	lb "github.com/scaleway/scaleway-sdk-go/api/lb/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kopsglue"
)

func (m *model) Create(ctx context.Context, env kopsglue.Env) (bool, error) {
	m.OwnerID = types.StringValue(ownership.NewToken())
	wanted := m.wanted(env.Cluster)
	wanted.Type = m.typeAtCreation()
	parts, err := env.CreateAPIBalancer(ctx, wanted)
	if err == nil {
		m.applied(env.Cluster, parts)
	} else {
		m.refresh(env.Cluster, parts)
	}
	return parts.Exists(), err
}

func (m *model) Read(ctx context.Context, env kopsglue.Env) (bool, error) {
	parts, err := env.ReadAPIBalancer(ctx, m.wanted(env.Cluster), cloudapi.Cached)
	if err == nil && !parts.Exists() {
		env.NoteBalancerVanished(env.Cluster)
	}
	m.refresh(env.Cluster, parts)
	return parts.Exists(), cmp.Or(err, parts.TakenOver)
}

func (m *model) Update(ctx context.Context, env kopsglue.Env, state *model) error {
	wanted := m.wanted(env.Cluster)
	wanted.ID = state.UUID()
	// The plan could only warn of a type that the zone does not sell.
	newType := wanted.Type != "" && !scaleway.SameType(wanted.Type, state.Type.ValueString())
	if newType && !env.SkipCatalogChecks {
		if err := env.CheckBalancerType(ctx, wanted.Zone, wanted.Type); err != nil {
			return err
		}
	}
	if err := m.checkNetworkStays(ctx, env, state); err != nil {
		return err
	}
	parts, err := env.UpdateAPIBalancer(ctx, wanted, m.ID.IsUnknown())
	switch {
	case err == nil:
		m.applied(env.Cluster, parts)
	case parts.Exists():
		state.refresh(env.Cluster, parts)
	}
	return err
}

// checkNetworkStays refuses to leave a private network through which the balancer reaches all its servers.
func (m *model) checkNetworkStays(ctx context.Context, env kopsglue.Env, state *model) error {
	network := state.NetworkID.ValueString()
	if network == "" || scaleway.SameID(network, m.NetworkID.ValueString()) || env.Outages.Allow(env.Cluster.Name) {
		return nil
	}
	parts, err := env.ReadAPIBalancer(ctx, state.wanted(env.Cluster), cloudapi.Fresh)
	if err != nil || !parts.Serving() || len(parts.Servers()) == 0 {
		return err
	}
	inNetwork, err := env.PrivateAddresses.Fresh(ctx, scaleway.Network{Region: scaleway.RegionOf(env.Cluster.Zone), ID: scaleway.UUID(network)})
	isElsewhere := func(address string) bool { return !slices.Contains(slices.Collect(maps.Values(inNetwork)), address) }
	if err != nil || slices.ContainsFunc(parts.Servers(), isElsewhere) {
		return err
	}
	return problem.Errorf("private_network_id", "The API load balancer would lose its servers",
		"It reaches them all through this network, so the cluster's API would be down. First take the control-plane groups out of the network, "+
			"which gives the balancer their public addresses.\n\n%s", kubenodes.Override(env.Cluster.Name))
}

// outage implements kopsglue.Single.Outage.
func (m *model) outage(ctx context.Context, env kopsglue.Env, freshness cloudapi.Freshness) (*problem.Problem, error) {
	parts, err := env.ReadAPIBalancer(ctx, m.wanted(env.Cluster), freshness)
	if err != nil || !parts.Serving() || len(parts.Servers()) == 0 {
		return nil, err
	}
	return new(problem.Errorf("", fmt.Sprintf("The API load balancer of cluster %q has servers behind it", env.Cluster.Name),
		"It forwards to %s, and its address %s is in the cluster's certificates and in every server's user data. Without it the Kubernetes API cannot be reached.\n\n"+
			"To give the resource another address, add a `moved` block. To keep a tainted one, run `terraform untaint`. "+
			"To do without it, first apply the control-plane groups with no load_balancer_id.", problem.Count(len(parts.Servers()), "server"), m.Address.ValueString())), nil
}

func (m *model) Delete(ctx context.Context, env kopsglue.Env) error {
	wanted := m.wanted(env.Cluster)
	err := env.DeleteAPIBalancer(ctx, wanted)
	if err == nil && env.Imported && wanted.ReservedID != "" {
		return problem.Warnf("", "The address "+m.Address.ValueString()+" is kept",
			"This provider did not allocate it, so it may be reserved. It is billed until it is released: `scw lb ip delete %s zone=%s`.", wanted.ReservedID, wanted.Zone)
	}
	return err
}

func (m *model) Seed(ctx context.Context, service *kops.Service, target kopsglue.Target) (kops.Cluster, error) {
	balancer, err := find(ctx, service, target)
	if err != nil {
		return kops.Cluster{}, err
	}
	found, err := kops.APIBalancerOf(balancer)
	m.ID, m.OwnerID = types.StringValue(kops.BalancerRef(balancer).String()), types.StringValue(found.Owner)
	return found.Cluster, err
}

func find(ctx context.Context, service *kops.Service, target kopsglue.Target) (*lb.LB, error) {
	if target.ID != "" {
		balancer, err := service.Balancer(ctx, target.Ref().InAnyProject())
		if balancer == nil {
			return nil, cmp.Or(err, fmt.Errorf("there is no load balancer %s", target.Ref()))
		}
		return balancer, nil
	}
	cluster, err := target.Cluster()
	if err != nil {
		return nil, err
	}
	switch balancers, err := service.ClusterBalancers(ctx, cluster, cloudapi.Cached); {
	case err != nil:
		return nil, err
	case len(balancers) == 0:
		return nil, fmt.Errorf("cluster %q has no API load balancer in %s, in project %s", cluster.Name, cluster.Zone, cluster.ProjectID)
	case len(balancers) > 1:
		return nil, fmt.Errorf("cluster %q has %d API load balancers; import one by its ID, such as %s", cluster.Name, len(balancers), kops.BalancerRef(balancers[0]))
	default:
		return balancers[0], nil
	}
}

func targets(ctx context.Context, service *kops.Service, scope kops.Scope) ([]kopsglue.Target, error) {
	balancers, err := service.Balancers.Get(ctx, scope)
	var found []kopsglue.Target
	for _, balancer := range balancers {
		// Its identity is its cluster, which only a tag can vouch for.
		if api, err := kops.APIBalancerOf(balancer); err == nil && kops.ParseTags(balancer.Tags).In(api.Name) && !kops.Leaving(balancer) {
			found = append(found, kopsglue.Target{Zone: string(scope.Zone), ID: balancer.ID, ClusterName: api.Name, Title: balancer.Name})
		}
	}
	return found, err
}
