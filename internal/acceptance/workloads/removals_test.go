package workloads_test

import (
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/blueprint"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

func TestTwoPoolsThatShrinkInOneApplyShareEachWorkloadsPace(t *testing.T) {
	b := newBed(t, poolkind.SKS)
	configure := func(size int) *acctest.Workspace {
		first := poolkind.Config{Name: "first", Machine: poolkind.Medium, Size: poolkind.Fixed(size), Rollout: patient, UsesKubernetes: true}
		second := first
		second.Name = "second"
		return b.Config(b.Kind.Write(first) + b.Kind.Write(second))
	}
	configure(2).Apply()
	// Each Node gets one pod, so each pool has one to move.
	shop := blueprint.Web("shop", 4, blueprint.SpreadOverNodes, blueprint.HonorsTaints)
	running := blueprint.Cluster{Nodes: 4, Zones: 1, Workloads: []blueprint.Workload{shop}}.Deploy(t, b.Cluster)
	b.Kubelets.Configure(func(s *kubelets.Settings) { s.PodStartTime = 3 * time.Second })

	configure(1).Apply()

	running.ExpectPace()
}

func TestTheLastPoolOfAClusterIsDrainedAndDestroyed(t *testing.T) {
	c := poolkind.Config{Machine: poolkind.Medium, Size: poolkind.Fixed(2), Rollout: shortWait, Extra: "drain_on_destroy = true"}
	p := createPool(t, newBed(t, poolkind.SKS), c)
	p.run("shop", 4, "100m")

	p.Destroy()

	acctest.Equal(t, "members", len(p.Pool.Members()), 0)
	p.ExpectNothingForced()
}
