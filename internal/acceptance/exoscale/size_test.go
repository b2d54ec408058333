package exoscale_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

func TestALowerCeilingDrainsWhatGoes(t *testing.T) {
	both(t, func(t *testing.T, w workspace) {
		c := w.withKubernetes()
		w.web(bounds(1, 8), "size = 8").Apply()
		oldest := c.Sync()[0]
		c.EditNode(oldest.Node, func(node *corev1.Node) { node.Spec.Unschedulable = true })
		c.requireDrains()

		w.web(bounds(1, 5), "size = 8").Apply().ExpectWarning("3 " + w.noun + "s will be removed")
		w.expectSettled(5)
		w.expectEvicted(3)
		equal(t, "pods evicted", c.evictions(), 3)
		equal(t, "the cordoned member is left", strings.Contains(strings.Join(w.members(), " "), oldest.ID), false)
		// The batch is cordoned as a whole, so that no pod moves within it.
		for _, event := range c.Events()[:2] {
			equal(t, "first events", event.Kind, kubetest.Cordoned)
		}
		c.expectTidy()
	})
}

func TestAResizeLeavesAFailedMemberAloneAndAShrinkTakesItFirst(t *testing.T) {
	w := start(t, instancePool)
	w.web("size = 2", cloudOnly).Apply()
	failed := w.members()[0]
	w.Must(w.Exoscale.SetInstanceState(failed, exoscale.StateError))
	w.web("size = 3", cloudOnly).Apply()
	w.expectEvicted(0)
	w.web("size = 2", cloudOnly).Apply()
	w.expectSettled(2)
	w.expectEvicted(1)
}

func TestAnEmptyPoolIsCreatedAtOneAndScaledDown(t *testing.T) {
	both(t, func(t *testing.T, w workspace) {
		w.web("size = 0").Apply().ExpectNoWarnings()
		w.expectSettled(0)
		equal(t, "flag", w.get("autoscaler_nodes_flag"), "null")
		equal(t, "cost", w.get("cost.max_monthly"), "0")
		w.web("size = 2", large).Apply().ExpectNoWarnings()
		equal(t, "large members", w.count(func(i exoscale.Instance) bool { return i.Type == "standard.large" }), 2)

		// With no access to Kubernetes, a shrink that is allowed its outage says so first.
		w.web("size = 0", large).Apply().ExpectWarning("without Kubernetes")
		w.expectSettled(0)
	})
}

func TestMembershipIsReadAgainBeforeEachScaleAndEvict(t *testing.T) {
	w := start(t, instancePool)
	c := w.withKubernetes()
	w.web(bounds(2, 9)).Apply()

	// The autoscaler passes the new floor between our first try and the second.
	w.AddFault(core.Fault{Path: "*:scale", Status: 502, Times: 1})
	stop := w.After(func(call core.Call) {
		if call.Faulted {
			_ = w.Exoscale.Resize("web", 6)
		}
	})
	w.web(bounds(4, 9)).Apply()
	stop()
	w.expectSettled(6)

	// During the drain, it removes two members that we meant to keep.
	c.Sync()
	var once sync.Once
	c.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/eviction") {
			once.Do(func() { _ = w.Exoscale.Resize("web", 4) })
		}
		next.ServeHTTP(rw, r)
	})
	for _, m := range c.Sync()[:2] {
		c.EditNode(m.Node, func(node *corev1.Node) { node.Spec.Unschedulable = true })
	}
	w.web(bounds(4, 4)).Apply()
	w.expectSettled(4)
	w.expectEvicted(0)
}

func TestCostAndQuota(t *testing.T) {
	w := start(t, nodepool)
	priced := []string{"hourly_price = 0.05", `currency = "CHF"`, "monthly_budget = 300"}
	w.SetQuota(exoscale.QuotaInstances, 5)
	w.addForeign(named("other", 1))
	w.web(append(priced, bounds(2, 5))...).Apply().ExpectWarning("quota of 5, with 1 in use, has room for 4", "lower max_size")
	equal(t, "cost", w.get("cost"),
		`{"currency":"CHF","max_monthly":208.05,"min_monthly":83.22,"node_hourly":0.05,"public_ip_hourly":0,"root_volume_hourly":0.007,"unpriced":[]}`)

	w.web(append(priced, bounds(2, 4))...).Plan().ExpectNoWarnings()
	w.SetQuota(exoscale.QuotaInstances, -1)
	w.web(append(priced, bounds(2, 7))...).Plan().ExpectNoWarnings()
	w.web(append(priced, bounds(2, 8))...).TryPlan().ExpectError("332.88 CHF", "pays for 7 nodes")
}

func TestAPlanCostsAHandfulOfRequests(t *testing.T) {
	w := start(t, nodepool)
	w.Config(nodepool.pool("a", "size = 40") + nodepool.pool("b", "size = 2") + instancePool.pool("c", "size = 40") + instancePool.pool("d", "size = 2")).Apply()
	w.ResetLog()
	w.ExpectEmptyPlan()
	// Four lists, the prices, and one read of the template that the instance pools share.
	equal(t, "requests", len(w.Log()), 6)
}
