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
	// These count pods, by workload. Reading explains them.
	ready, atMark, lowest, succeeded map[string]int

	evictions   []Eviction
	successions *successions
	balancers   balancerLog
	// markedAt and completeUpTo are resource versions. The history is known to hold every change up to the second.
	markedAt, completeUpTo int
}

type podState struct {
	name, workload       string
	ready, evicted, left bool
}

func newPodHistory() *podHistory {
	h := &podHistory{pods: map[types.UID]*podState{}, ready: map[string]int{}}
	h.mark()
	return h
}

func (h *podHistory) mark() {
	h.atMark = maps.Clone(h.ready)
	h.lowest = maps.Clone(h.ready)
	h.succeeded = map[string]int{}
	h.evictions = nil
	h.successions = newSuccessions()
	h.markedAt = h.completeUpTo
}

func (h *podHistory) record(pod *corev1.Pod, deleted bool) {
	state := h.pods[pod.UID]
	if state == nil {
		state = &podState{name: pod.Name, workload: pod.Labels[WorkloadLabel]}
		h.pods[pod.UID] = state
		h.successions.arrive(pod)
	}
	if deleted {
		delete(h.pods, pod.UID)
	}
	terminating := deleted || pod.DeletionTimestamp != nil
	// A terminating pod gets no more traffic, whatever its condition says.
	h.recordReadiness(pod, state, !terminating && conditionOf(pod, corev1.PodReady).Status == corev1.ConditionTrue)

	disruption := conditionOf(pod, corev1.DisruptionTarget)
	if disruption.Status == corev1.ConditionTrue && !state.evicted {
		state.evicted = true
		line := h.successions.lineOf(pod)
		line.evictions++
		h.evictions = append(h.evictions, Eviction{state.workload, pod.Name, pod.Spec.NodeName, disruption.Reason, line.evictions})
	}
	leaving := terminating || state.evicted || hasFinished(pod)
	if leaving && !state.left {
		state.left = true
		h.successions.leave(pod)
	}
}

func (h *podHistory) recordReadiness(pod *corev1.Pod, state *podState, ready bool) {
	workload := state.workload
	if ready != state.ready {
		change := -1
		if ready {
			change = 1
		}
		h.ready[workload] += change
		h.balancers.recordPod(pod, change)
		if pod.Status.Phase == corev1.PodSucceeded {
			h.succeeded[workload]++
		}
	}
	state.ready = ready
	h.lowest[workload] = min(h.lowest[workload], h.ready[workload])
}

func hasFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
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
