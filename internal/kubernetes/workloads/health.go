package workloads

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// readHealth fills in what a pod's status says.
func (p *Pod) readHealth(pod *corev1.Pod) {
	ready := conditionOf(pod, corev1.PodReady)
	p.Ready = ready.Status == corev1.ConditionTrue && !p.Terminating()
	if p.Ready {
		p.ReadySince = ready.LastTransitionTime.Time
	} else {
		p.Trouble = troubleOf(pod)
	}

	isRunning := func(container corev1.ContainerStatus) bool { return container.State.Running != nil }
	p.Running = pod.Status.Phase == corev1.PodRunning && slices.ContainsFunc(pod.Status.ContainerStatuses, isRunning)
	containers := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	for _, container := range containers {
		p.Restarts += int(container.RestartCount)
	}
	// A container that is stopped from outside often exits with an error, which says nothing of its Node.
	if !wasStopped(pod) {
		p.Failed = pod.Status.Phase == corev1.PodFailed
		p.Crashing = pod.Status.Phase != corev1.PodSucceeded && slices.ContainsFunc(containers, isCrashing)
	}
}

// wasStopped reports a pod that was deleted, evicted or preempted. Older kubelets give a reason and no condition.
func wasStopped(pod *corev1.Pod) bool {
	disrupted := conditionOf(pod, corev1.DisruptionTarget).Status == corev1.ConditionTrue
	return pod.DeletionTimestamp != nil || disrupted || pod.Status.Reason == "Evicted" || pod.Status.Reason == "Preempting"
}

func isCrashing(container corev1.ContainerStatus) bool {
	if waiting := container.State.Waiting; waiting != nil {
		return waiting.Reason == "CrashLoopBackOff" || isError(container.LastTerminationState.Terminated)
	}
	return isError(container.State.Terminated)
}

func isError(exit *corev1.ContainerStateTerminated) bool { return pick.Value(exit).ExitCode != 0 }

func conditionOf(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// troubleOf returns the most telling of the scheduler's word, the kubelet's, a container's, and the pod's phase.
func troubleOf(pod *corev1.Pod) string {
	say := func(reason, message string) string { return strings.Trim(reason+": "+message, ": ") }
	if scheduled := conditionOf(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
		return say(scheduled.Reason, scheduled.Message)
	}
	if pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "" {
		return say(pod.Status.Reason, pod.Status.Message)
	}
	// Init containers come second, since a sidecar is killed when the others have ended.
	for _, container := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		if exit := container.State.Terminated; isError(exit) {
			return say(exit.Reason, fmt.Sprintf("container %s exited with code %d", container.Name, exit.ExitCode))
		}
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil {
			return say(waiting.Reason, waiting.Message)
		}
	}
	ready := conditionOf(pod, corev1.PodReady)
	return cmp.Or(say(ready.Reason, ready.Message), string(pod.Status.Phase))
}
