package agenda

import (
	"context"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

func poolOf(cluster, name string) Pool {
	members := func(context.Context) ([]scaling.Member, error) { return []scaling.Member{{ID: name + "-1"}}, nil }
	return Pool{What: name, Name: name, Cluster: cluster, Members: members}
}

func TestNoTwoOperationsWaitForEachOther(t *testing.T) {
	for first := Adds; first <= Leaves; first++ {
		for second := Adds; second <= Leaves; second++ {
			var a Agenda
			one, other := a.Begin(poolOf("prod", "one"), first), a.Begin(poolOf("prod", "other"), second)
			if oneWaits, otherWaits := one.Ahead() != "", other.Ahead() != ""; oneWaits != (second < first) || otherWaits != (first < second) {
				t.Errorf("with the work %d and %d, they wait: %t and %t", first, second, oneWaits, otherWaits)
			}
		}
	}
}

func TestWhatAPoolThatLeavesWaitsFor(t *testing.T) {
	for name, c := range map[string]struct {
		other           Pool
		ended           bool
		ahead, anywhere string
	}{
		"a new pool of its cluster":      {other: poolOf("prod", "green"), ahead: "green", anywhere: "green"},
		"one that has ended":             {other: poolOf("prod", "green"), ended: true},
		"one of another cluster":         {other: poolOf("test", "green"), anywhere: "green"},
		"one whose members are no Nodes": {other: poolOf("", "bastion")},
		"one that waits for its name":    {other: poolOf("prod", "blue")},
	} {
		var a Agenda
		blue, other := a.Begin(poolOf("prod", "blue"), Leaves), a.Begin(c.other, Adds)
		if c.ended {
			other.End(nil)
		}
		if blue.Ahead() != c.ahead || blue.AheadAnywhere() != c.anywhere {
			t.Errorf("%s: it waits for %q, and anywhere for %q", name, blue.Ahead(), blue.AheadAnywhere())
		}
	}
}

func TestOnlyAPoolThatHasBeenMadeIsAnArrival(t *testing.T) {
	var a Agenda
	blue := a.Begin(poolOf("prod", "blue"), Leaves)
	grow := func(name string, created bool) *Entry {
		entry := a.Begin(poolOf("prod", name), Adds)
		entry.NoteGrowth(created)
		return entry
	}
	grow("created", true).End(nil)
	grow("grown", false).End(nil)
	grow("failed", true).End(errors.New("out of stock"))
	grow("under-way", true)
	names := func(arrivals []Arrival, err error) (names []string) {
		if err != nil {
			t.Fatal(err)
		}
		for _, arrival := range arrivals {
			names = append(names, arrival.Members[0].ID)
		}
		return names
	}

	got := [][]string{names(blue.Created(t.Context())), names(blue.Grown(t.Context()))}

	if diff := cmp.Diff([][]string{{"created-1"}, {"created-1", "grown-1"}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAPoolThatWasRefusedIsNoDeparture(t *testing.T) {
	var a Agenda
	one, two := a.Begin(poolOf("prod", "one"), Leaves), a.Begin(poolOf("prod", "two"), Leaves)
	expect := func(want []Departure, wantComplete bool) {
		t.Helper()
		if got, complete := one.Departures(); !cmp.Equal(got, want) || complete != wantComplete {
			t.Errorf("departures = %v, complete = %t", got, complete)
		}
	}

	expect(nil, false)
	two.NoteDeparture(nil, true)
	expect([]Departure{{What: "two", NeedsRoom: true}}, true)
	two.End(errors.New("no room"))
	expect(nil, true)
}
