package moves

import (
	"cmp"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// Next decides what a drain does now. With no leaving Nodes, it moves only the canary.
func Next(s *Situation) Step { return newBoard(s).step() }

// Settle returns what the pods that were moved are still missing. It moves none.
func Settle(s *Situation) []Wait { return newBoard(s).unsettled() }

func (b *board) unsettled() []Wait {
	return sorted(slices.Concat(b.crashes(), b.returning(), b.lasting(true), b.homeless()))
}

// turn is one step in the making. Each move is played on the board as it is chosen, so the later ones allow for it.
type turn struct {
	*board
	Step
	balancers balancers
	// stuck holds, by Node, the pods that could go if they had a place.
	stuck map[string][]*tenant
	// cramped explains the pods that could go if others of their workload had a place.
	cramped []Wait
}

func (b *board) newTurn() *turn {
	for i := range b.groups {
		b.groups[i].asked = 0
	}
	return &turn{board: b, balancers: b.newBalancers(), stuck: map[string][]*tenant{}}
}

func (b *board) step() Step {
	t := b.newTurn()
	t.play()
	t.Waits = sorted(t.Waits)
	return t.Step
}

func sorted(waits []Wait) []Wait {
	slices.SortStableFunc(waits, func(a, b Wait) int { return cmp.Compare(a.Kind, b.Kind) })
	// A pod's end can be awaited both for its Node and for its workload.
	seen := map[*workloads.Pod]bool{}
	return slices.DeleteFunc(waits, func(wait Wait) bool {
		if wait.Kind != Departing || wait.Pod == nil {
			return false
		}
		isRepeat := seen[wait.Pod]
		seen[wait.Pod] = true
		return isRepeat
	})
}

func (t *turn) play() {
	// Nodes that are down serve nothing, so nothing holds them back. Their pods may be what others are waiting for.
	if len(t.Leaving) > 0 && !slices.ContainsFunc(sortedNames(t.Leaving), t.isReady) {
		t.drain()
		t.conclude(nil)
		return
	}
	t.Waits = t.crashes()
	if len(t.Waits) > 0 {
		return
	}
	t.moveThoseThatHoldOthersUp()
	if t.awaitsRecovery() || t.runsCanary() {
		t.Waits = slices.Concat(t.Waits, t.returning())
		return
	}
	t.Withdraw = t.balancers.withdraw(t.Leaving)
	t.drain()
	if !t.acts() && len(t.emptyNodes()) == 0 {
		t.evictLastPods()
	}
	t.conclude(slices.Concat(t.returning(), t.lasting(false)))
}

func (b *board) isReady(node string) bool {
	known := b.Node(node)
	return known == nil || known.Ready // a Node that is only predicted is ready
}

// acts reports a step that moves some pod for the first time.
func (t *turn) acts() bool {
	return len(t.Restart) > 0 || slices.ContainsFunc(t.Evict, func(pod *workloads.Pod) bool { return t.tenants[t.tenantAt[pod]].moved })
}

// drain moves every pod of the leaving Nodes that its workload's pace allows, and that has a place.
func (t *turn) drain() {
	all := t.tenantsOnAll(t.Leaving)
	for _, pod := range pick.Where(all, func(pod *tenant) bool { return !pod.Critical }) {
		t.move(pod)
	}
	// Critical pods go last, since the others may need them to stop in good order.
	for _, pod := range pick.Where(all, func(pod *tenant) bool { return pod.Critical }) {
		node := t.layout.NodeOf(pod.Pod)
		isAhead := func(other *workloads.Pod) bool { return !other.Critical && other.Node == node }
		hasOthers := slices.ContainsFunc(t.Evict, isAhead) || slices.ContainsFunc(t.terminatingOn(node), isAhead)
		if t.rehearsing || t.Force != NoForce || !hasOthers {
			t.move(pod)
		}
	}
}

// move takes one pod of a leaving Node as far as it can go now.
func (t *turn) move(pod *tenant) {
	node, g := t.layout.NodeOf(pod.Pod), t.groupOf(pod)
	if !t.Leaving[node] || t.isLeftBehind(pod) || (pod.doubled && g.homeless == 0) {
		return
	}
	if reason := t.hold(pod); reason != "" && !t.rehearsing && t.Force == NoForce {
		t.block(pod, reason)
		return
	}
	switch {
	case pod.up && t.clings(pod) && g.pace != unchecked && g.pace != job:
		t.stuck[node] = append(t.stuck[node], pod)
	case pod.up && t.canDouble(pod) && t.double(pod, t.open()):
	case pod.up && !t.mayGo(pod):
	case pod.refusal != "" && !t.rehearsing:
		t.Evict = append(t.Evict, pod.Pod)
		t.block(pod, pod.refusal)
		g.asked++
	case !pod.up || g.pace == unchecked || g.pace == job:
		t.evict(pod, node)
		t.placeWaiting()
	case t.relocate([]*tenant{pod}, t.open()):
		t.evict(pod, node)
	case !t.moveWithCompanions(pod, node):
		t.stuck[node] = append(t.stuck[node], pod)
	}
}

// isLeftBehind reports a pod that goes with its machine.
func (t *turn) isLeftBehind(pod *tenant) bool {
	g := t.groupOf(pod)
	keepsReturning := pod.returned && (g.pace == unchecked || g.pace == job || (!pod.up && g.returns >= maxReturns))
	if keepsReturning || (t.Stays != nil && t.Stays(pod.Pod)) || t.isAbandoned(pod) {
		return true
	}
	if t.Force == NoForce {
		return false
	}
	isHeldUp := pod.up && !g.onTheMove() && (t.budgetRefusal(pod, 1) != "" || (t.limit(g) > 0 && t.allowance(g) < 1))
	return pod.refusal != "" || isHeldUp
}

// isAbandoned reports a pod whose budget cannot be met again, because its workload has nowhere to go.
func (t *turn) isAbandoned(pod *tenant) bool {
	g := t.groupOf(pod)
	isRefused := t.Abandons && pod.up && (pod.refusal != "" || t.budgetRefusal(pod, 1) != "")
	return isRefused && !g.onTheMove() && (g.homeless > 0 || !t.hasPlace(pod))
}

// mayGo reports whether a ready pod's eviction keeps to its workload's pace. If only time can change that, the pod is noted as blocked.
func (t *turn) mayGo(pod *tenant) bool {
	g := t.groupOf(pod)
	isBusy := g.short() > g.ailing || g.asked > 0 || t.limit(g) == 0
	reason := t.budgetRefusal(pod, 1)
	if t.allowance(g) < 1 {
		reason = t.describeDegraded(g)
	}
	switch {
	case reason == "" || isBusy:
	case t.lacksRoom(g):
		// Waiting would not help, so the drain ends and the pool gets its chance to grow.
		t.cramped = append(t.cramped, Wait{Kind: Stuck, Pod: pod.Pod, Node: t.layout.NodeOf(pod.Pod), Reason: reason})
	default:
		t.block(pod, reason)
		t.askAnyway(pod)
	}
	return reason == "" && t.balancers.spares(pod)
}

// askAnyway asks for the eviction of a pod that only its budget holds, although it will be refused.
// Some operators move a pod when their webhook sees that request, and never otherwise.
func (t *turn) askAnyway(pod *tenant) {
	g, budgets := t.groupOf(pod), t.budgetsOf(pod)
	if t.rehearsing || t.allowance(g) < 1 || len(budgets) != 1 || !t.balancers.spares(pod) {
		return
	}
	if g.pace == unchecked || t.hasPlace(pod) {
		t.Evict = append(t.Evict, pod.Pod)
		g.asked++
	}
}

func (t *turn) block(pod *tenant, reason string) {
	t.Waits = append(t.Waits, Wait{Kind: Blocked, Pod: pod.Pod, Node: t.layout.NodeOf(pod.Pod), Reason: reason})
}

func (t *turn) evict(pod *tenant, from string) {
	t.Evict = append(t.Evict, pod.Pod)
	t.balancers.lose(pod)
	t.leave(pod, from)
}

// double has a single replica's Deployment start a new pod first, if that has a place, and reports whether it did.
func (t *turn) double(pod *tenant, nodes []string) bool {
	g := t.groupOf(pod)
	second := *pod.Pod
	spot, found := t.find(&second, nodes)
	if !found {
		return false
	}
	t.lift(pod)
	t.take(pod, spot)
	t.Restart = append(t.Restart, pod.Pod)
	pod.moved, pod.arriving, g.doubling, g.watched, t.disrupted = true, true, true, true, true
	return true
}

// canDouble reports a single replica whose Deployment and volumes allow a second pod on another Node.
func (b *board) canDouble(pod *tenant) bool {
	g := b.groupOf(pod)
	exclusive := slices.ContainsFunc(pod.Claims, func(claim workloads.Claim) bool { return !b.Volumes[claim].Shared })
	return b.Policy.MoveSingleReplicas && g.pace == replicas && g.Surges && len(g.pods) == 1 && !exclusive && g.returns < maxReturns
}

// moveWithCompanions evicts a pod together with those that must share its Node, if all of them may go.
func (t *turn) moveWithCompanions(pod *tenant, node string) bool {
	party := t.partyOf(pod)
	isHeld := func(member *tenant) bool { return t.clings(member) || (!t.rehearsing && t.hold(member) != "") }
	if len(party) == 1 || slices.ContainsFunc(party, isHeld) || !t.keepPace(party) || !t.relocate(party, t.open()) {
		return false
	}
	for _, member := range party {
		t.evict(member, node)
	}
	t.stuck[node] = pick.Where(t.stuck[node], func(other *tenant) bool { return !slices.Contains(party, other) })
	return true
}

// partyOf returns a pod with all those that its affinity or its volumes tie it to, directly or through one another.
func (b *board) partyOf(pod *tenant) []*tenant {
	party := []*tenant{pod}
	for i := 0; i < len(party); i++ {
		tied := b.sharers(party[i])
		for _, companion := range b.layout.Companions(party[i].Pod) {
			if at, isTenant := b.tenantAt[companion]; isTenant {
				tied = append(tied, &b.tenants[at])
			}
		}
		party = append(party, pick.Where(tied, func(other *tenant) bool { return !slices.Contains(party, other) })...)
	}
	return party
}

// keepPace reports whether all the pods may be down at once.
func (b *board) keepPace(pods []*tenant) bool {
	taken := map[*group]int{}
	for _, pod := range pick.Where(pods, func(pod *tenant) bool { return pod.up }) {
		g := b.groupOf(pod)
		taken[g]++
		// Pods beyond those that the workload had at the start may be left waiting for room.
		spare := min(max(g.ready-g.floor, 0), max(g.want-g.floor-g.homeless-g.lost, 0))
		if g.pace != replicas {
			spare = 0
		}
		if taken[g] > b.allowance(g)+spare || b.budgetRefusal(pod, taken[g]) != "" {
			return false
		}
	}
	return true
}

// conclude says what the step waits for, or else which Nodes may go. awaited are the waits for pods that have moved.
func (t *turn) conclude(awaited []Wait) {
	t.Waits = slices.Concat(t.Waits, awaited, t.departing())
	isUnderWay := t.acts() || slices.ContainsFunc(t.Waits, func(w Wait) bool { return w.Kind < Blocked })
	empty := t.withoutProtected(t.emptyNodes())
	if len(t.homeless()) > 0 && slices.ContainsFunc(empty, t.isReady) && !t.findPlacesWithout(empty) {
		empty = nil
	}
	switch {
	case isUnderWay:
	case len(empty) == 0 && len(t.Leaving) > 0 && (t.leaveToAutoscaler() || t.makeRoom()):
	case len(empty) > 0 || len(t.Waits) == 0:
		t.Over, t.Empty, t.Evict = true, empty, nil
		t.Withdraw = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Withdraw, t.balancers.stillIn(empty)))))
	}
	if t.Over && len(empty) == 0 {
		t.Waits = slices.Concat(t.describeStuck(), t.cramped, t.homeless())
	}
}

// withoutProtected waits for the Nodes that ask not to be disrupted, and returns the others.
func (t *turn) withoutProtected(empty []string) []string {
	isKept := func(node string) bool { return t.protected[node] && !t.rehearsing && t.Force == NoForce }
	for _, node := range pick.Where(empty, isKept) {
		t.Waits = append(t.Waits, Wait{Kind: Blocked, Node: node, Reason: "annotation " + workloads.DoNotDisrupt + " has not been removed"})
	}
	return slices.DeleteFunc(empty, isKept)
}
