package clusters_test

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/blueprint"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestTheReferenceClusterGetsANewType(t *testing.T) {
	t.Parallel()
	b := poolkind.ThreeZones.NewBed(t, &planes)
	config, running := b.Build(blueprint.Reference())
	old := b.Pool.Members()

	plan := b.Configure(config.On(poolkind.Large)).Plan().ExpectWarning("6 nodes will be replaced", "31 pods of 11 workloads will move")
	plan.ExpectWarning("1 workload", "briefly down", "dashboard")
	b.ApplyPlan()

	expectFinished(t, b, running, old)
	for _, row := range running.Report() {
		if row.MostMoves() > 1 && row.Broken == 0 {
			t.Errorf("a pod of %s moved %d times", row.Name, row.MostMoves())
		}
	}
}

func TestTheReferenceClusterIsUpgraded(t *testing.T) {
	t.Parallel()
	b := poolkind.ThreeZones.NewBed(t, &planes)
	config, running := b.Build(blueprint.Reference())
	old := b.Pool.Members()
	b.Must(b.Kapsule.SetClusterVersion(kapsule.ClusterID, "1.36.1"))

	b.Configure(config.Rolling("upgrade = true")).Apply()

	expectFinished(t, b, running, old)
	for _, node := range b.Cluster.WaitForNodes(6) {
		acctest.Equal(t, "the version of "+node.Name, node.Status.NodeInfo.KubeletVersion, "v1.36.1")
	}
}

func TestTheReferenceClusterOutlivesCarelessEditsAndMovesToAnotherPool(t *testing.T) {
	t.Parallel()
	b := poolkind.ThreeZones.NewBed(t, &planes)
	config, running := b.Build(blueprint.Reference())
	old := b.Pool.Members()
	tainted, green := config, config
	tainted.Extra += "\n" + `taints = [{ key = "batch", effect = "NoExecute" }]`
	green.Name = "green"

	b.TryApply("-replace=" + b.Kind.Address(poolkind.DefaultName)).ExpectError("allow_outage")
	b.Configure(tainted).TryApply().ExpectError("allow_outage")
	b.Configure(config.Sized(poolkind.Fixed(0))).TryApply().ExpectError("allow_outage")
	b.Config("").TryApply().ExpectError("allow_outage")
	acctest.Equal(t, "evictions", len(b.Cluster.Evictions()), 0)
	b.Configure(green).Apply()

	expectFinished(t, b, running, old)
}

const twoZones = `zones = ["fr-par-1", "fr-par-2"]`

func TestTheReferenceClusterIsToldWhatKeepsItInAZone(t *testing.T) {
	t.Parallel()
	b := poolkind.Kapsule.NewBed(t, &planes)
	config, _ := b.Build(blueprint.Reference())
	config.Extra = twoZones
	b.ResetLog()

	b.Configure(config).TryApply().ExpectError("nowhere to run", "db-2", "another zone", "evicted nothing")
	// Two pods of web would be Pending until the zone's last Node has gone, and its budget allows one.
	ignoringDB := config.Rolling(`ignore_workloads = ["*/db"]`)
	b.Configure(ignoringDB).TryApply().ExpectError("topology spread constraint holds", "web", "nodeTaintsPolicy: Honor", "evicted nothing")

	acctest.Equal(t, "evictions", b.Cluster.Evictions(), nil)
	b.ExpectNoWrites()
}

func TestTheReferenceClusterLeavesAZoneThatNothingKeepsItIn(t *testing.T) {
	t.Parallel()
	b := poolkind.Kapsule.NewBed(t, &planes)
	web := blueprint.Web("web", 6, blueprint.SpreadOverZones, blueprint.HonorsTaints).WithBudget(1)
	config, running := b.Build(blueprint.Reference().Without("db", "web", "dashboard").With(web, blueprint.Quorum("db", 2)))
	config.Extra = twoZones

	b.Configure(config).Apply()

	running.ExpectPace()
	running.WaitUntilSettled()
	zones := map[string]int{}
	for _, node := range b.Cluster.WaitForNodes(6) {
		zones[node.Labels["topology.kubernetes.io/zone"]]++
	}
	acctest.Equal(t, "Nodes by zone", zones, map[string]int{"fr-par-1": 3, "fr-par-2": 3})
	b.ExpectNothingForced()
}
