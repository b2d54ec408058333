package workloads_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

func TestHowAPodIsFaring(t *testing.T) {
	type health struct {
		running, crashing, failed bool
		restarts                  int
		trouble                   string
	}
	type (
		state    = corev1.ContainerState
		status   = corev1.PodStatus
		statuses = []corev1.ContainerStatus
	)
	up := state{Running: &corev1.ContainerStateRunning{}}
	waiting := func(reason string) state { return state{Waiting: &corev1.ContainerStateWaiting{Reason: reason}} }
	exited := func(code int32, reason string) state {
		return state{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason}}
	}
	first := func(now state) statuses { return statuses{{Name: "app", State: now}} }
	afterACrash := func(now state) statuses {
		return statuses{{Name: "app", State: now, LastTerminationState: exited(1, "Error"), RestartCount: 2}}
	}
	killed, disrupted := first(exited(137, "Error")), []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}}
	const wasKilled = "Error: container app exited with code 137"
	for name, c := range map[string]struct {
		status  status
		deleted bool
		want    health
	}{
		"starting": {status: status{Phase: "Pending", ContainerStatuses: first(waiting("ContainerCreating"))}, want: health{trouble: "ContainerCreating"}},
		"up again": {status: status{Phase: "Running", ContainerStatuses: afterACrash(up)}, want: health{running: true, restarts: 2, trouble: "Running"}},
		"backing off": {
			status: status{Phase: "Running", ContainerStatuses: first(waiting("CrashLoopBackOff"))}, want: health{crashing: true, trouble: "CrashLoopBackOff"},
		},
		"about to restart": {
			status: status{Phase: "Running", ContainerStatuses: afterACrash(waiting("ContainerCreating"))},
			want:   health{crashing: true, restarts: 2, trouble: "ContainerCreating"},
		},
		"one of two is down": {
			status: status{Phase: "Running", ContainerStatuses: append(first(up), killed...)}, want: health{running: true, crashing: true, trouble: wasKilled},
		},
		"an init container that passed at last": {
			status: status{Phase: "Running", InitContainerStatuses: afterACrash(exited(0, "Completed")), ContainerStatuses: afterACrash(up)},
			want:   health{running: true, restarts: 4, trouble: "Running"},
		},
		"an init container that fails": {
			status: status{Phase: "Pending", InitContainerStatuses: killed, ContainerStatuses: first(waiting("PodInitializing"))},
			want:   health{crashing: true, trouble: wasKilled},
		},
		"failed, and its sidecar was killed": {
			status: status{Phase: "Failed", InitContainerStatuses: killed, ContainerStatuses: first(exited(132, "Error"))},
			want:   health{crashing: true, failed: true, trouble: "Error: container app exited with code 132"},
		},
		"succeeded, and its sidecar was killed": {status: status{Phase: "Succeeded", InitContainerStatuses: killed}, want: health{trouble: wasKilled}},
		"refused by the kubelet":                {status: status{Phase: "Failed", Reason: "OutOfcpu"}, want: health{failed: true, trouble: "OutOfcpu"}},
		"evicted by the kubelet": {
			status: status{Phase: "Failed", Reason: "Evicted", ContainerStatuses: killed}, want: health{trouble: "Evicted"},
		},
		"evicted or preempted": {
			status: status{Phase: "Failed", Conditions: disrupted, ContainerStatuses: killed}, want: health{trouble: wasKilled},
		},
		"deleted": {status: status{Phase: "Failed", ContainerStatuses: killed}, deleted: true, want: health{trouble: wasKilled}},
	} {
		full := &corev1.Pod{Status: c.status}
		if c.deleted {
			full.DeletionTimestamp = new(metav1.Unix(1, 0))
		}
		p := workloads.PodOf(full)
		equal(t, name, health{p.Running, p.Crashing, p.Failed, p.Restarts, p.Trouble}, c.want)
	}
}

func TestOnlyAReadyPodIsReadySince(t *testing.T) {
	full := running()
	full.CreationTimestamp, full.Status.Conditions[0].LastTransitionTime = metav1.Unix(1, 0), metav1.Unix(2, 0)
	equal(t, "created", workloads.PodOf(full).CreatedAt, time.Unix(1, 0))
	equal(t, "ready", workloads.PodOf(full).ReadySince, time.Unix(2, 0))
	full.Status.Conditions[0].Status = corev1.ConditionFalse
	equal(t, "unready", workloads.PodOf(full).ReadySince, time.Time{})
}

func TestWhenAPodAsksNotToBeEvicted(t *testing.T) {
	const safe, disrupt = "cluster-autoscaler.kubernetes.io/safe-to-evict", "karpenter.sh/do-not-disrupt"
	type annotations = map[string]string
	start := metav1.Unix(1000, 0)
	for name, c := range map[string]struct {
		annotations         annotations
		age                 time.Duration
		unstarted, finished bool
		want                string
		released            bool
	}{
		"no annotation":              {},
		"not safe":                   {annotations: annotations{safe: "false"}, want: safe + `: "false"`},
		"on completion":              {annotations: annotations{safe: "on-completion"}, want: safe + `: "on-completion"`},
		"completed":                  {annotations: annotations{safe: "on-completion"}, finished: true},
		"safe":                       {annotations: annotations{safe: "true"}, released: true},
		"for ever":                   {annotations: annotations{disrupt: "true"}, age: 1000 * time.Hour, want: disrupt + `: "true"`},
		"within its time":            {annotations: annotations{disrupt: "4h"}, age: 4*time.Hour - 1, want: disrupt + `: "4h"`},
		"past its time":              {annotations: annotations{disrupt: "4h"}, age: 4 * time.Hour},
		"its time has not begun":     {annotations: annotations{disrupt: "4h"}, age: 5 * time.Hour, unstarted: true, want: disrupt + `: "4h"`},
		"not a duration":             {annotations: annotations{disrupt: "1 day"}, unstarted: true},
		"a negative duration":        {annotations: annotations{disrupt: "-1h"}, unstarted: true},
		"the longer request counts":  {annotations: annotations{disrupt: "1h", safe: "false"}, age: 2 * time.Hour, want: safe + `: "false"`},
		"safe does not undo another": {annotations: annotations{disrupt: "true", safe: "true"}, want: disrupt + `: "true"`, released: true},
	} {
		full := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: c.annotations}}
		if !c.unstarted {
			full.Status.StartTime = &start
		}
		if c.finished {
			full.Status.Phase = corev1.PodSucceeded
		}
		unready := workloads.PodOf(full)
		equal(t, name, unready.Protection(start.Add(c.age)), c.want)
		equal(t, name+": released", unready.Released, c.released)
	}
}

func TestSharingMemoryChangesNoValue(t *testing.T) {
	other := running()
	other.Namespace, other.Labels, other.Spec.NodeSelector = "other", map[string]string{"app": "db"}, map[string]string{"pool": "db"}
	other.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	pod, twin := workloads.PodOf(running()), workloads.PodOf(running())
	pod.ShareWith(workloads.PodOf(other))
	equal(t, "after another pod", pod, twin)

	pod.ShareWith(twin)
	twin.Labels["shared"] = "yes"
	equal(t, "the twin's label", pod.Labels["shared"], "yes")
}

func TestABudgetAllowsNothingUntilItsControllerHasSeenItsSpec(t *testing.T) {
	for observed, want := range map[int64]int{0: 0, 1: 0, 2: 3} {
		full := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Generation: 2}}
		full.Status.ObservedGeneration, full.Status.DisruptionsAllowed = observed, 3
		equal(t, "allowed", workloads.BudgetOf(full).Allowed, want)
	}
}

func TestWhichServicesKeepTrafficOnItsNode(t *testing.T) {
	selector := map[string]string{"app": "ingress"}
	for name, c := range map[string]struct {
		spec corev1.ServiceSpec
		want bool
	}{
		"a load balancer":    {corev1.ServiceSpec{Type: "LoadBalancer", ExternalTrafficPolicy: "Local", Selector: selector}, true},
		"a node port":        {corev1.ServiceSpec{Type: "NodePort", ExternalTrafficPolicy: "Local", Selector: selector}, true},
		"the default policy": {corev1.ServiceSpec{Type: "LoadBalancer", ExternalTrafficPolicy: "Cluster", Selector: selector}, false},
		"no selector":        {corev1.ServiceSpec{Type: "LoadBalancer", ExternalTrafficPolicy: "Local"}, false},
		"a cluster IP":       {corev1.ServiceSpec{Type: "ClusterIP", ExternalTrafficPolicy: "Local", Selector: selector}, false},
	} {
		service, local := workloads.LocalServiceOf(&corev1.Service{Spec: c.spec})
		equal(t, name, local, c.want)
		if local {
			equal(t, name+": selector", service.Selector.String(), "app=ingress")
		}
	}
}
