package pods_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
)

// onEveryKind runs a scenario on each kind of pool, with a control plane to itself.
func onEveryKind(t *testing.T, scenario func(*testing.T, *poolkind.Bed)) {
	t.Parallel()
	for _, kind := range poolkind.All {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			scenario(t, kind.NewBed(t, &planes))
		})
	}
}

// runShop fills four machines of four CPUs with the 16 pods of a Deployment, beside a DaemonSet, and marks the cluster.
func runShop(b *poolkind.Bed) *kubetest.Workload {
	agent := b.Cluster.AddDaemonSet("agent", "50m")
	shop := b.Cluster.AddDeployment("shop", 16, "900m")
	agent.WaitForReady(len(b.Cluster.Nodes()))
	shop.WaitForReady(16)
	b.Cluster.Mark()
	return shop
}

// waitForCrashes waits until exactly so many of the workload's pods are in CrashLoopBackOff.
func waitForCrashes(b *poolkind.Bed, workload *kubetest.Workload, count int) {
	b.Cluster.Eventually(func(context.Context) error {
		crashing := 0
		for _, pod := range workload.Pods() {
			for _, container := range pod.Status.ContainerStatuses {
				if container.State.Waiting != nil && container.State.Waiting.Reason == "CrashLoopBackOff" {
					crashing++
				}
			}
		}
		if crashing != count {
			return fmt.Errorf("%d pods of %s crash, want %d", crashing, workload.Name, count)
		}
		return nil
	})
}
