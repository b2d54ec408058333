package scaling_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

var (
	twoZones   = []string{"x", "y"}
	threeZones = []string{"x", "y", "z"}

	two, three, four, six = scaling.Fixed(2), scaling.Fixed(3), scaling.Fixed(4), scaling.Fixed(6)
	twoToTen              = scaling.Size{Autoscaling: true, Min: new(2), Max: new(10)}

	// The applies that several histories begin with.
	failingChange = traceApply{about: "Change to machine b, whose members fail.", machine: "b", size: three, newMembersFail: true}
	killedChange  = traceApply{about: "Change to machine b with max_surge 2.", machine: "b", size: four, surge: "2", killedAfter: 8}
	pausingChange = traceApply{about: "Change to machine b with pause_at 1.", machine: "b", size: four, pauseAt: "1", canary: true}
	soakingChange = traceApply{about: "Change to machine b, blue-green.", machine: "b", size: three, strategy: scaling.BlueGreen, canary: true}
)

func historyOf(members int, applies ...traceApply) traceHistory {
	return traceHistory{members: members, applies: applies}
}

func (h traceHistory) in(zones []string) traceHistory {
	h.zones = zones
	return h
}

func autoscalerAdds(n int, machine, zone string) traceEvent {
	return func(p *tracePool) string {
		p.add(n, machine, zone, scaling.Ready)
		return fmt.Sprintf("the autoscaler adds %d", n)
	}
}

func turns(state scaling.State, what string, ids ...string) traceEvent {
	return func(p *tracePool) string {
		for i, m := range p.members {
			if slices.Contains(ids, m.ID) {
				p.members[i].State, p.members[i].Down = state, true
			}
		}
		return strings.Join(ids, " and ") + " " + what
	}
}

func fails(id string) traceEvent { return turns(scaling.Failed, "fails", id) }

func atFirst(event traceEvent) map[int]traceEvent { return map[int]traceEvent{1: event} }

var traceHistories = map[string]traceHistory{
	"create": historyOf(0, traceApply{about: "Create a pool of 3.", machine: "a", size: three, creating: true}),
	"create-killed": historyOf(0,
		traceApply{about: "Create an autoscaled pool with min_size 2.", machine: "a", size: twoToTen, creating: true, killedAfter: 1},
		traceApply{about: "Apply again.", machine: "a", size: twoToTen, creating: true, patience: scaling.ForAll}),
	"grow":                 historyOf(2, traceApply{about: "Raise size to 4.", machine: "a", size: four}),
	"grow-without-waiting": historyOf(2, traceApply{about: "Raise size to 4, and wait for nothing.", machine: "a", size: four, patience: scaling.ForNothing}),
	"grow-fails": historyOf(2,
		traceApply{about: "Raise size to 3. The new member fails.", machine: "a", size: three, newMembersFail: true},
		traceApply{about: "Apply again.", machine: "a", size: three, patience: scaling.ForAll}),
	"shrink": historyOf(4,
		traceApply{about: "Lower size to 2.", machine: "a", size: two, before: atFirst(turns(scaling.Pending, "is not ready", "a1"))}),
	"autoscaled-bounds": historyOf(4,
		traceApply{about: "Bounds of 2 to 10 hold the count.", machine: "a", size: twoToTen},
		traceApply{about: "Raise min_size to 5.", machine: "a", size: scaling.Size{Autoscaling: true, Min: new(5), Max: new(10)}},
		traceApply{about: "Lower the bounds to 2 to 3.", machine: "a", size: scaling.Size{Autoscaling: true, Min: new(2), Max: new(3)}}),
	"repair": historyOf(3,
		traceApply{about: "The cloud heals this pool itself.", machine: "a", size: three, healsItself: true, before: atFirst(fails("a2"))},
		traceApply{about: "The same pool on a cloud that does not.", machine: "a", size: three}),
	"repair-autoscaled": historyOf(4,
		traceApply{about: "Repair a pool that is above its min_size of 2.", machine: "a", size: twoToTen, before: atFirst(fails("a2"))}),

	"rolling-surge-1":       historyOf(3, traceApply{about: "Change to machine b.", machine: "b", size: three, canary: true}),
	"rolling-surge-percent": historyOf(6, traceApply{about: "Change to machine b with max_surge 40%.", machine: "b", size: six, surge: "40%", canary: true}),
	"rolling-no-surge": historyOf(4,
		traceApply{about: "Change to machine b with max_surge 0 and max_unavailable 2.", machine: "b", size: four, surge: "0", unavailable: "2", canary: true}),
	"rolling-surge-and-unavailable": historyOf(6,
		traceApply{about: "Change to machine b with max_surge 2 and max_unavailable 1.", machine: "b", size: six, surge: "2", unavailable: "1", canary: true}),
	"rolling-no-room": historyOf(3,
		traceApply{about: "Change to machine b with max_surge 0 and max_unavailable 25%.", machine: "b", size: three, surge: "0", unavailable: "25%"}),
	"rolling-and-growing":   historyOf(2, traceApply{about: "Change to machine b, and raise size to 4.", machine: "b", size: four}),
	"rolling-and-shrinking": historyOf(4, traceApply{about: "Change to machine b, and lower size to 2.", machine: "b", size: two}),
	"rolling-old-members-down": historyOf(3,
		traceApply{about: "Change to machine b.", machine: "b", size: three, before: atFirst(turns(scaling.Pending, "are not ready", "a1", "a2"))}),
	"rolling-to-a-machine-that-served": historyOf(4, traceApply{
		about: "Change to machine b, which has served before, with max_surge 2.", machine: "b", size: four, surge: "2", served: true,
		before: atFirst(turns(scaling.Pending, "is not ready", "a1")),
	}),
	"rolling-under-a-quota": historyOf(4, traceApply{
		about:   "Change to machine b with max_surge 3 and a quota of 5. After the first broken step, the loop lowers the surge to 1.",
		machine: "b", size: four, surge: "3", quota: 5,
	}),
	"rolling-to-a-fallback": historyOf(3,
		traceApply{about: "Change to machine b, which is sold out and falls back to c.", machine: "b", fallback: "c", size: three, canary: true}),
	"failed-member-and-retry":      historyOf(3, failingChange, traceApply{about: "Apply again, with the cause fixed.", machine: "b", size: three}),
	"failed-member-and-going-back": historyOf(3, failingChange, traceApply{about: "Go back to machine a.", machine: "a", size: three}),
	"killed-and-resumed":           historyOf(4, killedChange, traceApply{about: "Apply again.", machine: "b", size: four, surge: "2"}),
	"killed-and-going-back":        historyOf(4, killedChange, traceApply{about: "Go back to machine a.", machine: "a", size: four, surge: "2"}),
	"killed-and-third-machine":     historyOf(4, killedChange, traceApply{about: "Change to machine c.", machine: "c", size: four, surge: "2"}),
	"autoscaler-grows-mid-rollout": historyOf(3,
		traceApply{about: "Change an autoscaled pool to machine b.", machine: "b", size: twoToTen, before: map[int]traceEvent{6: autoscalerAdds(2, "b", "")}}),
	"pods-need-more-members": historyOf(3,
		traceApply{about: "Change an autoscaled pool to machine b, of which the pods need 5.", machine: "b", size: twoToTen, canary: true, needed: 5}),
	"time-limit": historyOf(4,
		traceApply{about: "Change to machine b, with time for two batches.", machine: "b", size: four, timeForBatches: 2},
		traceApply{about: "Apply again.", machine: "b", size: four}),
	"age-rotation": historyOf(4, traceApply{
		about:   "The two oldest members are too old. The strategy is blue-green and pause_at is 1, and neither applies.",
		machine: "a", size: four, tooOld: 2, strategy: scaling.BlueGreen, pauseAt: "1",
	}),
	"manual": historyOf(3,
		traceApply{about: "Change to machine b under the manual strategy.", machine: "b", size: three, strategy: scaling.Manual},
		traceApply{about: "Raise size to 4.", machine: "b", size: four, strategy: scaling.Manual},
		traceApply{about: "Lower size to 2.", machine: "b", size: two, strategy: scaling.Manual}),
	"manual-ends-a-rollout": historyOf(3,
		traceApply{about: "Change an autoscaled pool to machine b.", machine: "b", size: twoToTen, killedAfter: 3},
		traceApply{about: "Switch to the manual strategy.", machine: "b", size: twoToTen, strategy: scaling.Manual}),

	"pause-and-going-on": historyOf(4, pausingChange,
		traceApply{about: "Apply again with no change.", machine: "b", size: four, pauseAt: "1"},
		traceApply{about: "Raise pause_at to 50%.", machine: "b", size: four, pauseAt: "50%"},
		traceApply{about: "Remove pause_at.", machine: "b", size: four}),
	"pause-and-going-back": historyOf(4, pausingChange, traceApply{about: "Go back to machine a, with pause_at 1.", machine: "a", size: four, pauseAt: "1"}),
	"pause-and-resizing": historyOf(4, pausingChange,
		traceApply{about: "Raise size to 6.", machine: "b", size: six, pauseAt: "1"},
		traceApply{about: "Lower size to 3.", machine: "b", size: three, pauseAt: "1"}),
	"pause-autoscaled": historyOf(3,
		traceApply{
			about:   "Change an autoscaled pool to machine b with pause_at 1. The pods of one old member need two new ones.",
			machine: "b", size: twoToTen, pauseAt: "1", canary: true, needed: 4, extra: 1,
		},
		traceApply{about: "Apply again with no change.", machine: "b", size: twoToTen, pauseAt: "1", before: atFirst(autoscalerAdds(1, "b", ""))},
		traceApply{about: "Remove pause_at.", machine: "b", size: twoToTen}),

	"blue-green-soak-and-its-end": historyOf(3, soakingChange,
		traceApply{about: "Apply again during the soak.", after: 30 * time.Minute, machine: "b", size: three, strategy: scaling.BlueGreen},
		traceApply{about: "Apply again after the soak.", after: time.Hour, machine: "b", size: three, strategy: scaling.BlueGreen}),
	"blue-green-back-from-a-soak": historyOf(3, soakingChange,
		traceApply{about: "Go back to machine a.", machine: "a", size: three, strategy: scaling.BlueGreen}),
	"blue-green-back-from-an-autoscaled-soak": historyOf(2,
		traceApply{about: "Change an autoscaled pool to machine b, blue-green.", machine: "b", size: twoToTen, strategy: scaling.BlueGreen},
		traceApply{about: "Go back to machine a.", machine: "a", size: twoToTen, strategy: scaling.BlueGreen, before: atFirst(autoscalerAdds(1, "b", ""))}),
	"blue-green-third-machine": historyOf(3, soakingChange,
		traceApply{about: "Change to machine c during the soak.", machine: "c", size: three, strategy: scaling.BlueGreen, canary: true}),
	"blue-green-repair-in-a-soak": historyOf(3, soakingChange,
		traceApply{about: "Apply again during the soak.", machine: "b", size: three, strategy: scaling.BlueGreen, before: atFirst(fails("b5"))}),
	"blue-green-pause": historyOf(3,
		traceApply{about: "Change to machine b, blue-green with pause_at 1.", machine: "b", size: three, strategy: scaling.BlueGreen, pauseAt: "1"},
		traceApply{about: "Remove pause_at.", machine: "b", size: three, strategy: scaling.BlueGreen}),
	"blue-green-time-limit": historyOf(3,
		traceApply{about: "Change to machine b, blue-green, with time for one batch.", machine: "b", size: three, strategy: scaling.BlueGreen, timeForBatches: 1},
		traceApply{about: "Apply again.", machine: "b", size: three, strategy: scaling.BlueGreen}),

	"zones-create-and-resize": historyOf(0,
		traceApply{about: "Create a pool of 4 in three zones.", machine: "a", size: four, zones: threeZones, creating: true},
		traceApply{about: "Raise size to 6.", machine: "a", size: six, zones: threeZones},
		traceApply{about: "Lower size to 3.", machine: "a", size: three, zones: threeZones}),
	"zones-rolling": historyOf(6,
		traceApply{about: "Change to machine b with max_surge 2.", machine: "b", size: six, zones: threeZones, surge: "2", canary: true}).in(threeZones),
	"zones-surge-and-unavailable": historyOf(3, traceApply{
		about:   "Change to machine b with max_unavailable 1. No zone loses its only member before it has a new one.",
		machine: "b", size: three, zones: threeZones, unavailable: "1", canary: true,
	}).in(threeZones),
	"zones-killed-and-going-back": historyOf(3,
		traceApply{about: "Change to machine b.", machine: "b", size: three, zones: threeZones, killedAfter: 6},
		traceApply{about: "Go back to machine a.", machine: "a", size: three, zones: threeZones}).in(threeZones),
	"zones-autoscaler-grows-one": historyOf(4, traceApply{
		about: "Change an autoscaled pool to machine b.", machine: "b", size: twoToTen, zones: twoZones,
		before: map[int]traceEvent{4: autoscalerAdds(1, "a", "y")},
	}).in(twoZones),
	"zones-blue-green": historyOf(3,
		traceApply{about: "Change to machine b, blue-green.", machine: "b", size: three, zones: threeZones, strategy: scaling.BlueGreen}).in(threeZones),
	"zones-one-is-added":   historyOf(6, traceApply{about: "Add zone z.", machine: "a", size: six, zones: threeZones}).in(twoZones),
	"zones-one-is-swapped": historyOf(4, traceApply{about: "Swap zone y for z.", machine: "a", size: four, zones: []string{"x", "z"}}).in(twoZones),
}
