package requests_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

const poolCount = 20

func startPools(t *testing.T, nodes int) workspace {
	w := start(t, "kubepool-pools.tf")
	w.Write("terraform.tfvars", fmt.Sprintf("cluster_ids = [%q]\npools = %d\nnodes = %d\n", "fr-par/"+kapsule.ClusterID, poolCount, nodes))
	return w
}

func TestAPlanOfTwentyPoolsCostsAHandfulOfRequests(t *testing.T) {
	w := startPools(t, 25)
	w.Apply()
	acctest.Equal(t, "nodes", len(w.Kapsule.Nodes("")), 500)
	large := w.emptyPlan()
	w.expectAtMost(8, large)

	for _, pool := range w.Kapsule.Pools() {
		w.Must(w.Kapsule.Resize(pool.ID, 10))
	}
	acctest.Equal(t, "nodes", len(w.Kapsule.Nodes("")), 200)
	acctest.Equal(t, "requests at 10 nodes a pool", len(w.emptyPlan()), len(large))
	acctest.Equal(t, "requests with -refresh=false", len(w.emptyPlan("-refresh=false")), 0)

	w.expectAtMost(14, w.emptyPlan("-var=read_nodes=true"))
	w.ApplyPlan()
	nodes := w.State("data.kubepool_kapsule_nodes.all[0]")
	acctest.Equal(t, "nodes read", nodes.Int("nodes.#"), 200)
	for _, address := range []string{"nodes.0.private_ip", "nodes.199.private_ip"} {
		if nodes.Get(address) == "null" {
			t.Errorf("%s is null", address)
		}
	}
}

func TestTwentyPoolsShareTheirPolls(t *testing.T) {
	// One page of pools, and two of nodes.
	const nodes, pages = 10, 3
	w := startPools(t, nodes)
	var listed sync.Once
	allWaiting := func() bool {
		if len(w.Kapsule.Pools()) < poolCount {
			return false
		}
		listed.Do(func() { w.Advance(10 * time.Second) }) // New nodes are listed by then, and far from ready.
		return true
	}
	w.expectSharedPolls(pages, allWaiting, w.Apply, fmt.Sprint("-parallelism=", poolCount))
	acctest.Equal(t, "nodes", len(w.Kapsule.Nodes("")), poolCount*nodes)
}
