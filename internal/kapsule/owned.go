package kapsule

import (
	"context"
	"fmt"
	"slices"
	"time"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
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
	// newName is the configured name, which an operation may give a pool.
	newName string
	// UpdatedAt tells a lagging list from a change.
	UpdatedAt time.Time
}

// Owned is every pool of one resource: one, or more while a rollout is unfinished
// or the manual strategy keeps outdated ones. The first stands for the resource.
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
			return 3
		case p.Marks.Kept:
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

func (o Owned) orNil() *Owned {
	if len(o) == 0 {
		return nil
	}
	return &o
}

// progress is nil unless a rollout is unfinished.
func (o Owned) progress() (progress *scaling.Progress) {
	for _, p := range o {
		if !p.deleting() {
			progress = progress.Merge(p.Marks.Progress)
		}
	}
	return progress
}

// ProgressOf returns the progress of the rollout that one of a cluster's pools is part of, or nil.
func ProgressOf(pool *k8s.Pool, all []*k8s.Pool) *scaling.Progress {
	if marksOf(pool).Owner == "" || isCopy(pool) {
		return nil
	}
	return refOf(Cluster{}, pool, all).collect(all).progress()
}

// Rolling reports an unfinished rollout, during which sizes and bounds are not the configured ones.
func (o Owned) Rolling() bool {
	current := pick.Where(o, func(p *Pool) bool { return !p.Marks.Kept })
	return len(current) != 1 || o.progress() != nil || current[0].retired
}

// needsRollout reports a rollout that is neither finished nor told to wait.
func (o Owned) needsRollout() bool { return o.Rolling() && !o.progress().Rests() }

// Scale returns the scale of a resource that is not rolling. The nodes of kept pools count towards
// the bounds, so the first pool's are lower by that many. known stands in for what that hides.
func (o Owned) Scale(known scaling.Size) Scale {
	scale, kept := o[0].Scale, o[1:].Size()
	if kept == 0 {
		return scale
	}
	total := Scale{Autoscaling: scale.Autoscaling, Size: scale.Size + kept, Min: scale.Min + kept, Max: scale.Max + kept}
	if scale.Min == 0 {
		total.Min = min(known.Floor(), kept)
	}
	if scale.Max == 0 {
		total.Autoscaling = known.Autoscaling // it has no room to autoscale in
	}
	return total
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
		case o.needsRollout():
			work = append(work, fmt.Sprintf("a rollout is under way: pool %q has %s", p.PoolName, problem.Count(p.Size, "node")))
		case p.Marks.Kept && p.Size == 0:
			work = append(work, fmt.Sprintf("delete pool %q, whose outdated nodes have all gone", p.PoolName))
		case p.Marks.Repair:
			work = append(work, fmt.Sprintf("replace the nodes of pool %q that did not become ready", p.PoolName))
		case p.Marks.Run != "":
			work = append(work, ownership.UnfinishedRun)
		}
	}
	return work
}

// Snapshot is what a plan needs to know of the pools. Each pool is one group, even if it is empty.
type Snapshot struct {
	scaling.Snapshot[Machine]
	Zone    scw.Zone `json:"zone"`
	Version string   `json:"version"`
}

// Snapshot leaves out pools that are being deleted.
func (o Owned) Snapshot() Snapshot {
	snapshot := Snapshot{Zone: o[0].Zone, Version: o[0].Version}
	for _, p := range o {
		if !p.deleting() {
			snapshot.Groups = append(snapshot.Groups, scaling.Group[Machine]{
				Machine: p.Machine, Members: p.Size, Running: p.Size, Digest: p.member().Machine, Created: p.nodesCreated,
			})
		}
	}
	snapshot.Sum(o.Size(), o.progress(), o.Unfinished())
	return snapshot
}

// Compare also reports whether the spec needs a new pool. Only the first pool that satisfies it stays.
func (s Snapshot) Compare(spec Spec) (comparison scaling.Comparison, newPool bool) {
	newPool = true
	comparison = s.Snapshot.Compare(spec.Policy, func(machine Machine) bool {
		stays := newPool && machine.Satisfies(spec.Machine)
		newPool = newPool && !stays
		return !stays
	})
	return comparison, newPool
}

// Read finds a resource's pools in the run's shared list. Nil means that it is gone, and the error may be an ownership.TakenOver.
func (s *Service) Read(ctx context.Context, ref Ref) (*Owned, error) {
	listed, err := emptyIfClusterGone(s.pools.Get(ctx, ref.Cluster))
	if err != nil {
		return nil, err
	}
	if owned := ref.collect(listed); len(owned) == 1 && owned[0].ID == ref.PoolID && !owned[0].UpdatedAt.Before(ref.UpdatedAt) && len(owned.Unfinished()) == 0 {
		return &owned, nil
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
	return owned.orNil(), nil
}

// ReadAges adds to the pools when their nodes were created, from the run's shared list.
func (s *Service) ReadAges(ctx context.Context, owned Owned) error {
	nodes, err := s.nodes.Get(ctx, owned[0].Cluster)
	for _, pool := range owned {
		for _, node := range nodes {
			if node.PoolID == pool.ID && stateOf(node.Status) != scaling.Leaving {
				pool.nodesCreated = append(pool.nodesCreated, pick.Value(node.CreatedAt))
			}
		}
	}
	return err
}

// AwaitLate gives a lagging list time to show a successor that an apply made just before it died.
func (s *Service) AwaitLate(ctx context.Context, ref Ref) error {
	_, err := s.waiter.Appears(ctx, func(ctx context.Context) (bool, error) {
		listed, err := emptyIfClusterGone(s.pools.Fresh(ctx, ref.Cluster))
		return slices.ContainsFunc(listed, func(p *k8s.Pool) bool { return p.ID != ref.PoolID && ref.owns(p) }), err
	})
	return err
}
