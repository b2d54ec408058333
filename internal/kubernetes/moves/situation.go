// Package moves decides which pods may leave their Nodes now, and which Nodes may go. It does no I/O.
//
// The unit of safety is the workload. Next gives one step from a snapshot of the cluster. Admit and
// Predict play the same steps on a copy of it, so a plan can tell what an apply will do and what would stop it.
package moves

import (
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Situation is a cluster as one pool's operation sees it.
type Situation struct {
	*workloads.Cluster
	// Rollout has no old Nodes in a shrink. When a pool is removed, all its Nodes are old, and the new ones are those of other pools.
	workloads.Rollout
	Rules
	Now time.Time
	// Leaving are the Nodes of the batch that is being drained. It is empty while only the canary moves.
	Leaving workloads.Names
	// Batch says what becomes of them.
	Batch scaling.Batch
	Force Force
	// Reserves count as room.
	Reserves []Reserve
	// History must have observed this snapshot.
	History *History
}

// Rules are the settings of an operation that concern pods.
type Rules struct {
	// What names the pool in messages, like `pool "web"`.
	What   string
	Cause  scaling.Cause
	Policy scaling.Policy
	// Replaces is set if the members that go get successors.
	Replaces bool
	// Unproven is set while pods move to a node template that has not served before.
	Unproven bool
	// Resumes is set if an earlier apply has left a rollout unfinished. Pods that crash may then do so only because of their Node.
	Resumes bool
	// Outage is set if pods with nowhere to go may be evicted all the same.
	Outage bool
	// Abandons goes with Outage. Such pods then stay on their machine if a budget keeps them from being evicted.
	Abandons bool
	// Stays, if set, picks the pods that need not leave.
	Stays func(*workloads.Pod) bool
}

// canaryTime is how long a pod has to stay ready before it counts as proof.
func (r Rules) canaryTime() time.Duration {
	if !r.Unproven {
		return 0
	}
	return r.Policy.CanaryTime
}

// Grace is how long something may be amiss before it is taken to stay that way.
func (r Rules) Grace() time.Duration { return min(30*time.Second, r.Policy.ReadyTimeout/2) }

// Force is how far a blocked drain has been forced.
type Force int

const (
	// NoForce waits for whatever blocks the drain.
	NoForce Force = iota
	// LastCall evicts the pods that asked not to be, and gives up on those that cannot be evicted.
	LastCall
	// GiveUp no longer waits for terminating pods and attached volumes either.
	GiveUp
)

// Step is what to do now.
type Step struct {
	// Withdraw names the Nodes to take out of external load balancers.
	Withdraw []string
	// Evict are pods to evict, and Restart are single replicas whose Deployment is to start a new pod first.
	// Their Nodes have to be cordoned before.
	Evict, Restart []*workloads.Pod
	// Canary is set if the step moves one pod to try the new Nodes.
	Canary bool
	// RoomFor is set if the step moves one pod aside, to make room for this workload.
	RoomFor workloads.Workload
	// Waits are what stands between this step and the end of the drain.
	Waits []Wait
	// Over is set once there is nothing left to do or to wait for. Empty are then the leaving Nodes that may go.
	// If that is not all of them, the pods of the others have no place until the pool changes.
	Over  bool
	Empty []string
}

// AwaitsMovedPods reports a step during which the Nodes that single pods have left must stay cordoned, or those might come back.
func (s Step) AwaitsMovedPods() bool {
	return slices.ContainsFunc(s.Waits, func(wait Wait) bool { return wait.Kind == Returning || wait.Kind == Departing })
}

// Wait is one thing that a drain waits for.
type Wait struct {
	Kind WaitKind
	// Workload is set for the kinds Crashed, Returning, Lasting and Homeless. Pod and Node are set for the others, but a volume has no pod.
	Workload workloads.Workload
	Pod      *workloads.Pod
	Node     string
	// Reason follows the name of the workload or the pod, or stands alone for a volume.
	Reason string
	// rule is the one that keeps a Stuck pod from a place, if any does.
	rule workloads.Rule
}

// WaitKind says which timeout applies to a Wait, and how it fails.
type WaitKind int

// The kinds, the gravest first.
const (
	// Crashed workloads have a pod that crashes since it was moved. Nothing is evicted meanwhile.
	Crashed WaitKind = iota
	// Returning workloads have a pod on the move.
	Returning
	// Lasting workloads have a first pod on the new Nodes that has yet to stay ready for canary_time.
	Lasting
	// Departing pods are terminating, and Departing volumes are still attached.
	Departing
	// Blocked pods may not be evicted.
	Blocked
	// Stuck pods would have no place if they were evicted.
	Stuck
	// Homeless workloads have a pod that was evicted, and has no place.
	Homeless
)

func (w Wait) String() string {
	switch {
	case w.Pod != nil:
		return "pod " + w.Pod.String() + " " + w.Reason
	case w.Workload.Kind != "":
		return w.Workload.String() + " " + w.Reason
	}
	return w.Reason
}
