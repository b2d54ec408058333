package exoscale_test

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

func hasMaxPods(n int) func(exoscale.Instance) bool {
	return func(i exoscale.Instance) bool { return i.Spec.KubeletMaxPods != nil && *i.Spec.KubeletMaxPods == n }
}

// The cloud here forgets the value in any update that leaves it out, which is the harder of the two modes.
func TestMaxPodsRollsThePoolAndStaysWhenUnset(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, nodepool, core.Modes{ExoscaleKeepsMaxPods: core.Off})
	w.web("size = 2", cloudOnly, "kubelet_max_pods = 150").Apply()
	equal(t, "nodes with 150", w.count(hasMaxPods(150)), 2)

	w.web("size = 2", cloudOnly, "kubelet_max_pods = 200").Apply().ExpectWarning("2 nodes will be replaced")
	w.expectSettled(2)
	equal(t, "nodes with 200", w.count(hasMaxPods(200)), 2)

	w.web("size = 3", cloudOnly, `description = "text"`).Apply().ExpectNoWarnings()
	equal(t, "nodes with 200", w.count(hasMaxPods(200)), 3)
	equal(t, "kubelet_max_pods", w.state().Int("kubelet_max_pods"), 200)
	w.expectEvicted(2)
}
