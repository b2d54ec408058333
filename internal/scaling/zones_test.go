package scaling

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

func TestSplitGivesTheRemainderToTheFirstZones(t *testing.T) {
	for total, want := range map[int][]int{0: {0, 0, 0}, 1: {1, 0, 0}, 5: {2, 2, 1}, 6: {2, 2, 2}} {
		if got := Split(total, 3); !slices.Equal(got, want) {
			t.Errorf("%d is split into %v, want %v", total, got, want)
		}
	}
}

// applyIn is fleet.apply for a pool in zones. Members in any other zone are outdated.
func (f *fleet) applyIn(zones []string, machine string, goal Goal, steps int) {
	goal.Spread = Spread{Zones: zones, Changed: !slices.Equal(zones, f.zones)}
	f.place = func() {
		for i := range f.Members {
			m := &f.Members[i]
			m.Zone = cmp.Or(m.Zone, zones[0])
			m.Outdated, m.Misplaced = m.Machine != machine || !slices.Contains(zones, m.Zone), false
		}
		goal.MarkMisplaced(f.Members, f.Progress)
	}
	if last := f.apply(machine, goal, steps); last == Done || last == Hold {
		f.zones = zones
	}
}

func TestAfterAnyMovesAndKillsEachZoneHasItsShare(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFleet(t)
		f.zones = []string{"1"}
		for i := range f.Members {
			f.Members[i].Zone = "1"
		}
		goal := f.drawGoal(Rolling)
		goal.Size = Fixed(f.count)
		var zones []string
		var machine string
		draw := func() {
			zones = rapid.SampledFrom([][]string{{"1"}, {"2"}, {"1", "2"}, {"2", "3"}, {"1", "2", "3"}}).Draw(t, "zones")
			machine = rapid.SampledFrom([]string{"a", "a", "b"}).Draw(t, "machine")
		}
		for range rapid.IntRange(0, 4).Draw(t, "applies") {
			draw()
			goal.Policy.PauseAt = rapid.SampledFrom([]*Limit{nil, nil, {Value: 1}}).Draw(t, "pause_at")
			f.applyIn(zones, machine, goal, rapid.IntRange(1, 60).Draw(t, "steps"))
		}
		draw()
		goal.Policy.PauseAt = nil
		f.applyIn(zones, machine, goal, untilItEnds)
		f.Members = pick.Where(f.Members, isLive)
		f.expectOnly(machine)
		if got := (Goal{Spread: Spread{Zones: zones}}).countByZone(f.Members, isLive); !slices.Equal(got, Split(f.count, len(zones))) {
			t.Fatalf("%d members are spread over %v as %v", f.count, zones, got)
		}
	})
}

func TestARolloutKeepsEachAutoscaledZoneAtItsOwnCountThroughout(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFleet(t)
		f.zones = []string{"1", "2", "3"}
		for i := range f.Members {
			f.Members[i].Zone = rapid.SampledFrom(f.zones).Draw(t, "zone")
		}
		goal := f.drawGoal(rapid.SampledFrom([]Strategy{Rolling, BlueGreen}).Draw(t, "strategy"))
		goal.Size, goal.Policy.SoakTime = Size{Autoscaling: true, Min: new(0), Max: new(40)}, 0
		serving := func() []int {
			return Goal{Spread: Spread{Zones: f.zones}}.countByZone(f.Members, func(m Member) bool { return m.State == Ready && !m.Drained })
		}
		before := serving()
		for range untilItEnds {
			f.applyIn(f.zones, "b", goal, 1)
			for i, count := range serving() {
				if count < before[i] {
					t.Fatalf("the zones went from %v to %v", before, serving())
				}
			}
			if f.Progress == nil {
				break
			}
		}
		if !slices.Equal(serving(), before) || f.serving("a") > 0 {
			t.Fatalf("the zones went from %v to %+v", before, f.Members)
		}
	})
}
