package kapsule

import (
	"cmp"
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
	// OtherIDs are the other pools that the state names, which are ours in the same way.
	OtherIDs []string
	// Zones is empty until the first refresh after an import.
	Zones []scw.Zone
	Name  string
	// newName is the configured name, which an operation may give a pool.
	newName string
	// found holds the IDs of the other pools that have shown to be ours, and hasLooked is set once a list has been searched for those.
	found     []string
	hasLooked bool
	// UpdatedAt tells a lagging list from a change.
	UpdatedAt time.Time
}

func (r Ref) ids() []string {
	return pick.Where(append([]string{r.PoolID}, r.OtherIDs...), func(id string) bool { return id != "" })
}

func (r Ref) names(id string) bool { return id == r.PoolID || slices.Contains(r.OtherIDs, id) }

// Owned is every pool of one resource: one for each zone and node type in use, and more while a rollout
// is unfinished or the manual strategy keeps outdated ones. The first stands for the resource.
type Owned []*Pool

func (r Ref) collect(pools []*k8s.Pool) Owned {
	var owned Owned
	for _, p := range pools {
		if !r.owns(p) {
			continue
		}
		pool := poolFrom(r.Cluster, p)
		pool.inState, pool.stray = r.names(pool.ID), len(r.Zones) > 0 && !slices.Contains(r.Zones, pool.Zone)
		pool.needsProof = !pool.inState && r.PoolID != "" && !hasSealedName(p)
		if pool.inState && !pool.labelled && r.Name != "" {
			pool.Name = r.Name // losing a label must not replace the nodes
		}
		owned = append(owned, pool)
	}
	return owned.startingWith(r.PoolID)
}

// startingWith sorts the pools, with those that can best stand for the resource first.
func (o Owned) startingWith(id string) Owned {
	rank := func(p *Pool) int {
		switch {
		case p.deleting():
			return 4
		case p.Marks.Kept:
			return 3
		case !p.inState:
			return 2
		case p.ID != id:
			return 1
		}
		return 0
	}
	slices.SortStableFunc(o, func(a, b *Pool) int { return rank(a) - rank(b) })
	return o
}

// Standing returns the pools that the state describes, by zone. During a rollout those are either the old or the new ones.
func (o Owned) Standing() Owned {
	rolling := o.Rolling()
	standing := pick.Where(o, func(p *Pool) bool {
		alike := p.inState || p.Generation != "" && p.Generation == o[0].Generation
		return p == o[0] || !p.deleting() && !p.Marks.Kept && (alike || !rolling)
	})
	slices.SortStableFunc(standing, func(a, b *Pool) int { return cmp.Or(cmp.Compare(a.Zone, b.Zone), a.CreatedAt.Compare(b.CreatedAt)) })
	return standing
}

// Zones returns the pools' zones in alphabetical order.
func (o Owned) Zones() []scw.Zone {
	var zones []scw.Zone
	for _, p := range o {
		zones = append(zones, p.Zone)
	}
	slices.Sort(zones)
	return slices.Compact(zones)
}

// UpdatedAt returns when any of the pools last changed.
func (o Owned) UpdatedAt() time.Time {
	return slices.MaxFunc(o, func(a, b *Pool) int { return a.UpdatedAt.Compare(b.UpdatedAt) }).UpdatedAt
}

// Version returns the earliest version of Kubernetes among the standing pools.
func (o Owned) Version() string {
	earliest := o[0].Version
	for _, p := range o.Standing() {
		if OlderVersion(p.Version, earliest) {
			earliest = p.Version
		}
	}
	return earliest
}

// byZone gives each of the zones its pools. The pools of another zone count as those of a zone that takes its place.
func (o Owned) byZone(zones []scw.Zone) map[scw.Zone]Owned {
	wasThere := func(zone scw.Zone) bool {
		return slices.ContainsFunc(o, func(p *Pool) bool { return p.Zone == zone && !p.madeFor(zones) })
	}
	heirs := slices.Concat(slices.DeleteFunc(slices.Clone(zones), wasThere), pick.Where(zones, wasThere))
	leaving := pick.Where(o.Zones(), func(zone scw.Zone) bool { return !slices.Contains(zones, zone) })
	divided := map[scw.Zone]Owned{}
	for _, p := range o {
		zone := p.Zone
		if i := slices.Index(leaving, zone); i >= 0 {
			zone = heirs[i%len(heirs)]
		}
		divided[zone] = append(divided[zone], p)
	}
	return divided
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
	if marksOf(pool).Owner == "" || isCopy(pool, all) {
		return nil
	}
	return refOf(Cluster{}, pool, all).collect(all).progress()
}

// Rolling reports an unfinished rollout, during which sizes and bounds are not the configured ones.
func (o Owned) Rolling() bool {
	current := pick.Where(o, func(p *Pool) bool { return !p.Marks.Kept })
	// Two pools share a zone for good only where one is the other's fallback.
	hasRival := func(p *Pool) bool {
		return slices.ContainsFunc(current, func(other *Pool) bool {
			return other != p && other.Zone == p.Zone && (other.FirstChoice() != p.FirstChoice() || other.NodeType == p.NodeType)
		})
	}
	return len(current) == 0 || o.progress() != nil || slices.ContainsFunc(current, func(p *Pool) bool { return p.retired || p.stray || hasRival(p) })
}

// needsRollout reports a rollout that is neither finished nor told to wait.
func (o Owned) needsRollout() bool { return o.Rolling() && !o.progress().Rests() }

// Scale returns the sum of the zones' scales for a resource that is not rolling, and whether each zone has its even share of that.
// known stands in for what the pools hide.
func (o Owned) Scale(known scaling.Size, zones []scw.Zone) (total Scale, even bool) {
	divided, rules := o.byZone(zones), known.Split(len(zones))
	var floors, ceilings []int
	autoscaled := 0
	for i, zone := range zones {
		scale := divided[zone].scaleOfZone(rules[i])
		total = total.plus(scale)
		floors, ceilings = append(floors, scale.Min), append(ceilings, scale.Max)
		if scale.Autoscaling {
			autoscaled++
		}
	}
	evenBounds := slices.Equal(floors, scaling.Split(total.Min, len(zones))) && slices.Equal(ceilings, scaling.Split(total.Max, len(zones)))
	return total, autoscaled == 0 || autoscaled == len(zones) && evenBounds
}

// scaleOfZone counts the nodes of kept pools towards the bounds, since those of the others are lower by that many.
func (o Owned) scaleOfZone(known scaling.Size) (scale Scale) {
	current := Owned(pick.Where(o, func(p *Pool) bool { return !p.Marks.Kept }))
	for _, p := range current {
		scale = scale.plus(p.Scale)
	}
	kept := o.Size() - current.Size()
	total := Scale{Autoscaling: scale.Autoscaling, Size: scale.Size + kept, Min: scale.Min + kept, Max: scale.Max + kept}
	switch {
	case len(o) == 0:
		total.Autoscaling = known.Autoscaling
		total.Min, total.Max = known.Range(0)
	case kept == 0:
	case scale.Max == 0:
		total.Autoscaling, total.Min = known.Autoscaling, min(known.Floor(), kept) // it has no room to autoscale in
	case scale.Min == 0:
		total.Min = min(known.Floor(), kept)
	}
	return total
}

func (s Scale) plus(other Scale) Scale {
	if !other.Autoscaling {
		other.Min, other.Max = other.Size, other.Size
	}
	return Scale{Autoscaling: s.Autoscaling || other.Autoscaling, Size: s.Size + other.Size, Min: s.Min + other.Min, Max: s.Max + other.Max}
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
