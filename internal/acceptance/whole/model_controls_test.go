package whole_test

import (
	"fmt"

	"pgregory.net/rapid"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

// pause leaves a rollout paused, from where the next event goes on, goes back or goes elsewhere.
func (h *history) pause(at int) {
	h.applyCleanly()
	h.editMachine()
	h.wish.controls = fmt.Sprintf(", pause_at = %d", at)
	h.applyCleanly()
	h.w.Settle()
	h.w.ExpectEmptyPlan()
	if replaced := len(h.cloud.Members().Of(h.wish.machine)); replaced != min(at, h.count.low) {
		h.t.Fatalf("pause_at = %d has replaced %d of %d members", at, replaced, h.count.low)
	}
	h.unfinished = at < h.count.low
	h.wish.controls = ""
}

// failAndRollBack must end on one machine: the old one, or the new one if too few members were made for any to fail.
func (h *history) failAndRollBack() {
	h.applyCleanly()
	earlier := h.wish.machine
	h.editMachine()
	h.wish.controls = `, on_failure = "rollback"`
	h.cloud.SetBoot(h.wish.machine, poolkind.Fails, rapid.IntRange(0, 2).Draw(h.t, "members that boot"))
	result := h.apply()
	h.cloud.SetBoot(h.wish.machine, poolkind.Boots, 0)
	if result.Failed {
		result.ExpectError("was then rolled back")
		h.wish.machine = earlier
	}
	h.wish.controls = ""
	h.expectConfiguredMembers()
}
