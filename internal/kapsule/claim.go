package kapsule

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// Lookalikes warns of the pools that seem to be the resource's, and are not. It uses the list that has just been read.
func (s *Service) Lookalikes(ctx context.Context, ref Ref) (warnings []problem.Problem) {
	listed, _ := s.pools.Get(ctx, ref.Cluster)
	ref = ref.finding(listed)
	for _, p := range listed {
		pool := poolFrom(ref.Cluster, p)
		if ref.owns(p) || ref.names(p.ID) || pool.deleting() || pool.Marks.Owner != ref.Owner && pool.Name != ref.Name {
			continue
		}
		if now, _ := s.getPool(ctx, ref.Cluster, p.ID); now == nil {
			continue // the list is late
		}
		switch {
		case pool.Marks.Owner == ref.Owner || isCopy(p, listed):
			warnings = append(warnings, ownership.Copy(pool.String(), fmt.Sprintf("pool %q", ref.Name)))
		case pool.Marks.Owner != "":
			warnings = append(warnings, ownership.TakenOver{What: pool.String(), Owner: pool.Marks.Owner}.Warning())
		}
	}
	return warnings
}

// RefByID finds a pool to import.
func (s *Service) RefByID(ctx context.Context, region scw.Region, id string) (Ref, error) {
	pool, err := s.readPool(ctx, region, id)
	if err != nil && !cloudapi.IsNotFound(err) {
		return Ref{}, err
	}
	if pool == nil {
		return Ref{}, fmt.Errorf("there is no pool %s in %s; check the ID and its region", id, region)
	}
	cluster := Cluster{Region: region, ID: pool.ClusterID}
	listed, err := s.pools.Get(ctx, cluster)
	if isCopy(pool, listed) {
		return Ref{}, fmt.Errorf("pool %q is a copy of pool %q and bears its marks, so an import would take both for one resource. "+
			"Take the tags and the label that start with %s off it first", pool.Name, pool.Labels[nameLabel], ownership.Prefix)
	}
	return refOf(cluster, pool, listed), err
}

// RefByName finds a pool to import by its resource's name or its own.
func (s *Service) RefByName(ctx context.Context, cluster Cluster, name string) (Ref, error) {
	listed, err := s.pools.Get(ctx, cluster)
	if err != nil {
		return Ref{}, err
	}
	for _, p := range listed {
		if hasName(p, name, listed) && p.Status != k8s.PoolStatusDeleting {
			return refOf(cluster, p, listed), nil
		}
	}
	return Ref{}, fmt.Errorf("cluster %s has no pool named %q; the kubepool_kapsule_pools data source lists its pools", cluster, name)
}

// Refs gives one Ref for each resource that a cluster's pools would make.
func (s *Service) Refs(ctx context.Context, cluster Cluster) ([]Ref, error) {
	listed, err := s.pools.Get(ctx, cluster)
	var refs []Ref
	for _, p := range listed {
		if p.Status != k8s.PoolStatusDeleting && !isCopy(p, listed) && !slices.ContainsFunc(refs, func(r Ref) bool { return r.owns(p) }) {
			refs = append(refs, refOf(cluster, p, listed))
		}
	}
	return refs, err
}

// refOf finds the whole of an unfinished rollout from either of its pools, even if only one of them has a token.
func refOf(cluster Cluster, p *k8s.Pool, listed []*k8s.Pool) Ref {
	name, marks := cmp.Or(p.Labels[nameLabel], p.Name), marksOf(p)
	ref := Ref{Cluster: cluster, Owner: marks.OwnerOrNew(), PoolID: p.ID, Name: name}
	for _, other := range pick.Where(listed, func(other *k8s.Pool) bool { return !isCopy(other, listed) }) {
		owner := marksOf(other).Owner
		switch {
		case marks.Owner == "" && owner != "" && (succeeds(other, name) || succeeds(p, name) && other.Name == name):
			ref.Owner = owner
		case marks.Progress != nil && succeeds(p, name) && other.Name == name && owner == "":
			ref.PoolID = other.ID // a pool with no token is ours only by its ID
		case marks.Progress != nil && succeeds(p, name) && owner == marks.Owner && other.Name == other.Labels[nameLabel] && other.Name != name:
			ref.PoolID, ref.Name = other.ID, other.Name // the rollout is a rename
		}
	}
	return ref.finding(listed)
}

func hasName(p *k8s.Pool, name string, listed []*k8s.Pool) bool {
	return p.Status != k8s.PoolStatusDeleted && (p.Name == name || p.Labels[nameLabel] == name && !isCopy(p, listed))
}

func named(cluster Cluster, pools []*k8s.Pool, name string) (found []*Pool) {
	for _, p := range pick.Where(pools, func(p *k8s.Pool) bool { return hasName(p, name, pools) }) {
		found = append(found, poolFrom(cluster, p))
	}
	return found
}
