package moves

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// maxReturns is how often a workload's pods may come back to a leaving Node before it is taken that they always will.
const maxReturns = 3

// board is a Situation in a form on which moves can be played.
type board struct {
	Situation
	layout  *workloads.Layout
	hosts   hosts
	tenants []tenant
	groups  []group
	budgets []workloads.Budget
	// These hold positions in the lists above, and never change.
	tenantAt  map[*workloads.Pod]int
	budgetsIn map[string][]int
	// users holds, for each volume that only one Node can have at a time, the positions of the tenants that mount it.
	users map[workloads.Claim][]int
	// terminating and data are by Node, and never change. data is nil until dataOn is asked.
	terminating map[string][]*workloads.Pod
	data        map[string][]workloads.Obstacle
	// protected are the Nodes that ask not to be disrupted.
	protected workloads.Names
	// pool is the Situation's Rollout, before any move.
	pool workloads.Rollout
	// waiting holds the positions of the tenants that have no place.
	waiting []int
	// foundNoRoom is set once a rehearsal has stopped for want of room on the Nodes that stay.
	foundNoRoom bool

	// proven, disrupted, canaries and lastCanary are those of the History, and of the moves played since.
	proven, disrupted bool
	canaries          int
	lastCanary        workloads.Workload

	// rehearsing is set if the moves are only played. Waits then end at once, as far as they ever do.
	rehearsing bool
	// lenient is set for a rehearsal in which even the budgets and the quorums that look hopeless give way, unless it is room that they lack.
	lenient bool
	// sparesOld keeps pods off the other old Nodes, and needsNoSuccessor keeps them from waiting for a member that is not there yet.
	sparesOld, needsNoSuccessor bool
	// reserves are what is left of the Situation's. Their Nodes are used only while countsOnAutoscaler is set.
	reserves           []Reserve
	countsOnAutoscaler bool
	// next are the Nodes that the pool can add, one for each zone. made counts the copies of them.
	next []workloads.NextNode
	made int
}

// tenant is a pod on a board. Once it has been evicted, it stands for its replacement.
type tenant struct {
	*workloads.Pod
	podHistory
	group int
	// budgets returns the positions of the budgets that cover it. It looks for them once, for all the pods with these labels.
	budgets func() []int
	// moved is set once a move has been played, and arriving until that pod is ready.
	moved, arriving bool
	// lost and ailing say that it is among those that its group counts so.
	lost, ailing bool
}

func (b *board) groupOf(t *tenant) *group { return &b.groups[t.group] }

func newBoard(s *Situation) *board {
	history := s.History
	b := &board{
		Situation: *s, layout: s.Layout(), hosts: newHosts(s), budgets: slices.Clone(s.Budgets),
		tenantAt: make(map[*workloads.Pod]int, len(s.Pods)), budgetsIn: map[string][]int{}, users: map[workloads.Claim][]int{},
		terminating: map[string][]*workloads.Pod{}, pool: s.Rollout, reserves: slices.Clone(s.Reserves),
		proven: history.Proven, disrupted: history.Disrupted, canaries: history.canaries, lastCanary: history.lastCanary,
	}
	for i, budget := range b.budgets {
		b.budgetsIn[budget.Namespace] = append(b.budgetsIn[budget.Namespace], i)
	}
	b.protected = workloads.Names{}
	for _, node := range pick.Where(s.Nodes, func(node workloads.Node) bool { return node.Protected }) {
		b.protected[node.Name] = true
	}
	if len(b.reserves) > 0 {
		b.New = maps.Clone(b.New) // promised Nodes are added to it
	}
	b.seatPods()
	b.close(s.Leaving)
	b.placeWaiting()
	return b
}

// seatPods sorts the pods into their workloads.
func (b *board) seatPods() {
	groupAt := map[workloads.Workload]int{}
	groupFor := func(workload workloads.Workload, pace pace) int {
		if _, known := groupAt[workload]; !known {
			groupAt[workload] = len(b.groups)
			past := pick.Value(b.History.workloads[workload])
			b.groups = append(b.groups, group{Workload: workload, Controller: b.Controllers[workload], workloadHistory: past, pace: pace})
		}
		return groupAt[workload]
	}
	departed := map[int][]*workloads.Pod{}
	for _, pod := range b.Pods {
		if pod.BelongsToNode() || isPinned(pod) {
			continue
		}
		at := groupFor(pod.Workload, b.paceOf(pod))
		if pod.Terminating() {
			departed[at] = append(departed[at], pod)
			b.terminating[pod.Node] = append(b.terminating[pod.Node], pod)
		} else {
			b.seat(tenant{Pod: pod, podHistory: *b.History.pods[pod.UID], group: at})
		}
	}
	// A watched workload can be left with no pod at all.
	for _, workload := range slices.SortedFunc(maps.Keys(b.History.workloads), compareWorkloads) {
		if b.History.workloads[workload].watched {
			groupFor(workload, b.paceOf(&workloads.Pod{Namespace: workload.Namespace, Workload: workload}))
		}
	}
	for at := range b.groups {
		b.complete(at, departed[at])
	}
}

func (b *board) seat(t tenant) {
	g, position := b.groupOf(&t), len(b.tenants)
	stalled := b.Now.Sub(t.since) >= b.Grace()
	switch {
	case t.up:
		g.ready++
		g.doubling = g.doubling || t.doubled
		g.noteTrial(b.New[t.Node], b.Now.Sub(t.since) >= b.canaryTime())
	case t.Node == "":
		b.waiting = append(b.waiting, position)
		g.homeless++
	case t.earlier && ((t.wasUp && !b.New[t.Node]) || (g.recalled && b.Old[t.Node])):
		t.ailing = true
		g.ailing++
	case t.Crashing || stalled:
		t.lost = true
		g.lost++
	}
	if len(g.pods) > 0 && maps.Equal(b.tenants[g.pods[0]].Labels, t.Labels) {
		t.budgets = b.tenants[g.pods[0]].budgets
	} else {
		t.budgets = b.budgetFinder(t.Pod)
	}
	for _, claim := range t.Claims {
		if volume := b.Volumes[claim]; volume.Name != "" && !volume.Shared && t.Node != "" {
			b.users[claim] = append(b.users[claim], position)
		}
	}
	g.pods = append(g.pods, position)
	b.tenants = append(b.tenants, t)
	b.tenantAt[t.Pod] = position
}

func (g *group) noteTrial(onNewNode, hasLasted bool) {
	switch {
	case onNewNode && hasLasted:
		g.trial = lasted
	case onNewNode:
		g.trial = max(g.trial, young)
	}
}

// complete works out a workload's counts, and keeps room for the replacements that its controller has yet to make.
func (b *board) complete(at int, departed []*workloads.Pod) {
	g := &b.groups[at]
	g.departed = departed
	b.noteSecondPod(g)
	if !g.watched {
		g.want, g.broken, g.floor = g.ready, len(g.pods)-g.ready, min(g.floor, g.ready)
	}
	switch {
	case g.pace == job:
		if g.succeeded {
			g.trial = lasted
		}
		// A Job is slow to replace a pod, so that is waited for only to try the new Nodes, or to be sure that it has a retry left.
		g.want, g.floor = g.ready, 0
		if (b.Unproven && g.trial != lasted) || g.owed >= g.Retries {
			g.want += g.owed
		}
	case g.pace == quorum && g.Replicas > 0:
		g.size = g.Replicas
	case g.pace == quorum:
		g.size = len(g.pods) + pick.Count(departed, func(pod *workloads.Pod) bool { return pod.DeleteBy.After(b.Now) })
	}
	if b.Outage {
		g.floor = 0
	}
	b.seatStandIns(at)
}

// seatStandIns adds a pod for each that a workload's controller is about to make.
func (b *board) seatStandIns(at int) {
	g := &b.groups[at]
	missing := g.want - g.ready - max(len(g.pods)-g.ready-g.broken, 0)
	if g.pace == quorum && !slices.ContainsFunc(g.pods, func(at int) bool { return b.tenants[at].Crashing }) {
		missing = max(missing, g.size-len(g.pods)) // it is restarting a pod, or growing
	}
	for i := 0; i < missing && g.pace != unchecked && len(g.pods) < max(g.want, g.Replicas, g.size); i++ {
		var coming workloads.Pod
		switch {
		case i < len(g.departed):
			coming = *g.departed[i]
		case len(g.pods) == 0:
			return
		default:
			coming = *b.tenants[g.pods[0]].Pod
			if g.pace == quorum {
				coming.Claims = nil // each pod has its own
			}
		}
		coming.Node, coming.UID, coming.Ready, coming.Crashing, coming.Restarts = "", "", false, false, 0
		b.seat(tenant{Pod: &coming, podHistory: podHistory{since: b.Now}, group: at, moved: true})
	}
}

// noteSecondPod finds a single replica whose new pod is starting already, because of an earlier apply or of its own
// rollout. The old pod is left for its Deployment to stop, unless the new one has long been broken for reasons of its own.
func (b *board) noteSecondPod(g *group) {
	if g.pace != replicas || !g.Surges || len(g.pods) != 2 || g.ready != 1 {
		return
	}
	first, second := &b.tenants[g.pods[0]], &b.tenants[g.pods[1]]
	if second.up {
		first, second = second, first
	}
	isOurs := second.earlier && b.Resumes && b.New[second.Node]
	isStarting := (second.earlier || g.broken == 0) && !second.Crashing && b.Now.Sub(second.since) < b.Policy.ReadyTimeout/2
	hasPlace := second.Node != "" && !b.Leaving[second.Node]
	if (b.Old[first.Node] || b.Leaving[first.Node]) && hasPlace && (isOurs || isStarting) {
		first.doubled, g.doubling = true, true
	}
}

func (b *board) clone() *board {
	c := *b
	c.layout, c.hosts = b.layout.Clone(), b.hosts.clone()
	c.tenants, c.groups, c.budgets, c.waiting = slices.Clone(b.tenants), slices.Clone(b.groups), slices.Clone(b.budgets), slices.Clone(b.waiting)
	c.Old, c.New, c.reserves = maps.Clone(b.Old), maps.Clone(b.New), slices.Clone(b.reserves)
	return &c
}

// close cordons the Nodes of a batch, and watches the workloads that have pods there.
func (b *board) close(nodes workloads.Names) {
	b.Leaving = nodes
	for name := range nodes {
		b.layout.SetCordon(name, true)
		for _, t := range b.tenantsOn(name) {
			b.groupOf(t).watched = true
		}
	}
}

// tenantsOn returns the pods of a Node that do not belong to it.
func (b *board) tenantsOn(node string) []*tenant {
	var own []*tenant
	for _, pod := range b.layout.PodsOn(node) {
		if at, isTenant := b.tenantAt[pod]; isTenant {
			own = append(own, &b.tenants[at])
		}
	}
	return own
}

// tenantsOnAll returns the pods of the Nodes, the largest first, since those are the hardest to place.
func (b *board) tenantsOnAll(nodes workloads.Names) []*tenant {
	var all []*tenant
	for _, name := range sortedNames(nodes) {
		all = append(all, b.tenantsOn(name)...)
	}
	slices.SortStableFunc(all, func(a, b *tenant) int {
		return cmp.Or(
			falseFirst(a.up, b.up), falseFirst(!a.unanswered, !b.unanswered), falseFirst(a.refusal != "", b.refusal != ""),
			workloads.CompareSizes(b.Pod, a.Pod),
		)
	})
	return all
}

func sortedNames(nodes workloads.Names) []string { return slices.Sorted(maps.Keys(nodes)) }

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// leave plays a pod's eviction. Its replacement is left with no place, unless the layout already has it on another Node.
func (b *board) leave(t *tenant, from string) {
	g := b.groupOf(t)
	if t.up {
		g.ready--
		g.watched = true
		b.disrupted = true
		for _, budget := range b.budgetsOf(t) {
			budget.Allowed--
		}
	}
	b.startAfresh(t)
	t.up, t.moved, t.earlier, t.arriving = false, true, false, true
	if now := b.layout.NodeOf(t.Pod); now == from || now == "" {
		b.lift(t)
		b.wait(t)
	}
}

func (b *board) wait(t *tenant) {
	if g := b.groupOf(t); g.pace == unchecked && t.moved && (t.Bare() || t.RunsToCompletion) {
		return // nothing makes it again
	}
	b.startAfresh(t)
	t.arriving = false
	b.groupOf(t).homeless++
	b.waiting = append(b.waiting, b.tenantAt[t.Pod])
}

// startAfresh takes a pod out of its group's counts of pods in trouble.
func (b *board) startAfresh(t *tenant) {
	g := b.groupOf(t)
	if t.lost {
		g.lost--
	}
	if t.ailing {
		g.ailing--
	}
	t.lost, t.ailing = false, false
}

// mayRecover reports whether an unready pod can be hoped to work once it has moved.
func (b *board) mayRecover(t *tenant) bool {
	return !t.Crashing || b.Resumes || !pick.Value(b.Node(t.Node)).Ready
}
