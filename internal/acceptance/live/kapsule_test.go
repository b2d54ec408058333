package live_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/acceptance/live"
)

var kapsulePool = subject{kind: "kapsule_pool", area: live.Kapsule, inputs: map[string]string{"cluster_id": live.KapsuleCluster}}

// expectPool checks that the run has one pool with so many servers, and returns the servers' IDs.
func (r *testRun) expectPool(settings string, servers int) []string {
	r.t.Helper()
	return r.expectCloud(contents{live.Pool: {settings}, live.Server: slices.Repeat([]string{""}, servers)})[live.Server]
}

// The bounds are equal in most steps, so that the cluster's real autoscaler cannot change the count.
func TestLiveKapsulePool(t *testing.T) {
	r := start(t, kapsulePool)

	r.apply("create", nil)
	first := r.expectPool("tier=a disk=20 bounds=1-1", 1)
	r.expectEmptyPlan()
	r.expectImport(r.resource()["id"], "status", "updated_at")

	r.apply("update", variables{"tier": "b"})
	r.expectKept(1, first, r.expectPool("tier=b disk=20 bounds=1-1", 1))

	r.apply("update", variables{"min_size": "2", "max_size": "2"})
	grown := r.expectPool("tier=b disk=20 bounds=2-2", 2)
	r.expectKept(1, first, grown)
	r.expectDataSources(attributes{"pool_size": "2", "nodes": "2", "type_is_listed": "true", "nodes_to_add": "1"})

	if r.hasActions() {
		invokeNodeActions(r, grown)
	}

	r.apply("update", variables{"min_size": "1", "max_size": "1"})
	shrunk := r.expectPool("tier=b disk=20 bounds=1-1", 1)

	r.apply("update", variables{"disk": "25"})
	r.expectKept(0, shrunk, r.expectPool("tier=b disk=25 bounds=1-1", 1))
	r.expectEmptyPlan()
}

// invokeNodeActions starts and ends with a pool that is held at two nodes.
func invokeNodeActions(r *testRun, servers []string) {
	// A finished reboot leaves no trace in the lists, so the evidence is the CLI's count of actions.
	output := r.invoke("kubepool_kapsule_reboot_node", nil)
	if !strings.Contains(output, "1 invoked") {
		r.t.Errorf("the reboot was not invoked:\n%s", output)
	}
	r.expectKept(2, servers, r.expectPool("tier=b disk=20 bounds=2-2", 2))

	r.invoke("kubepool_kapsule_replace_node", nil)
	r.expectKept(1, servers, r.expectPool("tier=b disk=20 bounds=2-2", 2))

	r.apply("update", variables{"min_size": "1"})
	r.invoke("kubepool_kapsule_delete_node", nil)
	r.expectPool("tier=b disk=20 bounds=1-2", 1)

	r.apply("update", variables{"min_size": "2"})
	r.expectPool("tier=b disk=20 bounds=2-2", 2)
}
