package group

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

// doing holds the groups of a plane by what they do.
type doing = map[standing][]string

// gateAt returns the gate of group "a".
func gateAt(at phase, groups doing) *gate {
	g := &gate{plane: newPlane(), group: "a", phase: at}
	if at != outside {
		g.plane.turn <- struct{}{}
	}
	for what, names := range groups {
		for _, name := range names {
			g.plane.set(name, what, true)
		}
	}
	return g
}

func TestTheGateWaitsOnlyForTroubleThatThisRunMayFix(t *testing.T) {
	for name, c := range map[string]struct {
		groups                                doing
		passed, healthy, sawDestroy, timeIsUp bool
		want                                  verdict
	}{
		"healthy":                        {healthy: true, want: pass},
		"healthy at the last moment":     {groups: doing{finishARemoval: {"b"}}, healthy: true, timeIsUp: true, want: pass},
		"nobody is fixing it":            {groups: doing{expectAServer: {"b"}}, want: refuse},
		"a server is starting":           {groups: doing{startAServer: {"b"}}, want: keepWaiting},
		"a group was being destroyed":    {sawDestroy: true, want: keepWaiting},
		"another has a removal to end":   {groups: doing{finishARemoval: {"b"}, startAServer: {"c"}}, want: giveWay},
		"both have a removal to end":     {groups: doing{finishARemoval: {"a", "b"}}, want: refuse},
		"no giving way once passed":      {groups: doing{finishARemoval: {"b"}}, passed: true, want: refuse},
		"no waiting once the time is up": {groups: doing{finishARemoval: {"b"}, startAServer: {"c"}}, timeIsUp: true, want: refuse},
	} {
		g := gateAt(holdingTurn, c.groups)
		if c.passed {
			g.phase = passed
		}
		if got := g.decide(c.healthy, c.sawDestroy, c.timeIsUp); got != c.want {
			t.Errorf("%s: verdict %d, want %d", name, got, c.want)
		}
	}
}

func TestOnlyAFailedReplacementOrStartStopsTheOtherGroups(t *testing.T) {
	failure := errors.New("injected fault")
	for name, c := range map[string]struct {
		phase   phase
		groups  doing
		outcome error
		stops   bool
	}{
		"a replacement succeeds":       {passed, doing{finishARemoval: {"a"}}, nil, false},
		"a replacement fails":          {passed, nil, failure, true},
		"refused at the gate":          {holdingTurn, nil, failure, false},
		"its server fails to start":    {outside, doing{startAServer: {"a"}}, failure, true},
		"fails while another's starts": {outside, doing{startAServer: {"b"}}, failure, false},
		"a destroy fails":              {outside, doing{areDestroyed: {"a"}}, failure, false},
	} {
		g := gateAt(c.phase, c.groups)
		g.leave(c.outcome)
		if err := g.plane.checkNotFailed(); (err != nil) != c.stops {
			t.Errorf("%s: the other groups get %v", name, err)
		}
		if len(g.plane.turn)+len(g.plane.groupsThat(finishARemoval))+len(g.plane.groupsThat(areDestroyed)) > 0 {
			t.Errorf("%s: the group still holds the others up", name)
		}
	}
}

func TestOneGroupHoldsTheTurnAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := gateAt(passed, nil)
		second := &gate{plane: first.plane, group: "b"}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if err := first.takeTurn(ctx); err != nil || first.phase != passed {
			t.Errorf("the holder got %v, and is in phase %d", err, first.phase)
		}
		if err := second.takeTurn(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a second group got %v", err)
		}
		first.leave(nil)
		if err := second.takeTurn(t.Context()); err != nil || second.phase != holdingTurn {
			t.Errorf("the next group got %v, and is in phase %d", err, second.phase)
		}
	})
}
