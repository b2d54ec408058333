package pods_test

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

func TestARolloutMovesEveryPodWithinItsBudget(t *testing.T) {
	onEveryKind(t, func(t *testing.T, b *poolkind.Bed) {
		c := b.CreatePool(poolkind.Fixed(4))
		old := b.Pool.Members()
		shop := runShop(b)
		shop.AddBudget(2)

		b.Configure(c.Customize()).Apply()

		shop.WaitForReady(16)
		acctest.Equal(t, "new members", len(b.Pool.Members().Without(old)), 4)
		if lowest, evicted := shop.LowestReady(), len(b.Cluster.Evictions()); lowest < 14 || lowest > 15 || evicted < 16 {
			t.Errorf("at least %d pods were ready through %d evictions, want 14 or 15 through 16 or more", lowest, evicted)
		}
		b.ExpectNothingForced()
	})
}

func TestABrokenConfigurationRunsOnlyDaemonSets(t *testing.T) {
	onEveryKind(t, func(t *testing.T, b *poolkind.Bed) {
		b.Configure(poolkind.Config{Machine: b.Kind.TwoCPUs, Size: poolkind.Fixed(1), Broken: true}).Apply()
		b.Cluster.WaitForNodes(1)
		shop := b.Cluster.AddDeployment("shop", 3, "900m")
		b.Cluster.AddDaemonSet("agent", "50m").WaitForReady(1)
		waitForCrashes(b, shop, 2)
		acctest.Equal(t, "ready pods", shop.Ready(), 0)

		b.Kubelets.ClearBootRules()
		shop.WaitForReady(2)
	})
}
