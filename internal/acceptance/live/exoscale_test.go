package live_test

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/acceptance/live"
)

var (
	instancePool = subject{
		kind: "exoscale_instance_pool", area: live.Exoscale, inputs: map[string]string{"template_id": live.ExoscaleTemplate},
	}
	sksNodepool = subject{
		kind: "exoscale_sks_nodepool", area: live.Exoscale, inputs: map[string]string{"cluster_id": live.SKSCluster},
	}
)

func TestLiveExoscaleInstancePool(t *testing.T) {
	r := start(t, instancePool)
	testExoscalePool(r, "")
}

func TestLiveExoscaleSKSNodepool(t *testing.T) {
	r := start(t, sksNodepool)
	testExoscalePool(r, r.account.Get(live.SKSCluster)+"/")
}

func testExoscalePool(r *testRun, importPrefix string) {
	r.apply("create", nil)
	first := r.expectPool("tier=a disk=20", 1)
	id := r.resource()["id"]
	r.expectEmptyPlan()
	r.expectImport(importPrefix+id+"@"+r.account.Get(live.ExoscaleZone), "rollout", "state")

	r.apply("update", variables{"tier": "b"})
	r.expectKept(1, first, r.expectPool("tier=b disk=20", 1))

	r.apply("update", variables{"size": "2"})
	r.expectKept(1, first, r.expectPool("tier=b disk=20", 2))
	r.expectDataSources(attributes{"pool_size": "2", "type_is_listed": "true", "quota_counts_us": "true", "pool_name": r.name})

	if r.hasActions() {
		r.invoke("kubepool_exoscale_evict", variables{"pool_id": id, "target_id": first[0]})
		r.expectKept(0, first, r.expectPool("tier=b disk=20", 1))
		r.apply("update", nil)
		r.expectPool("tier=b disk=20", 2)
	}

	r.apply("update", variables{"size": "1"})
	shrunk := r.expectPool("tier=b disk=20", 1)

	r.apply("update", variables{"disk": "21"})
	r.expectKept(0, shrunk, r.expectPool("tier=b disk=21", 1))
	r.expectEmptyPlan()
}
