package concurrent_test

import (
	"maps"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// rolloutStages are moments in the rollout of three small members to medium ones.
var rolloutStages = map[string]func(*pool) bool{
	"first_new_member_ordered": func(p *pool) bool { return len(p.members().Of(medium)) > 0 },
	"first_old_member_leaving": func(p *pool) bool { return len(p.ready().Of(small)) < 3 },
}

// pauseRollout starts a rollout to the medium machine, and holds it at its first read once it has reached the stage.
// A write that is held would land long after its checks, and no cloud has a conditional write to guard against that.
func (p *pool) pauseRollout(c poolkind.Config, reached func(*pool) bool) (*acctest.Command, *acctest.Pause) {
	p.t.Helper()
	pause := p.Separate().PauseAt(func(call core.Call) bool { return !call.IsWrite() && reached(p) })
	return p.configure(c.On(medium)).StartApply().WaitUntilPaused(pause), pause
}

func TestANewerRunTakesOverAndTheOlderOneStops(t *testing.T) {
	t.Parallel()
	for name, reached := range rolloutStages {
		t.Run(name, func(t *testing.T) {
			onKinds(t, poolkind.All, func(_ *testing.T, older *pool) {
				c := sized(3)
				older.configure(c).Apply()
				newer := older.copyOfState()
				stop := older.holdReadyFloor(3)

				olderRun, pause := older.pauseRollout(c, reached)
				newer.When(func() bool { return len(newer.members().Of(large)) > 0 }, pause.Resume)
				newerResult := newer.configure(c.On(large)).TryApply()
				pause.Resume()
				olderRun.Wait().ExpectError("A newer run has taken over")
				newerResult.ExpectSuccess()

				newer.expectSettled(3, large)
				stop()
				newer.expectDestroyLeavesNothing()
			})
		})
	}
}

func TestAnOlderRunThatWakesAfterTheNewerOneHasEndedChangesNothing(t *testing.T) {
	onKinds(t, poolkind.All, func(t *testing.T, older *pool) {
		c := sized(3)
		older.configure(c).Apply()
		newer := older.copyOfState()
		older.holdReadyFloor(3)

		olderRun, pause := older.pauseRollout(c, rolloutStages["first_old_member_leaving"])
		newer.configure(c.On(large)).Apply()
		finished := newer.ready()
		pause.Resume()
		olderRun.Wait().ExpectError("A newer run has taken over")

		acctest.Equal(t, "ready members", newer.ready(), finished)
		newer.expectSettled(3, large)
	})
}

// Which run wins is left to chance here, so only what must hold either way is checked.
func TestTwoRunsThatBeginTogetherKeepTheReadyFloor(t *testing.T) {
	onKinds(t, poolkind.All, func(t *testing.T, one *pool) {
		c := sized(3)
		one.configure(c).Apply()
		other := one.copyOfState()
		stop := one.holdReadyFloor(3)

		pauseOne, pauseOther := one.Separate().PauseAt(core.Call.IsWrite), other.PauseAt(core.Call.IsWrite)
		runOne, runOther := one.configure(c.On(medium)).StartApply(), other.configure(c.On(large)).StartApply()
		runOne.WaitUntilPaused(pauseOne)
		runOther.WaitUntilPaused(pauseOther)
		pauseOne.Resume()
		pauseOther.Resume()
		resultOne, resultOther := runOne.Wait(), runOther.Wait()

		winner, machine, stopped := one, medium, resultOther
		if resultOne.Failed {
			winner, machine, stopped = other, large, resultOne
		}
		if resultOne.Failed == resultOther.Failed {
			t.Fatalf("want exactly one run to stop;\n%s\n%s", resultOne, resultOther)
		}
		stopped.ExpectError("A newer run has taken over")
		winner.expectSettled(3, machine)
		stop()
		winner.expectDestroyLeavesNothing()
	})
}

func TestAKilledRunDoesNotBlockTheNextApply(t *testing.T) {
	t.Parallel()
	stages := maps.Clone(rolloutStages)
	stages["first_write"] = func(p *pool) bool { return len(p.Log().Writes()) > 0 }
	for name, reached := range stages {
		t.Run(name, func(t *testing.T) {
			onKinds(t, poolkind.All, func(t *testing.T, killed *pool) {
				c := sized(3)
				killed.configure(c).Apply()
				next := killed.copyOfState()
				killed.holdReadyFloor(3)
				killed.ResetLog()
				applyUntilKilled(t, killed.configure(c.On(medium)).Workspace, func() bool { return reached(killed) })

				killed.Settle()
				next.configure(c.On(large)).Apply()
				next.expectSettled(3, large)
			})
		})
	}
}
