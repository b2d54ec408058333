package whole_test

import (
	"maps"
	"slices"

	"pgregory.net/rapid"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// drawSecondActor lets someone else act: another run, a person with the state file, or a person at the console.
func (h *history) drawSecondActor() {
	acts := map[string]func(){
		"overlapping run": h.overlapWithAnOlderRun,
		"copy of state":   h.applyFromACopyOfState,
		"older state":     h.restoreOlderState,
		"import":          h.forgetAndImport,
		"rename":          h.rename,
		"clone":           h.clone,
		"stop":            h.stopAndRoll,
		"untag":           h.untag,
		"nobody":          func() {},
	}
	acts[rapid.SampledFrom(slices.Sorted(maps.Keys(acts))).Draw(h.t, "second actor")]()
}

// ensureManaged applies if the state does not hold the pool, or if the pool has gone.
// Two runs that both create a pool are an exception in the reliability guide.
func (h *history) ensureManaged() {
	h.w.Settle()
	if len(h.w.Instances()) == 0 || h.tainted() || h.staleState || len(h.objects()) == 0 {
		h.applyCleanly()
		h.w.Settle()
	}
}

// copyOfState returns a folder with the present state and configuration, and a provider process of its own.
func (h *history) copyOfState() *acctest.Workspace {
	other := h.w.Sibling().Separate().Config(h.config())
	other.RestoreState(h.w.BackUpState())
	return other
}

// applyFromACopyOfState applies an edit elsewhere, so that our own state does not hear of it.
func (h *history) applyFromACopyOfState() {
	h.ensureManaged()
	ours := backup{state: h.w.BackUpState(), count: h.count}
	h.edit()
	home := h.w
	h.w = h.copyOfState()
	h.applyCleanly()
	h.w = home
	h.restore(ours)
}

// overlapWithAnOlderRun holds up another run in its rollout, and applies a different machine meanwhile.
// The older run goes on either while ours is under way, or after it has ended.
func (h *history) overlapWithAnOlderRun() {
	h.ensureManaged()
	h.editMachine()
	olderWrites := rapid.IntRange(1, 8).Draw(h.t, "writes before the older run is held")
	newerWrites := rapid.SampledFrom([]int{2, 4, 1000}).Draw(h.t, "writes before the older run goes on")
	hasWritten := func(n int) bool { return len(h.w.Log().Writes()) >= n }

	older := h.copyOfState()
	// It is held at a read, since no check can guard against a write that is already on its way.
	pause := older.PauseAt(func(call core.Call) bool { return !call.IsWrite() && hasWritten(olderWrites) })
	defer pause.Resume()
	h.w.ResetLog()
	var olderRun *acctest.Command
	h.within(h.limits(), func() {
		olderRun = older.StartApply()
		if !olderRun.Reaches(pause) {
			olderRun.Wait().ExpectSuccess()
		}
	})
	h.noteUnfinishedApply()
	// While the older run is held, the lists catch up with what it has made.
	h.w.Advance(core.DefaultListLag)

	h.editMachine()
	h.w.ResetLog()
	remove := h.w.After(func(core.Call) {
		if hasWritten(newerWrites) {
			pause.Resume()
		}
	})
	defer remove()
	h.applyBy(func() *acctest.Result {
		ours := h.w.TryApply()
		pause.Resume()
		theirs := olderRun.Wait()
		// A run that was held at its very end may find only that its Kapsule pool has been replaced.
		if theirs.Failed && (h.kind != poolkind.Kapsule || !theirs.Has("error", "deleted or taken over during the apply")) {
			theirs.ExpectError("A newer run has taken over")
		}
		return ours
	}).ExpectSuccess()
}
