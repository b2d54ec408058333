package moves

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// hosts holds the Nodes in the order in which the scheduler is likely to pick them: the emptiest first, and last those that pods are steered from.
type hosts []host

type host struct {
	name    string
	avoided bool
	// promised is set on a Node that an autoscaler has yet to add.
	promised bool
	// load is the requested share of the Node's CPU, plus that of its memory.
	load                              float64
	allocatableCPU, allocatableMemory float64
}

func hostOf(node workloads.Node, avoided bool) host {
	return host{
		name: node.Name, avoided: avoided,
		allocatableCPU: float64(max(node.Allocatable.MilliCPU, 1)), allocatableMemory: float64(max(node.Allocatable.Memory, 1)),
	}
}

func (h host) shareOf(pod *workloads.Pod) float64 {
	return float64(pod.Requests.MilliCPU)/h.allocatableCPU + float64(pod.Requests.Memory)/h.allocatableMemory
}

func compareHosts(a, b host) int {
	return cmp.Or(falseFirst(a.avoided, b.avoided), cmp.Compare(a.load, b.load), cmp.Compare(a.name, b.name))
}

func newHosts(s *Situation) hosts {
	all, at := make(hosts, len(s.Nodes)), map[string]int{}
	for i, node := range s.Nodes {
		all[i], at[node.Name] = hostOf(node, s.Old[node.Name] || (node.Outdated() && !s.New[node.Name])), i
	}
	for _, pod := range s.Pods {
		if i, scheduled := at[pod.Node]; scheduled && !pod.Terminating() {
			all[i].load += all[i].shareOf(pod)
		}
	}
	slices.SortFunc(all, compareHosts)
	return all
}

func (h hosts) clone() hosts { return slices.Clone(h) }

func (h *hosts) insert(added host) {
	at, _ := slices.BinarySearchFunc(*h, added, compareHosts)
	*h = slices.Insert(*h, at, added)
}

func (h *hosts) remove(name string) (removed host, found bool) {
	at := slices.IndexFunc(*h, func(other host) bool { return other.name == name })
	if at < 0 {
		return host{}, false
	}
	removed = (*h)[at]
	*h = slices.Delete(*h, at, at+1)
	return removed, true
}

// shift adds a pod to a Node's load, or takes it off if times is -1.
func (h *hosts) shift(name string, pod *workloads.Pod, times float64) {
	if changed, found := h.remove(name); found {
		changed.load += times * changed.shareOf(pod)
		h.insert(changed)
	}
}

// open names the Nodes that may take a pod which leaves.
func (b *board) open() []string {
	names := make([]string, 0, len(b.hosts))
	for _, h := range b.hosts {
		isSpared := (b.sparesOld && h.avoided) || (h.promised && !b.countsOnAutoscaler)
		if !b.Leaving[h.name] && !isSpared {
			names = append(names, h.name)
		}
	}
	return names
}

func (b *board) lift(t *tenant) {
	b.hosts.shift(b.layout.NodeOf(t.Pod), t.Pod, -1)
	b.layout.Lift(t.Pod)
}

func (b *board) put(t *tenant, node string) {
	b.layout.Put(t.Pod, node)
	b.hosts.shift(node, t.Pod, 1)
}

// find returns a place for a pod that is not on the layout. It preempts only pods whose loss breaks no pace.
func (b *board) find(pod *workloads.Pod, nodes []string) (workloads.Spot, bool) {
	if pod.PinnedByName {
		return workloads.Spot{}, false // its replacement asks for the same Node
	}
	for {
		spot, found := b.layout.Find(pod, nodes)
		if !found && b.countsOnAutoscaler {
			spot.Node = b.promise(pod)
			return spot, spot.Node != ""
		}
		if !found || b.mayPreempt(spot.Preempted) {
			return spot, found
		}
		nodes = pick.Where(nodes, func(name string) bool { return name != spot.Node })
	}
}

func (b *board) mayPreempt(victims []*workloads.Pod) bool {
	taken := map[*group]int{}
	for _, pod := range victims {
		at, isTenant := b.tenantAt[pod]
		if !isTenant {
			return false
		}
		t := &b.tenants[at]
		if !t.up {
			continue
		}
		g := b.groupOf(t)
		taken[g]++
		if (!t.moved && b.hold(t) != "") || (g.pace != unchecked && g.ready-taken[g] < g.floor) {
			return false
		}
	}
	return true
}

// take puts a pod in its place, and leaves the pods that it preempts with none.
func (b *board) take(t *tenant, spot workloads.Spot) {
	for _, pod := range spot.Preempted {
		victim := &b.tenants[b.tenantAt[pod]]
		if victim.up {
			victim.up = false
			b.groupOf(victim).ready--
		}
		b.lift(victim)
		b.wait(victim)
	}
	b.put(t, spot.Node)
}

// sharers returns the other pods of a pod's Node that keep one of its volumes attached there.
func (b *board) sharers(t *tenant) (others []*tenant) {
	for _, claim := range t.Claims {
		for _, at := range b.users[claim] {
			other := &b.tenants[at]
			if other != t && b.layout.NodeOf(other.Pod) == b.layout.NodeOf(t.Pod) && !slices.Contains(others, other) {
				others = append(others, other)
			}
		}
	}
	return others
}

// hasPlace reports whether another Node would take a pod now.
func (b *board) hasPlace(t *tenant) bool {
	from := b.layout.NodeOf(t.Pod)
	b.layout.Lift(t.Pod)
	_, found := b.find(t.Pod, b.open())
	b.layout.Put(t.Pod, from)
	return found
}

// AnyHasPlace reports whether a pod that serves on one of the old Nodes could run on another.
func AnyHasPlace(s *Situation) bool {
	b := newBoard(s)
	return slices.ContainsFunc(b.tenantsOnAll(s.Old), func(t *tenant) bool { return t.Serves() && b.hasPlace(t) })
}

// relocate puts pods on other Nodes, and reports whether all have found one. If not, it changes nothing.
func (b *board) relocate(party []*tenant, nodes []string) bool {
	if len(party) == 1 {
		t, from := party[0], b.layout.NodeOf(party[0].Pod)
		if len(b.sharers(t)) > 0 {
			return false
		}
		b.layout.Lift(t.Pod)
		spot, found := b.find(t.Pod, nodes)
		if !found {
			b.layout.Put(t.Pod, from)
			return false
		}
		b.hosts.shift(from, t.Pod, -1)
		b.take(t, spot)
		return true
	}
	for _, node := range nodes {
		if b.holdsTogether(party, node) {
			for _, t := range party {
				b.lift(t)
				b.put(t, node)
			}
			return true
		}
	}
	return false
}

// holdsTogether reports whether a Node would take pods that must share one, in some order.
func (b *board) holdsTogether(party []*tenant, node string) bool {
	layout := b.layout.Clone()
	for _, t := range party {
		layout.Lift(t.Pod)
	}
	for left := party; len(left) > 0; {
		at := slices.IndexFunc(left, func(t *tenant) bool { return layout.Refusal(t.Pod, node).Rule == workloads.NoRule })
		if at < 0 {
			return false
		}
		layout.Put(left[at].Pod, node)
		left = slices.Delete(slices.Clone(left), at, at+1)
	}
	return true
}

// placeWaiting gives a place to each waiting pod that has one now, in the order of the scheduler's queue.
func (b *board) placeWaiting() {
	for placed := true; placed && len(b.waiting) > 0; {
		queue := b.waiting
		slices.SortStableFunc(queue, func(i, j int) int { return cmp.Compare(b.tenants[j].Priority, b.tenants[i].Priority) })
		b.waiting, placed = nil, false
		// The pods of a Deployment are alike, so one refusal stands for all.
		refused := map[int]bool{}
		for _, at := range queue {
			t := &b.tenants[at]
			if !refused[t.group] && b.placeOne(t) {
				placed = true
				continue
			}
			refused[t.group] = b.groupOf(t).pace == replicas
			b.waiting = append(b.waiting, at)
		}
	}
}

func (b *board) placeOne(t *tenant) bool {
	// A pod that the scheduler has left waiting for a reason that we do not judge takes no room.
	mayWaitForMore := t.HasOtherRules || slices.ContainsFunc(t.Claims, func(claim workloads.Claim) bool { return b.Volumes[claim].Name == "" })
	hasStalled := b.Now.Sub(t.since) >= b.Grace()
	if t.Node == "" && !t.moved && mayWaitForMore && (t.earlier || hasStalled) {
		return false
	}
	// The scheduler takes any Node, and an autoscaler answers any Pending pod.
	sparesOld, countsOnAutoscaler := b.sparesOld, b.countsOnAutoscaler
	b.sparesOld, b.countsOnAutoscaler = false, len(b.reserves) > 0
	spot, found := b.find(t.Pod, b.open())
	b.sparesOld, b.countsOnAutoscaler = sparesOld, countsOnAutoscaler
	if !found {
		return false
	}
	b.groupOf(t).homeless--
	t.arriving = true
	b.take(t, spot)
	return true
}

// addNode adds a new member's Node in the zone, and returns its name. It is empty if nothing is known of such Nodes.
func (b *board) addNode(zone string) string {
	if len(b.next) == 0 {
		return ""
	}
	inZone := slices.IndexFunc(b.next, func(next workloads.NextNode) bool { return next.Node.Zone() == zone })
	return b.addCopyOf(b.next[max(inZone, 0)], false)
}

func (b *board) addCopyOf(next workloads.NextNode, promised bool) string {
	b.made++
	node := next.Node.Named("new-node-" + strconv.Itoa(b.made))
	b.layout.AddNode(node, next.Pods)
	added := hostOf(node, false)
	added.promised = promised
	for _, pod := range next.Pods {
		added.load += added.shareOf(pod)
	}
	b.hosts.insert(added)
	if b.New == nil {
		b.New = workloads.Names{}
	}
	b.New[node.Name] = true
	return node.Name
}

// removeNode takes a Node away, with the pods that it still has.
func (b *board) removeNode(name string) {
	for _, t := range b.tenantsOn(name) {
		b.leave(t, name)
		b.groupOf(t).returns = 0
	}
	b.layout.RemoveNode(name)
	b.hosts.remove(name)
	delete(b.Old, name)
	delete(b.New, name)
}

// whyNoPlace explains why no Node takes a pod. Of all the Nodes, it speaks of the one on which the pod passes the most rules.
func (b *board) whyNoPlace(t *tenant) (reason string, rule workloads.Rule) {
	if t.PinnedByName {
		return "names its Node in spec.nodeName. Remove that, or point it at another Node", workloads.NoRule
	}
	if others := b.sharers(t); len(others) > 0 && t.Node == b.layout.NodeOf(t.Pod) && !b.keepPace(append(others, t)) {
		return "shares a ReadWriteOnce volume with pod " + others[0].Name + ", and they may not be down together. Give each its own, or use ReadWriteMany", workloads.NoRule
	}
	layout := b.layout.Clone()
	layout.Lift(t.Pod)
	best, furthest := "", workloads.NoRule
	for _, h := range b.hosts {
		if b.Leaving[h.name] || (b.Cause == scaling.Removal && b.Old[h.name]) {
			continue
		}
		rule := layout.Refusal(t.Pod, h.name).Rule
		if rule == workloads.NoRule {
			return "fits only on Nodes that are to be replaced too. Make room on a new Node", rule
		}
		if rule > furthest || (rule == furthest && b.New[h.name]) {
			best, furthest = h.name, rule
		}
	}
	if best == "" {
		return "has no other Node to go to. Add one", workloads.NoRule
	}
	return layout.Explain(t.Pod, best), furthest
}
