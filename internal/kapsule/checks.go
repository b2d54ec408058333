package kapsule

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// maxPools is the most pools that a cluster has been reported to hold. Scaleway does not document it.
const maxPools = 150

// Change is what a plan creates or changes. Zero fields are not checked.
type Change struct {
	// Name is the pool's.
	Name        string
	KubeletArgs []string
	// Ceiling is the most nodes that the pool may have, set by the attribute CeilingAt.
	Ceiling   int
	CeilingAt string
	// Version is the configured one, if a pool will be made or upgraded.
	Version string
	// Creates is set when the resource will be created, or destroyed and created again.
	Creates bool
	// RollsFrom is the version of the nodes that a rollout will replace.
	RollsFrom string
}

// Check compares a planned change with what its cluster allows.
func (s *Service) Check(ctx context.Context, at Cluster, change Change) ([]problem.Problem, error) {
	if len(change.KubeletArgs) == 0 && change.Ceiling == 0 && change.RollsFrom == "" && change.Version == "" && !change.Creates {
		return nil, nil
	}
	cluster, err := s.clusters.Get(ctx, at)
	if cloudapi.IsNotFound(err) {
		return []problem.Problem{problem.Warnf("cluster_id", "The cluster does not exist",
			"There is no cluster %s, so the apply will fail. Check the ID and its region.", at)}, nil
	}
	if err != nil {
		return nil, err
	}

	problems := change.checkVersion(cluster.Version)
	if change.Creates {
		problems = append(problems, s.WarnOfVersion(ctx, at.Region, change.Name, cluster.Version)...)
	}
	if change.Creates || change.RollsFrom != "" {
		problems = append(problems, s.warnOfPoolLimit(ctx, at)...)
	}
	if len(change.KubeletArgs) > 0 {
		versions, err := s.versions.Get(ctx, at.Region)
		if err != nil {
			return nil, err
		}
		problems = append(problems, checkKubeletArgs(versions, cmp.Or(change.Version, cluster.Version), change.KubeletArgs)...)
	}
	if change.Ceiling > 0 {
		limit, err := s.NodeLimit(ctx, at)
		if err != nil {
			return nil, err
		}
		if limit > 0 && change.Ceiling > limit {
			problems = append(problems, problem.Errorf(change.CeilingAt, "More nodes than the cluster can hold",
				"A cluster of type %s holds at most %d nodes, and %s is %d. Lower it, or first move the cluster to a larger type.",
				cluster.Type, limit, change.CeilingAt, change.Ceiling))
		}
	}
	return problems, nil
}

func (c Change) checkVersion(clusterVersion string) []problem.Problem {
	// A later version may be the cluster's own by the time of the apply; an earlier one never will.
	if OlderVersion(c.Version, clusterVersion) {
		return []problem.Problem{versionProblem(c.Version, clusterVersion)}
	}
	if c.RollsFrom != "" && c.RollsFrom != clusterVersion {
		return []problem.Problem{problem.Warnf("version", "The rollout also upgrades Kubernetes",
			"New nodes always get the cluster's version, so this pool goes from %s to %s.", c.RollsFrom, clusterVersion)}
	}
	return nil
}

// warnOfPoolLimit is only advice, so a failed read returns none.
func (s *Service) warnOfPoolLimit(ctx context.Context, at Cluster) []problem.Problem {
	pools, _ := s.pools.Get(ctx, at)
	if len(pools) < maxPools {
		return nil
	}
	return []problem.Problem{problem.Warnf("cluster_id", "The cluster may have no room for another pool",
		"Cluster %s has %d pools, and Kapsule has been reported to refuse more than %d. A rollout needs one more for each zone while it runs. Delete an unused pool first.",
		at, len(pools), maxPools)}
}

// checkKubeletArgs passes a version that is no longer listed, since nothing is known of it.
func checkKubeletArgs(versions []*k8s.Version, wanted string, args []string) []problem.Problem {
	index := slices.IndexFunc(versions, func(v *k8s.Version) bool { return SameMinorVersion(wanted, v.Name) })
	if index < 0 {
		return nil
	}
	allowed := slices.Sorted(maps.Keys(versions[index].AvailableKubeletArgs))
	var problems []problem.Problem
	for _, arg := range args {
		if !slices.Contains(allowed, arg) {
			problems = append(problems, problem.Errorf("kubelet_args", "Unknown kubelet argument",
				"Kapsule does not accept %q on Kubernetes %s. Use one of: %s.", arg, versions[index].Name, strings.Join(allowed, ", ")))
		}
	}
	return problems
}

func (s *Service) listOffers(ctx context.Context, region scw.Region) ([]*k8s.ClusterType, error) {
	offers, err := scaleway.List(ctx, "list the cluster types of "+string(region), s.api.ListClusterTypes,
		func(page *int32, size *uint32) *k8s.ListClusterTypesRequest {
			return &k8s.ListClusterTypesRequest{Region: region, Page: page, PageSize: size}
		},
		func(r *k8s.ListClusterTypesResponse) ([]*k8s.ClusterType, int) {
			return r.ClusterTypes, int(r.TotalCount)
		},
		func(offer *k8s.ClusterType) string { return offer.Name })
	if cloudapi.IsNotFound(err) || cloudapi.IsForbidden(err) {
		return nil, nil // the limit is then the API's to enforce
	}
	return offers, err
}

// NodeLimit gives the most nodes that a cluster can hold, or 0 when the API does not say.
func (s *Service) NodeLimit(ctx context.Context, at Cluster) (int, error) {
	cluster, err := s.clusters.Get(ctx, at)
	if err != nil {
		return 0, err
	}
	offers, err := s.offers.Get(ctx, at.Region)
	for _, offer := range offers {
		if offer.Name == cluster.Type {
			return int(offer.MaxNodes), nil
		}
	}
	return 0, err
}
