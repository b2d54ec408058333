package exoscale_test

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

const soon = `timeouts = { update = "10s" }`

// refill has an autoscaler that still holds the old bounds undo every eviction.
func (w workspace) refill(size int) (stop func()) {
	return w.Before(func(core.Call) {
		if pools := w.Exoscale.Pools(); len(pools) == 1 && pools[0].Size < size {
			_ = w.Exoscale.Resize("web", size)
		}
	})
}

func TestAShrinkGivesWayToAnAutoscalerThatRefillsThePool(t *testing.T) {
	w := start(t, instancePool)
	w.web(bounds(1, 4), "size = 4", cloudOnly).Apply()
	stop := w.refill(4)
	w.web(bounds(1, 2), "size = 4", cloudOnly, soon).Apply().ExpectWarning("Something else is growing")
	w.expectEvicted(2)
	equal(t, "flag", w.get("autoscaler_nodes_flag"), "1:2:web")
	stop()
	w.Apply().ExpectWarning("2 instances will be removed")
	w.expectSettled(2)
}

func TestARolloutWithNoSurgeEndsThoughThePoolIsRefilled(t *testing.T) {
	w := start(t, nodepool)
	w.web("size = 3", cloudOnly).Apply()
	w.refill(3)
	w.web("size = 2", large, soon, "rollout = { cloud_only = true, max_surge = 0, max_unavailable = 1 }").Apply()
	equal(t, "large members", w.count(func(i exoscale.Instance) bool { return i.Type == "standard.large" }), 3)
	equal(t, "at most the old members and one surplus went", len(w.Exoscale.Removals()) <= 4, true)
	equal(t, "unfinished_work", w.state().Int("unfinished_work.#"), 0)
}

func TestACreateRemovesNothingThatAnAutoscalerAdds(t *testing.T) {
	w := start(t, instancePool)
	w.refill(3)
	w.web("size = 2", `timeouts = { create = "10s" }`).Apply().ExpectWarning("Something else is growing")
	w.expectEvicted(0)
	w.expectSettled(3)
}

func TestThePlanWarnsOfAShrinkAfterGrowthDuringAFailedRollout(t *testing.T) {
	w := start(t, instancePool)
	w.web(bounds(2, 9), cloudOnly).Apply()
	medium := w.only().InstanceType
	w.AddFault(core.Fault{Path: "*:scale", Status: 403, Times: 1})
	w.web(bounds(2, 9), cloudOnly, large).TryApply().ExpectError("403")
	w.Must(w.Exoscale.EditPool("web", func(spec *exoscale.Spec) { spec.InstanceType = medium }))
	w.Must(w.Exoscale.Resize("web", 6))

	w.web(bounds(2, 4), cloudOnly).Plan().ExpectWarning("2 instances will be removed")
	w.web("size = 2", large, `rollout = { strategy = "manual", cloud_only = true }`).Plan().ExpectWarning("4 instances will be removed")
	w.web(cloudOnly).Apply()
	w.expectSettled(6)
	equal(t, "flag", w.get("autoscaler_nodes_flag"), "6:6:web")
}

func TestDrainOnDestroyCoversMembersAddedMeanwhile(t *testing.T) {
	w := start(t, nodepool)
	c := w.withKubernetes()
	w.web(bounds(1, 9), "drain_on_destroy = true").Apply()
	c.Sync()
	c.requireDrains()
	var endless atomic.Bool
	var once sync.Once
	var added atomic.Int64
	grow := func() {
		added.Add(1)
		_ = w.Exoscale.Resize("web", len(w.members())+1)
		c.Sync()
	}
	c.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case !strings.HasSuffix(r.URL.Path, "/eviction"):
		case endless.Load():
			grow()
		default:
			once.Do(grow)
		}
		next.ServeHTTP(rw, r)
	})
	endless.Store(true)
	w.TryDestroy().ExpectError("gains members as fast as they are drained")
	c.expectTidy()

	endless.Store(false)
	w.destroyAll()
	equal(t, "pods evicted", c.evictions(), 1+int(added.Load()))
	c.expectTidy()
}
