package kapsule

import (
	"context"
	"fmt"
	"slices"
	"time"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Ref is what state knows of a resource.
type Ref struct {
	Cluster Cluster
	Owner   string
	// PoolID is ours even without our token, as an imported pool is.
	PoolID string
	Name   string
	// UpdatedAt tells a lagging list from a change.
	UpdatedAt time.Time
}

func (r Ref) owns(p *k8s.Pool) bool {
	owner := marksOf(p).Owner
	return p.Status != k8s.PoolStatusDeleted && (owner == "" && p.ID == r.PoolID || owner != "" && owner == r.Owner)
}

// Owned is every pool of one resource: one, or more while a rollout is
// unfinished. The first stands for the resource.
type Owned []*Pool

func (r Ref) collect(pools []*k8s.Pool) Owned {
	var owned Owned
	for _, p := range pools {
		if !r.owns(p) {
			continue
		}
		pool := poolFrom(r.Cluster, p)
		if pool.ID == r.PoolID && !pool.labelled && r.Name != "" {
			pool.Name = r.Name // losing a label must not replace the nodes
		}
		owned = append(owned, pool)
	}
	rank := func(p *Pool) int {
		switch {
		case p.deleting():
			return 2
		case p.ID == r.PoolID:
			return 0
		}
		return 1
	}
	slices.SortStableFunc(owned, func(a, b *Pool) int { return rank(a) - rank(b) })
	return owned
}

// Size is the number of nodes that the pools are to have together.
func (o Owned) Size() int {
	size := 0
	for _, p := range o {
		if !p.deleting() {
			size += p.Size
		}
	}
	return size
}

// start is the recorded starting count of an unfinished rollout.
func (o Owned) start() *int {
	var start *int
	for _, p := range o {
		if recorded := p.Marks.Start; recorded != nil && !p.deleting() && (start == nil || *recorded > *start) {
			start = recorded
		}
	}
	return start
}

// Rolling reports an unfinished rollout, during which sizes and bounds are not the configured ones.
func (o Owned) Rolling() bool {
	return len(o) > 1 || o.start() != nil || len(o) == 1 && o[0].retired
}

// Count is the number of nodes that the size rule applies to: a surge is not part of it.
func (o Owned) Count() int {
	if start := o.start(); start != nil {
		return *start
	}
	return o.Size()
}

// Unfinished lists the work that the next apply has to finish.
func (o Owned) Unfinished() []string {
	var work []string
	for _, p := range o {
		switch {
		case p.deleting():
			work = append(work, fmt.Sprintf("pool %q is being deleted", p.PoolName))
		case p.Marks.Creating:
			work = append(work, fmt.Sprintf("the creation of pool %q did not finish", p.PoolName))
		case o.Rolling():
			work = append(work, fmt.Sprintf("a rollout is under way: pool %q has %s", p.PoolName, problem.Count(p.Size, "node")))
		}
	}
	return work
}

// Layout is what a plan needs to know of the pools. It is kept in private state.
type Layout struct {
	Zone    scw.Zone `json:"zone"`
	Count   int      `json:"count"`
	Version string   `json:"version"`
	Parts   []Part   `json:"parts"`
}

// Part is one pool of a Layout.
type Part struct {
	Machine Machine `json:"machine"`
	Nodes   int     `json:"nodes"`
}

// Layout leaves out pools that are being deleted.
func (o Owned) Layout() Layout {
	layout := Layout{Zone: o[0].Zone, Version: o[0].Version, Count: o.Count()}
	for _, p := range o {
		if !p.deleting() {
			layout.Parts = append(layout.Parts, Part{Machine: p.Machine, Nodes: p.Size})
		}
	}
	return layout
}

// Outdated counts the nodes that want would replace, and tells whether it needs a new pool.
func (l Layout) Outdated(want Machine) (nodes int, newPool bool) {
	newPool = true
	for _, part := range l.Parts {
		if newPool && part.Machine.Satisfies(want) {
			newPool = false
		} else {
			nodes += part.Nodes
		}
	}
	return nodes, newPool
}

// CountFor is the count that an apply will work from, which outside growth may have raised.
func (l Layout) CountFor(spec Spec) int {
	outdated, _ := l.Outdated(spec.Machine)
	current := -outdated
	for _, part := range l.Parts {
		current += part.Nodes
	}
	return spec.Policy.Rebase(scaling.Size{}, l.Count, current, outdated)
}

// Unstamped reports a pool whose user data and triggers were never recorded.
func (l Layout) Unstamped() bool {
	return slices.ContainsFunc(l.Parts, func(p Part) bool { return p.Machine.Inputs == "" })
}

// Read finds a resource's pools in the run's shared list. None means that it is gone, and the error may be an ownership.TakenOver.
func (s *Service) Read(ctx context.Context, ref Ref) (Owned, error) {
	listed, err := emptyIfClusterGone(s.pools.Get(ctx, ref.Cluster))
	if err != nil {
		return nil, err
	}
	if owned := ref.collect(listed); len(owned) == 1 && owned[0].ID == ref.PoolID && !owned[0].UpdatedAt.Before(ref.UpdatedAt) && len(owned.Unfinished()) == 0 {
		return owned, nil
	}
	// Anything unusual may be the list lagging, so ask for each pool.
	ids := []string{ref.PoolID}
	for _, p := range listed {
		if p.ID != ref.PoolID && ref.owns(p) {
			ids = append(ids, p.ID)
		}
	}
	var pools []*k8s.Pool
	for _, id := range ids {
		pool, err := s.getPool(ctx, ref.Cluster, id)
		if err != nil {
			return nil, err
		}
		if pool != nil {
			pools = append(pools, pool)
		}
	}
	owned := ref.collect(pools)
	if len(owned) == 0 && len(pools) > 0 && pools[0].ID == ref.PoolID {
		theirs := poolFrom(ref.Cluster, pools[0])
		return nil, ownership.TakenOver{What: theirs.String(), Owner: theirs.Marks.Owner}
	}
	return owned, nil
}

// AwaitLate gives a lagging list time to show a successor that an apply made just before it died.
func (s *Service) AwaitLate(ctx context.Context, ref Ref) error {
	_, err := s.waiter.Appears(ctx, func(ctx context.Context) (bool, error) {
		listed, err := emptyIfClusterGone(s.pools.Fresh(ctx, ref.Cluster))
		return slices.ContainsFunc(listed, func(p *k8s.Pool) bool { return p.ID != ref.PoolID && ref.owns(p) }), err
	})
	return err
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
	return refOf(poolFrom(Cluster{Region: region, ID: pool.ClusterID}, pool)), nil
}

// RefByName finds a pool to import by its resource's name or its own.
func (s *Service) RefByName(ctx context.Context, cluster Cluster, name string) (Ref, error) {
	listed, err := s.pools.Get(ctx, cluster)
	if err != nil {
		return Ref{}, err
	}
	for _, pool := range named(cluster, listed, name) {
		if !pool.deleting() {
			return refOf(pool), nil
		}
	}
	return Ref{}, fmt.Errorf("cluster %s has no pool named %q", cluster, name)
}

// Refs gives one Ref for each resource that a cluster's pools would make.
func (s *Service) Refs(ctx context.Context, cluster Cluster) ([]Ref, error) {
	listed, err := s.pools.Get(ctx, cluster)
	var refs []Ref
	for _, p := range listed {
		pool := poolFrom(cluster, p)
		if !pool.deleting() && !slices.ContainsFunc(refs, func(r Ref) bool { return r.owns(p) }) {
			refs = append(refs, refOf(pool))
		}
	}
	return refs, err
}

func refOf(pool *Pool) Ref {
	return Ref{Cluster: pool.Cluster, Owner: pool.Marks.OwnerOrNew(), PoolID: pool.ID, Name: pool.Name}
}

func named(cluster Cluster, pools []*k8s.Pool, name string) []*Pool {
	var found []*Pool
	for _, p := range pools {
		if pool := poolFrom(cluster, p); p.Status != k8s.PoolStatusDeleted && (pool.Name == name || pool.PoolName == name) {
			found = append(found, pool)
		}
	}
	return found
}
