package pods_test

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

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
