package kopsgroup_test

import (
	"net/http"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
)

func TestALostCreateMakesNoDuplicate(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]core.Fault{"502": {Status: http.StatusBadGateway}, "dropped": {Drop: true}} {
		t.Run(name, func(t *testing.T) {
			w := start(t, core.Modes{ListLag: core.On})
			fault.Method, fault.Skip, fault.Times, fault.AfterEffect = "POST", 1, 1, true
			var faults []core.FaultHandle
			for _, fault.Path = range []string{"*/servers", "*/ips", "*/action"} {
				faults = append(faults, w.AddFault(fault))
			}
			w.nodes(size(3), flexible).Apply()
			for _, fault := range faults {
				equal(t, "faults fired", fault.Fired(), 1)
			}
			w.expectSettled(3)
			equal(t, "addresses", len(w.Instance.IPs()), 3)
			w.destroyAll()
		})
	}
}

func TestATypeSoldOutAtCreateLeavesNothing(t *testing.T) {
	w := start(t)
	w.Must(w.Catalog.SetStock("fr-par-1", "DEV1-M", 0))
	w.nodes(size(5), flexible).TryApply().ExpectError("DEV1-M in fr-par-1", "out_of_stock")
	equal(t, "servers that were tried", len(w.Log().Writes().Matching("POST", "*/servers")), 1)
	equal(t, "resources in state", len(w.Instances()), 0)
	w.ExpectEmptyCloud()
}

func TestAGroupSoldOutAtPowerOnIsFinishedAfterUntaint(t *testing.T) {
	w := start(t, core.Modes{StockFailure: core.StockFailsAtPoweron})
	w.Must(w.Catalog.SetStock("fr-par-1", "DEV1-M", 2))
	w.nodes(size(3)).TryApply().ExpectError("went back to stopped", "DEV1-M is out of stock in fr-par-1", "terraform untaint")
	made := w.members()
	equal(t, "running", running(made), 2)
	equal(t, "servers in state", w.State(nodes).Int("servers.#"), 3)

	w.Must(w.Catalog.SetStock("fr-par-1", "DEV1-M", -1))
	w.Run("untaint", nodes).ExpectSuccess()
	w.Apply().ExpectChange(nodes, "update")
	equal(t, "servers", ids(w.expectSettled(3)), ids(made))
	w.destroyAll()
}

func TestRateLimitedCallsAreRetried(t *testing.T) {
	t.Parallel()
	for name, retryAfter := range map[string]string{"bare": "", "retry_after": "0"} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			w.AddFault(core.Fault{Every: 3, Status: http.StatusTooManyRequests, RetryAfter: retryAfter})
			w.nodes(size(30)).Apply()
			w.expectSettled(30)
			w.destroyAll()
		})
	}
}

func TestCreateBeforeDestroyAdoptsTheServersOfAFailedCreate(t *testing.T) {
	w := start(t)
	fault := w.AddFault(core.Fault{Method: "POST", Path: "*/servers", Skip: 1, Status: http.StatusBadRequest})
	w.nodes(size(2), flexible, "lifecycle { create_before_destroy = true }").TryApply().ExpectError("did not finish")
	kept := w.members()[0]
	fault.Remove()
	w.Apply().ExpectChange(nodes, "replace")
	equal(t, "the adopted server", w.expectSettled(2)[0].ID, kept.ID)
	equal(t, "volumes and addresses", len(w.Block.Volumes())+len(w.Instance.IPs()), 4)

	w.TryApply("-replace="+nodes).ExpectError("The name is taken", "terraform import "+resourceType+".<name> fr-par-1/prod/nodes")
	w.expectSettled(2)
	w.destroyAll()
}

func TestAServerThatNeverStartsFailsByReadyTimeout(t *testing.T) {
	w := start(t)
	w.SetStep(0)
	w.Freeze(true)
	w.nodes(`rollout = { ready_timeout = "50ms" }`).TryApply().ExpectError("is still starting after 50ms")
	equal(t, "state", w.members()[0].State, instance.Starting)
	w.SetStep(5e9)
	w.destroyAll()
}
