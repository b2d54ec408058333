package workloads_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/blueprint"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

func TestReplicasThatShareANodeLeaveItOneAtATime(t *testing.T) {
	p := newPool(t, poolkind.Kapsule, 2)
	var shop *kubetest.Workload
	p.whileCordoned(p.Cluster.Nodes()[1].Name, func() { shop = p.run("shop", 3, "500m") })

	p.roll(patient).Apply().ExpectWarning("3 pods of 1 workload will move", "shop")

	p.expectNeverUnder(2, shop)
	acctest.Equal(t, "ready pods", shop.Ready(), 3)
	p.expectReplaced()
}

func TestQuorumsWithNoBudgetKeepTheirMajority(t *testing.T) {
	p := newPool(t, poolkind.Kops, 5)
	running := p.deploy(blueprint.Quorum("etcd", 3), blueprint.Quorum("kafka", 3), blueprint.Quorum("vault", 3))

	// With this surge, a batch is sure to hold two pods of one quorum.
	p.roll(patient + ", max_surge = 3").Apply().ExpectWarning("9 pods of 3 workloads will move")

	p.expectNeverUnder(2, running.Workload("etcd"), running.Workload("kafka"), running.Workload("vault"))
	p.expectReplaced()
}

func TestPodsThatKeepReturningToACordonedNodeStopTheRollout(t *testing.T) {
	p := newPool(t, poolkind.SKS, 1)
	clinging := p.run("clinging", 4, "100m", preferring(p.Cluster.Nodes()[0].Name), func(spec *appsv1.DeploymentSpec) {
		spec.Template.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	})
	clinging.AddBudget(1)

	p.roll(`ready_timeout = "20s", drain_timeout = "5s"`).TryApply().ExpectError("clinging", "tolerates", corev1.TaintNodeUnschedulable)

	p.expectNeverUnder(3, clinging)
	p.expectKept()
}

func TestAServiceWithLocalTrafficAlwaysHasAPodBehindTheBalancer(t *testing.T) {
	p := newPool(t, poolkind.InstancePool, 2)
	// The shop gives the canary, so both pods of the ingress are still on old Nodes when their batch begins.
	running := p.deploy(blueprint.Ingress("ingress", 2), blueprint.Web("shop", 3))

	p.roll(patient + `, max_surge = "100%"`).Apply()

	acctest.Equal(t, "fewest pods behind the balancer", running.Workload("ingress").Reading().LowestInBalancers, 1)
	running.ExpectPace()
	p.expectReplaced()
}

// An OrderedReady StatefulSet makes no pod while an earlier one is unready, so a healthy pod that is evicted stays away.
func TestAStatefulSetWhoseFirstPodCrashesKeepsTheOthers(t *testing.T) {
	t.Parallel()
	firstPod := map[string]string{appsv1.StatefulSetPodNameLabel: "db-0"}
	t.Run("on any type", func(t *testing.T) {
		p := newPool(t, poolkind.Kops, 3)
		db := p.deploy(blueprint.Quorum("db", 3)).Workload("db")
		p.Kubelets.AddBootRule(kubelets.BootRule{PodLabels: firstPod})
		db.WaitForReady(2)

		p.roll(`ready_timeout = "5s", drain_timeout = "2s"`).TryApply().ExpectError("db", "2 of the 3 pods")
		p.expectKept()
		p.goBack().Apply()

		p.expectNeverUnder(2, db)
		p.expectOriginalType()
	})
	t.Run("on the new type", func(t *testing.T) {
		p := newPool(t, poolkind.Kapsule, 3)
		db := p.deploy(blueprint.Quorum("db", 3)).Workload("db")
		p.Kubelets.AddBootRule(kubelets.BootRule{PodLabels: firstPod, NodeType: p.Kind.Type(poolkind.Large)})

		p.roll(shortWait).TryApply().ExpectError("db-0", "crashes")
		p.goBack().Apply()

		p.expectNeverUnder(2, db)
		acctest.Equal(t, "ready pods", db.Ready(), 3)
		p.expectOriginalType()
	})
}

// preferring draws the pods to a Node for as long as it is open to them.
func preferring(node string) kubetest.DeploymentOption {
	named := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}
	term := corev1.PreferredSchedulingTerm{Weight: 100, Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{named}}}
	return func(spec *appsv1.DeploymentSpec) {
		affinity := &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{term}}
		spec.Template.Spec.Affinity = &corev1.Affinity{NodeAffinity: affinity}
	}
}
