package kapsule

import (
	"cmp"
	"slices"

	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Snapshot is what a plan needs to know of the pools. Each pool is one group, even if it is empty.
type Snapshot struct {
	scaling.Snapshot[Machine]
	// Zone is that of the first pool.
	Zone    scw.Zone `json:"zone"`
	Version string   `json:"version"`
}

// Snapshot leaves out pools that are being deleted.
func (o Owned) Snapshot() Snapshot {
	snapshot := Snapshot{Zone: o[0].Zone, Version: o.Version()}
	for _, p := range o {
		if !p.deleting() {
			snapshot.Groups = append(snapshot.Groups, scaling.Group[Machine]{
				Machine: p.Machine, Members: p.Size, Running: max(p.Size-p.nodesFailed, 0), Failed: p.nodesFailed,
				Digest: p.member().Machine, Zone: string(p.Zone), Created: p.nodesCreated,
			})
		}
	}
	snapshot.Sum(o.Size(), o.progress(), o.Unfinished())
	snapshot.FellBack = slices.ContainsFunc(o, func(p *Pool) bool { return p.FallbackFor != "" && p.Size > 0 })
	return snapshot
}

// Machines returns the machine of each pool.
func (s Snapshot) Machines() []Machine {
	var machines []Machine
	for _, group := range s.Groups {
		machines = append(machines, s.located(group.Machine))
	}
	return machines
}

func (s Snapshot) located(m Machine) Machine {
	m.Zone = cmp.Or(m.Zone, s.Zone)
	return m
}

// Compare also reports whether the spec needs a new pool in any zone.
func (s Snapshot) Compare(spec Spec) (comparison scaling.Comparison, newPool bool) {
	stays := spec.current()
	comparison = s.Snapshot.Compare(spec.Policy, func(m Machine) bool { return !stays(s.located(m)) })
	newPool = slices.ContainsFunc(spec.Zones, func(zone scw.Zone) bool {
		return !slices.ContainsFunc(s.Machines(), func(m Machine) bool { return m.Zone == zone && spec.Accepts(m) })
	})
	return comparison.SpreadBy(spec.goal()), newPool
}

// PolicyFor returns the spec's policy, as far as it can hold for nodes that move to other zones.
func (s Snapshot) PolicyFor(spec Spec) scaling.Policy {
	policy := spec.Policy
	comparison, _ := s.Compare(spec)
	leaving := s.MembersOf(func(m Machine) bool { return !slices.Contains(spec.Zones, s.located(m).Zone) })
	if leaving+comparison.Misplaced == 0 {
		return policy
	}
	// The new zone may be sold out, so no node goes before its successor is there.
	if policy.MaxSurge.Value == 0 {
		policy.MaxSurge = policy.MaxUnavailable
	}
	policy.MaxUnavailable = scaling.Limit{}

	// Where a pool simply gains or loses nodes, there is no new machine to look at and no old pool to keep.
	sameMachine := s.MembersOf(spec.acceptsInAnyZone) == s.Members
	keepsAPool := slices.ContainsFunc(s.Machines(), func(m Machine) bool { return spec.Accepts(m) && !m.madeFor(spec.Zones) })
	if sameMachine && (keepsAPool || comparison.Misplaced > 0) && !s.Progress.Rests() {
		return policy.Direct()
	}
	return policy
}
