package pods_test

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
)

func TestAPodThatAsksNotToBeDisruptedGoesLastAndOnlyByForce(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(3))
	old, nodes := b.Pool.Members(), b.Cluster.Nodes()
	// It runs on the oldest member, which would otherwise go first.
	oldest := nodes[slices.IndexFunc(nodes, func(node corev1.Node) bool { return node.Name == b.Kapsule.Nodes("")[0].Name })]
	batch := run(b, "batch", 1, "100m", kubetest.Annotated("karpenter.sh/do-not-disrupt", "true"), preferring(oldest.Name))
	acctest.Equal(t, "the pod's Node", batch.Pods()[0].Spec.NodeName, oldest.Name)
	shop := run(b, "shop", 6, "900m")

	b.Configure(c.Customize().Rolling(`drain_timeout = "2s"`)).Plan().ExpectWarning("will wait for 1 pod", "batch", "do-not-disrupt")
	b.TryApplyPlan().ExpectError("batch", "asks not to be evicted", "on_blocked_drain")
	expectNeverUnder(t, batch, 1)
	expectKept(t, b, old[:1])
	acctest.Equal(t, "old members that have gone", len(old.Without(b.Pool.Members().In(poolkind.Ready))), 2)
	expectNoMarks(t, b, []corev1.Node{oldest})

	b.Configure(c.Customize().Rolling(`drain_timeout = "2s", on_blocked_drain = "force"`)).Apply().ExpectWarning("was forced", "batch")
	acctest.Equal(t, "ready pods when the apply ends", []int{batch.Ready(), shop.Ready()}, []int{1, 6})
	expectReplaced(t, b, old, 3)
}

// preferring steers a Deployment's pods to a Node without tying them to it.
func preferring(node string) kubetest.DeploymentOption {
	named := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}
	return func(spec *appsv1.DeploymentSpec) {
		spec.Template.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{
				{Weight: 100, Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{named}}},
			},
		}}
	}
}

func TestASingleReplicaIsNamedInThePlanOrMovedWithNoDowntime(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(2))
	old := b.Pool.Members()
	// The one is the canary, and the other moves with its member.
	singles := []*kubetest.Workload{run(b, "admin", 1, "500m"), run(b, "mailer", 1, "500m")}

	const evicting = "move_single_replicas = false"
	b.Configure(c.Customize().Rolling(evicting)).Plan().ExpectWarning("2 workloads", "briefly down", "admin", "mailer", "move_single_replicas")

	plan := b.Configure(c.Customize()).Plan()
	acctest.Equal(t, "warnings of downtime", plan.Count("warning", "briefly down"), 0)
	b.ApplyPlan()
	for _, single := range singles {
		expectNeverUnder(t, single, 1)
	}
	expectEvictions(t, b, 0)
	expectReplaced(t, b, old, 2)

	old = b.Pool.Members()
	b.Configure(c.Rolling(evicting)).Apply()
	for _, single := range singles {
		acctest.Equal(t, "ready pods of "+single.Name+" when the apply ends", single.Ready(), 1)
	}
	expectEvictions(t, b, 2)
	expectReplaced(t, b, old, 2)
}

func TestABudgetThatNeverAllowsAnEvictionStopsTheRolloutUnlessItIsForced(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(1))
	old := b.Pool.Members()
	shop := run(b, "shop", 2, "900m")
	shop.AddBudget(0)
	b.ResetLog()

	b.Configure(c.Customize()).Plan().ExpectWarning("blocks every drain", "PodDisruptionBudget shop")
	b.TryApplyPlan().ExpectError("blocks every drain", "PodDisruptionBudget shop", "allow one disruption", "evicted nothing")
	expectNeverUnder(t, shop, 2)
	b.ExpectNoWrites()

	b.Configure(c.Customize().Rolling(`drain_timeout = "1s", on_blocked_drain = "force", ready_timeout = "20s"`))
	b.Apply().ExpectWarning("was forced", "shop")
	shop.WaitForReady(2)
	expectNoMarks(t, b, b.Cluster.WaitForNodes(1))
	acctest.Equal(t, "new members", len(b.Pool.Members().Without(old)), 1)
}
