package moves

import (
	"cmp"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Pool is the machines under a Situation.
type Pool struct {
	Goal scaling.Goal
	// NodesOf names the Nodes of each member, by its ID. A member that has not joined has none.
	NodesOf map[string][]string
}

func (p Pool) nodes(members ...scaling.Member) workloads.Names {
	names := workloads.Names{}
	for _, m := range members {
		for _, name := range p.NodesOf[m.ID] {
			names[name] = true
		}
	}
	return names
}

// ceiling returns the most members that the pool may end with, and the argument that says so.
func (p Pool) ceiling(count int) (most int, argument string) {
	if !p.Goal.Size.Autoscaling {
		return count, "size"
	}
	_, most = p.Goal.Size.Range(count)
	return most, "max_size"
}

// Admission has the members that may go now, or else says what has to happen first.
type Admission struct {
	Members []scaling.Member
	// Needed is a higher count that the pool has to grow to.
	Needed int
	// Settling is set if members that are still coming or going may make room.
	Settling bool
	// Stop is why no member can go at all.
	Stop *problem.Problem
	// Pending is set with Stop if pods that concern the drain have no Node, since an autoscaler may yet add one for them.
	Pending bool
}

// Admit chooses members of a batch whose drain can finish.
func Admit(s *Situation, pool Pool, batch scaling.Batch) Admission {
	return newRehearsal(s).admit(pool, batch)
}

// newRehearsal returns a board on which all that is under way has ended.
func newRehearsal(s *Situation) *board {
	b := newBoard(s)
	b.rehearsing = true
	b.lenient = b.disrupted || s.Outage || s.Policy.IgnorePods || s.Policy.OnBlockedDrain == scaling.ForceDrain
	b.predictNodes()
	for i := range b.tenants {
		pod := &b.tenants[i]
		if node := b.layout.NodeOf(pod.Pod); pod.doubled {
			b.leave(pod, node)
			b.waiting = slices.DeleteFunc(b.waiting, func(at int) bool { return at == i })
			b.groupOf(pod).homeless--
		} else if !pod.up && node != "" && b.isReady(node) && (!pod.Crashing || (b.Resumes && b.New[node])) {
			// A pod that an earlier apply left crashing on a new Node is for the drain to wait for and to name.
			pod.arriving = true
		}
	}
	b.land()
	return b
}

// land lets all the pods that have a place become ready, and stay so.
func (b *board) land() {
	b.placeWaiting()
	for i := range b.hosts {
		b.hosts[i].promised = false
	}
	for i := range b.tenants {
		pod := &b.tenants[i]
		if !pod.arriving {
			continue
		}
		g := b.groupOf(pod)
		pod.arriving = false
		if pod.Crashing && !b.mayRecover(pod) {
			continue
		}
		if !pod.up {
			pod.up = true
			g.ready++
		}
		b.startAfresh(pod)
		g.noteTrial(b.New[b.layout.NodeOf(pod.Pod)], true)
	}
	for i := range b.groups {
		g := &b.groups[i]
		g.doubling, g.want = false, max(g.want, g.ready)
		if g.trial != untried {
			g.trial, b.proven = lasted, true
		}
		if g.onTheMove() {
			g.want, g.floor = g.ready+g.homeless, min(g.floor, g.ready+g.homeless) // whether the others come back is for the drain to see
		}
	}
}

// rehearse plays steps until the drain is over or cannot go on, and returns the last. note sees each step, and may be nil.
func (b *board) rehearse(note func(Step)) Step {
	for {
		step := b.step()
		if note != nil {
			note(step)
		}
		b.land()
		if step.Over || len(step.Evict)+len(step.Restart) == 0 {
			return step
		}
	}
}

// empty plays the drain of a batch. It returns the Nodes that it could not empty, and why.
func (b *board) empty(nodes workloads.Names, batch scaling.Batch, note func(Step)) (left workloads.Names, why []Wait) {
	b.Batch = batch
	if batch.ClosesAll {
		for name := range b.Old {
			b.layout.SetCordon(name, true)
		}
	}
	b.close(nodes)
	step := b.rehearse(note)
	left = workloads.Names{}
	for name := range nodes {
		switch {
		case !slices.Contains(step.Empty, name):
			left[name] = true
			b.layout.SetCordon(name, batch.ClosesAll)
		case !batch.Kept:
			b.removeNode(name)
		}
	}
	b.Leaving = nil
	if len(left) < len(nodes) {
		for i := range b.groups {
			b.groups[i].movedAside = 0
		}
	}
	b.land()
	return left, step.Waits
}

// attempt is how much a drain may ask of pods, from the least to the most.
type attempt int

const (
	// direct moves each pod once, to a Node that stays.
	direct attempt = iota
	// viaOld also moves pods to old Nodes, from which they will have to move again.
	viaOld
	// awaitingSuccessor also leaves pods Pending until the next member has booted.
	awaitingSuccessor
)

// try returns the board after the drain of the members, or else why that cannot finish.
func (b *board) try(pool Pool, batch scaling.Batch, members []scaling.Member, how attempt) (*board, []Wait) {
	after := b.clone()
	after.sparesOld, after.needsNoSuccessor = how == direct, how != awaitingSuccessor
	for nodes := pool.nodes(members...); len(nodes) > 0; {
		left, why := after.empty(nodes, batch, nil)
		if len(left) == len(nodes) {
			return nil, why
		}
		nodes = left
	}
	return after, nil
}

// drainable returns up to wanted of the candidates that can be drained together.
func (b *board) drainable(pool Pool, batch scaling.Batch, candidates []scaling.Member, wanted int, how attempt) []scaling.Member {
	first := candidates[:min(wanted, len(candidates))]
	if after, _ := b.try(pool, batch, first, how); after != nil {
		return first
	}
	var members []scaling.Member
	state := b
	for _, m := range candidates {
		if after, _ := state.try(pool, batch, []scaling.Member{m}, how); after != nil {
			members, state = append(members, m), after
		}
		if len(members) == wanted {
			break
		}
	}
	if len(members) > 1 {
		if after, _ := b.try(pool, batch, members, how); after == nil {
			return members[:1]
		}
	}
	return members
}

func (b *board) admit(pool Pool, batch scaling.Batch) Admission {
	isReady := func(m scaling.Member) bool { return m.State == scaling.Ready }
	all := slices.Concat(batch.Chosen, batch.Others)
	candidates := pick.Where(all, func(m scaling.Member) bool {
		return b.Outage || b.Policy.IgnorePods || len(b.dataOn(pool.nodes(m))) == 0
	})
	if len(candidates) == 0 {
		return Admission{Stop: b.wouldLoseData(b.dataOn(pool.nodes(all...)))}
	}
	// Members that are not ready serve nothing, so nothing holds them back.
	if unready := pick.Where(candidates, func(m scaling.Member) bool { return !isReady(m) }); len(unready) > 0 {
		return Admission{Members: unready}
	}
	if batch.Settling && len(b.homeless()) > 0 {
		return Admission{Settling: true}
	}
	free, held := b.inDrainOrder(pool, batch, candidates)
	wanted := len(batch.Chosen)
	if b.Outage || b.Policy.IgnorePods {
		return Admission{Members: firstOf(free, held, wanted, batch)}
	}
	find := func(wanted int, how attempt) (members []scaling.Member) {
		if len(free) > 0 {
			members = b.drainable(pool, batch, free, wanted, how)
		}
		if len(members) == 0 && len(held) > 0 {
			members = b.drainable(pool, batch, held, wanted, how)
		}
		return members
	}
	if members := find(wanted, direct); len(members) > 0 {
		return Admission{Members: members}
	}
	if batch.Settling {
		return Admission{Settling: true}
	}

	most, _ := pool.ceiling(batch.Count)
	mayGrow := batch.Replaces && batch.Count < most
	growthHelps := mayGrow && b.growthThatHelps(pool, batch, candidates, most-batch.Count) > 0
	if surge, _ := b.Policy.Limits(batch.Count); growthHelps && surge > 0 {
		return Admission{Needed: batch.Count + 1}
	}
	for _, how := range []attempt{viaOld, awaitingSuccessor} {
		if members := find(1, how); len(members) > 0 {
			return Admission{Members: members}
		}
	}
	_, why := b.try(pool, batch, slices.Concat(free, held)[:1], awaitingSuccessor)
	if growthHelps || (mayGrow && len(b.homeless()) > 0) {
		return Admission{Needed: batch.Count + 1}
	}
	isPending := func(at int) bool { return b.groupOf(&b.tenants[at]).watched }
	return Admission{Stop: b.cannotDrain(pool, batch, why), Pending: slices.ContainsFunc(b.waiting, isPending)}
}

// firstOf returns so many members. Those that hold pods get a batch of their own if they have successors, so that the others can go meanwhile.
func firstOf(free, held []scaling.Member, wanted int, batch scaling.Batch) []scaling.Member {
	if len(free) == 0 || !batch.Replaces {
		free = slices.Concat(free, held)
	}
	return free[:min(wanted, len(free))]
}

// growthThatHelps returns how many more members it takes to drain one of the candidates. It is 0 if the most that may be added do not help.
func (b *board) growthThatHelps(pool Pool, batch scaling.Batch, candidates []scaling.Member, most int) int {
	const mostInEachZone = 8
	grown := b.clone()
	for i := range min(most, mostInEachZone*len(b.next)) {
		// The zone of the batch comes first.
		first := max(slices.IndexFunc(b.next, func(next workloads.NextNode) bool { return next.Node.Zone() == candidates[0].Zone }), 0)
		grown.addNode(b.next[(first+i)%len(b.next)].Node.Zone())
		grown.land()
		if len(grown.drainable(pool, batch, candidates, 1, direct)) > 0 {
			return i + 1
		}
	}
	return 0
}

// loss is what it costs to take a member away.
type loss struct {
	// held is set if a pod has to be waited for. serves is set unless all its pods are unready. data is set if some exists only there.
	held, serves, data bool
	// singles counts the workloads that would be down, and pods those that would move.
	singles, pods int
}

func (b *board) lossOf(nodes workloads.Names) loss {
	all := b.tenantsOnAll(nodes)
	cost := loss{serves: len(all) == 0, data: len(b.dataOn(nodes)) > 0}
	cost.held = slices.ContainsFunc(sortedNames(nodes), func(name string) bool { return b.protected[name] })
	for _, pod := range all {
		cost.held = cost.held || b.hold(pod) != ""
		if g := b.groupOf(pod); pod.up {
			cost.serves = true
			cost.pods++
			if g.ready == 1 && g.pace != unchecked && g.pace != job && !b.canDouble(pod) {
				cost.singles++
			}
		}
	}
	return cost
}

// inDrainOrder sets the members with pods to wait for apart. Among the others, those whose pods are all unready come first,
// since they may be what keeps a budget from being met. A shrink then takes those whose loss costs least.
func (b *board) inDrainOrder(pool Pool, batch scaling.Batch, members []scaling.Member) (free, held []scaling.Member) {
	losses := map[string]loss{}
	for _, m := range members {
		losses[m.ID] = b.lossOf(pool.nodes(m))
	}
	members = slices.Clone(members)
	slices.SortStableFunc(members, func(x, y scaling.Member) int {
		ofX, ofY := losses[x.ID], losses[y.ID]
		order := cmp.Or(falseFirst(ofX.data, ofY.data), falseFirst(!x.Drained, !y.Drained), falseFirst(ofX.serves, ofY.serves), falseFirst(!x.Cordoned, !y.Cordoned))
		switch {
		case !batch.Replaces:
			return cmp.Or(order, falseFirst(!x.Outdated, !y.Outdated), cmp.Compare(ofX.singles, ofY.singles), cmp.Compare(ofX.pods, ofY.pods))
		case b.Unproven && !b.proven:
			return cmp.Or(falseFirst(ofX.singles > 0, ofY.singles > 0), order)
		}
		return order
	})
	isHeld := func(m scaling.Member) bool { return losses[m.ID].held }
	return pick.Where(members, func(m scaling.Member) bool { return !isHeld(m) }), pick.Where(members, isHeld)
}
