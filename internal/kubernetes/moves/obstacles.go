package moves

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// ForceAdvice is the way past a drain that pods block.
const ForceAdvice = `To remove the member anyway once rollout.drain_timeout has passed, set rollout.on_blocked_drain = "force".`

func ignoreAdvice(obstacles []workloads.Obstacle) string {
	if len(obstacles) == 0 {
		return ""
	}
	return fmt.Sprintf("To evict a workload with no check and no wait, list it in rollout.ignore_workloads, like [%q].", patternOf(obstacles[0].Pod))
}

// findData returns, by Node, the data that exists nowhere else. A pod's readiness makes no difference to that.
func (s *Situation) findData() map[string][]workloads.Obstacle {
	data, users, scratch := map[string][]workloads.Obstacle{}, map[workloads.Claim]*workloads.Pod{}, map[workloads.Claim]bool{}
	for _, pod := range s.Pods {
		for _, claim := range pod.EphemeralClaims {
			scratch[claim] = true
		}
		for _, claim := range pod.Claims {
			users[claim] = pod
		}
		if pod.Workload.IsStatefulSet() && len(pod.HostPaths) > 0 && !s.Ignores(pod) {
			data[pod.Node] = append(data[pod.Node], workloads.Obstacle{Pod: pod, Reason: "writes to the hostPath " + pod.HostPaths[0]})
		}
	}
	claims := slices.SortedFunc(maps.Keys(s.Volumes), func(a, b workloads.Claim) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for _, claim := range claims {
		volume, user := s.Volumes[claim], users[claim]
		if claim.Name == "" || scratch[claim] || (user != nil && (s.Ignores(user) || user.BelongsToNode())) {
			continue
		}
		node := s.TiedTo(volume)
		if node == "" && volume.Local && user != nil {
			node = user.Node
		}
		reason := fmt.Sprintf("has the local volume %s (claim %s)", volume.Name, claim.Name)
		if user == nil {
			// The claim stands in for a pod, so that it can be named and ignored like one.
			user, reason = &workloads.Pod{Namespace: claim.Namespace, Name: claim.Name}, "is a claim with no pod, and has the local volume "+volume.Name
		}
		if node != "" && !s.Ignores(user) {
			data[node] = append(data[node], workloads.Obstacle{Pod: user, Reason: reason})
		}
	}
	return data
}

func (b *board) dataOn(nodes workloads.Names) (found []workloads.Obstacle) {
	if b.data == nil {
		b.data = b.findData()
	}
	for _, name := range sortedNames(nodes) {
		found = append(found, b.data[name]...)
	}
	return found
}

// CheckData explains the data that exists only on the Nodes. It is nil if there is none.
func CheckData(s *Situation, nodes workloads.Names) *problem.Problem {
	b := &board{Situation: *s}
	if data := b.dataOn(nodes); len(data) > 0 {
		return b.wouldLoseData(data)
	}
	return nil
}

// ifConfigurable returns advice about `rollout`, or nothing where there is none to set: in an action, and for a pool that is deleted.
func (b *board) ifConfigurable(advice string) string {
	if b.Cause == scaling.Removal || b.Cause == scaling.Retire {
		return ""
	}
	return advice
}

func (b *board) wouldLoseData(data []workloads.Obstacle) *problem.Problem {
	return new(problem.Errorf("", fmt.Sprintf("The Nodes of %s hold data that would be lost", b.What),
		"It is on their own disks, so these pods would have nowhere to run with it:%s\n\nMove the data first, and delete its claim. "+
			"Any other way past this deletes the data.%s", workloads.DescribeObstacles(data), b.ifConfigurable(" "+ignoreAdvice(data))))
}

func (b *board) nowhereToRun(stranded []workloads.Obstacle) *problem.Problem {
	return new(problem.Errorf("", fmt.Sprintf("%s of %s would have nowhere to run", problem.Count(len(stranded), "pod"), b.What),
		"They can run neither on the new Nodes nor on any other:%s\n\nChange the pool's type, zones, labels or taints, or what these pods ask for. %s",
		workloads.DescribeObstacles(stranded), ignoreAdvice(stranded)))
}

// obstaclesIn returns the waits of some kinds that are about a pod.
func obstaclesIn(waits []Wait, kind WaitKind) (found []workloads.Obstacle) {
	for _, wait := range pick.Where(waits, func(w Wait) bool { return w.Kind == kind && w.Pod != nil }) {
		found = append(found, workloads.Obstacle{Pod: wait.Pod, Reason: wait.Reason})
	}
	return found
}

// cannotDrain explains a rehearsed drain that did not end. why holds its last waits.
func (b *board) cannotDrain(pool Pool, batch scaling.Batch, why []Wait) *problem.Problem {
	if blocked := obstaclesIn(why, Blocked); len(blocked) > 0 {
		return new(problem.Errorf("", fmt.Sprintf("A workload blocks every drain of %s", b.What),
			"These pods cannot be evicted, and waiting would not change that:%s%s", workloads.DescribeObstacles(blocked), b.ifConfigurable("\n\n"+ForceAdvice)))
	}
	for _, at := range b.waiting {
		if pod := &b.tenants[at]; b.groupOf(pod).short() > 0 {
			wait := Wait{Kind: Stuck, Pod: pod.Pod}
			wait.Reason, wait.rule = b.whyNoPlace(pod)
			why = append(why, wait)
		}
	}
	stuck := obstaclesIn(why, Stuck)
	if !batch.Replaces {
		return b.noRoom(stuck)
	}
	const emptyDomain = "An empty Node counts as a domain of a topology spread constraint for as long as it exists. "
	isSpread := slices.ContainsFunc(why, func(wait Wait) bool { return wait.rule == workloads.SpreadRule })
	most, argument := pool.ceiling(batch.Count)
	switch more := b.growthThatHelps(pool, batch, slices.Concat(batch.Chosen, batch.Others), scaling.MaxMembers); {
	case isSpread && batch.Kept:
		return new(problem.Errorf("rollout.strategy", fmt.Sprintf("A blue-green rollout cannot move the pods of %s", b.What),
			emptyDomain+"This rollout keeps the old Nodes, so these pods would stay Pending:%s\n\n"+
				`Set nodeTaintsPolicy: Honor in their constraints, or use rollout.strategy = "rolling".`, workloads.DescribeObstacles(stuck)))
	case more > 0:
		return new(problem.Errorf("rollout.max_surge", fmt.Sprintf("There is no room for the pods of the next member of %s", b.What),
			"More of a workload's pods would be left with no Node than its pace allows:%s\n\nRaise rollout.max_surge, or set %s to at least %d.",
			workloads.DescribeObstacles(stuck), argument, max(most+1, batch.Count+more)))
	case isSpread:
		return new(problem.Errorf("", fmt.Sprintf("A topology spread constraint holds the pods of %s in place", b.What),
			emptyDomain+"Until the old Nodes have gone, more of a workload's pods would be Pending than its pace allows:%s\n\n"+
				"Set nodeTaintsPolicy: Honor in their constraints, or give the workload a PodDisruptionBudget that allows that many.", workloads.DescribeObstacles(stuck)))
	}
	return new(problem.Errorf("", fmt.Sprintf("The pods of %s cannot be moved at a safe pace", b.What),
		"More Nodes would not help these:%s\n\n%s", workloads.DescribeObstacles(stuck), ignoreAdvice(stuck)))
}

// noRoom explains pods that leave Nodes which get no successors.
func (b *board) noRoom(stuck []workloads.Obstacle) *problem.Problem {
	b.foundNoRoom = true
	summary, advice := "Pods would have no room once %s has shrunk", "Keep more members, or first make room in another pool."
	switch b.Cause {
	case scaling.Removal:
		summary, advice = "Pods would have no room once %s is deleted", "Add a second pool with room for them, or enlarge one, in this apply or before it."
		if all := pick.Count(b.Evictable(b.pool.Old), (*workloads.Pod).Serves); all > len(stuck) {
			advice = fmt.Sprintf("The check stops at these, and the pool runs %d pods in all. %s", all, advice)
		}
	case scaling.Retire:
		summary, advice = "Pods would have no room without that Node of %s", "First make room in this pool or in another."
	case scaling.Retaint:
		summary = "Pods that a NoExecute taint of %s evicts would have no room"
		advice = "Add tolerations first, make room in another pool, or use the effect NoSchedule, which leaves running pods alone."
	}
	return new(problem.Errorf("", fmt.Sprintf(summary, b.What), "They fit on none of the Nodes that stay:%s\n\n%s", workloads.DescribeObstacles(stuck), advice))
}

// crashingWhereTheyGo returns a pod of each Deployment that crashes outside a pool which is to be removed, and works only inside it.
// An earlier apply may have moved that pod, and each new try would cost one more.
func (b *board) crashingWhereTheyGo() (found []workloads.Obstacle) {
	if b.Cause != scaling.Removal || b.Outage {
		return nil
	}
	for _, g := range pick.Where(b.groups, func(g group) bool { return g.pace == replicas }) {
		var pods []*workloads.Pod
		for _, at := range g.pods {
			pods = append(pods, b.tenants[at].Pod)
		}
		if slices.ContainsFunc(pods, func(pod *workloads.Pod) bool { return pod.Ready && !b.Old[pod.Node] }) {
			continue
		}
		// Pods with other labels are those of another revision, which may crash anywhere.
		culprit := pick.First(pods, func(pod *workloads.Pod) bool {
			isAlike := func(other *workloads.Pod) bool { return other.Ready && maps.Equal(other.Labels, pod.Labels) }
			return pod.Crashing && !b.Old[pod.Node] && slices.ContainsFunc(pods, isAlike)
		})
		if culprit != nil {
			found = append(found, workloads.Obstacle{Pod: culprit, Reason: "crashes on Node " + culprit.Node + " (" + culprit.Trouble + ")"})
		}
	}
	return found
}

func (b *board) wouldCrash(crashing []workloads.Obstacle) *problem.Problem {
	return new(problem.Errorf("", fmt.Sprintf("Pods crash on the Nodes that would take over from %s", b.What),
		"These workloads have no ready pod on any other Node:%s\n\nFix the cause, or keep the pool.", workloads.DescribeObstacles(crashing)))
}

func (b *board) tooSmall(pool Pool, count, needed int) *problem.Problem {
	most, argument := pool.ceiling(count)
	return new(problem.Errorf(argument, fmt.Sprintf("The pods of %s would not fit", b.What),
		"%d new Nodes are needed to hold them, and %s is %d. The free room of other pools has been counted. "+
			"Set %[2]s to at least %[1]d, or choose a larger type.", needed, argument, most))
}

// partedFromVolumes returns the pods that were moved, and have no Node left that can reach their volumes.
func (b *board) partedFromVolumes() (parted []workloads.Obstacle) {
	for _, at := range b.waiting {
		pod := &b.tenants[at]
		if !pod.moved || len(pod.Claims) == 0 || b.Ignores(pod.Pod) {
			continue
		}
		tooFar, reaches := "", false
		for _, h := range b.hosts {
			rule := b.layout.Refusal(pod.Pod, h.name).Rule
			reaches = reaches || rule > workloads.VolumeRule
			if rule == workloads.VolumeRule {
				tooFar = h.name
			}
		}
		if tooFar != "" && !reaches {
			parted = append(parted, workloads.Obstacle{Pod: pod.Pod, Reason: b.layout.Explain(pod.Pod, tooFar)})
		}
	}
	return parted
}
