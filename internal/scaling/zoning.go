package scaling

import (
	"cmp"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// zoning decides in which zone a step takes place. The other rules work on totals, and so hold for the whole pool.
type zoning struct {
	keep, old []Member
	// zones is empty for a pool in one zone, and want holds what each is to end with.
	zones []string
	want  []int
}

func (p sorted) zoning(spread Spread, want []int) zoning {
	if !spread.several() {
		return zoning{}
	}
	return zoning{keep: p.keep, old: p.old, zones: spread.Zones, want: want}
}

func inZone(members []Member, zone string) []Member {
	return pick.Where(members, func(m Member) bool { return m.Zone == zone })
}

// lacks returns how many more members of the configured machine a zone needs. That is negative if it has too many.
func (z zoning) lacks(zone string) int {
	want := 0
	if i := slices.Index(z.zones, zone); i >= 0 {
		want = z.want[i]
	}
	return want - len(inZone(z.keep, zone))
}

// surplus returns how far a zone is above its share, with the old members that still have their pods.
func (z zoning) surplus(zone string) int {
	return pick.Count(z.old, func(m Member) bool { return m.Zone == zone && !m.Drained }) - z.lacks(zone)
}

// add orders up to n members in one zone: one that is below its share, or else the first that needs successors.
func (z zoning) add(n int) Step {
	for _, zone := range z.zones {
		if missing := -z.surplus(zone); missing > 0 {
			return Step{Action: Add, Count: min(n, missing), Zone: zone}
		}
	}
	for _, zone := range z.zones {
		if z.lacks(zone) > 0 {
			return Step{Action: Add, Count: min(n, z.lacks(zone)), Zone: zone}
		}
	}
	return Step{Action: Add, Count: n}
}

// finishingAZone reports a zone that has all its new members, and old ones too. Those go before the next zone begins.
func (z zoning) finishingAZone() bool {
	return slices.ContainsFunc(z.zones, func(zone string) bool { return z.lacks(zone) <= 0 && len(inZone(z.old, zone)) > 0 })
}

// lacksSuccessor reports a batch that takes a serving member from a zone which has not been given a new one for it.
func (z zoning) lacksSuccessor(batch []Member) bool {
	return len(z.zones) > 0 && slices.ContainsFunc(batch, func(m Member) bool { return m.State == Ready && !m.Drained && z.surplus(m.Zone) <= 0 })
}

// shrink returns up to n members that get no successors, from the zone that is furthest above its share.
func (z zoning) shrink(members []Member, n int) []Member {
	if len(z.zones) == 0 || len(members) == 0 {
		return Victims(members, n)
	}
	zone := slices.MaxFunc(members, func(a, b Member) int {
		return cmp.Or(cmp.Compare(z.surplus(a.Zone), z.surplus(b.Zone)), cmp.Compare(a.Zone, b.Zone))
	}).Zone
	return Victims(inZone(members, zone), min(n, max(z.surplus(zone), 1)))
}

// batch returns up to n old members from the zone whose turn it is, which may fall below its share by unavailable.
// Members that serve no pods go first, wherever they are.
func (z zoning) batch(old []Member, n, unavailable int) []Member {
	serves := func(m Member) bool { return m.State == Ready && !m.Drained }
	serving := pick.Where(old, serves)
	if len(z.zones) == 0 || len(serving) == 0 {
		return Victims(old, n)
	}
	zone := slices.MinFunc(serving, func(a, b Member) int {
		return cmp.Or(first(z.surplus(a.Zone) > 0, z.surplus(b.Zone) > 0), cmp.Compare(a.Zone, b.Zone))
	}).Zone
	idle := pick.Where(old, func(m Member) bool { return !serves(m) })
	return Victims(append(idle, Victims(inZone(serving, zone), max(z.surplus(zone)+unavailable, 1))...), n)
}
