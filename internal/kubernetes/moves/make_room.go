package moves

import (
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// The scheduler does not keep room for pods that have yet to move. It may fill the only Node that a pod's rules allow,
// or leave the free room in pieces that are each too small. A pod that could run elsewhere then moves aside.

// maxMovedAside is how many pods may move aside for one workload in a batch, since the scheduler may give the room to others.
const maxMovedAside = 6

// MakeRoom is Settle as a step. Once the only pods that are missing have no place, it moves another pod aside for one of them.
func MakeRoom(s *Situation) Step { return newBoard(s).settlingStep() }

func (b *board) settlingStep() Step {
	t := b.newTurn()
	t.Waits = b.unsettled()
	if len(t.Waits) > 0 && t.Waits[0].Kind == Homeless {
		t.makeRoom()
	}
	return t.Step
}

// makeRoom evicts a pod that is in the way of one with no place, and reports whether it did.
func (t *turn) makeRoom() bool {
	// The Nodes of other pools are not ours to cordon, as those that a pod leaves have to be.
	if t.needsNoSuccessor || t.Outage || t.Cause == scaling.Removal {
		return false
	}
	tried := map[int]bool{}
	for _, pod := range t.placeless() {
		g := t.groupOf(pod)
		if tried[pod.group] || g.movedAside >= maxMovedAside {
			continue
		}
		tried[pod.group] = g.pace == replicas
		for _, node := range pick.Where(t.open(), func(name string) bool { return t.New[name] }) {
			aside := t.inTheWay(pod, node, t.layout.Clone())
			if from := t.layout.NodeOf(pod.Pod); aside == nil && from != "" && !t.Batch.Kept && len(t.remainingOn(from)) == len(t.stuck[from]) {
				// The pod may be one that has a place only once its Node has gone.
				without := t.layout.Clone()
				without.RemoveNode(from)
				aside = t.inTheWay(pod, node, without)
			}
			if aside == nil || !t.relocate([]*tenant{aside}, t.openBut(node)) {
				continue
			}
			t.evict(aside, node)
			t.RoomFor = g.Workload
			g.movedAside++
			return true
		}
	}
	return false
}

// placeless returns the pods that are missed and have no place, and then those that could leave if they had one.
func (t *turn) placeless() (pods []*tenant) {
	for _, at := range t.waiting {
		if pod := &t.tenants[at]; t.groupOf(pod).short() > 0 {
			pods = append(pods, pod)
		}
	}
	for _, node := range sortedNames(t.Leaving) {
		pods = append(pods, pick.Where(t.stuck[node], func(pod *tenant) bool { return !t.clings(pod) && !pod.PinnedByName })...)
	}
	return pods
}

func (b *board) openBut(node string) []string {
	return pick.Where(b.open(), func(name string) bool { return name != node })
}

// inTheWay returns the first of the pods that have to leave a Node before it takes the given one. It is nil if moving pods does not help.
// It changes the layout.
func (t *turn) inTheWay(pod *tenant, node string, layout *workloads.Layout) (first *tenant) {
	layout.Lift(pod.Pod)
	elsewhere := t.openBut(node)
	for _, other := range t.tenantsOnAll(workloads.Names{node: true}) {
		if layout.Refusal(pod.Pod, node).Rule != workloads.RoomRule {
			break
		}
		if other.group == pod.group || !t.mayMoveAside(other) {
			continue
		}
		layout.Lift(other.Pod)
		at := slices.IndexFunc(elsewhere, func(name string) bool { return layout.Refusal(other.Pod, name).Rule == workloads.NoRule })
		if at < 0 {
			layout.Put(other.Pod, node)
			continue
		}
		layout.Put(other.Pod, elsewhere[at])
		if first == nil {
			first = other
		}
	}
	if layout.Refusal(pod.Pod, node).Rule != workloads.NoRule {
		return nil
	}
	return first
}

// mayMoveAside reports a pod whose move costs nothing but a restart: one of several replicas, which its pace and its budget can spare.
func (t *turn) mayMoveAside(pod *tenant) bool {
	g := t.groupOf(pod)
	isPlain := g.pace == replicas && g.ready > 1 && len(pod.Claims) == 0 && !pod.ToleratesCordon && len(t.layout.Companions(pod.Pod)) == 0
	return isPlain && pod.up && pod.refusal == "" && t.hold(pod) == "" && t.keepPace([]*tenant{pod}) && t.balancers.spares(pod)
}
