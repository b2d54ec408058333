package scaling

import (
	"cmp"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// MaxZones is the most zones that one pool may span.
const MaxZones = 8

// Spread says over which zones a pool's members are spread. With fewer than two, there is nothing to decide.
type Spread struct {
	// Zones are in alphabetical order.
	Zones []string
	// Changed is set if they are not those of the last apply. The live total is then split evenly.
	Changed bool
}

func (s Spread) several() bool { return len(s.Zones) > 1 }

func (s Spread) digest() uint32 { return crc32.ChecksumIEEE([]byte(strings.Join(s.Zones, ","))) }

// Shares is the part of a rollout's progress that says how many members each zone is to end with.
type Shares struct {
	// Zones is a digest of the zones that Counts is for. It is 0 for a pool in one zone.
	Zones  uint32        `json:"zones"`
	Counts [MaxZones]int `json:"counts"`
	// Moves is set if the rollout takes members from some zones to others.
	Moves bool `json:"moves"`
}

// Split divides a total evenly. The first parts get the remainder.
func Split(total, parts int) []int {
	counts := make([]int, parts)
	for i := range counts {
		counts[i] = (total + parts - 1 - i) / parts
	}
	return counts
}

// Split returns the size rule of each of so many zones.
func (s Size) Split(zones int) []Size {
	share := func(total *int, zone int) *int {
		if total == nil {
			return nil
		}
		return &Split(*total, zones)[zone]
	}
	rules := make([]Size, zones)
	for i := range rules {
		rules[i] = Size{Autoscaling: s.Autoscaling, Size: share(s.Size, i), Min: share(new(s.Floor()), i), Max: share(s.Max, i)}
	}
	return rules
}

// Target is the count that a pool with these members should have outside a rollout. Each zone keeps to its own bounds.
func (g Goal) Target(members []Member) int {
	if !g.Spread.several() {
		return g.SizeNow().Target(Live(members))
	}
	return sum(g.restingCounts(members))
}

// restingCounts is each zone's part of Target.
func (g Goal) restingCounts(members []Member) []int {
	size, counts := g.SizeNow(), g.countByZone(members, isLive)
	if g.changesZones(members) {
		return Split(size.Target(Live(members)), len(counts))
	}
	for i, rule := range size.Split(len(counts)) {
		counts[i] = rule.Target(counts[i])
	}
	return counts
}

// Shrunk returns the n members that a shrink removes. ordered holds the live members, in the order in which they go within a zone.
func (g Goal) Shrunk(ordered []Member, n int) []Member {
	if g.Spread.several() {
		live, want := g.countByZone(ordered, isLive), g.restingCounts(ordered)
		var surplus []Member
		for _, m := range ordered {
			if i := slices.Index(g.Spread.Zones, m.Zone); i >= 0 && live[i] > want[i] {
				live[i]--
				surplus = append(surplus, m)
			}
		}
		ordered = surplus
	}
	return ordered[:min(n, len(ordered))]
}

func (g Goal) changesZones(members []Member) bool {
	return g.Spread.Changed || sum(g.countByZone(members, isLive)) < Live(members)
}

// shares returns what each zone is to have once a rollout has ended with count members. recorded is nil at its start.
func (g Goal) shares(members []Member, recorded *Progress, count int) Shares {
	if !g.Spread.several() {
		return Shares{}
	}
	shares, zones := Shares{Zones: g.Spread.digest()}, len(g.Spread.Zones)
	var counts []int
	switch {
	case recorded == nil:
		counts = g.restingCounts(members)
		shares.Moves = g.changesZones(members) || slices.ContainsFunc(members, func(m Member) bool { return m.Misplaced })
	case recorded.Shares.Zones != shares.Zones:
		counts, shares.Moves = Split(count, zones), true
	case recorded.In(Paused) && recorded.Kept() == 0 && !recorded.Shares.Moves:
		counts = g.countByZone(members, isLive) // the autoscaler may have moved each zone either way
	default:
		counts, shares.Moves = slices.Clone(recorded.Shares.Counts[:zones]), recorded.Shares.Moves
	}
	g.fit(counts, count, members, pick.Value(pick.Value(recorded).Surge))
	copy(shares.Counts[:], counts)
	return shares
}

// fit moves the counts into their zones' bounds, and makes them add up to total. Where the members show which zone
// has grown or shrunk, that one changes. Otherwise the counts become more even.
func (g Goal) fit(counts []int, total int, members []Member, surge int) {
	rules := g.SizeNow().Split(len(counts))
	works := func(m Member) bool { return isLive(m) && m.State != Failed }
	hasOldMachine := func(m Member) bool { return works(m) && m.Outdated && !m.Misplaced }
	working, old := g.countByZone(members, works), g.countByZone(members, hasOldMachine)
	for i, rule := range rules {
		counts[i] = rule.Target(counts[i])
	}
	for sum(counts) < total {
		counts[bestZone(len(counts), func(i int) []int {
			// Neither the old members alone nor the new ones can outnumber a zone's share, and together only by the surge.
			grown := max(old[i], working[i]-old[i], working[i]-surge) - counts[i]
			return []int{rules[i].Target(counts[i]+1) - counts[i], max(grown, 0), -counts[i], -i}
		})]++
	}
	for sum(counts) > total {
		counts[bestZone(len(counts), func(i int) []int {
			return []int{min(counts[i], 1), counts[i] - rules[i].Target(counts[i]-1), max(counts[i]-working[i], 0), counts[i], i}
		})]--
	}
}

// bestZone returns the index with the highest score. A later figure of a score only breaks a tie of the earlier ones.
func bestZone(zones int, score func(i int) []int) (best int) {
	for i := range zones {
		if slices.Compare(score(i), score(best)) > 0 {
			best = i
		}
	}
	return best
}

// MarkMisplaced marks as outdated the members that a zone has too many of, while another needs them. The progress may be nil.
func (g Goal) MarkMisplaced(members []Member, progress *Progress) {
	if !g.Spread.several() || g.Policy.Strategy != Rolling && g.Policy.Strategy != BlueGreen {
		return
	}
	want, toMove := g.restingCounts(members), 0
	if progress == nil {
		for i, live := range g.countByZone(members, isLive) {
			toMove += max(want[i]-live, 0)
		}
	} else if shares := g.shares(members, progress, g.SizeNow().Target(progress.Start)); shares.Moves {
		want, toMove = shares.Counts[:], len(members)
	}
	for i, zone := range g.Spread.Zones {
		var inPlace []*Member
		for j, m := range members {
			if m.Zone == zone && isLive(m) && !m.Outdated && !m.Unlisted {
				inPlace = append(inPlace, &members[j])
			}
		}
		// The oldest go, so that the choice stays the same when the autoscaler adds a member.
		slices.SortFunc(inPlace, func(a, b *Member) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) })
		for _, m := range inPlace[:min(max(len(inPlace)-want[i], 0), toMove)] {
			m.Outdated, m.Misplaced = true, true
			toMove--
		}
	}
}

func (g Goal) countByZone(members []Member, counts func(Member) bool) []int {
	byZone := make([]int, len(g.Spread.Zones))
	for i, zone := range g.Spread.Zones {
		byZone[i] = pick.Count(members, func(m Member) bool { return m.Zone == zone && counts(m) })
	}
	return byZone
}

func isLive(m Member) bool { return m.State != Leaving }

func sum(counts []int) (total int) {
	for _, count := range counts {
		total += count
	}
	return total
}
