package whole_test

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

// objects lists what carries the provider's marks, without the clones: servers for kops, and pools for the other kinds.
func (h *history) objects() []string {
	if h.kind == poolkind.Kops {
		return h.cloud.Members().IDs()
	}
	var ids []string
	for _, group := range h.cloud.Groups() {
		ids = append(ids, group.ID)
	}
	return ids
}

// markedObjects keeps the objects that still have their owner token, and whose create has finished.
func (h *history) markedObjects() []string {
	var marked []string
	objects := h.objects()
	for _, item := range h.w.Inventory() {
		tags := strings.Join(item.Tags, " ")
		if slices.Contains(objects, item.ID) && strings.Contains(tags, "kubepool-owner=") && !strings.Contains(tags, "kubepool-creating=") {
			marked = append(marked, item.ID)
		}
	}
	return marked
}

// actOnOneOf does nothing if there are no IDs. The choice is drawn as a position, so that it replays.
func (h *history) actOnOneOf(ids []string, act func(id string)) {
	if len(ids) > 0 {
		act(ids[rapid.IntRange(0, len(ids)-1).Draw(h.t, "which")])
		h.w.Settle()
	}
}

func (h *history) rename() {
	h.ensureManaged()
	h.actOnOneOf(h.objects(), func(id string) {
		h.cloud.Rename(id, "renamed-"+id[:8])
		h.renamed = true
	})
}

// clone copies only what is marked. A copy of anything else cannot be told from what another tool made for the group.
func (h *history) clone() {
	h.w.Settle()
	h.actOnOneOf(h.markedObjects(), func(id string) {
		// But for the first, these have the shape of the names that some release gives.
		shapes := []string{"experiment-%d", "web-snapsho%d", "web-0000%d", "web-deadbee%d", "web-012345678%d", "db-0000%d"}
		name := fmt.Sprintf(rapid.SampledFrom(shapes).Draw(h.t, "name"), len(h.cloud.clones)%10)
		h.cloud.clones = append(h.cloud.clones, h.cloud.Clone(id, name))
	})
}

func (h *history) untag() {
	h.w.Settle()
	h.actOnOneOf(h.objects(), func(id string) {
		h.cloud.Untag(id)
		if h.unfinished {
			// The marks held the count that the rollout started from.
			h.noteOutsideChange()
			h.boundsApplied = false
		}
	})
}

// stopAndRoll stops a member and then replaces it, since only a kops group would start it again.
func (h *history) stopAndRoll() {
	h.w.Settle()
	h.editMachine()
	ready := h.cloud.Members().In(poolkind.Ready)
	h.actOnOneOf(ready.Without(ready.Of(h.wish.machine)).IDs(), h.cloud.Stop)
	h.applyCleanly()
}
