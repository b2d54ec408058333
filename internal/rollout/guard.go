package rollout

import (
	"fmt"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

const (
	// lagPolls is how many polls a list may take to show what the cloud already knows.
	lagPolls = 30
	// unlistedPolls is five minutes of adaptive polling. A new member can take well over a minute to be listed.
	unlistedPolls = 180
	// maxRepeats bounds how often a step that changes nothing is tried.
	maxRepeats = 3
	// maxRefills bounds a shrink's race with an autoscaler.
	maxRefills = 10
)

// guard keeps the loop from acting on a lagging list, and from fighting for ever with something else that resizes the pool.
type guard struct {
	// lastWrite describes the last step and the pool before it, to notice a step with no effect.
	lastWrite           string
	sinceWrite, repeats int
	unlistedFor         int
	// settledAt is the count that this run has created the pool at or shrunk it to.
	settledAt *int
	refills   int
}

// holdBack returns what to wait for if a lagging list may have provoked the step.
func (g *guard) holdBack(what string, step scaling.Step, leaving, members []scaling.Member) (pending string, err error) {
	if g.awaitsUnlisted(leaving, members) {
		return "the members of " + what + " to match its size", nil
	}
	write := fmt.Sprint(step.Action, step.Count, names(leaving))
	for _, m := range members {
		write += " " + m.ID
	}
	if write != g.lastWrite {
		g.lastWrite, g.sinceWrite, g.repeats = write, 0, 0
		return "", nil
	}
	g.sinceWrite++
	if g.sinceWrite < lagPolls {
		return "the last change to " + what + " to show", nil
	}
	g.sinceWrite = 0
	g.repeats++
	if g.repeats >= maxRepeats {
		return "", fmt.Errorf("the cloud accepts changes to the size of %s, but they do not last; something else may be resizing it, so check cluster-autoscaler's bounds and any other apply", what)
	}
	return "", nil
}

// awaitsUnlisted delays the removal of members that have no identity. They can only be removed by number, which
// would take a serving one undrained if the list is merely late, or if the size has yet to drop for one that is leaving.
func (g *guard) awaitsUnlisted(victims, members []scaling.Member) bool {
	patience := 0
	for _, m := range victims {
		switch {
		case m.Unlisted && m.State == scaling.Failed:
			patience = max(patience, lagPolls)
		case m.Unlisted:
			patience = unlistedPolls
		}
	}
	if patience == 0 || scaling.Live(members) < len(members) {
		g.unlistedFor = 0
	}
	g.unlistedFor++
	return g.unlistedFor < patience
}

// noteNoWrite follows a step that was let through and then asked nothing of the cloud, so that there is no effect to wait for.
func (g *guard) noteNoWrite() { g.lastWrite = "" }

func (g *guard) noteGrowth(to int, creating bool) {
	g.settledAt = nil
	if creating {
		g.settledAt = &to
	}
}

// isRefilled reports a pool that something else has grown since this run created or shrank it.
func (g *guard) isRefilled(members []scaling.Member) bool {
	spared := slices.ContainsFunc(members, func(m scaling.Member) bool { return m.Removed && m.State != scaling.Leaving })
	return g.settledAt != nil && scaling.Live(members) > *g.settledAt && !spared
}

// noteShrink records that n members are to be removed, and returns how often the pool has been refilled so far.
func (g *guard) noteShrink(members []scaling.Member, n int) int {
	if g.isRefilled(members) {
		g.refills++
	}
	g.settledAt = new(scaling.Live(members) - n)
	return g.refills
}
