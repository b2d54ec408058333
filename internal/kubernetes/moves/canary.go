package moves

import (
	"cmp"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// maxCanaries is how many pods are tried while their replacements land on other pools.
const maxCanaries = 4

// runsCanary reports whether all other pods have to wait, because a pod is trying the new Nodes or has just been sent to.
func (t *turn) runsCanary() bool {
	if !t.Unproven || t.proven || t.Policy.IgnorePods || len(t.New) == 0 {
		return false
	}
	if lasting := t.lastingWhere(func(*group) bool { return true }); len(lasting) > 0 {
		t.Waits = append(t.Waits, lasting...)
		return true
	}
	if slices.ContainsFunc(t.groups, func(g group) bool { return g.Workload == t.lastCanary && g.onTheMove() }) {
		return true
	}
	return t.canaries < maxCanaries && !t.acts() && t.sendCanary()
}

// sendCanary moves the pod that can try the new Nodes at the least risk.
func (t *turn) sendCanary() bool {
	targets := pick.Where(t.open(), func(name string) bool { return t.New[name] })
	for _, pod := range t.canaryCandidates() {
		from := t.layout.NodeOf(pod.Pod)
		// Its Node is about to be cordoned, which a topology spread constraint may take into account.
		t.layout.SetCordon(from, true)
		mayGo := t.allowance(t.groupOf(pod)) > 0 && t.budgetRefusal(pod, 1) == ""
		switch {
		case t.canDouble(pod) && t.double(pod, targets):
		case mayGo && t.balancers.spares(pod) && t.relocate([]*tenant{pod}, targets):
			t.evict(pod, from)
		default:
			t.layout.SetCordon(from, t.isCordoned(from))
			continue
		}
		t.layout.SetCordon(from, t.isCordoned(from))
		t.Canary, t.lastCanary = true, pod.Workload
		t.canaries++
		return true
	}
	return false
}

func (b *board) isCordoned(node string) bool {
	return b.Leaving[node] || (b.Batch.ClosesAll && b.Old[node]) || pick.Value(b.Node(node)).Cordoned
}

// canaryCandidates returns the ready pods of whole workloads on the old Nodes, the best first.
func (t *turn) canaryCandidates() []*tenant {
	candidates := pick.Where(t.tenantsOnAll(t.Old), func(pod *tenant) bool {
		g := t.groupOf(pod)
		return pod.up && !pod.doubled && g.pace != unchecked && g.isWhole() && pod.refusal == "" && t.hold(pod) == ""
	})
	// The loss of one pod of several is the least. A single replica that is evicted is down, so that is tried only if nothing else can be.
	risk := func(pod *tenant) int {
		switch g := t.groupOf(pod); {
		case g.pace != job && g.ready > 1:
			return 0
		case t.canDouble(pod):
			return 1
		case g.pace == job:
			return 2
		}
		return 3
	}
	slices.SortStableFunc(candidates, func(a, b *tenant) int {
		ofA, ofB := t.groupOf(a), t.groupOf(b)
		return cmp.Or(
			cmp.Compare(risk(a), risk(b)),
			falseFirst(ofA.Workload == t.lastCanary, ofB.Workload == t.lastCanary),
			falseFirst(a.ToleratesCordon, b.ToleratesCordon),
			falseFirst(a.Critical, b.Critical),
			falseFirst(ofA.pace == quorum || len(a.Claims) > 0, ofB.pace == quorum || len(b.Claims) > 0),
			falseFirst(!t.Leaving[a.Node], !t.Leaving[b.Node]),
			cmp.Compare(ofB.ready, ofA.ready),
		)
	})
	if len(candidates) > 0 && risk(candidates[0]) < 3 && t.canaries > 0 {
		// The others could prove the Nodes, and have merely landed elsewhere so far.
		return pick.Where(candidates, func(pod *tenant) bool { return risk(pod) < 3 })
	}
	return candidates
}

// moveThoseThatHoldOthersUp evicts the unready pods of old Nodes that keep their workload's ready ones from moving.
// That costs nothing, and they may be unready only because of their Node.
func (t *turn) moveThoseThatHoldOthersUp() {
	for i := range t.groups {
		g := &t.groups[i]
		if g.pace == unchecked || g.ready == len(g.pods) || (g.short() == 0 && t.firstHeldUp(g) == nil) {
			continue
		}
		for _, at := range g.pods {
			pod := &t.tenants[at]
			node := t.layout.NodeOf(pod.Pod)
			isOnOldNode := t.Old[node] && node == pod.Node && t.isReady(node)
			if isOnOldNode && pod.earlier && !pod.up && pod.refusal == "" && (t.Resumes || t.disrupted) && t.hold(pod) == "" {
				t.evict(pod, node)
			}
		}
	}
	if t.acts() {
		t.placeWaiting()
	}
}

// firstHeldUp returns a ready pod that has to leave, and cannot because others of its workload are not ready.
func (b *board) firstHeldUp(g *group) *tenant {
	if g.isWhole() || b.limit(g) == 0 {
		return nil
	}
	for _, at := range g.pods {
		pod := &b.tenants[at]
		node := b.layout.NodeOf(pod.Pod)
		if pod.up && (b.Old[node] || b.Leaving[node]) && (b.allowance(g) < 1 || (b.wholeBudget(g) != nil && b.budgetRefusal(pod, 1) != "")) {
			return pod
		}
	}
	return nil
}

// awaitsRecovery keeps the first ready pod in place while some workload could not follow, since the change could then not finish.
func (t *turn) awaitsRecovery() bool {
	hasDeadNode := slices.ContainsFunc(sortedNames(t.Old), func(node string) bool { return !t.isReady(node) })
	if t.disrupted || t.Outage || t.Policy.OnBlockedDrain == scaling.ForceDrain || hasDeadNode {
		return false
	}
	for i := range t.groups {
		g := &t.groups[i]
		if g.pace == unchecked || g.homeless > 0 {
			continue // a pod with no place may get one on a new Node
		}
		if pod := t.firstHeldUp(g); pod != nil && !t.canDouble(pod) {
			t.block(pod, cmp.Or(t.budgetRefusal(pod, 1), t.describeDegraded(g)))
		}
	}
	return len(t.Waits) > 0
}

// Suspects names the new Nodes on which pods that were moved are not ready.
func Suspects(s *Situation) workloads.Names {
	b, nodes := newBoard(s), workloads.Names{}
	for i := range b.tenants {
		pod := &b.tenants[i]
		if g := b.groupOf(pod); s.New[pod.Node] && g.watched && (b.isSuspect(pod) || (!pod.up && g.short() > 0)) {
			nodes[pod.Node] = true
		}
	}
	return nodes
}
