package pods_test

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

func TestACanaryPausesAndThenGoesOnOrBack(t *testing.T) {
	onEveryKind(t, func(t *testing.T, b *poolkind.Bed) {
		c := b.CreatePool(poolkind.Fixed(3))
		old := b.Pool.Members()
		shop := run(b, "shop", 9, "900m")
		shop.AddBudget(1)
		canary := func() {
			b.Configure(c.Customize().Rolling("pause_at = 1")).Apply().ExpectWarning("is paused")
			acctest.Equal(t, "ready pods during the pause", shop.Ready(), 9)
			acctest.Equal(t, "new members", len(b.Pool.Members().Without(old)), 1)
			b.ExpectEmptyPlan().ExpectWarning("is paused", "1 of 3")
		}

		canary()
		b.Configure(c).Apply()
		acctest.Equal(t, "members that never left", len(old)-len(old.Without(b.Pool.Members())), 2)
		expectNoMarks(t, b, b.Cluster.WaitForNodes(3))

		old = b.Pool.Members()
		canary()
		b.Configure(c.Customize()).Apply()
		expectReplaced(t, b, old, 3)
		expectNeverUnder(t, shop, 8)
	})
}

func TestABlueGreenChangeIsUndoneWithNoNewMachine(t *testing.T) {
	onEveryKind(t, func(t *testing.T, b *poolkind.Bed) {
		c := b.CreatePool(poolkind.Autoscaled(2, 4)).Rolling(`strategy = "blue_green"`)
		blue := b.Pool.Members()
		shop := run(b, "shop", 8, "900m")
		shop.AddBudget(2)

		b.Configure(c.Customize()).Apply().ExpectWarning("is soaking")
		both := b.Pool.Members()
		acctest.Equal(t, "members during the soak", len(both), 4)
		expectEvictions(t, b, 8)
		b.ExpectEmptyPlan()

		stop := b.Watch(func() error {
			if made := b.Pool.Members().Without(both); len(made) > 0 {
				return fmt.Errorf("going back made %v", made)
			}
			return nil
		})
		b.Configure(c).Apply().ExpectWarning("goes back")
		b.Must(stop())
		acctest.Equal(t, "members", b.Pool.Members(), blue)
		acctest.Equal(t, "ready pods", shop.Ready(), 8)
		expectNeverUnder(t, shop, 6)
		expectNoMarks(t, b, b.Cluster.WaitForNodes(2))
		b.ExpectNothingForced()
		b.ExpectEmptyPlan()
	})
}

func TestPodsThatFailDuringASoakKeepTheWayBack(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(1)).Rolling(`strategy = "blue_green", soak_time = "1ms", ready_timeout = "3s"`)
	blue := b.Pool.Members()
	shop := run(b, "shop", 2, "900m")
	b.Configure(c.On(poolkind.Large)).Apply().ExpectWarning("is soaking")

	b.Kubelets.AddBootRule(kubelets.BootRule{NodeType: b.Kind.Type(poolkind.Large)})
	for _, pod := range shop.Pods() {
		b.Must(b.Cluster.Client.CoreV1().Pods(pod.Namespace).Delete(t.Context(), pod.Name, metav1.DeleteOptions{}))
	}
	waitForCrashes(b, shop, 2)
	b.TryApply().ExpectError("failed during the soak", "still kept")
	acctest.Equal(t, "members", len(b.Pool.Members()), 2)

	b.Configure(c).Apply()
	shop.WaitForReady(2)
	acctest.Equal(t, "members", b.Pool.Members(), blue)
}

func TestAFailedHealthGateRollsItselfBack(t *testing.T) {
	onEveryKind(t, func(t *testing.T, b *poolkind.Bed) {
		c := b.CreatePool(poolkind.Fixed(2))
		old := b.Pool.Members()
		shop := run(b, "shop", 8, "900m")

		b.Configure(c.Break().Rolling(shortWait+`, on_failure = "rollback"`)).TryApply().ExpectError("CrashLoopBackOff", "was then rolled back")
		acctest.Equal(t, "members", b.Pool.Members(), old)
		shop.WaitForReady(8)
		expectNeverUnder(t, shop, 7)
		expectNoMarks(t, b, b.Cluster.WaitForNodes(2))
		b.Configure(c.Rolling(shortWait + `, on_failure = "rollback"`)).ExpectEmptyPlan()
	})
}

func TestARolloutFinishesOverThreeTimeLimitedApplies(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(3))
	old := b.Pool.Members()
	shop := run(b, "shop", 3, "3")

	// A batch takes over half of the limit, so a second one never starts.
	b.Kubelets.Configure(func(s *kubelets.Settings) { s.PodStartTime = 3 * time.Second })
	b.Provider(`max_rollout_time = "6s"`)
	b.Configure(c.Customize().Rolling("max_surge = 1"))
	for replaced := 1; replaced < 3; replaced++ {
		b.Apply().ExpectWarning("ran out of time")
		acctest.Equal(t, "new members", len(b.Pool.Members().Without(old)), replaced)
		acctest.Equal(t, "members", len(b.Pool.Members()), 3)
		acctest.Equal(t, "ready pods between the applies", shop.Ready(), 3)
	}
	b.Apply()
	expectReplaced(t, b, old, 3)
	expectNeverUnder(t, shop, 2)
	b.ExpectEmptyPlan()
}

func TestAnUpgradeOfAOneNodePoolTakesNoPodDown(t *testing.T) {
	t.Parallel()
	for kind, upgradeControlPlane := range map[*poolkind.Kind]func(*poolkind.Bed) error{
		poolkind.Kapsule: func(b *poolkind.Bed) error { return b.Kapsule.SetClusterVersion(kapsule.ClusterID, "1.36.1") },
		poolkind.SKS:     func(b *poolkind.Bed) error { return b.Exoscale.SetClusterVersion(exoscale.ClusterID, "1.36.1") },
	} {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			b := kind.NewBed(t, &planes)
			c := b.CreatePool(poolkind.Fixed(1)).Rolling("upgrade = true, move_single_replicas = true")
			old := b.Pool.Members()
			b.Configure(c).Apply()
			expectKept(t, b, old)
			b.ExpectEmptyPlan()
			shop := run(b, "shop", 1, "900m")

			b.Must(upgradeControlPlane(b))
			b.Apply().ExpectWarning("1 node will be replaced", "earlier minor version")
			expectNeverUnder(t, shop, 1)
			expectReplaced(t, b, old, 1)
			acctest.Equal(t, "the kubelet's version", b.Cluster.Nodes()[0].Status.NodeInfo.KubeletVersion[:5], "v1.36")
			b.ExpectEmptyPlan()
		})
	}
}
