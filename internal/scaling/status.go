package scaling

import (
	"cmp"
	"fmt"
	"time"
)

// Phase is where a rollout stands.
type Phase string

// The phases. They are a stored format.
const (
	NoRollout Phase = "none"
	Running   Phase = "running"
	// Paused waits for rollout.pause_at to be raised or removed.
	Paused Phase = "paused"
	// Soaking keeps the drained old members until rollout.soak_time has passed.
	Soaking Phase = "soaking"
	// Stopped follows a failure.
	Stopped Phase = "stopped"
	// Deferred follows an apply that had no time for another batch. Users see it as Stopped.
	Deferred Phase = "deferred"
)

// Activity is the kind of step that a rollout is taking. The values are a stored format.
type Activity string

// The activities.
const (
	Adding   Activity = "adding"
	Trying   Activity = "canary"
	Checking Activity = "checking"
	Draining Activity = "draining"
	Removing Activity = "removing"
	Settling Activity = "settling"
)

var activities = map[Activity]string{
	Adding: "adding members and waiting for them to be ready", Trying: "trying a canary pod on the new members", Checking: "waiting for rollout.checks to pass",
	Draining: "moving the pods of old members", Removing: "removing drained members", Settling: "waiting for moved pods to be ready",
}

// A running rollout shows that it is alive at every Heartbeat. One that has been silent for longer than MaxSilence was killed.
const (
	Heartbeat  = 2 * time.Minute
	MaxSilence = 15 * time.Minute
)

// Status is the part of a rollout's progress that is meant for people.
type Status struct {
	// Phase is empty in the marks of release 0.1.
	Phase Phase `json:"phase"`
	// Since is when the phase began, and Seen is when the rollout last wrote its marks. Both are Unix milliseconds on our own clock.
	Since int64 `json:"since"`
	Seen  int64 `json:"seen"`
	// Replaced of Total members have the new machine, and have taken over from an old one.
	Replaced int `json:"replaced"`
	Total    int `json:"total"`
	// Target is the machine type that the rollout leads to.
	Target string `json:"target"`
	// Activity is empty if it is not known.
	Activity Activity `json:"activity,omitempty"`
}

// Rests reports a rollout that was told to wait. No work is unfinished meanwhile.
func (p *Progress) Rests() bool {
	return p != nil && (p.Status.Phase == Paused || p.Status.Phase == Soaking)
}

// Unfinished reports a rollout that the next apply has to take up.
func (p *Progress) Unfinished() bool { return p != nil && !p.Rests() }

// Kept returns how many drained members a paused or soaking rollout keeps. They are no part of the pool's count.
func (p *Progress) Kept() int {
	if !p.Rests() {
		return 0
	}
	return p.surgeOr(0)
}

// In reports whether there is a rollout in the phase.
func (p *Progress) In(phase Phase) bool { return p != nil && p.Status.Phase == phase }

// Report returns the phase that users see, and a sentence about it. The progress may be nil.
func (p *Progress) Report(now time.Time) (phase Phase, message string) {
	if p == nil {
		return NoRollout, ""
	}
	status := p.Status
	done := fmt.Sprintf("%d of %d members replaced", status.Replaced, status.Total)
	if doing := activities[status.Activity]; doing != "" && !p.Rests() && status.Phase != Deferred {
		done += ", while " + doing
	}
	switch silence := now.Sub(time.UnixMilli(status.Seen)); {
	case status.Phase == Running && silence > MaxSilence:
		return Stopped, fmt.Sprintf("The apply was probably killed, with %s. It has not been heard from since %s. Apply again to go on.",
			done, FormatTime(time.UnixMilli(status.Seen)))
	case status.Phase == Running:
		return Running, fmt.Sprintf("An apply is %s, with %d of %d members replaced.", cmp.Or(activities[status.Activity], "at work"), status.Replaced, status.Total)
	case status.Phase == Paused:
		return Paused, fmt.Sprintf("Paused with %s. Raise or remove rollout.pause_at to go on, or restore the earlier configuration to go back.", done)
	case status.Phase == Soaking:
		return Soaking, "All pods have moved, and the old members are kept. The first apply after rollout.soak_time removes them."
	case status.Phase == Deferred:
		return Stopped, fmt.Sprintf("The apply reached max_rollout_time with %s. Apply again to go on.", done)
	case status.Phase == Stopped:
		return Stopped, fmt.Sprintf("The apply failed or was interrupted, with %s. Apply again to go on, or restore the earlier configuration to go back.", done)
	}
	return Stopped, "An apply left this rollout unfinished. Apply again to go on."
}

// FormatTime is how messages and attributes give a time.
func FormatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }
