package kopsgroup_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
)

func happened(cluster *kubetest.Cluster, kind kubetest.EventKind, name string) bool {
	return slices.Contains(cluster.Events(), kubetest.Event{Kind: kind, Name: name})
}

func expectUntouchedNode(t *testing.T, cluster *kubetest.Cluster, name string) {
	t.Helper()
	if node := cluster.Node(name); node == nil || node.Spec.Unschedulable || len(node.Annotations) > 0 {
		t.Errorf("Node %s is gone, cordoned or still marked: %+v", name, node)
	}
}

func TestARolloutStartsFromTheLiveCountAndDrainsWithinABudget(t *testing.T) {
	w := start(t)
	cluster, kubelets := w.kubernetes()
	balancer, inBalancer := w.balancer("")
	w.nodes(bounds(2, 9), inBalancer).Apply()
	w.grow(2)
	old := kubelets.Sync()
	for _, machine := range old {
		cluster.AddPod(machine.Node, "pod-"+machine.ID, kubetest.InBudget("web"))
	}
	cluster.SetBudget("web", 0)
	var evictions atomic.Int32
	cluster.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/eviction") && evictions.Add(1) == 3 {
			equal(t, "servers powered off while the budget held", 5-running(w.members()), 0)
			now, _ := w.LB.Balancer(balancer.ID)
			equal(t, "addresses in the balancer during a drain", len(now.Backends[0].Addresses), 4)
			cluster.SetBudget("web", 10)
		}
		next.ServeHTTP(rw, r)
	})
	stop := w.holdLimits(clusterTag, 4, 5)
	stopOrder := w.Before(func(call core.Call) {
		for _, machine := range old {
			if call.Matches("POST", "*"+machine.ID+"/action") && (len(cluster.Pods(machine.Node)) > 0 || cluster.Node(machine.Node) == nil) {
				t.Errorf("%s was powered off before its drain, or after its Node was deleted", machine.Name)
			}
		}
	})
	w.nodes(bounds(2, 9), inBalancer, bigger).Apply().ExpectWarning("4 servers will be replaced")
	stop()
	stopOrder()
	if evictions.Load() < 6 {
		t.Errorf("%d evictions were tried, so the budget held nothing up", evictions.Load())
	}
	members := w.expectSettled(4)
	for i, server := range members {
		equal(t, "type", server.Type, "DEV1-L")
		equal(t, "an old Node was deleted", happened(cluster, kubetest.NodeDeleted, old[i].Node), true)
		expectUntouchedNode(t, cluster, kubelets.NodeOf(server.ID))
	}
	equal(t, "revision", w.State(nodes).Int("revision"), 2)
	w.expectBackends(balancer, addresses(members)...)
	w.ExpectEmptyPlan()
	w.destroyAll(balancer.ID, balancer.IPID)
}

func TestADrainTimeoutNamesThePodsAndPutsTheMemberBack(t *testing.T) {
	w := start(t)
	cluster, kubelets := w.kubernetes()
	balancer, inBalancer := w.balancer("")
	w.nodes(size(2), inBalancer).Apply()
	newest := kubelets.Sync()[1]
	cluster.AddPod(newest.Node, "database-0", kubetest.InBudget("quorum"))
	// A shrink would take an empty server instead.
	cluster.AddPod(kubelets.Sync()[0].Node, "database-1", kubetest.InBudget("quorum"))
	cluster.SetBudget("quorum", 0)
	w.nodes(size(1), inBalancer, `rollout = { drain_timeout = "1s" }`).TryApply().ExpectError("database-0", "quorum")
	w.expectBackends(balancer, addresses(w.expectSettled(2))...)
	expectUntouchedNode(t, cluster, newest.Node)

	cluster.SetBudget("quorum", 1)
	w.nodes(size(1), inBalancer, "drain_on_destroy = true").Apply()
	equal(t, "evicted", happened(cluster, kubetest.Evicted, "database-0"), true)
	w.expectSettled(1)
	cluster.SetBudget("quorum", 1)
	w.destroyAll(balancer.ID, balancer.IPID)
	equal(t, "evicted on destroy", happened(cluster, kubetest.Evicted, "database-1"), true)
}

func TestAShrinkKilledAfterItsDrainCanBeTakenBack(t *testing.T) {
	w := start(t)
	cluster, kubelets := w.kubernetes()
	w.nodes(size(2)).Apply()
	newest := kubelets.Sync()[1]
	w.Separate().AddFault(core.Fault{Path: "*/action", Times: 1, Hang: true})
	stop := w.Before(func(call core.Call) {
		if call.Matches("POST", "*/action") {
			w.KillProvider()
		}
	})
	w.nodes(size(1)).TryApply()
	stop()
	equal(t, "cordoned", cluster.Node(newest.Node).Spec.Unschedulable, true)
	w.nodes(size(2)).Apply().ExpectChange(nodes, "update")
	w.expectSettled(2)
	expectUntouchedNode(t, cluster, newest.Node)
	w.destroyAll()
}

func TestARolloutNeedsTheRightKubernetes(t *testing.T) {
	w := start(t)
	w.nodes(size(2)).Apply()
	w.ResetLog()
	w.AllowNoOutage()
	w.nodes(size(2), bigger).TryApply().ExpectError("without Kubernetes", "cloud_only")
	cluster := kube.Cluster(t)
	w.connect(cluster)
	w.Must(w.Instance.SetState(w.members()[0].ID, instance.Stopped))
	w.TryApply().ExpectError("wrong Kubernetes cluster")
	w.ExpectNoWrites()
	equal(t, "events", len(cluster.Events()), 0)
	w.destroyAll()
}

func TestGoingBackFromAnImageThatNeverJoinsReplacesOnlyWhatDiffers(t *testing.T) {
	w := start(t)
	cluster, kubelets := w.kubernetes()
	w.nodes(size(3)).Apply()
	original := ids(w.members())
	var fresh []string
	kubelets.KeepNotReady(func(m kubetest.Machine) bool {
		if !slices.Contains(original, m.ID) && !slices.Contains(fresh, m.ID) {
			fresh = append(fresh, m.ID)
		}
		return slices.Index(fresh, m.ID) == 1
	})
	stop := w.holdLimits(clusterTag, 3, 4)
	w.nodes(size(3), jammy, `rollout = { ready_timeout = "2s" }`).TryApply().ExpectError("was not ready within 2s", "is not Ready")
	halfway := w.members()
	equal(t, "servers", len(halfway), 4)
	for _, server := range halfway[:3] {
		expectUntouchedNode(t, cluster, kubelets.NodeOf(server.ID))
	}
	w.Plan().ExpectChange(nodes, "update").ExpectWarning("2 servers will be replaced")

	w.nodes(size(3)).Apply()
	stop()
	members := w.expectSettled(3)
	equal(t, "the servers that were never replaced", ids(members[:2]), ids(halfway[:2]))
	equal(t, "image of the third", members[2].ImageID, members[0].ImageID)
	w.ExpectEmptyPlan()
	w.destroyAll()
}

func TestARolloutWithNoQuotaLeavesNoAddressOrVolumeBehind(t *testing.T) {
	w := start(t)
	w.nodes(size(2), flexible, cloudOnly).Apply()
	before := w.Inventory()
	w.SetQuota(core.QuotaServers, 2)
	w.nodes(size(2), flexible, cloudOnly, jammy).TryApply().ExpectError("instances_servers", "max_unavailable")
	equal(t, "inventory", w.Inventory(), before)
}

func TestUnknownArgumentsAreSettledAtApply(t *testing.T) {
	w := start(t)
	config := func(generation int, nodeType string) string {
		return fmt.Sprintf("resource \"terraform_data\" \"in\" {\ninput = { type = %q, image = \"ubuntu_noble\", script = \"x\", size = 2 }\ntriggers_replace = %d\n}\n", nodeType, generation) +
			group("nodes", cloudOnly, "node_type = terraform_data.in.output.type", "image = terraform_data.in.output.image",
				"user_data = terraform_data.in.output.script", "size = terraform_data.in.output.size")
	}
	w.Config(config(1, "DEV1-M")).Apply()
	before := ids(w.expectSettled(2))
	w.Config(config(2, "DEV1-M")).Apply().ExpectWarning("may be replaced")
	equal(t, "servers", ids(w.expectSettled(2)), before)
	// The label's image for another architecture.
	w.Config(config(3, "BASIC2-A2C-4G")).Apply()
	equal(t, "type", w.expectSettled(2)[0].Type, "BASIC2-A2C-4G")
	w.ExpectEmptyPlan()
	w.destroyAll()
}

func TestThePlanWarnsOfAShrinkAfterAFailedRollout(t *testing.T) {
	w := start(t)
	w.nodes(size(2), cloudOnly).Apply()
	fault := w.AddFault(core.Fault{Method: "PATCH", Path: "*/servers/*", Status: 403})
	w.nodes(size(2), cloudOnly, bigger).TryApply().ExpectError("update server")
	fault.Remove()
	w.grow(3)
	w.Apply().ExpectWarning("3 servers will be removed")
	w.expectSettled(2)
	w.destroyAll()
}
