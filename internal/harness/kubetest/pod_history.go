package kubetest

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The reasons that Kubernetes gives for an Eviction.
const (
	ByEvictionAPI = "EvictionByEvictionAPI"
	ByTaint       = "DeletionByTaintManager"
)

// Eviction is a pod that was made to leave its Node.
type Eviction struct {
	Workload, Pod, Node, Reason string
	// Count is 1 for a first move, 2 if the pod had replaced one that was evicted since the mark, and so on.
	Count int
}

// podHistory is what has happened to the pods since the mark.
type podHistory struct {
	pods map[types.UID]*podState
	// ready, lowest and unreplaced are keyed by workload.
	ready, lowest map[string]int
	// unreplaced holds the Count of each eviction whose pod has no successor yet, oldest first.
	unreplaced map[string][]int
	evictions  []Eviction
}

type podState struct {
	version        int
	ready, evicted bool
	// earlierEvictions counts those of its predecessors.
	earlierEvictions int
}

func newPodHistory() *podHistory {
	h := &podHistory{pods: map[types.UID]*podState{}, ready: map[string]int{}}
	h.mark()
	return h
}

func (h *podHistory) mark() {
	h.lowest = maps.Clone(h.ready)
	h.unreplaced = map[string][]int{}
	h.evictions = nil
	for _, pod := range h.pods {
		pod.earlierEvictions = 0
	}
}

func (h *podHistory) record(pod *corev1.Pod, deleted bool) {
	workload := pod.Labels[WorkloadLabel]
	state := h.stateOf(pod, workload)
	state.version = versionOf(pod)
	if deleted {
		delete(h.pods, pod.UID)
	}

	// A terminating pod gets no more traffic, whatever its condition says.
	ready := !deleted && pod.DeletionTimestamp == nil && conditionOf(pod, corev1.PodReady).Status == corev1.ConditionTrue
	switch {
	case ready && !state.ready:
		h.ready[workload]++
	case !ready && state.ready:
		h.ready[workload]--
	}
	state.ready = ready
	h.lowest[workload] = min(h.lowest[workload], h.ready[workload])

	disruption := conditionOf(pod, corev1.DisruptionTarget)
	if disruption.Status == corev1.ConditionTrue && !state.evicted {
		state.evicted = true
		count := state.earlierEvictions + 1
		h.evictions = append(h.evictions, Eviction{workload, pod.Name, pod.Spec.NodeName, disruption.Reason, count})
		h.unreplaced[workload] = append(h.unreplaced[workload], count)
	}
}

// stateOf takes a new pod for the successor of the workload's oldest eviction that has none.
func (h *podHistory) stateOf(pod *corev1.Pod, workload string) *podState {
	state := h.pods[pod.UID]
	if state != nil {
		return state
	}
	state = &podState{}
	h.pods[pod.UID] = state
	if waiting := h.unreplaced[workload]; len(waiting) > 0 {
		state.earlierEvictions = waiting[0]
		h.unreplaced[workload] = waiting[1:]
	}
	return state
}

// conditionOf returns the zero value if the pod lacks the condition.
func conditionOf(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}
