package workloads_test

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

const safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"

func annotatedJob(key, value string) func(*batchv1.JobSpec) {
	return func(spec *batchv1.JobSpec) { metav1.SetMetaDataAnnotation(&spec.Template.ObjectMeta, key, value) }
}

func TestAJobWithNoRetryLeftIsWaitedFor(t *testing.T) {
	p := newPool(t, poolkind.InstancePool, 1)
	node := p.Cluster.Nodes()[0].Name
	migrate := p.Cluster.AddJob("migrate", 1, "500m", func(spec *batchv1.JobSpec) { spec.BackoffLimit = new(int32(0)) })
	migrate.WaitForReady(1)
	p.mark()

	p.roll(shortDrain).Plan().ExpectWarning("will wait for", "migrate", "no retry left")
	p.TryApplyPlan().ExpectError("was not drained", "migrate", "no retry left")
	p.expectNeverUnder(1, migrate)
	p.expectKept()

	// This time the Job ends while the drain is waiting.
	apply := p.roll(patient).StartApply()
	p.waitUntil("the Job's Node is cordoned", func() bool { return p.Cluster.Node(node).Spec.Unschedulable })
	migrate.Complete()
	apply.Wait().ExpectSuccess()

	acctest.Equal(t, "the Job has failed", migrate.HasFailed(), false)
	p.expectNoEvictions()
	p.expectReplaced()
}

func TestEveryFormOfAskingNotToBeEvictedIsWaitedFor(t *testing.T) {
	p := newPool(t, poolkind.Kapsule, 1)
	jobs := []*kubetest.Workload{
		p.Cluster.AddJob("unready", 1, "500m", annotatedJob(safeToEvict, "false"), annotatedJob(kubelets.UnreadyAnnotation, "true")),
		p.Cluster.AddJob("completing", 1, "500m", annotatedJob(safeToEvict, "on-completion")),
		p.Cluster.AddJob("timed", 1, "500m", annotatedJob("karpenter.sh/do-not-disrupt", "4h")),
	}
	for _, job := range jobs {
		p.waitForPods(job, 1, corev1.PodRunning)
	}
	requests := []string{`safe-to-evict: "false"`, `safe-to-evict: "on-completion"`, `do-not-disrupt: "4h"`}

	p.roll(shortDrain).Plan().ExpectWarning(requests...)
	p.TryApplyPlan().ExpectError(requests...)
	p.expectKept()

	for _, job := range jobs {
		job.Complete()
	}
	p.roll(patient).Apply()
	p.expectNoEvictions()
	p.expectReplaced()
}
