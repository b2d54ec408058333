package workloads_test

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
)

func TestAnOperatorsPodsGoOneAtATimeWhateverTheirRestartPolicy(t *testing.T) {
	p := newPool(t, poolkind.Kapsule, 1)
	workers := p.Cluster.AddOperated("workers", 4, "100m", func(template *corev1.PodTemplateSpec) {
		template.Spec.RestartPolicy = corev1.RestartPolicyNever
	})
	workers.WaitForReady(4)
	p.mark()

	p.roll(patient).Apply()

	p.expectNeverUnder(3, workers)
	p.expectReplaced()
}

func TestThePlanNamesAJobWithFewerRetriesThanPodsToMove(t *testing.T) {
	p := newPool(t, poolkind.Kapsule, 1)
	p.Cluster.AddJob("render", 4, "100m", func(spec *batchv1.JobSpec) { spec.BackoffLimit = new(int32(2)) }).WaitForReady(4)

	p.roll(shortDrain).Plan().ExpectWarning("will wait for", "render")
}

func TestASharedBudgetThatABrokenDeploymentUsesUpStopsTheRolloutInAdvance(t *testing.T) {
	p := newPool(t, poolkind.Kapsule, 1)
	p.run("shop", 3, "100m")
	web := p.run("web", 2, "100m")
	p.waitForPods(p.Cluster.AddDeployment("worker", 1, "100m", kubetest.Crashing()), 1, corev1.PodRunning)
	both := metav1.LabelSelectorRequirement{Key: kubetest.WorkloadLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{"web", "worker"}}
	web.AddBudget(1, func(spec *policyv1.PodDisruptionBudgetSpec) {
		spec.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{both}}
	})

	p.roll(shortDrain).TryApply().ExpectError("PodDisruptionBudget web")

	p.expectUntouched()
}
