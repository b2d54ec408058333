package kubelets

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// podState is the gist of a pod's status. All of a pod's containers fare alike.
type podState struct {
	phase corev1.PodPhase
	ready bool
	// waiting is why the containers are waiting, if they are.
	waiting  string
	restarts int32
}

func stateOf(pod *corev1.Pod) podState {
	state := podState{phase: pod.Status.Phase, ready: isReady(pod)}
	for _, container := range pod.Status.ContainerStatuses {
		state.restarts = container.RestartCount
		if container.State.Waiting != nil {
			state.waiting = container.State.Waiting.Reason
		}
	}
	return state
}

// reportPod writes the pod's status, unless it already shows that state.
func (k *Kubelets) reportPod(ctx context.Context, pod *corev1.Pod, state podState) error {
	if stateOf(pod) == state {
		return nil
	}
	pod = pod.DeepCopy()
	pod.Status.Phase = state.phase
	if pod.Status.StartTime == nil {
		pod.Status.StartTime = new(metav1.Now())
	}
	setCondition(pod, corev1.PodInitialized, true)
	setCondition(pod, corev1.ContainersReady, state.ready)
	setCondition(pod, corev1.PodReady, state.ready)
	startedAt := runningSince(pod)
	pod.Status.ContainerStatuses = nil
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, state.containerStatus(container, startedAt))
	}
	_, err := k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

// runningSince returns the present time if the containers are not running.
func runningSince(pod *corev1.Pod) metav1.Time {
	for _, container := range pod.Status.ContainerStatuses {
		if container.State.Running != nil {
			return container.State.Running.StartedAt
		}
	}
	return metav1.Now()
}

func (s podState) containerStatus(container corev1.Container, startedAt metav1.Time) corev1.ContainerStatus {
	status := corev1.ContainerStatus{Name: container.Name, Image: container.Image, Ready: s.ready, RestartCount: s.restarts}
	crash := &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", StartedAt: startedAt, FinishedAt: metav1.Now()}
	switch {
	case s.phase == corev1.PodSucceeded:
		status.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: startedAt, FinishedAt: metav1.Now()}
	case s.phase == corev1.PodFailed:
		status.State.Terminated = crash
	case s.waiting == containerCreating:
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: s.waiting}
	case s.waiting != "":
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: s.waiting, Message: "the simulator keeps this container from starting"}
	default:
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: startedAt}
	}
	status.Started = new(status.State.Running != nil)
	if s.restarts > 0 {
		status.LastTerminationState.Terminated = crash
	}
	return status
}

// setCondition keeps the time of the last transition if the condition's status stays the same.
func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, holds bool) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
	if !holds {
		condition.Status, condition.Reason = corev1.ConditionFalse, "ContainersNotReady"
	}
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		pod.Status.Conditions = append(pod.Status.Conditions, condition)
	} else if pod.Status.Conditions[i].Status != condition.Status {
		pod.Status.Conditions[i] = condition
	}
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
