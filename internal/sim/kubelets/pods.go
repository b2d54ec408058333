package kubelets

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// podTimes say since when a kubelet has been starting or stopping a pod.
type podTimes struct{ starting, stopping time.Time }

// hasPassed starts the timer on its first call, and reports whether the delay is over.
func hasPassed(since *time.Time, delay time.Duration) bool {
	if since.IsZero() {
		*since = time.Now()
	}
	return time.Since(*since) >= delay
}

func (k *Kubelets) podsByNode() map[string][]*corev1.Pod {
	all, _ := k.pods.List(labels.Everything()) // Reading the cache cannot fail.
	pods := map[string][]*corev1.Pod{}
	for _, pod := range all {
		pods[pod.Spec.NodeName] = append(pods[pod.Spec.NodeName], pod)
	}
	return pods
}

func (k *Kubelets) syncPods(ctx context.Context, kubelet *kubelet, pods []*corev1.Pod) {
	previous := kubelet.pods
	kubelet.pods = map[types.UID]*podTimes{}
	for _, pod := range pods {
		times := previous[pod.UID]
		if times == nil || !kubelet.up {
			times = &podTimes{}
		}
		kubelet.pods[pod.UID] = times
		k.check(k.syncPod(ctx, kubelet, pod, times))
	}
}

func (k *Kubelets) syncPod(ctx context.Context, kubelet *kubelet, pod *corev1.Pod, times *podTimes) error {
	switch {
	case !kubelet.up:
		return k.markUnready(ctx, pod)
	case pod.DeletionTimestamp != nil:
		if hasPassed(&times.stopping, k.settings.PodStopTime) {
			return k.deletePod(ctx, pod)
		}
	case !hasFinished(pod) && k.hasItsVolumes(kubelet, pod):
		if hasPassed(&times.starting, k.settings.PodStartTime) {
			return k.runPod(ctx, pod, k.failureOf(kubelet, pod))
		}
	}
	return nil
}

// runPod reports the pod as running. With a failure, its containers wait for that reason and it is not ready.
func (k *Kubelets) runPod(ctx context.Context, pod *corev1.Pod, failure string) error {
	ready := failure == ""
	if pod.Status.Phase == corev1.PodRunning && isReady(pod) == ready && waitingReason(pod) == failure {
		return nil
	}
	pod = pod.DeepCopy()
	pod.Status.Phase = corev1.PodRunning
	if pod.Status.StartTime == nil {
		pod.Status.StartTime = new(metav1.Now())
	}
	setCondition(pod, corev1.PodInitialized, true)
	setCondition(pod, corev1.ContainersReady, ready)
	setCondition(pod, corev1.PodReady, ready)
	pod.Status.ContainerStatuses = nil
	for _, container := range pod.Spec.Containers {
		status := corev1.ContainerStatus{Name: container.Name, Image: container.Image, Ready: ready, Started: new(ready)}
		if ready {
			status.State.Running = &corev1.ContainerStateRunning{StartedAt: metav1.Now()}
		} else {
			status.State.Waiting = &corev1.ContainerStateWaiting{Reason: failure, Message: "the simulator keeps this container from starting"}
		}
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, status)
	}
	_, err := k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

func (k *Kubelets) markUnready(ctx context.Context, pod *corev1.Pod) error {
	if !isReady(pod) {
		return nil
	}
	pod = pod.DeepCopy()
	setCondition(pod, corev1.PodReady, false)
	_, err := k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

// deletePod ends a pod's grace period. After that, only a finalizer can keep it.
func (k *Kubelets) deletePod(ctx context.Context, pod *corev1.Pod) error {
	if pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds == 0 {
		return nil
	}
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	return k.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options)
}

func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, holds bool) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
	if !holds {
		condition.Status, condition.Reason = corev1.ConditionFalse, "ContainersNotReady"
	}
	others := slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	pod.Status.Conditions = slices.Concat(others, []corev1.PodCondition{condition})
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func waitingReason(pod *corev1.Pod) string {
	for _, status := range pod.Status.ContainerStatuses {
		if status.State.Waiting != nil {
			return status.State.Waiting.Reason
		}
	}
	return ""
}

func hasFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// staysOnNode reports whether the pod is static or belongs to a DaemonSet.
func staysOnNode(pod *corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	return static || owner != nil && owner.Kind == "DaemonSet"
}
