package pods_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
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

// onKapsule returns a bed for a scenario that does not depend on the kind of pool.
func onKapsule(t *testing.T) *poolkind.Bed {
	t.Parallel()
	return poolkind.Kapsule.NewBed(t, &planes)
}

// run starts a Deployment, waits for its pods, and marks the cluster.
func run(b *poolkind.Bed, name string, replicas int, cpu string, options ...kubetest.DeploymentOption) *kubetest.Workload {
	workload := b.Cluster.AddDeployment(name, replicas, cpu, options...)
	workload.WaitForReady(replicas)
	b.Cluster.Mark()
	return workload
}

// shortWait is for an apply that is meant to run out of time. It still lets a new member join on a busy machine.
const shortWait = `ready_timeout = "6s"`

// with returns the same configuration with other extra arguments.
func with(c poolkind.Config, extra string) poolkind.Config {
	c.Extra = extra
	return c
}

func isEviction(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/eviction") }

// atFirstEviction runs act once the provider's first eviction has taken effect, and before the provider goes on.
func atFirstEviction(b *poolkind.Bed, act func()) {
	var once sync.Once
	b.Cluster.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(w, r)
		if isEviction(r) {
			once.Do(act)
		}
	})
}
