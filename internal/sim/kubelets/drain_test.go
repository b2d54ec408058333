package kubelets_test

import (
	"net/http"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

func TestKapsuleDrainsWithinTheBudget(t *testing.T) {
	f := start(t, 3)
	shop := f.AddDeployment("shop", 3, "900m")
	shop.WaitForReady(3)
	shop.AddBudget(1)
	f.Mark()

	for left := 2; left > 0; left-- {
		// The second drain takes the Node that the first one's pod went to.
		f.deleteNode(fullestNode(shop))
		f.settleUntilNodes(left)
		shop.WaitForReady(3)
	}
	equal(t, "lowest ready count", shop.LowestReady(), 2)
	equal(t, "a pod moved twice", len(f.RepeatedEvictions()) > 0, true)
	equal(t, "report", f.kubelets.Report(), kubelets.Report{})
}

func fullestNode(workload *kubetest.Workload) (fullest string) {
	counts := map[string]int{}
	for _, pod := range workload.Pods() {
		counts[pod.Spec.NodeName]++
		if counts[pod.Spec.NodeName] > counts[fullest] {
			fullest = pod.Spec.NodeName
		}
	}
	return fullest
}

func TestKapsuleForcesABlockedDrain(t *testing.T) {
	f := start(t, 2)
	shop := f.AddDeployment("shop", 8, "900m")
	shop.WaitForReady(8)
	shop.AddBudget(0)
	f.call(http.StatusOK, http.MethodPatch, "/pools/"+f.pool.ID, `{"max_termination_grace_period": "1s"}`)
	name := f.Nodes()[0].Name

	f.deleteNode(name)
	f.settleUntilNodes(1)

	shop.WaitForReady(4)
	report := f.kubelets.Report()
	equal(t, "forced drains", report.ForcedDrains, []string{name})
	equal(t, "killed pods", len(report.KilledPods), 4)
}

func TestUndocumentedDrainsHappenOnlyIfTheyAreTurnedOn(t *testing.T) {
	for settings, killed := range map[string]int{`{}`: 8, `{"documented_drains_only": false}`: 0} {
		t.Run(settings, func(t *testing.T) {
			f := start(t, 2)
			f.configure(settings)
			f.AddDeployment("shop", 8, "900m").WaitForReady(8)

			f.call(http.StatusOK, http.MethodPatch, "/pools/"+f.pool.ID, `{"size": 1}`)
			f.settleUntilNodes(1)
			f.call(http.StatusOK, http.MethodDelete, "/pools/"+f.pool.ID, "")
			f.settleUntilNodes(0)

			equal(t, "killed pods", len(f.kubelets.Report().KilledPods), killed)
			equal(t, "evicted pods", len(f.Evictions()), 8-killed)
		})
	}
}
