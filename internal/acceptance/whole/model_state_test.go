package whole_test

import (
	"regexp"

	"pgregory.net/rapid"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

var importCommand = regexp.MustCompile(`terraform import \S+ (\S+)`)

// backup is a state file, and the counts that the pool could rightly have when it was taken.
type backup struct {
	state string
	count span
}

func (h *history) backUpState() {
	h.backups = append(h.backups, backup{state: h.w.BackUpState(), count: h.count})
}

// restoreOlderState may first replace the pool, which gives it a token that no backup has.
func (h *history) restoreOlderState() {
	older := h.backups[rapid.IntRange(0, len(h.backups)-1).Draw(h.t, "backup")]
	// A state that has lost the pool's ID and token could not find it under another name.
	if h.renamed {
		h.applyCleanly()
	}
	h.ensureManaged()
	if rapid.Bool().Draw(h.t, "replaced since") {
		h.replace()
	}
	h.restore(older)
}

func (h *history) replace() {
	h.w.Run("taint", h.address()).ExpectSuccess()
	h.applyCleanly()
}

func (h *history) restore(older backup) {
	h.w.Settle()
	current := h.w.State(h.address())
	h.w.RestoreState(older.state)
	restored := h.w.State(h.address())
	// A Kapsule pool's ID changes with each rollout, and then only its marks tie it to an older state.
	lostTrack := restored.Get("id") != current.Get("id") && len(h.markedObjects()) == 0
	h.staleState = restored.Get("owner_id") != current.Get("owner_id") || lostTrack
	if h.kind == poolkind.Kops {
		// A kops group with no size is held at the count in its state.
		h.count = span{min(h.count.low, older.count.low), max(h.count.high, older.count.high)}
	}
	if h.staleState {
		// An empty kops group leaves nothing to find, so it may be created anew.
		h.count.high = max(h.count.high, 1)
	}
}

func (h *history) forgetAndImport() {
	h.w.Settle()
	objects := h.objects()
	if len(objects) == 0 {
		return
	}
	h.importAs(map[*poolkind.Kind]string{
		poolkind.Kapsule:      kapsule.ClusterRegion + "/" + kapsule.ClusterID + "/" + poolkind.DefaultName,
		poolkind.Kops:         h.kind.Zone + "/prod/" + poolkind.DefaultName,
		poolkind.SKS:          exoscale.ClusterID + "/" + objects[0] + "@" + h.kind.Zone,
		poolkind.InstancePool: objects[0] + "@" + h.kind.Zone,
	}[h.kind])
}

// importAs runs `state rm` and `import`, which must write nothing to the cloud.
func (h *history) importAs(id string) {
	if len(h.w.Instances()) > 0 {
		h.w.Run("state", "rm", h.address()).ExpectSuccess()
	}
	h.w.ResetLog()
	h.w.Run("import", h.address(), id).ExpectSuccess()
	h.w.ExpectNoWrites()
	h.staleState = false
	// The import takes the count that it finds, and knows nothing of the one in the lost state.
	live := h.liveCount()
	h.count = span{min(h.count.low, live), max(h.count.high, live)}
}
