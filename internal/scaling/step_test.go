package scaling

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// A fixed seed, unless the command line gives another.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "1500")
	os.Exit(m.Run())
}

// parse reads members written as letters: R ready, P pending, F failed, L leaving; lower case is outdated.
func parse(letters string) []Member {
	var members []Member
	for i, letter := range letters {
		upper := strings.ToUpper(string(letter))
		state := map[string]State{"R": Ready, "P": Pending, "F": Failed, "L": Leaving}[upper]
		members = append(members, Member{ID: fmt.Sprint(i), Name: string(letter), State: state, Outdated: upper != string(letter)})
	}
	return members
}

func limits(surge, unavailable int) Policy {
	return Policy{Strategy: Rolling, MaxSurge: Limit{Value: surge}, MaxUnavailable: Limit{Value: unavailable}}
}

// from is the progress of a rollout that began at start and has added surge members.
func from(start, surge int) *Progress { return &Progress{Start: start, Surge: &surge} }

var autoscaled = Size{Autoscaling: true, Min: new(2), Max: new(20)}

func TestNext(t *testing.T) {
	auto := func(surge, unavailable int) Goal {
		return Goal{Size: autoscaled, Intent: Intent{Policy: limits(surge, unavailable)}}
	}
	manual := func(size Size) Goal { return Goal{Size: size, Intent: Intent{Policy: Policy{Strategy: Manual}}} }
	for name, c := range map[string]struct {
		members  string
		progress *Progress
		goal     Goal
		action   Action
		// count is the new start for a Record.
		count int
		who   string
	}{
		"starts from the live count":       {"rrrrr", nil, auto(2, 0), Record, 5, ""},
		"one proves itself first":          {"rrrr", from(4, 0), auto(3, 2), Add, 1, ""},
		"nothing old goes meanwhile":       {"rrrrP", from(4, 1), auto(3, 2), AwaitReady, 0, "P"},
		"then the whole surge":             {"rrrrR", from(4, 1), auto(3, 0), Add, 2, ""},
		"with no surge one goes first":     {"rrrr", from(4, 0), auto(0, 2), Remove, 0, "r"},
		"leaving members take up room":     {"rrlR", from(3, 1), auto(1, 0), AwaitGone, 0, "l"},
		"a blip is no licence":             {"ppppR", from(4, 1), auto(1, 0), Remove, 0, "p"},
		"a failed new member stops it":     {"rrRF", from(3, 1), auto(1, 0), Broken, 0, "F"},
		"going back takes only the new":    {"RRRf", from(3, 1), auto(1, 0), Remove, 0, "f"},
		"all growth, with no surge yet":    {"rrrrrrrr", from(2, 0), auto(3, 0), Record, 8, ""},
		"outside growth is kept":           {"rrrrrrrR", from(3, 1), auto(1, 0), Record, 7, ""},
		"growth within max_surge is kept":  {"rrrrR", from(3, 1), auto(3, 0), Record, 4, ""},
		"an unset size keeps late growth":  {"RRRRR", from(3, 0), Goal{Intent: Intent{Policy: limits(1, 0)}}, Record, 5, ""},
		"a dead member is not growth":      {"rrrf", from(3, 0), auto(0, 1), Remove, 0, "f"},
		"outdated surge is not growth":     {"rrrrr", from(3, 2), auto(1, 0), Remove, 0, "r"},
		"release 0.1 used its whole surge": {"rrrrrrrR", &Progress{Start: 3}, auto(2, 0), Record, 6, ""},
		"no room":                          {"rrr", from(3, 0), auto(0, 0), NoRoom, 3, ""},
		"finish":                           {"RRRP", from(3, 0), auto(1, 0), Finish, 0, ""},
		"manual replaces nothing":          {"rrr", nil, manual(Fixed(3)), Done, 0, ""},
		"manual shrinks outdated first":    {"RrR", nil, manual(Fixed(2)), Remove, 0, "r"},
		"manual takes the surge away":      {"rrrR", from(3, 1), manual(autoscaled), Remove, 0, "r"},
		"the autoscaler's work is its own": {"RRPPL", nil, auto(1, 0), Done, 0, ""},
	} {
		step := Next(Observed{Members: parse(c.members), Progress: c.progress}, c.goal)
		count, who := step.Count, ""
		if step.Action == Record {
			count = step.Progress.Start
		}
		for _, m := range step.Members {
			who += m.Name
		}
		if step.Action != c.action || count != c.count || who != c.who {
			t.Errorf("%s: got action %d, count %d, members %q", name, step.Action, count, who)
		}
	}
}

func TestAStepCarriesTheProgressToRecordBeforeIt(t *testing.T) {
	for name, c := range map[string]struct {
		members  string
		progress *Progress
		surge    int
		accepted bool
	}{
		"the surge rises before an order":       {"rrrr", from(4, 0), 1, false},
		"a ready new member is accepted":        {"rrrrR", from(4, 1), 2, true},
		"the surge stays until members go":      {"rrrrRR", from(4, 2), 2, true},
		"the surge drops once they are leaving": {"rrllRR", from(4, 2), 0, true},
		"an order that was lost is not surge":   {"rrrr", from(4, 2), 1, false},
		"refilling to the start is not surge":   {"RR", from(4, 0), 0, true},
	} {
		got := Next(Observed{Members: parse(c.members), Progress: c.progress}, Goal{Size: autoscaled, Intent: Intent{Policy: limits(2, 0)}}).Progress
		if got.Start != 4 || *got.Surge != c.surge || got.Accepted != c.accepted {
			t.Errorf("%s: got start %d, surge %d, accepted %t", name, got.Start, *got.Surge, got.Accepted)
		}
	}
}

// world is a pool on which the cloud, the autoscaler and our steps take turns.
type world struct {
	*rapid.T
	Observed
	goal Goal
	// origin is the live count when the rollout began, whatever the engine records.
	origin int
	// grown is how many members the autoscaler has added since then.
	grown int
	// dropped is how many failed members an autoscaled pool need not replace.
	dropped int
	nextID  int
	// mischief is how many more failures, restarts, reverts and autoscaler moves may happen.
	mischief int
}

func (w *world) add(state State, outdated bool) {
	w.nextID++
	w.Members = append(w.Members, Member{ID: fmt.Sprint(w.nextID), State: state, Outdated: outdated})
}

func (w *world) count(state State) int { return len(inState(w.Members, state)) }

func (w *world) live() int { return len(w.Members) - w.count(Leaving) }

func (w *world) restart() {
	w.Ordered = 0
	for i := range w.Members {
		w.Members[i].Inherited, w.Members[i].Removed = true, false
	}
}

// changeMachine starts an apply with a machine that no member has.
func (w *world) changeMachine() {
	for i := range w.Members {
		w.Members[i].Outdated = true
	}
	w.restart()
}

// advance finishes one transition, and reports whether there was any.
func (w *world) advance() bool {
	var moving []int
	for i, m := range w.Members {
		if m.State == Pending || m.State == Leaving {
			moving = append(moving, i)
		}
	}
	if len(moving) == 0 {
		return false
	}
	i := rapid.SampledFrom(moving).Draw(w.T, "moving")
	switch {
	case w.Members[i].State == Leaving:
		w.Members = slices.Delete(w.Members, i, i+1)
	case w.misbehaves():
		w.Members[i].State = Failed
	default:
		w.Members[i].State = Ready
	}
	return true
}

func (w *world) misbehaves() bool {
	if w.mischief == 0 || rapid.IntRange(0, 5).Draw(w.T, "mischief") != 0 {
		return false
	}
	w.mischief--
	return true
}

func (w *world) interfere() {
	low, high := w.goal.Size.Range(w.live())
	switch kind := rapid.IntRange(0, 5).Draw(w.T, "kind"); {
	case kind == 0:
		w.restart()
	case kind == 1:
		for i := range w.Members {
			w.Members[i].Outdated = !w.Members[i].Outdated
		}
		w.restart()
	case kind == 2 && w.live() < high:
		w.add(Pending, w.Progress != nil && rapid.Bool().Draw(w.T, "in the old pool"))
		w.grown++
	case kind == 5:
		w.changeMachine()
	case len(w.Members) > 0:
		m := &w.Members[rapid.IntRange(0, len(w.Members)-1).Draw(w.T, "member")]
		if kind == 3 && w.live() > low {
			m.State = Leaving
		} else if m.State == Ready {
			m.State = Pending
		}
	}
}

// take carries out a step, and checks the limits against the count that the rollout is working to.
func (w *world) take(step Step) {
	readyBefore := w.count(Ready)
	proven := slices.ContainsFunc(w.Members, func(m Member) bool { return !m.Outdated && m.State == Ready })
	for range step.Count {
		w.add(Pending, false)
		w.Ordered = w.live()
	}
	for i, m := range w.Members {
		if slices.ContainsFunc(step.Members, func(victim Member) bool { return victim.ID == m.ID }) {
			w.Members[i].State, w.Members[i].Removed = Leaving, true
		}
	}
	if step.Count+len(step.Members) == 0 {
		w.Fatalf("an empty step: %+v", step)
	}
	if w.Progress == nil {
		if target := w.goal.Size.Target(w.live()); w.live() != target {
			w.Fatalf("a resize ended at %d, not %d", w.live(), target)
		}
		return
	}
	count := w.goal.Size.Target(w.Progress.Start)
	surge, unavailable := w.goal.Policy.Limits(min(count, w.Progress.Start))
	if ready := w.count(Ready); ready < readyBefore && ready < count-unavailable {
		w.Fatalf("took ready members to %d, under %d less %d", ready, count, unavailable)
	}
	if step.Action == Add && len(w.Members) > max(count, w.Progress.Start)+surge {
		w.Fatalf("added up to %d, over %d plus %d", len(w.Members), w.Progress.Start, surge)
	}
	moved := step.Count + readyBefore - w.count(Ready)
	oldRemain := slices.ContainsFunc(w.Members, func(m Member) bool { return m.Outdated && m.State != Leaving })
	if !proven && count > 0 && moved > 1 && oldRemain {
		w.Fatalf("moved %d members before one had proved itself", moved)
	}
}

// record stores what a step carries, as the loop does before it takes the step.
func (w *world) record(progress *Progress) {
	if progress == nil {
		return
	}
	if w.Progress == nil {
		w.origin, w.grown, w.dropped = w.live(), 0, 0
		if w.goal.Size.Autoscaling && !slices.ContainsFunc(w.Members, func(m Member) bool { return m.Outdated && m.State != Leaving }) {
			w.dropped = w.count(Failed)
		}
	}
	fewest, most := w.origin-w.dropped, max(w.origin, w.goal.Size.Target(w.origin))+w.grown
	if progress.Start < min(fewest, w.goal.Size.Target(fewest)) || progress.Start > most {
		w.Fatalf("recorded %d for a pool that began with %d and grew by %d", progress.Start, w.origin, w.grown)
	}
	w.Progress = progress
}

// step takes the next step, and reports whether the pool is done.
func (w *world) step() (done bool) {
	step := Next(w.Observed, w.goal)
	w.record(step.Progress)
	switch step.Action {
	case Record:
	case Add, Remove:
		w.take(step)
	case AwaitReady, AwaitGone:
		if !w.advance() {
			w.Fatalf("waits for nothing: %+v in %+v", step, w.Members)
		}
	case Broken:
		w.restart()
	case Finish:
		if count := w.goal.Size.Target(w.origin - w.dropped); w.count(Ready) < count {
			w.Fatalf("finished with %d ready of %d", w.count(Ready), count)
		}
		w.Progress = nil
	case Done:
		if slices.ContainsFunc(w.Members, func(m Member) bool { return m.Outdated }) || w.live() != w.goal.Size.Target(w.live()) {
			w.Fatalf("done with %+v", w.Members)
		}
		return true
	default:
		w.Fatalf("unexpected step %+v", step)
	}
	return false
}

// runToEnd calls before ahead of each step.
func (w *world) runToEnd(before func()) {
	for range 2000 {
		before()
		if w.step() {
			return
		}
	}
	w.Fatal("the rollout does not end")
}

func drawPolicy(t *rapid.T) Policy {
	limit := rapid.OneOf(
		rapid.Map(rapid.IntRange(0, 4), func(n int) Limit { return Limit{Value: n} }),
		rapid.Map(rapid.IntRange(0, 100), func(n int) Limit { return Limit{Value: n, Percent: true} }))
	policy := Policy{Strategy: Rolling, MaxSurge: limit.Draw(t, "surge"), MaxUnavailable: limit.Draw(t, "unavailable")}
	if len(policy.CheckRoom(1)) > 0 {
		policy.MaxUnavailable = Limit{Value: 1}
	}
	return policy
}

func TestEveryRolloutKeepsItsLimitsAndEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		low := rapid.IntRange(0, 10).Draw(t, "low")
		high := low + rapid.IntRange(0, 10).Draw(t, "span")
		size := rapid.SampledFrom([]Size{{}, Fixed(low), {Autoscaling: true, Min: &low, Max: &high}}).Draw(t, "size")
		w := &world{T: t, goal: Goal{Size: size, Intent: Intent{Policy: drawPolicy(t)}}, mischief: rapid.IntRange(0, 6).Draw(t, "mischief")}
		calm := w.mischief == 0
		states := rapid.SampledFrom([]State{Ready, Ready, Ready, Ready, Pending, Failed})
		for range rapid.IntRange(0, 14).Draw(t, "members") {
			w.add(states.Draw(t, "state"), rapid.IntRange(0, 5).Draw(t, "current") < 5)
		}
		w.restart()
		initial := w.live()

		w.runToEnd(func() {
			if w.misbehaves() {
				w.interfere()
			}
		})
		if calm && w.live() != size.Target(initial-w.dropped) {
			t.Fatalf("done with %+v, from %d members", w.Members, initial)
		}
	})
}

func TestARolloutThatStopsAndGoesToAThirdMachineEndsAtItsStart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start := rapid.IntRange(1, 12).Draw(t, "start")
		size := rapid.SampledFrom([]Size{{}, Fixed(start), {Autoscaling: true, Min: new(1), Max: new(40)}}).Draw(t, "size")
		// The only mischief here is that new members fail.
		w := &world{T: t, goal: Goal{Size: size, Intent: Intent{Policy: drawPolicy(t)}}, mischief: rapid.IntRange(0, 3).Draw(t, "failures")}
		for range start {
			w.add(Ready, true)
		}
		w.restart()
		surge, _ := w.goal.Policy.Limits(start)
		checkPeak := func() {
			if len(w.Members) > start+surge {
				t.Fatalf("%d members, over %d plus %d", len(w.Members), start, surge)
			}
		}

		for range rapid.IntRange(1, 3).Draw(t, "stops") {
			for range rapid.IntRange(1, 4*start).Draw(t, "steps") {
				w.step()
				checkPeak()
			}
			if rapid.Bool().Draw(t, "dies between the record and the step") {
				w.record(Next(w.Observed, w.goal).Progress)
			}
			w.changeMachine()
		}
		w.runToEnd(checkPeak)
		if w.live() != start || w.count(Ready) != start {
			t.Fatalf("ended with %+v, from %d members", w.Members, start)
		}
	})
}
