package rollout

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

func minute(n int) time.Time { return time.Date(2026, 1, 1, 0, n, 0, 0, time.UTC) }

// newHistory starts an apply with a min_ready_time of 10 minutes and a ready_timeout of 20.
func newHistory(memory *Memory) *history {
	return &history{policy: scaling.Policy{MinReadyTime: 10 * time.Minute, ReadyTimeout: 20 * time.Minute}, memory: memory}
}

// lookAt shows the history a rollout with one outdated member and the given others. It returns the last one as judged.
func lookAt(h *history, at int, others ...scaling.Member) scaling.Member {
	old := scaling.Member{ID: "old", State: scaling.Ready, Outdated: true, CreatedAt: minute(-100)}
	seen := Observation{Members: append([]scaling.Member{old}, others...), Progress: &scaling.Progress{Start: 1}}
	members := h.annotate(seen, minute(at))
	return members[len(members)-1]
}

// orderedAtZero returns the history of an apply that has ordered one member at minute 0.
func orderedAtZero() *history {
	h := newHistory(&Memory{})
	lookAt(h, 0)
	h.noteOrdered(1, 0, minute(0))
	return h
}

// nextApply passes the memory through JSON, as private state does.
func nextApply(t *testing.T, h *history) *history {
	t.Helper()
	raw, err := json.Marshal(h.memory)
	if err != nil {
		t.Fatal(err)
	}
	memory := &Memory{}
	if err := json.Unmarshal(raw, memory); err != nil {
		t.Fatal(err)
	}
	return newHistory(memory)
}

func successor(state scaling.State) scaling.Member {
	return scaling.Member{ID: "new", State: state, CreatedAt: minute(0)}
}

func readySince(at int) scaling.Member {
	m := successor(scaling.Ready)
	m.ReadySince = minute(at)
	return m
}

func TestANewMemberIsTimedAcrossLooksAndApplies(t *testing.T) {
	type outcome string
	const waiting, serving, overdue outcome = "waiting", "serving", "overdue"
	type event int
	const (
		sameApply event = iota
		afterFailure
		// afterKill has lost the memory.
		afterKill
	)
	type look struct {
		event  event
		minute int
		member scaling.Member
		want   outcome
	}
	ready, pending := successor(scaling.Ready), successor(scaling.Pending)
	for name, looks := range map[string][]look{
		"min_ready_time runs from when it became ready": {
			{sameApply, 1, pending, waiting}, {sameApply, 5, ready, waiting},
			{sameApply, 14, ready, waiting}, {sameApply, 15, ready, serving},
		},
		"min_ready_time may end after ready_timeout": {
			{sameApply, 19, ready, waiting}, {sameApply, 25, ready, waiting}, {sameApply, 29, ready, serving},
		},
		"min_ready_time does not restart with an apply": {
			{sameApply, 5, ready, waiting}, {afterFailure, 12, ready, waiting}, {afterFailure, 15, ready, serving},
		},
		"a member that has proved itself stays proven": {
			{sameApply, 5, ready, waiting}, {sameApply, 15, ready, serving}, {afterFailure, 16, ready, serving},
		},
		"after a kill the cloud says since when it is ready": {
			{afterKill, 12, readySince(5), waiting}, {sameApply, 15, readySince(5), serving},
		},
		"after a kill with no word from the cloud the wait restarts": {
			{afterKill, 30, ready, waiting}, {sameApply, 40, ready, serving},
		},
		"time spent ready between applies counts": {
			{sameApply, 1, pending, waiting}, {afterFailure, 60, readySince(5), serving},
		},
		"ready_timeout runs from the order, not from the first sight": {
			{sameApply, 15, pending, waiting}, {sameApply, 21, pending, overdue},
		},
		"ready_timeout does not restart with an apply": {
			{sameApply, 1, pending, waiting}, {afterFailure, 19, pending, waiting}, {afterFailure, 21, pending, overdue},
		},
		"a flapping member is overdue at ready_timeout": {
			{sameApply, 2, ready, waiting}, {sameApply, 9, pending, waiting}, {sameApply, 10, ready, waiting},
			{sameApply, 18, pending, waiting}, {sameApply, 19, ready, waiting}, {sameApply, 21, pending, overdue},
		},
		"a proven member has ready_timeout to recover": {
			{sameApply, 5, ready, waiting}, {sameApply, 30, ready, serving},
			{sameApply, 31, pending, waiting}, {sameApply, 52, pending, overdue},
		},
		"a long drain does not use up the time to recover": {
			{sameApply, 5, ready, waiting}, {sameApply, 15, ready, serving},
			{sameApply, 40, pending, waiting}, {sameApply, 61, pending, overdue},
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := orderedAtZero()
			for _, l := range looks {
				switch l.event {
				case sameApply:
				case afterFailure:
					h = nextApply(t, h)
				case afterKill:
					h = newHistory(&Memory{})
				}
				m, got := lookAt(h, l.minute, l.member), waiting
				switch {
				case m.Overdue:
					got = overdue
				case m.State == scaling.Ready:
					got = serving
				}
				if got != l.want {
					t.Errorf("at minute %d the member is %s, want %s", l.minute, got, l.want)
				}
			}
		})
	}
}

func TestMinReadyTimeSparesMembersThatServedBeforeTheRollout(t *testing.T) {
	kept := successor(scaling.Ready)
	h := newHistory(&Memory{})
	h.annotate(Observation{Members: []scaling.Member{kept}}, minute(1))
	if got := lookAt(h, 1, kept); got.State != scaling.Ready {
		t.Errorf("a member found before the rollout began: %+v", got)
	}
	kept.CreatedAt = minute(-200)
	if got := lookAt(newHistory(&Memory{}), 1, kept); got.State != scaling.Ready {
		t.Errorf("a member older than the outdated ones, as when going back: %+v", got)
	}
}
