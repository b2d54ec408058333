package pods_test

import (
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

func TestATaintThatPodsDoNotTolerateStopsTheRollout(t *testing.T) {
	taints := map[*poolkind.Kind]string{
		poolkind.Kapsule: `taints = [{ key = "dedicated", value = "batch", effect = "NoSchedule" }]`,
		poolkind.Kops:    `tags = ["taint=noprefix=dedicated=batch:NoSchedule"]`,
		poolkind.SKS:     `taints = { dedicated = "batch:NoSchedule" }`,
	}
	onEveryKind(t, func(t *testing.T, b *poolkind.Bed) {
		good := b.CreatePool(poolkind.Fixed(4))
		old, oldNodes := b.Pool.Members(), b.Cluster.Nodes()
		shop := runShop(b)
		shop.AddBudget(2)

		if b.Kind == poolkind.InstancePool {
			// The taint comes from the user data, so only the first new Node can show it.
			b.Kubelets.AddBootRule(kubelets.BootRule{UserData: "#cloud-config", Taint: "dedicated"})
			b.Configure(good.Customize()).Plan()
		} else {
			b.Configure(with(good.On(largerOrOther(b.Kind)), taints[b.Kind]))
			b.Plan().ExpectWarning("16 pods", "nowhere to run", "shop", "dedicated")
		}
		b.TryApplyPlan().ExpectError("nowhere to run", "shop", "does not tolerate", "dedicated", "evicted nothing")

		expectNeverUnder(t, shop, 16)
		expectEvictions(t, b, 0)
		expectKept(t, b, old)
		expectNoMarks(t, b, oldNodes)
		b.Configure(good).Apply()
		expectNeverUnder(t, shop, 16)
		expectNoTaints(t, b, b.Cluster.WaitForNodes(4))
	})
}

// largerOrOther returns a machine other than FourCPUs, which is already the largest on Exoscale.
func largerOrOther(kind *poolkind.Kind) poolkind.Machine {
	if kind.FourCPUs == poolkind.Large {
		return kind.TwoCPUs
	}
	return poolkind.Large
}

func TestThePlanWarnsOfANoExecuteTaint(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(4))
	shop := runShop(b)

	b.Configure(with(c, `taints = [{ key = "dedicated", value = "batch", effect = "NoExecute" }]`))
	b.Plan().ExpectWarning("NoExecute", "no room", "shop")

	expectNeverUnder(t, shop, 16)
}

func TestARenameThatPodsSelectAgainstStops(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(2))
	old := b.Pool.Members()
	shop := run(b, "shop", 8, "900m", kubetest.Selecting("kubepool-name", "web"))

	b.Config(strings.Replace(b.Kind.Write(c), `name = "web"`, `name = "front"`, 1))
	b.Plan().ExpectWarning("shop", "kubepool-name=web")
	b.TryApplyPlan().ExpectError("shop", "kubepool-name=web", "evicted nothing")

	expectNeverUnder(t, shop, 8)
	acctest.Equal(t, "members", b.Pool.Members(), old)
	for _, node := range b.Cluster.Nodes() {
		acctest.Equal(t, "the label of "+node.Name, node.Labels["kubepool-name"], "web")
	}
}
