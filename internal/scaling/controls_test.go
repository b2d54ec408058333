package scaling

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// fleet is a pool of healthy members that a series of applies takes from machine to machine.
type fleet struct {
	*rapid.T
	Observed
	count, made int
	now         time.Time
	// zones are those of the last finished apply, and place judges the members by their zones before each step.
	zones []string
	place func()
}

func newFleet(t *rapid.T) *fleet {
	f := &fleet{T: t, count: rapid.IntRange(1, 10).Draw(t, "count"), now: time.Unix(1e9, 0)}
	f.add(f.count, "a", Ready)
	return f
}

func (f *fleet) add(n int, machine string, state State) {
	for range n {
		f.made++
		f.Members = append(f.Members, Member{ID: fmt.Sprint(f.made), Machine: machine, State: state, CreatedAt: time.Unix(int64(f.made), 0)})
	}
}

func (f *fleet) edit(members []Member, change func(*Member)) {
	for i, m := range f.Members {
		if slices.ContainsFunc(members, func(chosen Member) bool { return chosen.ID == m.ID }) {
			change(&f.Members[i])
		}
	}
}

// serving counts the members that may run pods, of any machine or of one.
func (f *fleet) serving(machine string) int {
	return pick.Count(f.Members, func(m Member) bool { return m.State == Ready && !m.Drained && (machine == "" || m.Machine == machine) })
}

func (f *fleet) drawGoal(strategy Strategy) Goal {
	size := rapid.SampledFrom([]Size{{}, Fixed(f.count), {Autoscaling: true, Min: new(1), Max: new(40)}}).Draw(f.T, "size")
	return Goal{Size: size, Intent: Intent{Policy: Policy{Strategy: strategy, MaxSurge: Limit{Value: rapid.IntRange(1, 4).Draw(f.T, "surge")}, SoakTime: time.Hour}}}
}

const untilItEnds = 1000

// apply takes at most so many steps, and returns the last one's action.
func (f *fleet) apply(machine string, goal Goal, steps int) (last Action) {
	goal.RefreshedAt, f.Ordered = f.now, 0
	for i := range f.Members {
		m := &f.Members[i]
		m.Outdated, m.Inherited, m.Removed = m.Machine != machine, true, false
		m.Drained = m.Drained && m.Outdated // going back uncordons
	}
	for range steps {
		if f.place != nil {
			f.place()
		}
		step := Next(f.Observed, goal)
		f.record(step.Progress)
		f.take(step, machine)
		if f.serving("") < f.count {
			f.Fatalf("%+v leaves %d of %d serving: %+v", step, f.serving(""), f.count, f.Members)
		}
		if len(f.Members) > 2*f.count+4 {
			f.Fatalf("%d members for a count of %d", len(f.Members), f.count)
		}
		last = step.Action
		if last == Hold || last == Done {
			return last
		}
	}
	if steps == untilItEnds {
		f.Fatalf("the apply does not end: %+v, %+v", f.Progress, f.Members)
	}
	return last
}

func (f *fleet) record(progress *Progress) {
	if progress == nil {
		return
	}
	if !f.Progress.In(progress.Status.Phase) {
		progress.Status.Since = f.now.UnixMilli()
	}
	f.Progress = progress
}

func (f *fleet) take(step Step, machine string) {
	switch step.Action {
	case Add:
		f.add(step.Count, machine, Pending)
		f.edit(f.Members[len(f.Members)-step.Count:], func(m *Member) { m.Zone = step.Zone })
		f.Ordered = Live(f.Members)
	case Remove:
		f.edit(step.Members, func(m *Member) { m.State, m.Removed = Leaving, true })
	case Drain:
		f.edit(step.Members, func(m *Member) { m.Drained = true })
	case AwaitReady:
		f.edit(step.Members[:1], func(m *Member) { m.State = Ready })
	case AwaitGone:
		f.Members = slices.DeleteFunc(f.Members, func(m Member) bool { return m.ID == step.Members[0].ID })
	case Finish:
		f.Progress = nil
	case Broken, NoRoom, TryPod:
		f.Fatalf("unexpected step %+v", step)
	}
}

func (f *fleet) expectOnly(machine string) {
	if len(f.Members) != f.count || f.serving(machine) != f.count || f.Progress != nil {
		f.Fatalf("want %d members of %s; got %+v, %+v", f.count, machine, f.Members, f.Progress)
	}
}

func TestAPauseHoldsExactlyItsCountAndThenRests(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFleet(t)
		goal := f.drawGoal(rapid.SampledFrom([]Strategy{Rolling, BlueGreen}).Draw(t, "strategy"))
		for pauseAt := rapid.IntRange(0, 3).Draw(t, "first"); pauseAt < f.count; pauseAt += rapid.IntRange(1, 3).Draw(t, "more") {
			goal.Policy.PauseAt = &Limit{Value: pauseAt}
			f.apply("b", goal, untilItEnds)
			if !f.Progress.In(Paused) || f.serving("b") != pauseAt || f.serving("a") != f.count-pauseAt {
				t.Fatalf("pause_at = %d gives %+v, %+v", pauseAt, f.Progress, f.Members)
			}
			if f.apply("b", goal, 1) != Hold {
				t.Fatalf("the pause does not rest: %+v", f.Members)
			}
		}
	})
}

func TestUndoingASoakMakesNoMachine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFleet(t)
		goal := f.drawGoal(BlueGreen)
		f.apply("b", goal, untilItEnds)
		if !f.Progress.In(Soaking) || f.serving("b") != f.count || len(f.Members) != 2*f.count {
			t.Fatalf("no soak: %+v, %+v", f.Progress, f.Members)
		}
		f.apply("a", goal, untilItEnds)
		f.expectOnly("a")
		if f.made != 2*f.count {
			t.Fatalf("%d machines were made for a count of %d", f.made, f.count)
		}
	})
}

func TestAfterKillsInAnyPhaseThePoolEndsAsConfigured(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFleet(t)
		goal := f.drawGoal(Rolling)
		draw := func() string {
			goal.Policy.Strategy = rapid.SampledFrom([]Strategy{Rolling, BlueGreen}).Draw(t, "strategy")
			return rapid.SampledFrom([]string{"a", "b", "b", "c"}).Draw(t, "machine")
		}
		for range rapid.IntRange(1, 4).Draw(t, "applies") {
			goal.Policy.PauseAt = rapid.SampledFrom([]*Limit{nil, {Value: 0}, {Value: 1}, {Value: 50, Percent: true}}).Draw(t, "pause_at")
			f.OutOfTime = rapid.IntRange(0, 4).Draw(t, "time") == 0
			f.apply(draw(), goal, rapid.IntRange(1, 40).Draw(t, "steps"))
			f.now = f.now.Add(time.Duration(rapid.IntRange(0, 90).Draw(t, "minutes")) * time.Minute)
		}
		goal.Policy.PauseAt, f.OutOfTime = nil, false
		machine := draw()
		f.apply(machine, goal, untilItEnds)
		f.now = f.now.Add(time.Hour)
		// What a killed apply told to leave goes by itself.
		f.Members = slices.DeleteFunc(f.Members, func(m Member) bool { return m.State == Leaving })
		f.apply(machine, goal, untilItEnds)
		f.expectOnly(machine)
	})
}
