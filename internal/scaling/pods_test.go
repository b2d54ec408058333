package scaling

import "testing"

func TestAPodIsTriedOnceANewMemberIsReady(t *testing.T) {
	for name, c := range map[string]struct {
		members  string
		progress *Progress
		policy   Policy
		untried  bool
		action   Action
		accepted bool
	}{
		"the rollout is recorded first":       {"rrr", nil, limits(1, 0), true, Record, false},
		"a new member is ordered first":       {"rrr", from(3, 0), limits(1, 0), true, Add, false},
		"a starting member is waited for":     {"rrrP", from(3, 1), limits(1, 0), true, AwaitReady, false},
		"a failed member gets no pod":         {"rrrF", from(3, 1), limits(1, 0), true, Broken, false},
		"before any old member goes":          {"rrrR", from(3, 1), limits(1, 0), true, TryPod, false},
		"before the rest of the surge":        {"rrrR", from(3, 1), limits(3, 0), true, TryPod, false},
		"outside growth is recorded first":    {"rrrrrR", from(3, 1), limits(1, 0), true, Record, false},
		"with no surge a member goes first":   {"rrr", from(3, 0), limits(0, 1), true, Remove, false},
		"with no surge on its successor":      {"rrR", from(3, 0), limits(0, 1), true, TryPod, false},
		"afterwards the machine is accepted":  {"rrrR", from(3, 1), limits(1, 0), false, Remove, true},
		"afterwards the whole surge is added": {"rrrR", from(3, 1), limits(3, 0), false, Add, true},
	} {
		step := Next(Observed{Members: parse(c.members), Progress: c.progress, Untried: c.untried}, Goal{Size: autoscaled, Intent: Intent{Policy: c.policy}})
		if step.Action != c.action || step.Progress.Accepted != c.accepted {
			t.Errorf("%s: got action %d, accepted %t", name, step.Action, step.Progress.Accepted)
		}
	}
}

func TestARolloutGrowsToWhatThePodsNeed(t *testing.T) {
	upTo := func(most int) Size { return Size{Autoscaling: true, Min: new(2), Max: &most} }
	for name, c := range map[string]struct {
		members  string
		progress *Progress
		size     Size
		needed   int
		untried  bool
		action   Action
		// start and surge are those of the step's progress.
		start, surge int
	}{
		"the start rises to the need":          {"rrrrR", from(4, 1), upTo(10), 8, false, Record, 8, 0},
		"no further than max_size":             {"rrrrR", from(4, 1), upTo(6), 8, false, Record, 6, 0},
		"surge beyond the need stays surge":    {"rrrrRRR", from(4, 3), upTo(10), 5, false, Record, 5, 2},
		"members are added once it has risen":  {"rrrrR", from(8, 0), upTo(10), 8, false, Add, 8, 1},
		"a later apply keeps the higher start": {"rrrrR", from(8, 0), upTo(10), 0, false, Add, 8, 1},
		"a pod is tried before the pool grows": {"rrrrR", from(4, 1), upTo(10), 8, true, TryPod, 4, 1},
		"a need that is met changes nothing":   {"rrrrR", from(4, 1), upTo(10), 4, false, Remove, 4, 1},
		"a lower need shrinks nothing":         {"rrrrR", from(4, 1), upTo(10), 2, false, Remove, 4, 1},
		"a pool at max_size does not grow":     {"rrrrR", from(4, 1), upTo(4), 8, false, Remove, 4, 1},
		"a fixed size does not grow":           {"rrrrR", from(4, 1), Fixed(4), 8, false, Remove, 4, 1},
		"an unset size does not grow":          {"rrrrR", from(4, 1), Size{}, 8, false, Remove, 4, 1},
	} {
		observed := Observed{Members: parse(c.members), Progress: c.progress, Needed: c.needed, Untried: c.untried}
		step := Next(observed, Goal{Size: c.size, Intent: Intent{Policy: limits(1, 0)}})
		if got := step.Progress; step.Action != c.action || got.Start != c.start || *got.Surge != c.surge {
			t.Errorf("%s: got action %d, start %d, surge %d", name, step.Action, got.Start, *got.Surge)
		}
	}
}
