package kubelets_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

func (f *fixture) addBootRule(rule string) {
	f.t.Helper()
	f.call(http.StatusNoContent, http.MethodPost, "/_sim/kubernetes/boot-rules", rule)
}

// awaitPod returns the workload's first pod once its container's status is as wanted.
func (f *fixture) awaitPod(workload *kubetest.Workload, wanted func(corev1.ContainerStatus) bool) (pod corev1.Pod, container corev1.ContainerStatus) {
	f.t.Helper()
	f.Eventually(func(context.Context) error {
		pods := workload.Pods()
		if len(pods) == 0 || len(pods[0].Status.ContainerStatuses) == 0 {
			return fmt.Errorf("no pod of %s has a container", workload.Name)
		}
		pod, container = pods[0], pods[0].Status.ContainerStatuses[0]
		if !wanted(container) {
			return fmt.Errorf("the container of %s is %v", pod.Name, &container)
		}
		return nil
	})
	return pod, container
}

func isWaiting(c corev1.ContainerStatus) bool    { return c.State.Waiting != nil }
func isRunning(c corev1.ContainerStatus) bool    { return c.State.Running != nil }
func isTerminated(c corev1.ContainerStatus) bool { return c.State.Terminated != nil }

func TestAPodIsCreatedAndThenRuns(t *testing.T) {
	f := start(t, 1)
	f.configure(`{"pod_start_time": "1h"}`)
	shop := f.AddDeployment("shop", 1, "100m")
	starting, container := f.awaitPod(shop, isWaiting)
	equal(t, "phase", starting.Status.Phase, corev1.PodPending)
	equal(t, "reason", container.State.Waiting.Reason, "ContainerCreating")
	equal(t, "has a start time", starting.Status.StartTime != nil, true)

	f.configure(`{"pod_start_time": "0s"}`)
	running, container := f.awaitPod(shop, isRunning)
	equal(t, "phase", running.Status.Phase, corev1.PodRunning)
	equal(t, "start time", running.Status.StartTime, starting.Status.StartTime)
	equal(t, "ready and started", []bool{container.Ready, *container.Started}, []bool{true, true})

	f.AnnotatePod(running.Name, kubelets.UnreadyAnnotation, "true")
	shop.WaitForReady(0)
	_, unready := f.awaitPod(shop, isRunning)
	equal(t, "state of the unready container", unready.State, container.State)
	equal(t, "restarts", unready.RestartCount, 0)
}

func TestOneWorkloadCrashesOnAType(t *testing.T) {
	f := start(t, 1)
	f.configure(`{"restart_time": "20ms"}`)
	f.addBootRule(`{"node_type": "PRO2-XS", "pod_labels": {"app": "pay"}}`)
	f.addBootRule(`{"node_type": "GP1-XS", "pod_labels": {"app": "shop"}}`)
	pay := f.AddDeployment("pay", 1, "100m")
	f.AddDeployment("shop", 1, "100m").WaitForReady(1)
	_, container := f.awaitPod(pay, func(c corev1.ContainerStatus) bool { return c.RestartCount >= 3 })
	equal(t, "reason", container.State.Waiting.Reason, "CrashLoopBackOff")
	equal(t, "last exit code", container.LastTerminationState.Terminated.ExitCode, 1)
	equal(t, "ready pods", pay.Ready(), 0)

	f.call(http.StatusNoContent, http.MethodDelete, "/_sim/kubernetes/boot-rules", "")
	_, recovered := f.awaitPod(pay, isRunning)
	equal(t, "the restarts are still counted", recovered.RestartCount >= container.RestartCount, true)
}

func TestADelayedCrashLetsThePodBeReadyFirst(t *testing.T) {
	f := start(t, 1)
	f.addBootRule(`{"pod_labels": {"app": "pay"}, "after": "1h"}`)
	pay := f.AddDeployment("pay", 1, "100m")
	pay.WaitForReady(1)
	f.kubelets.Sync()
	equal(t, "ready pods within the delay", pay.Ready(), 1)

	f.addBootRule(`{"pod_labels": {"app": "pay"}, "after": "500ms"}`)
	_, container := f.awaitPod(pay, isWaiting)
	equal(t, "reason", container.State.Waiting.Reason, "CrashLoopBackOff")
	equal(t, "it has restarted", container.RestartCount > 0, true)
	equal(t, "ready pods", pay.Ready(), 0)
}

func TestAPodWhoseImageCannotBePulledStaysPending(t *testing.T) {
	f := start(t, 1)
	f.addBootRule(`{"reason": "ImagePullBackOff"}`)
	shop := f.AddDeployment("shop", 1, "100m")
	pod, container := f.awaitPod(shop, func(c corev1.ContainerStatus) bool {
		return isWaiting(c) && c.State.Waiting.Reason == "ImagePullBackOff"
	})
	equal(t, "phase", pod.Status.Phase, corev1.PodPending)
	equal(t, "restarts", container.RestartCount, 0)
}

func TestAJobRunsUntilItIsCompletedOrFailsOnAType(t *testing.T) {
	f := start(t, 1)
	f.kubelets.AddBootRule(f.Workload("import").CrashRule("PRO2-XS"))
	failing := f.AddJob("import", 1, "100m", func(spec *batchv1.JobSpec) { spec.BackoffLimit = new(int32(0)) })
	report := f.AddJob("report", 2, "100m")
	report.WaitForReady(2)
	f.Mark()

	report.Complete()
	pod, container := f.awaitPod(report, isTerminated)
	equal(t, "phase", pod.Status.Phase, corev1.PodSucceeded)
	equal(t, "exit code", container.State.Terminated.ExitCode, 0)
	equal(t, "reading", report.Reading(), kubetest.Reading{AtMark: 2, Succeeded: 2, Moves: map[string]int{}})
	equal(t, "the completed Job has failed", report.HasFailed(), false)

	pod, container = f.awaitPod(failing, isTerminated)
	equal(t, "phase", pod.Status.Phase, corev1.PodFailed)
	equal(t, "exit code", container.State.Terminated.ExitCode, 1)
	f.Eventually(func(context.Context) error {
		if !failing.HasFailed() {
			return fmt.Errorf("the Job %s has not failed", failing.Name)
		}
		return nil
	})
}

func TestAPodPreemptsOneOfLowerPriority(t *testing.T) {
	f := start(t, 1)
	batch := f.AddDeployment("batch", 1, "3", func(spec *appsv1.DeploymentSpec) { spec.Template.Spec.PriorityClassName = f.PriorityClass(-10) })
	batch.WaitForReady(1)
	f.AddDeployment("shop", 1, "3").WaitForReady(1)
	equal(t, "reason", f.Evictions()[0].Reason, corev1.PodReasonPreemptionByScheduler)
	equal(t, "ready pods of low priority", batch.Ready(), 0)
}
