package blueprint

import (
	"fmt"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
)

// Floor is the fewest ready pods that a good change may leave the workload, if so many were ready before it.
// It states the promise to users by itself, and so must share no code with the provider.
func (w Workload) Floor(ready int) int {
	var floor int
	switch {
	case w.Kind == DaemonSet || w.Kind == Job:
		// The first's pods go with their Nodes, and the second's serve nobody.
		floor = 0
	case w.canSurge():
		floor = 1
	case w.Budget.MinAvailable > 0:
		floor = w.Budget.MinAvailable
	case w.Budget.MaxUnavailable > 0:
		floor = w.Replicas - w.Budget.MaxUnavailable
	case w.Kind == Deployment:
		floor = ready - max(1, ready/4)
	default:
		// It may be a quorum, so a pod that was not ready counts as the one that may be down.
		floor = w.Replicas - 1
	}
	return max(0, min(floor, ready))
}

// canSurge reports a single replica that moves by getting its second pod first.
func (w Workload) canSurge() bool {
	return w.Kind == Deployment && w.Replicas == 1 && !w.Recreate && !w.hasZonalVolume()
}

// Report has a row for each workload, in the blueprint's order.
type Report []Row

// Row is a workload, and what has happened to it since the mark.
type Row struct {
	Workload
	kubetest.Reading
}

// Lost is the most pods that the workload was ever short of. A pod that finished its work is no loss.
func (row Row) Lost() int { return max(0, row.AtMark-row.Succeeded-row.Lowest) }

// MostMoves is how often the pod that moved most did.
func (row Row) MostMoves() (most int) {
	for _, moves := range row.Moves {
		most = max(most, moves)
	}
	return most
}

func (row Row) isBelowFloor() bool { return row.Lowest < row.Floor(row.AtMark) }

// wasUnreachable excuses a workload that may have no ready pod at all.
func (row Row) wasUnreachable() bool {
	return row.LocalTraffic && row.LowestInBalancers == 0 && row.Floor(row.AtMark) > 0
}

// BelowPace has a sentence for each workload that went below its Floor, and each Service with local traffic that had no pod to reach.
func (r Report) BelowPace() (faults []string) {
	for _, row := range r {
		if row.isBelowFloor() {
			faults = append(faults, fmt.Sprintf("%s fell to %d ready, and its pace keeps %d", row.Name, row.Lowest, row.Floor(row.AtMark)))
		}
		if row.wasUnreachable() {
			faults = append(faults, row.Name+" had no ready pod on a Node in the load balancers")
		}
	}
	return faults
}

// LostMoreThanOnePod has a sentence for each workload that did. It leaves out DaemonSets.
func (r Report) LostMoreThanOnePod() (faults []string) {
	for _, row := range r {
		if row.Kind != DaemonSet && row.Lost() > 1 {
			faults = append(faults, fmt.Sprintf("%s fell from %d ready to %d", row.Name, row.AtMark, row.Lowest))
		}
	}
	return faults
}

// String is a table of ready pods.
func (r Report) String() string {
	const format = "%-12s %6v %6v %5v %4v %6v  %s"
	lines := []string{fmt.Sprintf(format, "ready pods", "before", "fewest", "floor", "now", "moved", "")}
	for _, row := range r {
		lines = append(lines, fmt.Sprintf(format, row.Name, row.AtMark, row.Lowest, row.Floor(row.AtMark), row.Now, len(row.Moves), row.remarks()))
	}
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.Join(lines, "\n")
}

func (row Row) remarks() string {
	var remarks []string
	if row.isBelowFloor() {
		remarks = append(remarks, "BELOW ITS FLOOR")
	}
	if row.LocalTraffic {
		remarks = append(remarks, fmt.Sprintf("fewest behind the load balancer: %d", row.LowestInBalancers))
	}
	if row.MostMoves() > 1 {
		remarks = append(remarks, fmt.Sprintf("a pod moved %d times", row.MostMoves()))
	}
	return strings.Join(remarks, "; ")
}
