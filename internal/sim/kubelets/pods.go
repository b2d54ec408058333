package kubelets

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// These annotations say how a pod behaves, on any machine.
const (
	// CrashAnnotation has its containers crash as soon as they start.
	CrashAnnotation = "kubepool-sim/crash"
	// UnreadyAnnotation has them run, but fail their readiness probe.
	UnreadyAnnotation = "kubepool-sim/unready"
	// RunTimeAnnotation holds a duration, such as "3s", after which a Job's pod succeeds.
	RunTimeAnnotation = "kubepool-sim/run-time"
)

// maxDoublings caps the delay between restarts at 32 times the first. A real kubelet goes from 10 to 300 seconds.
const maxDoublings = 5

// podTimes say since when a kubelet has been starting, running or stopping a pod, and when it last restarted it.
type podTimes struct{ starting, running, stopping, restarted time.Time }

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
			return k.endPod(ctx, pod)
		}
		return nil
	case hasFinished(pod):
		return nil
	case k.hasItsVolumes(kubelet, pod) && hasPassed(&times.starting, k.settings.PodStartTime):
		return k.runPod(ctx, kubelet, pod, times)
	case pod.Status.Phase == corev1.PodPending:
		return k.reportPod(ctx, pod, podState{phase: corev1.PodPending, waiting: containerCreating})
	default:
		return nil
	}
}

func (k *Kubelets) runPod(ctx context.Context, kubelet *kubelet, pod *corev1.Pod, times *podTimes) error {
	if times.running.IsZero() {
		times.running = time.Now()
	}
	next := k.nextState(kubelet, pod, times)
	err := k.reportPod(ctx, pod, next)
	if err == nil && next.restarts > stateOf(pod).restarts {
		times.restarted = time.Now()
	}
	return err
}

// nextState says what becomes of a pod whose containers the kubelet has tried to start.
func (k *Kubelets) nextState(kubelet *kubelet, pod *corev1.Pod, times *podTimes) podState {
	current := stateOf(pod)
	age := time.Since(times.running)
	failure := k.failureOf(kubelet, pod, age)
	next := podState{phase: corev1.PodRunning, waiting: failure, restarts: current.restarts}
	switch {
	case failure == "" && hasDoneItsWork(pod, age):
		next.phase = corev1.PodSucceeded
	case failure == "":
		_, unready := pod.Annotations[UnreadyAnnotation]
		next.ready = !unready
	case failure != crashLoop:
		// A container that cannot even be made leaves its pod in the phase that it had.
		next.phase = current.phase
	case pod.Spec.RestartPolicy == corev1.RestartPolicyNever:
		next.phase, next.waiting = corev1.PodFailed, ""
	case current.waiting != crashLoop || time.Since(times.restarted) >= k.restartDelay(current.restarts):
		next.restarts++
	}
	return next
}

// restartDelay doubles with each restart after the first.
func (k *Kubelets) restartDelay(restarts int32) time.Duration {
	return k.settings.RestartTime << min(max(restarts-1, 0), maxDoublings)
}

func hasDoneItsWork(pod *corev1.Pod, age time.Duration) bool {
	runTime, err := time.ParseDuration(pod.Annotations[RunTimeAnnotation])
	return err == nil && age >= runTime && pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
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

// endPod is for a deleted pod whose containers have stopped. A kubelet gives it a terminal phase first, which shows only if a finalizer keeps the pod.
func (k *Kubelets) endPod(ctx context.Context, pod *corev1.Pod) error {
	if len(pod.Finalizers) > 0 && !hasFinished(pod) {
		pod = pod.DeepCopy()
		pod.Status.Phase = corev1.PodFailed
		setCondition(pod, corev1.PodReady, false)
		if _, err := k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	return k.deletePod(ctx, pod)
}

// deletePod ends a pod's grace period. After that, only a finalizer can keep it.
func (k *Kubelets) deletePod(ctx context.Context, pod *corev1.Pod) error {
	if pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds == 0 {
		return nil
	}
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	return k.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options)
}

func hasFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// staysOnNode reports whether the pod is static or belongs to a DaemonSet.
func staysOnNode(pod *corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	return static || (owner != nil && owner.Kind == "DaemonSet")
}
