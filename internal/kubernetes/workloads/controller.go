package workloads

import (
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// Controller is what the rules need of a workload's own object.
type Controller struct {
	// Replicas is how many pods it wants now. That is 0 once it is being deleted, and for a Job that is suspended or over.
	Replicas int
	// Surges is set for a one-replica Deployment that starts a new pod, and waits for it, before it stops the old one.
	Surges bool
	// Retries is how many more evictions a Job can take, and LastTry is set if the next one would fail it for good.
	Retries int
	LastTry bool
}

// DeploymentOf keeps what the rules need of a Deployment.
func DeploymentOf(deployment *appsv1.Deployment) (Workload, Controller) {
	workload, controller := controllerOf(Deployment, &deployment.ObjectMeta, pick.Value(deployment.Spec.Replicas))
	update := deployment.Spec.Strategy.RollingUpdate
	if controller.Replicas == 1 && !deployment.Spec.Paused && update != nil {
		surge, _ := intstr.GetScaledValueFromIntOrPercent(update.MaxSurge, 1, true)
		unavailable, _ := intstr.GetScaledValueFromIntOrPercent(update.MaxUnavailable, 1, false)
		controller.Surges = surge > 0 && unavailable == 0
	}
	return workload, controller
}

// StatefulSetOf keeps what the rules need of a StatefulSet.
func StatefulSetOf(set *appsv1.StatefulSet) (Workload, Controller) {
	return controllerOf(StatefulSet, &set.ObjectMeta, pick.Value(set.Spec.Replicas))
}

// ReplicaSetOf keeps what the rules need of a ReplicaSet.
func ReplicaSetOf(set *appsv1.ReplicaSet) (Workload, Controller) {
	return controllerOf(ReplicaSet, &set.ObjectMeta, pick.Value(set.Spec.Replicas))
}

// JobOf keeps what the rules need of a Job.
func JobOf(job *batchv1.Job) (Workload, Controller) {
	workload, controller := controllerOf(Job, &job.ObjectMeta, podsWantedBy(job))
	// An evicted container ends on SIGTERM or on SIGKILL, and we cannot know which.
	const terminated, killed = 143, 137
	controller.Retries = min(retriesOf(job, terminated), retriesOf(job, killed))
	controller.LastTry = controller.Retries == 0
	return workload, controller
}

func controllerOf(kind string, meta *metav1.ObjectMeta, replicas int32) (Workload, Controller) {
	if meta.DeletionTimestamp != nil {
		replicas = 0
	}
	return Workload{Kind: kind, Namespace: meta.Namespace, Name: meta.Name}, Controller{Replicas: int(replicas)}
}

func podsWantedBy(job *batchv1.Job) int32 {
	endings := []batchv1.JobConditionType{batchv1.JobComplete, batchv1.JobFailed, batchv1.JobSuccessCriteriaMet, batchv1.JobFailureTarget}
	over := slices.ContainsFunc(job.Status.Conditions, func(condition batchv1.JobCondition) bool {
		return condition.Status == corev1.ConditionTrue && slices.Contains(endings, condition.Type)
	})
	parallelism := pick.Value(job.Spec.Parallelism)
	switch {
	case over || pick.Value(job.Spec.Suspend):
		return 0
	case job.Spec.Completions != nil:
		return max(min(parallelism, *job.Spec.Completions-job.Status.Succeeded), 0)
	case job.Status.Succeeded > 0:
		// With no number of completions, the first success ends the making of pods.
		return job.Status.Active
	}
	return parallelism
}

// retriesOf counts the evictions that a Job can take if its containers then exit with this code.
// The restart policy plays no part: an evicted pod counts as failed under both, and restarts are counted apart.
func retriesOf(job *batchv1.Job, exitCode int32) int {
	switch actionOnEviction(job, exitCode) {
	case batchv1.PodFailurePolicyActionIgnore:
		return math.MaxInt32
	case batchv1.PodFailurePolicyActionFailJob, batchv1.PodFailurePolicyActionFailIndex:
		return 0
	}
	limit := int(pick.Value(job.Spec.BackoffLimit))
	if job.Spec.BackoffLimitPerIndex != nil {
		// One failed index fails the Job. Its status does not say which index the failures belong to, so we assume the worst.
		limit = min(limit, int(*job.Spec.BackoffLimitPerIndex))
	}
	failures := int(job.Status.Failed) + len(pick.Value(job.Status.UncountedTerminatedPods).Failed)
	return max(limit-failures, 0)
}

// actionOnEviction returns the action of the first rule that an evicted pod matches.
func actionOnEviction(job *batchv1.Job, exitCode int32) batchv1.PodFailurePolicyAction {
	isEviction := func(pattern batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
		return pattern.Type == corev1.DisruptionTarget && pattern.Status == corev1.ConditionTrue
	}
	for _, rule := range pick.Value(job.Spec.PodFailurePolicy).Rules {
		if slices.ContainsFunc(rule.OnPodConditions, isEviction) || matchesExit(rule.OnExitCodes, exitCode) {
			return rule.Action
		}
	}
	return batchv1.PodFailurePolicyActionCount
}

func matchesExit(codes *batchv1.PodFailurePolicyOnExitCodesRequirement, exitCode int32) bool {
	if codes == nil {
		return false
	}
	listed := slices.Contains(codes.Values, exitCode)
	if codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpNotIn {
		return !listed
	}
	return listed
}
