package pods_test

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

func TestAMachineStaysUntilItsVolumesAreDetached(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(2))
	old := b.Pool.Members()
	db := b.Cluster.AddStatefulSet("db", 2, "2500m", b.Kind.Zone)
	db.WaitForReady(2)
	b.Cluster.Mark()
	b.Kubelets.Configure(func(s *kubelets.Settings) { s.HoldDetaches = true })

	// With no health gate, nothing but the drain waits for the volume.
	b.Configure(c.Customize().Rolling(`check_pods = false, drain_timeout = "2s"`)).TryApply().ExpectError("data-db", "still attached")
	expectKept(t, b, old)

	b.Kubelets.Configure(func(s *kubelets.Settings) { s.HoldDetaches = false })
	db.WaitForReady(2)
	b.Configure(c.Customize()).Apply()

	acctest.Equal(t, "ready pods when the apply ends", db.Ready(), 2)
	expectNeverUnder(t, db, 1)
	acctest.Equal(t, "undetached volumes", b.Kubelets.Report().UndetachedVolumes, nil)
	expectReplaced(t, b, old, 2)
}

func TestAVolumeThatIsTiedToOneNodeStopsTheRollout(t *testing.T) {
	b := onKapsule(t)
	c := b.CreatePool(poolkind.Fixed(2))
	db := b.Cluster.AddStatefulSetOnNode("db", "500m", b.Cluster.Nodes()[0].Name)
	db.WaitForReady(1)
	run(b, "shop", 4, "500m")
	b.ResetLog()

	b.Configure(c.Customize()).Plan().ExpectWarning("nowhere to run", "db-0", "data-db-0")
	b.TryApplyPlan().ExpectError("nowhere to run", "db-0", "data-db-0", "evicted nothing")

	expectEvictions(t, b, 0)
	b.ExpectNoWrites()
}
