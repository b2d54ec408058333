// Package whole_test holds the tests that span all pool kinds.
package whole_test

import (
	"flag"
	"os"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
)

func TestMain(m *testing.M) {
	// A fixed sample, which is small outside the full sweep. The command line can ask for another.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "3")
	if os.Getenv("KUBEPOOL_SWEEP") == "all" {
		_ = flag.Set("rapid.checks", "50")
	}
	_ = flag.Set("rapid.shrinktime", "1s")
	m.Run()
}

// Every apply of a random history keeps its limits after each request, whatever a second actor does.
// Whatever went before, a clean apply gives what is configured and an empty plan, and a destroy
// leaves only what is not ours, with a warning that names it.
func TestSweepAnyHistoryKeepsItsLimitsAndEndsInTheConfiguration(t *testing.T) {
	t.Parallel()
	for _, kind := range poolkind.All {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			rapid.Check(t, func(r *rapid.T) {
				w := acctest.New(reporter{TB: t, to: r})
				drawModes(r, w, kind)
				h := &history{t: r, w: w, kind: kind, cloud: &ownCloud{Cloud: kind.Cloud(w)}, wish: drawWish(r)}
				h.applyCleanly()
				for range 4 {
					h.drawEvent()
					h.drawSecondActor()
				}
				w.Settle() // A refresh cannot be blamed for what the lists do not show yet.
				if rapid.SampledFrom([]string{"apply", "apply", "apply", "destroy at once"}).Draw(r, "ending") == "apply" {
					h.applyCleanly()
					w.Settle()
					w.ExpectEmptyPlan()
					h.expectConfiguredMembers()
				}
				h.destroy()
			})
		})
	}
}

// history is one run of the model: a pool, and what the model knows of it.
type history struct {
	t     *rapid.T
	w     *acctest.Workspace
	kind  *poolkind.Kind
	cloud *ownCloud
	wish  wish

	// count holds the counts that the pool may rightly have, without its surge. It is a
	// single number unless a resize stopped half way or something else resized the pool.
	count span
	// unfinished says that the last apply failed.
	unfinished bool
	// boundsApplied says that an apply has succeeded with the present size rule, and that nothing was deleted since.
	boundsApplied bool

	// backups holds the state file after each apply that succeeded.
	backups []backup
	// staleState says that the state is from before the pool was last created, so it may be unable to claim the pool.
	staleState bool
	// renamed says that a person has renamed something since the last apply that succeeded.
	renamed bool
}

func (h *history) drawEvent() {
	events := []string{"failed boot", "refused removal", "fault", "fault", "edit", "autoscaler", "deletion", "pause", "rollback"}
	switch rapid.SampledFrom(events).Draw(h.t, "event") {
	case "failed boot":
		h.edit()
		h.cloud.SetBoot(h.wish.machine, poolkind.Fails, rapid.IntRange(0, 2).Draw(h.t, "members that boot"))
		h.apply()
		h.cloud.SetBoot(h.wish.machine, poolkind.Boots, 0)
		h.expectServingBounds()
	case "refused removal":
		h.edit()
		h.cloud.RefuseRemovals(rapid.IntRange(0, 2).Draw(h.t, "removals that succeed"))
		h.apply()
		h.w.ClearFaults()
		h.expectServingBounds()
	case "fault":
		h.edit()
		h.w.AddFault(drawFault(h.t))
		h.apply()
		h.w.ClearFaults()
	case "edit":
		h.edit()
		h.applyCleanly()
	case "pause":
		h.pause(rapid.IntRange(0, 2).Draw(h.t, "pause_at"))
	case "rollback":
		h.failAndRollBack()
	case "autoscaler":
		h.autoscale(rapid.IntRange(1, 6).Draw(h.t, "to"))
		h.noteOutsideChange()
	case "deletion":
		h.deleteOutside()
		h.noteOutsideChange()
		h.boundsApplied = false
	}
}

// edit mostly changes only the machine, so that a rollout that stopped is often sent to a third one.
func (h *history) edit() {
	if rapid.IntRange(0, 2).Draw(h.t, "edit") < 2 {
		h.editMachine()
		return
	}
	before := h.wish
	h.wish = drawWish(h.t)
	h.boundsApplied = h.boundsApplied && h.wish.size == before.size
}

func (h *history) editMachine() {
	h.wish.machine = (h.wish.machine + poolkind.Machine(rapid.IntRange(1, 2).Draw(h.t, "machines onward"))) % 3
}

// autoscale ignores errors, because the pool may be gone or may not autoscale.
func (h *history) autoscale(size int) {
	switch h.kind {
	case poolkind.Kapsule:
		for _, group := range h.cloud.Groups() {
			_ = h.w.Kapsule.StartAutoscale(group.ID, size)
		}
	case poolkind.Kops:
		// No autoscaler resizes a kops group, so one of its servers is stopped instead.
		members := h.cloud.Members()
		if len(members) > 0 {
			h.w.Must(h.w.Instance.SetState(members[0].ID, instance.Stopped))
		}
	default:
		for _, group := range h.cloud.Groups() {
			_ = h.w.Exoscale.Resize(group.ID, size)
		}
	}
}

func (h *history) deleteOutside() {
	groups := h.cloud.Groups()
	members := h.cloud.Members()
	switch {
	case h.kind == poolkind.Kops && len(members) > 0:
		h.w.Must(h.w.Instance.DeleteServer(members[0].ID))
	case h.kind == poolkind.Kapsule && len(groups) > 0:
		h.w.Must(h.w.Kapsule.DeletePool(groups[0].ID))
	case len(groups) > 0:
		h.w.Must(h.w.Exoscale.DeletePool(groups[0].ID))
	}
}

// noteOutsideChange widens the count, since the provider may follow the change or, for a fixed size, undo it.
func (h *history) noteOutsideChange() {
	live := h.liveCount()
	h.count = span{min(h.count.low, live), max(h.count.high, live, 1)}
	if h.unfinished {
		// The change may have taken the surge, the old members or the record of the starting count.
		h.count = span{0, h.count.high + live}
	}
}

// liveCount includes the members that the cloud has been asked for and has not made yet.
func (h *history) liveCount() int {
	if h.kind == poolkind.Kops {
		return len(h.cloud.Members())
	}
	count := 0
	for _, group := range h.cloud.Groups() {
		count += group.Size
	}
	return count
}

func (h *history) config() string { return h.kind.Write(h.wish.config(h.kind)) }

// apply may fail, but must keep the limits.
func (h *history) apply() *acctest.Result {
	return h.applyBy(func() *acctest.Result { return h.w.TryApply() })
}

// applyBy is apply for a function that runs the command in its own way.
func (h *history) applyBy(run func() *acctest.Result) *acctest.Result {
	h.w.Config(h.config())
	if len(h.w.Instances()) == 0 || h.tainted() {
		h.count = span{0, max(h.count.high, 1)}
	}
	var result *acctest.Result
	h.within(h.limits(), func() { result = run() })
	if result.ProviderBug() {
		h.t.Fatal(result)
	}
	if result.Failed {
		h.noteUnfinishedApply()
	} else {
		h.noteFinishedApply()
	}
	return result
}

func (h *history) within(l limits, run func()) {
	stop := h.w.Watch(l.check)
	run()
	err := stop()
	if err != nil {
		for _, call := range h.w.Log().Writes() {
			h.t.Log(call.Seq, call.Method, call.Path, call.Status, call.Body)
		}
		h.t.Fatalf("%v\nwhile applying %+v to a count of %v", err, h.wish, h.count)
	}
}

func (h *history) noteUnfinishedApply() {
	target := h.wish.size.target(h.count)
	h.count = span{min(h.count.low, target.low), max(h.count.high, target.high)}
	h.unfinished = true
}

func (h *history) noteFinishedApply() {
	target := h.wish.size.target(h.count)
	live := len(h.cloud.Members().In(poolkind.Starting, poolkind.Ready, poolkind.Failed))
	if live < target.low || live > target.high {
		h.t.Fatalf("the apply of %+v to a count of %v ended with %d members, want %v", h.wish, h.count, live, target)
	}
	h.count = span{live, live}
	h.boundsApplied = true
	h.unfinished, h.staleState, h.renamed = false, false, false
	h.backUpState()
}

// applyCleanly must succeed. Only a stale state may first stop with the import command, which is then followed.
func (h *history) applyCleanly() {
	result := h.apply()
	if h.staleState && result.Has("error", "terraform import") {
		h.importAs(importCommand.FindStringSubmatch(result.String())[1])
		result = h.apply()
	}
	result.ExpectSuccess()
}

func (h *history) address() string { return h.kind.Address(poolkind.DefaultName) }

func (h *history) tainted() bool {
	return h.w.Instances()[h.address()].Tainted
}

func (h *history) expectConfiguredMembers() {
	members := h.cloud.Members()
	good := members.In(poolkind.Ready).Of(h.wish.machine)
	if len(good) != len(members) || len(members) != h.count.low {
		h.t.Fatalf("the cloud has %+v, want %d ready members for %+v", members, h.count.low, h.wish)
	}
	if len(h.cloud.Groups()) > 1 {
		h.t.Fatalf("the cloud has the pools %+v, want one", h.cloud.Groups())
	}
}

// reporter sends a workspace's failures to rapid, which prints the history that led to them.
type reporter struct {
	testing.TB
	to *rapid.T
}

func (r reporter) Errorf(format string, args ...any) { r.to.Errorf(format, args...) }
func (r reporter) Fatalf(format string, args ...any) { r.to.Fatalf(format, args...) }
func (r reporter) Fatal(args ...any)                 { r.to.Fatal(args...) }
