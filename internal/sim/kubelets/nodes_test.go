package kubelets_test

import (
	"net/http"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestANodeDescribesItsMachine(t *testing.T) {
	f := start(t, 1)
	node, machine := f.Nodes()[0], f.cloud.Kapsule.Nodes("")[0]
	equal(t, "provider ID", node.Spec.ProviderID, machine.ProviderID)
	equal(t, "allocatable CPU", node.Status.Allocatable.Cpu().String(), "3900m")
	for key, want := range map[string]string{
		"kubernetes.io/hostname": machine.Name, "kubernetes.io/arch": "amd64", "node.kubernetes.io/instance-type": "PRO2-XS",
		"topology.kubernetes.io/zone": "fr-par-1", "k8s.scaleway.com/pool": f.pool.ID, "k8s.scaleway.com/team": "shop",
	} {
		equal(t, key, node.Labels[key], want)
	}
	equal(t, "requests to the cloud", len(f.cloud.Log()), 0)
}

func TestEditsOfAPoolReachItsNodesAndSpareOtherMarks(t *testing.T) {
	f := start(t, 1)
	shop := f.AddDeployment("shop", 2, "900m")
	shop.WaitForReady(2)
	name := f.Nodes()[0].Name
	f.EditNode(name, func(node *corev1.Node) {
		node.Labels["mine"] = "yes"
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: "mine", Effect: corev1.TaintEffectPreferNoSchedule})
	})

	f.must(f.cloud.Kapsule.EditPool("web", func(pool *kapsule.Pool) {
		pool.Tags, pool.Taints = nil, []kapsule.Taint{{Key: "pool", Effect: "NoExecute"}}
	}))
	shop.WaitForReady(0)
	equal(t, "reason", f.Evictions()[0].Reason, kubetest.ByTaint)

	f.call(http.StatusOK, http.MethodPut, "/pools/"+f.pool.ID+"/set-taints", `{"taints": []}`)
	shop.WaitForReady(2)
	node := f.Node(name)
	equal(t, "taints", taintKeys(node), []string{"mine"})
	equal(t, "labels", []string{node.Labels["mine"], node.Labels["k8s.scaleway.com/team"]}, []string{"yes", ""})
}

func TestStartupTaintsAreLifted(t *testing.T) {
	f := start(t, 1)
	f.configure(`{"startup_taint_time": "1h"}`)
	const taints = `{"startup_taints": [{"key": "a", "effect": "NoSchedule"}]}`
	f.call(http.StatusOK, http.MethodPut, "/pools/"+f.pool.ID+"/set-startup-taints", taints)
	f.must(f.cloud.Kapsule.Resize("web", 2))
	f.WaitForNodes(2)
	machines := f.cloud.Kapsule.Nodes("")
	isTainted := func(i int) bool { return slices.Contains(taintKeys(f.Node(machines[i].Name)), "a") }
	equal(t, "old and new are tainted", []bool{isTainted(0), isTainted(1)}, []bool{false, true})

	f.configure(`{"startup_taint_time": "0s"}`)
	f.kubelets.Sync()
	equal(t, "new is still tainted", isTainted(1), false)
}

func TestPodsFollowTheirMachineDownAndUp(t *testing.T) {
	f := start(t, 1)
	shop := f.AddDeployment("shop", 5, "900m")
	shop.WaitForReady(4)
	id := f.cloud.Kapsule.Nodes("")[0].ID

	f.must(f.cloud.Kapsule.SetNodeStatus(id, "not_ready", ""))
	shop.WaitForReady(0)
	equal(t, "killed pods", len(f.kubelets.Report().KilledPods), 4)
	f.must(f.cloud.Kapsule.SetNodeStatus(id, kapsule.StatusReady, ""))
	shop.WaitForReady(4)

	f.must(f.cloud.Kapsule.DeletePool("web"))
	f.WaitForNodes(0)
	shop.WaitForReady(0)
}

func TestGPUsCanAppearAfterTheNodeIsReady(t *testing.T) {
	f := start(t, 1)
	f.configure(`{"gpu_time": "1h"}`)
	_, err := f.cloud.Kapsule.AddPool(kapsule.PoolSpec{Name: "gpu", NodeType: "L4-1-24G", Size: 1})
	f.must(err)
	offered := func() (gpus int64) {
		for _, node := range f.WaitForNodes(2) {
			gpus += node.Status.Allocatable.Name("nvidia.com/gpu", resource.DecimalSI).Value()
		}
		return gpus
	}
	equal(t, "GPUs at first", offered(), 0)

	f.configure(`{"gpu_time": "0s"}`)
	f.kubelets.Sync()
	equal(t, "GPUs after the delay", offered(), 1)
}
