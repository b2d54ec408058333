package pods_test

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

func TestAnAutoscaledPoolGrowsToHoldItsPodsOnSmallerMachines(t *testing.T) {
	onEveryKind(t, func(t *testing.T, b *poolkind.Bed) { halveTheMachines(t, b, func() {}) })
}

func halveTheMachines(t *testing.T, b *poolkind.Bed, beforeChange func()) {
	c := b.CreatePool(poolkind.AutoscaledFrom(4, 1, 8))
	old := b.Pool.Members()
	shop := runShop(b)
	shop.AddBudget(2)
	beforeChange()

	b.Configure(c.On(b.Kind.TwoCPUs)).Plan().ExpectWarning("grow", "8 members")
	b.ApplyPlan()

	acctest.Equal(t, "ready pods when the apply ends", shop.Ready(), 16)
	expectNeverUnder(t, shop, 14)
	acctest.Equal(t, "repeated evictions", b.Cluster.RepeatedEvictions(), nil)
	expectReplaced(t, b, old, 8)
	b.ExpectEmptyPlan()
}

func TestAPoolThatCannotHoldItsPodsSaysWhatSizeWould(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.AutoscaledFrom(4, 1, 4))
	runShop(b).AddBudget(2)
	b.ResetLog()

	b.Configure(c.On(b.Kind.TwoCPUs)).Plan().ExpectWarning("would not fit", "max_size to at least 8")
	b.TryApplyPlan().ExpectError("would not fit", "max_size to at least 8", "evicted nothing")

	expectEvictions(t, b, 0)
	b.ExpectNoWrites()
}

func TestLoadThatRisesDuringARolloutForcesNoDrain(t *testing.T) {
	raiseTheLoad(t, onKapsule(t), func() {})
}

func raiseTheLoad(t *testing.T, b *poolkind.Bed, beforeChange func()) {
	c := b.CreatePool(poolkind.AutoscaledFrom(4, 1, 6))
	old := b.Pool.Members()
	shop := runShop(b)
	shop.AddBudget(2)
	atFirstEviction(b, func() { shop.Scale(24) })
	beforeChange()

	b.Configure(c.Customize().Rolling(`ready_timeout = "40s", drain_timeout = "40s"`)).Apply()

	shop.WaitForReady(24)
	expectNeverUnder(t, shop, 14)
	expectReplaced(t, b, old, 6)
	b.ExpectEmptyPlan()
}

func TestAShrinkThatLeavesPodsNoRoomStopsUnlessPodsAreNotChecked(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.AutoscaledFrom(5, 1, 10))
	shop := run(b, "shop", 20, "900m")
	shop.AddBudget(2)
	c = c.Sized(poolkind.Autoscaled(1, 4))
	b.ResetLog()

	b.Configure(c).Plan().ExpectWarning("no room", "and 3 more of Deployment", "shop")
	b.TryApplyPlan().ExpectError("no room", "shop", "evicted nothing")
	b.ExpectNoWrites()
	expectNeverUnder(t, shop, 20)

	unchecked := `check_pods = false, drain_timeout = "3s"`
	b.Configure(c.Rolling(unchecked)).TryApply().ExpectError("was not drained within 3s", "PodDisruptionBudget shop")
	b.ExpectNothingForced()
	expectNoMarks(t, b, b.Cluster.WaitForNodes(5))
	expectNeverUnder(t, shop, 18)
	shop.WaitForReady(20)

	b.Configure(c.Rolling(unchecked+`, on_blocked_drain = "force"`)).Apply().ExpectWarning("was forced", "shop")
	expectNoMarks(t, b, b.Cluster.WaitForNodes(4))
	shop.WaitForReady(16)
	b.ExpectEmptyPlan()
}

const noSurge = "max_surge = 0, max_unavailable = 1"

func TestARolloutWithNoSurgeNeedsSpareRoom(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(3))
	old := b.Pool.Members()
	shop := run(b, "shop", 12, "900m")
	shop.AddBudget(2)

	b.Configure(c.Customize().Rolling(noSurge)).Plan().ExpectWarning("no room", "rollout.max_surge")
	b.TryApplyPlan().ExpectError("no room", "rollout.max_surge", "evicted nothing")
	expectEvictions(t, b, 0)
	expectKept(t, b, old)

	shop.Scale(8)
	shop.WaitForReady(8)
	b.Cluster.Mark()
	stop := b.Watch(func() error {
		if count := len(b.Pool.Members().In(poolkind.Starting, poolkind.Ready)); count > 3 {
			return fmt.Errorf("there are %d members", count)
		}
		return nil
	})
	b.Apply()
	b.Must(stop())
	acctest.Equal(t, "ready pods when the apply ends", shop.Ready(), 8)
	expectNeverUnder(t, shop, 6)
	expectReplaced(t, b, old, 3)
}

func TestPodsThatRepelEachOtherWaitForTheSuccessorOfTheirNode(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(3))
	old := b.Pool.Members()
	spread := run(b, "spread", 3, "100m", func(spec *appsv1.DeploymentSpec) {
		spec.Template.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
				{LabelSelector: spec.Selector, TopologyKey: corev1.LabelHostname},
			},
		}}
	})

	b.Configure(c.Customize().Rolling(noSurge + `, ready_timeout = "20s"`)).Apply()

	acctest.Equal(t, "ready pods when the apply ends", spread.Ready(), 3)
	expectNeverUnder(t, spread, 2)
	expectEvictions(t, b, 3)
	expectReplaced(t, b, old, 3)
}
