package group

import (
	"context"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Members implements lifecycle.Driver.
func (r *Driver) Members(ctx context.Context) ([]scaling.Member, error) {
	g, err := r.Read(ctx, r.ref)
	if err != nil {
		return nil, err
	}
	return r.spec.standings(g.Members), nil
}

// nodeChange implements kubenodes.Cluster.Change. What user data does to a Node shows only once a new one has joined.
func (r *Driver) nodeChange(ctx context.Context) (workloads.Change, error) {
	g := r.found
	if g == nil {
		var err error
		g, err = r.Read(ctx, r.ref)
		if err != nil {
			return workloads.Change{}, err
		}
	}
	if len(g.Members) == 0 {
		return workloads.Change{}, nil
	}
	change := workloads.Change{Before: traitsOf(kops.UserTags(g.Members[0].Tags)), After: traitsOf(r.spec.Tags), InPlace: true}
	for _, m := range g.Members {
		change.Reach(traitsOf(kops.UserTags(m.Tags)))
	}
	otherType := func(m *Member) bool { return !scaleway.SameType(m.CommercialType, r.spec.NodeType) }
	if slices.ContainsFunc(g.Members, otherType) {
		change.Hardware = r.spec.Types.ifKnown(ctx, r.ref.Cluster.Zone, r.spec.NodeType).Hardware()
	}
	return change, nil
}

// traitsOf returns what Scaleway's cloud controller manager makes of a server's tags.
func traitsOf(tags []string) workloads.Traits {
	labels, taints := scaleway.FromTags(tags)
	return workloads.Traits{Labels: labels, Taints: taints}
}

// Names returns those of the groups that have servers in the cluster's zone, from the run's shared list.
func (s *Service) Names(ctx context.Context, cluster kops.Cluster) (names []string) {
	servers, _ := s.kops.ClusterServers(ctx, cluster, cloudapi.Cached) // this is only for advice
	for _, server := range servers {
		names = append(names, kops.ParseTags(server.Tags).Group)
	}
	return names
}
