package kubetest

import (
	"context"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

// AddJob creates a Job of so many pods at once, which run until Complete. A pod that crashes is not restarted, but replaced.
func (c *FullCluster) AddJob(name string, pods int, cpu string, options ...func(*batchv1.JobSpec)) *Workload {
	c.t.Helper()
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       batchv1.JobSpec{Parallelism: new(int32(pods)), Completions: new(int32(pods)), Template: PodTemplate(name, cpu)},
	}
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	for _, option := range options {
		option(&job.Spec)
	}
	_, err := c.Client.BatchV1().Jobs(c.Namespace).Create(c.ctx, job, metav1.CreateOptions{})
	c.must(err)
	return c.Workload(name)
}

// Complete lets a Job's running pods succeed, and any that start later, until the Job is complete.
func (w *Workload) Complete() {
	c := w.cluster
	c.t.Helper()
	c.Eventually(func(context.Context) error {
		for _, pod := range w.Pods() {
			if pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil {
				c.AnnotatePod(pod.Name, kubelets.RunTimeAnnotation, "0s")
			}
		}
		if !w.IsComplete() {
			return fmt.Errorf("the Job %s is not complete", w.Name)
		}
		return nil
	})
}

// IsComplete reports whether all of a Job's pods have succeeded.
func (w *Workload) IsComplete() bool { return w.jobIs(batchv1.JobComplete) }

// HasFailed reports whether a Job has failed for good, or will once its last pods have ended.
func (w *Workload) HasFailed() bool {
	return w.jobIs(batchv1.JobFailureTarget) || w.jobIs(batchv1.JobFailed)
}

func (w *Workload) jobIs(kind batchv1.JobConditionType) bool {
	c := w.cluster
	c.t.Helper()
	job, err := c.Client.BatchV1().Jobs(c.Namespace).Get(c.ctx, w.Name, metav1.GetOptions{})
	c.must(err)
	return slices.ContainsFunc(job.Status.Conditions, func(condition batchv1.JobCondition) bool {
		return condition.Type == kind && condition.Status == corev1.ConditionTrue
	})
}
