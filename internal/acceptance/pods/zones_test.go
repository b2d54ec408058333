package pods_test

import (
	"slices"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestAVolumeThatCannotFollowStopsAZoneMove(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(2))
	old := b.Pool.Members()
	b.Cluster.AddStatefulSet("db", 1, "500m", b.Kind.Zone).WaitForReady(1)
	shop := run(b, "shop", 4, "900m")

	b.ResetLog()
	b.Configure(with(c, `zone = "fr-par-2"`)).Plan().ExpectWarning("nowhere to run", "db-0", "another zone")
	b.TryApplyPlan().ExpectError("nowhere to run", "evicted nothing")
	b.ExpectNoWrites()
	expectKept(t, b, old)

	// The volume's zone stays, so its pod has somewhere to go.
	b.Configure(with(c, `zones = ["fr-par-1", "fr-par-2"]`).Customize()).Apply()
	expectReplaced(t, b, old, 2)
	acctest.Equal(t, "ready pods", shop.Ready(), 4)
}

func TestThreeZonesRollOneAfterAnotherAndMoveEachPodOnce(t *testing.T) {
	t.Parallel()
	b := poolkind.ThreeZones.NewBed(t, &planes)
	c := b.CreatePool(poolkind.Fixed(3))
	old := b.Pool.Members()
	db := b.Cluster.AddStatefulSet("db", 1, "500m", "fr-par-3")
	db.WaitForReady(1)
	shop := run(b, "shop", 6, "900m")
	shop.AddBudget(1)

	b.Configure(c.Customize().Rolling(`max_surge = "100%"`)).Apply()
	expectReplaced(t, b, old, 3)
	expectNeverUnder(t, shop, 5)
	expectEvictions(t, b, 7)
	acctest.Equal(t, "ready pods of db", db.Ready(), 1)
}

func TestDuringASoakTheZonesCanOnlyGoBack(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(2)).Rolling(`strategy = "blue_green"`)
	old := b.Pool.Members()
	shop := run(b, "shop", 4, "900m")
	b.Configure(with(c, `zones = ["fr-par-2", "fr-par-3"]`).Customize()).Apply().ExpectWarning("soaking")

	for _, zones := range []string{`zones = ["fr-par-1", "fr-par-2", "fr-par-3"]`, `zone = "fr-par-2"`} {
		b.Configure(with(c, zones).Customize()).TryPlan().ExpectError("The zones cannot change until the rollout has ended")
	}
	b.Configure(with(c, `zone = "fr-par-1"`)).Apply()
	expectKept(t, b, old)
	acctest.Equal(t, "ready pods", shop.Ready(), 4)
}

func TestThePlanOfAShrinkLooksAtTheZoneThatShrinks(t *testing.T) {
	t.Parallel()
	b := poolkind.ThreeZones.NewBed(t, &planes)
	c := b.CreatePool(poolkind.Autoscaled(3, 9))
	// The newest node is in fr-par-1, and a ceiling of 5 leaves that zone both of its nodes.
	for _, zone := range []string{"fr-par-3", "fr-par-1"} {
		pools := b.Kapsule.Pools()
		b.Must(b.Kapsule.Autoscale(pools[slices.IndexFunc(pools, func(p kapsule.Pool) bool { return p.Zone == zone })].ID, 2))
		b.Advance(time.Minute)
	}
	b.Cluster.WaitForNodes(5)
	b.Cluster.AddStatefulSet("db", 2, "2500m", "fr-par-3").WaitForReady(2)
	b.Configure(c.Sized(poolkind.Autoscaled(3, 5))).Plan().ExpectWarning("no room", "StatefulSet "+b.Cluster.Namespace+"/db")
}
