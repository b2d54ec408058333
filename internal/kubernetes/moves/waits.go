package moves

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// crashes returns the workloads whose moved pods crash. One that had as many unready pods before is not among them.
func (b *board) crashes() (waits []Wait) {
	if b.rehearsing || b.Outage {
		return nil
	}
	for i := range b.groups {
		g := &b.groups[i]
		if g.pace == unchecked || !g.watched {
			continue
		}
		switch culprit := b.culpritOf(g); {
		case culprit == nil:
		case isUp(culprit):
			waits = append(waits, Wait{Kind: Lasting, Workload: g.Workload, Reason: fmt.Sprintf(
				"crashes since it was moved: pod %s on Node %s has restarted %s", culprit.Name, culprit.Node, problem.Count(culprit.Restarts, "time"))})
		default:
			waits = append(waits, Wait{Kind: Crashed, Workload: g.Workload, Reason: fmt.Sprintf(
				"crashes since it was moved: pod %s on Node %s is not ready (%s)", culprit.Name, culprit.Node, culprit.Trouble)})
		}
	}
	return waits
}

func (b *board) culpritOf(g *group) (culprit *workloads.Pod) {
	troubled := 0
	for _, at := range g.pods {
		pod := &b.tenants[at]
		isSuspect := b.isSuspect(pod)
		if isSuspect {
			culprit = pod.Pod
		}
		if isSuspect || (pod.earlier && !pod.wasUp && pod.Node != "") {
			troubled++
		}
	}
	if troubled > g.broken && culprit != nil {
		return culprit
	}
	if g.pace != job || !b.Unproven || g.trial == lasted {
		return nil
	}
	return pick.First(b.Failed, func(pod *workloads.Pod) bool {
		return pod.Workload == g.Workload && b.New[pod.Node] && !b.History.pods[pod.UID].earlier
	})
}

// isSuspect reports a pod that was moved or is on a new Node, and has crashed with no lasting recovery since.
func (b *board) isSuspect(pod *tenant) bool {
	hasRecovered := pod.up && b.Now.Sub(pod.since) >= b.canaryTime()
	wasMoved := !pod.earlier || (b.Unproven && b.New[pod.Node])
	return wasMoved && (pod.Crashing || pod.Restarts > 0) && !hasRecovered
}

// returning returns the workloads with a pod on the move.
func (b *board) returning() (waits []Wait) {
	for i := range b.groups {
		g := &b.groups[i]
		if !g.onTheMove() {
			continue
		}
		if pod := b.awaitedToEnd(g); pod != nil {
			waits = append(waits, stillTerminating(pod))
		} else {
			waits = append(waits, Wait{Kind: Returning, Workload: g.Workload, Reason: b.describeShort(g)})
		}
	}
	return waits
}

// awaitedToEnd returns the terminating pod that keeps a workload from making its replacement, as a StatefulSet's does.
func (b *board) awaitedToEnd(g *group) *workloads.Pod {
	isReplacement := func(at int) bool { return !b.tenants[at].up && !b.tenants[at].moved && !b.tenants[at].earlier }
	if b.rehearsing || b.Force == GiveUp || g.pace == replicas || slices.ContainsFunc(g.pods, isReplacement) {
		return nil
	}
	return pick.First(g.departed, func(pod *workloads.Pod) bool { return b.isReady(pod.Node) })
}

func stillTerminating(pod *workloads.Pod) Wait {
	reason := "is still terminating"
	if len(pod.Finalizers) > 0 {
		reason += ", and is held by the finalizer " + strings.Join(pod.Finalizers, " and ")
	}
	return Wait{Kind: Departing, Pod: pod, Node: pod.Node, Reason: reason}
}

// homeless returns the workloads that miss a pod which has no place.
func (b *board) homeless() (waits []Wait) {
	for i := range b.groups {
		if g := &b.groups[i]; g.short() > g.ailing && !g.onTheMove() {
			waits = append(waits, Wait{Kind: Homeless, Workload: g.Workload, Reason: b.describeShort(g)})
		}
	}
	return waits
}

// lasting returns the watched workloads whose first pod on the new Nodes is young. Unless all is set, only those with more pods to move count.
func (b *board) lasting(all bool) []Wait {
	return b.lastingWhere(func(g *group) bool {
		return g.watched && (all || slices.ContainsFunc(g.pods, func(at int) bool { return b.Leaving[b.layout.NodeOf(b.tenants[at].Pod)] }))
	})
}

func (b *board) lastingWhere(counts func(*group) bool) (waits []Wait) {
	for i := range b.groups {
		if g := &b.groups[i]; b.Unproven && g.trial == young && g.pace != unchecked && counts(g) {
			waits = append(waits, Wait{Kind: Lasting, Workload: g.Workload, Reason: fmt.Sprintf(
				"has a pod on a new Node that has yet to stay ready for %s (rollout.canary_time)", b.Policy.CanaryTime)})
		}
	}
	return waits
}

// describeShort gives the reason of one pod. It prefers one that was moved to those that were unready for reasons of their own.
func (b *board) describeShort(g *group) string {
	if b.rehearsing {
		at := slices.IndexFunc(b.waiting, func(at int) bool { return b.groupOf(&b.tenants[at]) == g })
		if at < 0 || g.onTheMove() {
			return "is on the move"
		}
		return "would have a pod with no Node"
	}
	text := fmt.Sprintf("has %s and had %d", problem.Count(g.ready, "ready pod"), g.want)
	if g.doubling {
		text = "is starting its new pod beside the old one (rollout.move_single_replicas)"
	}
	var culprit *tenant
	for _, at := range g.pods {
		if pod := &b.tenants[at]; !pod.up && !pod.moved && (culprit == nil || culprit.earlier) {
			culprit = pod
		}
	}
	switch {
	case culprit == nil:
		return text + ": its controller has made no replacement, and its events may say why"
	case culprit.Node == "":
		return fmt.Sprintf("%s: pod %s has no Node (%s)", text, culprit.Name, culprit.Trouble)
	}
	return fmt.Sprintf("%s: pod %s on Node %s is not ready (%s)", text, culprit.Name, culprit.Node, culprit.Trouble)
}

// describeDegraded says why a ready pod cannot leave a workload that already has pods down.
func (b *board) describeDegraded(g *group) string {
	return fmt.Sprintf("cannot be spared, because only %d of the %d pods of %s are ready. Repair the others first",
		g.ready, max(g.size, g.want), g.Workload)
}

// departing returns the pods and the volumes that are on their way off the leaving Nodes.
func (b *board) departing() (waits []Wait) {
	if b.rehearsing || b.Force == GiveUp {
		return nil
	}
	for _, node := range sortedNames(b.Leaving) {
		terminating := b.terminatingOn(node)
		for _, pod := range terminating {
			waits = append(waits, stillTerminating(pod))
		}
		if len(terminating) == 0 {
			waits = append(waits, b.detaching(node)...)
		}
	}
	return waits
}

// terminatingOn leaves out the pods whose end no kubelet will confirm.
func (b *board) terminatingOn(node string) []*workloads.Pod {
	if b.rehearsing || !b.isReady(node) {
		return nil
	}
	return b.terminating[node]
}

// detaching returns the volumes that no pod of a Node uses any more, and that are still attached. If the machine
// went first, Kubernetes would take six minutes to give them to another Node, and a cloud might delete them with it.
func (b *board) detaching(node string) (waits []Wait) {
	if len(b.Attachments[node]) == 0 || !b.isReady(node) {
		return nil
	}
	inUse := map[string]bool{}
	for _, pod := range b.layout.PodsOn(node) {
		for _, claim := range slices.Concat(pod.Claims, pod.EphemeralClaims) {
			inUse[b.Volumes[claim].Name] = true
		}
	}
	for _, volume := range b.Attachments[node] {
		if !inUse[volume] {
			waits = append(waits, Wait{Kind: Departing, Node: node, Reason: "volume " + volume + " is still attached"})
		}
	}
	return waits
}
