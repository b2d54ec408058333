package kapsule_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

// These tests are about what Scaleway or another person does to a pool between or during our runs.

func TestABusyPoolIsWaitedFor(t *testing.T) {
	w := start(t)
	// At five seconds a request, this outlasts any fixed number of tries that the provider makes.
	const busy = 10 * time.Minute
	w.web("size = 2").Apply()
	for _, arguments := range [][]string{{"size = 3"}, {"size = 2", `labels = { a = "b" }`}, {"size = 2", large}} {
		w.Must(w.Kapsule.SetPoolBusy("web", busy))
		w.web(arguments...).Apply()
	}
	equal(t, "type", w.expectSettled(2).NodeType, "gp1_xs")

	w.Must(w.Kapsule.SetPoolBusy(w.only().ID, busy))
	w.destroyAll()
}

func TestTheTimeoutEndsTheWaitForABusyPool(t *testing.T) {
	w := start(t)
	w.web().Apply()
	w.Must(w.Kapsule.SetPoolBusy("web", 10000*time.Hour))
	w.web("size = 2", `timeouts = { update = "3s" }`).applyUntilTimeout().ExpectError("timed out waiting for", "upgrading")
	equal(t, "size", w.only().Size, 1)
}

func TestAResizeWaitsForAnUpgradeWhateverItsRefusal(t *testing.T) {
	for _, answer := range []core.ResizeAnswer{core.Resize400, core.Resize412} {
		t.Run(string(answer), func(t *testing.T) {
			w := start(t, core.Modes{ResizeWhileUpgrading: answer})
			w.web("size = 4").Apply()
			w.Must(w.Kapsule.SetClusterVersion(kapsule.ClusterID, kapsule.NextVersion))
			w.web("size = 4", `version = "1.36"`, "rollout = { upgrade = false }", "wait_for_pool_ready = false").Apply()
			equal(t, "status", w.only().Status, "upgrading")
			w.web("size = 5", `version = "1.36"`, "rollout = { upgrade = false }").Apply()
			w.expectSettled(5)
		})
	}
}

func TestAPoolWithAFailedNodeIsDestroyed(t *testing.T) {
	w := start(t)
	w.Kapsule.SetBootRule(kapsule.BootRule{NodeType: "DEV1-M", Error: "no boot"})
	w.web().TryApply().ExpectError("no boot")
	w.destroyAll()
}

func TestAPoolThatAnswers404ButIsListedStaysInState(t *testing.T) {
	w := start(t)
	w.web().Apply()
	fault := w.AddFault(core.Fault{Path: "/k8s/v1/regions/*/pools/*", Status: http.StatusNotFound,
		Body: new(`{"type": "not_found", "resource": "pool", "message": "resource is not found"}`)})
	w.TryDestroy().ExpectError("still lists pool")
	w.expectSettled(1)

	fault.Remove()
	w.AddFault(core.Fault{Method: "DELETE", Status: http.StatusNotFound, Times: 1})
	w.TryDestroy().ExpectError("delete pool")
	w.expectSettled(1)
	w.destroyAll()
}

func TestANodeThatAnswers404ButIsListedIsNotTakenForDeleted(t *testing.T) {
	w := start(t)
	w.web("size = 2").Apply()
	w.AddFault(core.Fault{Path: "/k8s/v1/regions/*/nodes/*", Status: http.StatusNotFound,
		Body: new(`{"type": "not_found", "resource": "node", "message": "resource is not found"}`)})
	w.web("size = 1").TryApply().ExpectError("still lists node")
	w.expectSettled(2)
}

func TestADeletedPoolIsGoneWhateverItsReadSays(t *testing.T) {
	for name, fault := range map[string]core.Fault{
		"403":                {Status: http.StatusForbidden},
		"404 in other words": {Status: http.StatusNotFound, Body: new(`{"type": "not_found", "resource": "k8s_pool"}`)},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			w.web().Apply()
			w.Must(w.Kapsule.DeletePool("web"))
			fault.Path = "/k8s/v1/regions/*/pools/*"
			w.AddFault(fault)
			w.Plan().ExpectChange(web, "create")
			w.destroyAll()
		})
	}
}

func TestAClusterThatCannotBeReadIsNotTakenForDeleted(t *testing.T) {
	for _, status := range []int{http.StatusForbidden, http.StatusNotFound} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			w := start(t)
			w.web().Apply()
			w.AddFault(core.Fault{Path: "/k8s/v1/regions/*/pools/*", Status: status})
			w.AddFault(core.Fault{Path: "/k8s/v1/regions/*/clusters/*", Status: status})
			w.TryDestroy().ExpectError("Cannot read the pool", "terraform destroy -refresh=false")
			w.expectSettled(1)
		})
	}
}

func TestAPatchUpgradeByTheCloudBlocksNothing(t *testing.T) {
	w := start(t)
	const pinned = `version = "1.35.3"`
	w.web(pinned).Apply()
	w.Must(w.Kapsule.SetVersionDates("1.35.4", kapsule.VersionDates{}))
	w.Must(w.Kapsule.SetClusterVersion(kapsule.ClusterID, "1.35.4"))
	w.Must(w.Kapsule.EditPool("web", func(p *kapsule.Pool) { p.Version = "1.35.4" }))
	w.ExpectEmptyPlan().ExpectWarning("runs a newer Kubernetes", "1.35.4", `to "1.35" to allow patch upgrades`)

	w.web(pinned, large, "size = 2").Apply()
	equal(t, "version in the cloud", w.expectSettled(2).Version, "1.35.4")
	equal(t, "version in state", w.State(web).Get("version"), "1.35.4")
	w.destroyAll()
}

func TestAMinorUpgradeByTheCloudAdvisesTheNewMinorVersion(t *testing.T) {
	w := start(t)
	w.web(`version = "1.35"`).Apply()
	w.Must(w.Kapsule.EditPool("web", func(p *kapsule.Pool) { p.Version = "1.36.1" }))
	w.ExpectEmptyPlan().ExpectWarning("runs a newer Kubernetes", `Set version to "1.36", or remove it.`)
}

func TestAPatchUpgradeKeepsTheNodes(t *testing.T) {
	w := start(t)
	w.web(`version = "1.35.3"`).Apply()
	node := w.Kapsule.Nodes("web")[0]
	w.Must(w.Kapsule.SetVersionDates("1.35.4", kapsule.VersionDates{}))
	w.Must(w.Kapsule.SetClusterVersion(kapsule.ClusterID, "1.35.4"))
	w.web(`version = "1.35.4"`).Apply().ExpectWarning("in place")
	equal(t, "version", w.expectSettled(1).Version, "1.35.4")
	equal(t, "node", w.Kapsule.Nodes("web")[0].ID, node.ID)
	equal(t, "revision", w.State(web).Get("revision"), "1")
}

func TestThePlanWarnsOfAForcedUpgrade(t *testing.T) {
	w := start(t)
	end := time.Now().AddDate(0, 0, 59)
	w.Must(w.Kapsule.SetVersionDates(kapsule.ClusterVersion, kapsule.VersionDates{DeprecatedAt: end, EndOfLifeAt: end}))
	w.web().Apply().ExpectWarning(`Kubernetes 1.35.3 of pool "web" needs an upgrade`, end.UTC().Format(time.DateOnly))
	w.ExpectEmptyPlan().ExpectWarning("needs an upgrade", "by force")
}

func TestACeilingLoweredByHandAndAPriceRiseBlockNothing(t *testing.T) {
	w := start(t)
	w.web(xxs, bounds(1, 10), "monthly_budget = 466").Apply()
	w.Must(w.Catalog.SetPrice("fr-par-1", "PRO2-XXS", "0.07"))
	w.Must(w.Kapsule.EditPool("web", func(p *kapsule.Pool) { p.MaxSize = 2 }))
	w.Apply("-refresh-only")
	w.web(xxs, bounds(1, 11), "monthly_budget = 466").TryPlan().ExpectErrorAt("monthly_budget", "over the budget")
	w.web(xxs, bounds(1, 10), "monthly_budget = 466").Apply().ExpectWarning("over its budget")
	equal(t, "ceiling", w.only().MaxSize, 10)

	w.web(xxs, bounds(1, 2), "monthly_budget = 466").Apply()
	w.web(xxs, bounds(1, 10), "monthly_budget = 466").TryPlan().ExpectErrorAt("monthly_budget", "over the budget")
}

func TestADeletedPoolOfAWithdrawnTypeDoesNotBlockADestroy(t *testing.T) {
	w := start(t)
	w.Config(pool("web", xxs) + pool("other")).Apply()
	w.Must(w.Kapsule.DeletePool("web"))
	w.Must(w.Catalog.Withdraw("fr-par-1", "PRO2-XXS"))
	w.Plan().ExpectWarning("not sold in the zone", "an apply will stop")
	w.destroyAll()
}

func TestATaintedPoolThatCannotComeBackIsNotDestroyedByAnApply(t *testing.T) {
	w := start(t)
	w.web(xxs).Apply()
	w.Run("taint", web).ExpectSuccess()
	w.Must(w.Catalog.Withdraw("fr-par-1", "PRO2-XXS"))
	w.TryApply().ExpectError("not sold in the zone")
	w.expectSettled(1)
	w.destroyAll()
}

func TestAPoolNamedAfterAQuotaGetsNoQuotaAdvice(t *testing.T) {
	w := start(t)
	w.web(`name = "quota-api"`).Apply()
	w.AddFault(core.Fault{Method: "POST", Status: http.StatusConflict, Body: new(`{"type": "conflict", "message": "pool quota-api is in conflict"}`)})
	result := w.web(`name = "quota-api"`, large).TryApply().ExpectError("is in conflict")
	equal(t, "advice about a quota", result.Has("error", "Raise that quota"), false)
}

func TestAnUpdatedPoolThatVanishesWithItsTypeBlocksNoDestroy(t *testing.T) {
	w := start(t)
	w.web(xxs, "size = 1").Apply()
	w.web(xxs, "size = 2").Apply()
	w.Must(w.Catalog.Withdraw("fr-par-1", "PRO2-XXS"))
	w.Must(w.Kapsule.DeletePool(w.only().ID))
	w.Settle()
	w.Plan().ExpectWarning("not sold in the zone", "deleted outside Terraform")
	w.TryApply().ExpectError("not sold in the zone", "terraform destroy -refresh=false")
	w.Apply("-destroy", "-refresh=false")
}
