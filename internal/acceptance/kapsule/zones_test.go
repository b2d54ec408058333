package kapsule_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

const (
	threeZones = `zones = ["fr-par-1", "fr-par-2", "fr-par-3"]`
	// everywhere and alsoEverywhere are types that all three zones sell.
	everywhere     = `node_type = "PRO2-XXS"`
	alsoEverywhere = `node_type = "PRO2-S"`
)

// layout describes each pool, like "1:PRO2-XXS:2" for two ready nodes in fr-par-1.
func (w workspace) layout() string {
	var pools []string
	for _, pool := range w.Kapsule.Pools() {
		nodes := w.Kapsule.Nodes(pool.ID)
		text := fmt.Sprintf("%s:%s:%d", strings.TrimPrefix(pool.Zone, "fr-par-"), strings.ToUpper(strings.ReplaceAll(pool.NodeType, "_", "-")), len(nodes))
		if len(nodes) != pool.Size || slices.ContainsFunc(nodes, func(n kapsule.Node) bool { return n.Status != kapsule.StatusReady }) {
			text += "(not all ready)"
		}
		pools = append(pools, text)
	}
	slices.Sort(pools)
	return strings.Join(pools, " ")
}

func (w workspace) expectLayout(want string) {
	w.t.Helper()
	equal(w.t, "pools", w.layout(), want)
}

func (w workspace) poolIn(zone string) kapsule.Pool {
	pools := w.Kapsule.Pools()
	return pools[slices.IndexFunc(pools, func(p kapsule.Pool) bool { return p.Zone == zone })]
}

func TestZonesSplitTheTotalsAndKeepTheirOwnCounts(t *testing.T) {
	w := start(t)
	w.Must(w.Catalog.SetPrice("fr-par-3", "PRO2-XXS", "1"))
	w.web(threeZones, everywhere, bounds(4, 11)).Apply().ExpectNoWarnings()
	w.expectLayout("1:PRO2-XXS:2 2:PRO2-XXS:1 3:PRO2-XXS:1")
	equal(t, "the last zone's ceiling", w.poolIn("fr-par-3").MaxSize, 3)
	state := w.State(web)
	equal(t, "pools", state.Get("pools.2.zone")+" "+state.Get("pools.2.id"), "fr-par-3 fr-par/"+w.poolIn("fr-par-3").ID)
	equal(t, "cost.max_monthly", state.Get("cost.max_monthly"), "2578.652") // 8 nodes at 0.0561 and 3 at 1, each with 0.0076 for its parts

	w.Must(w.Kapsule.Autoscale(w.poolIn("fr-par-2").ID, 4))
	w.ResetLog()
	w.ExpectEmptyPlan()
	equal(t, "requests: the cluster, pools, versions and a price list for each zone", len(w.Log()), 3+3)

	w.web(threeZones, everywhere, bounds(6, 12)).Apply().ExpectWarning("1 node will be added", "split evenly")
	w.expectLayout("1:PRO2-XXS:2 2:PRO2-XXS:4 3:PRO2-XXS:2")

	w.holdLimits(8, 10)
	w.web(threeZones, alsoEverywhere, bounds(6, 12)).Apply().ExpectWarning("8 nodes will be replaced", "4 batches")
	w.expectLayout("1:PRO2-S:2 2:PRO2-S:4 3:PRO2-S:2")
	w.ExpectEmptyPlan()
}

func TestAFailureInOneZoneLeavesTheZonesThatFollowAlone(t *testing.T) {
	w := start(t)
	w.web(threeZones, everywhere, "size = 6").Apply()
	w.Must(w.Catalog.SetStock("fr-par-2", "PRO2-S", 0))
	w.holdLimits(6, 12)
	w.web(threeZones, alsoEverywhere, "size = 6", `rollout = { max_surge = "100%" }`).TryApply().ExpectError("fr-par-2", "stock")
	w.expectLayout("1:PRO2-S:2 1:PRO2-XXS:0 2:PRO2-XXS:2 3:PRO2-XXS:2")

	w.web(threeZones, everywhere, "size = 6").Apply().ExpectWarning("2 nodes will be replaced")
	w.expectLayout("1:PRO2-XXS:2 2:PRO2-XXS:2 3:PRO2-XXS:2")
	w.ExpectEmptyPlan()
}

func TestAZoneThatDoesNotExistIsNamed(t *testing.T) {
	w := start(t)
	w.web(`zones = ["fr-par-1", "fr-par-4"]`, everywhere).TryPlan().ExpectErrorAt("zones", "no zone fr-par-4", "fr-par-3")
	w.web(`zone = "fr-par-4"`, everywhere).TryPlan().ExpectErrorAt("zone", "no zone fr-par-4")
}

func TestAPoolGainsAndLosesZonesInPlace(t *testing.T) {
	for name, size := range map[string]string{"fixed": "size = 6", "autoscaled": "size = 6\n" + bounds(3, 12)} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			w.web(`zone = "fr-par-2"`, everywhere, size).Apply()
			id := w.State(web).Get("id")
			w.holdLimits(6, 8)

			w.web(threeZones, everywhere, size, "rollout = { pause_at = 1 }").Apply().
				ExpectChange(web, "update").ExpectWarning("4 nodes will be replaced", "do not apply here")
			w.expectLayout("1:PRO2-XXS:2 2:PRO2-XXS:2 3:PRO2-XXS:2")
			w.expectDrained(4)
			equal(t, "id", w.State(web).Get("id"), id)
			w.ExpectEmptyPlan()

			w.web(`zones = ["fr-par-1", "fr-par-3"]`, everywhere, size).Apply().ExpectWarning("2 nodes will be replaced")
			w.expectLayout("1:PRO2-XXS:3 3:PRO2-XXS:3")
			w.ExpectEmptyPlan()

			w.web(`zone = "fr-par-3"`, everywhere, size).Apply()
			w.expectLayout("3:PRO2-XXS:6")
			w.expectDrained(4 + 2 + 3)
			w.ExpectEmptyPlan()
		})
	}
}

func TestAZoneMoveCanPauseAndGoBack(t *testing.T) {
	w := start(t)
	const canary = "rollout = { pause_at = 1 }"
	w.web(everywhere, bounds(3, 6), canary).Apply()
	w.holdLimits(3, 4)
	w.web(`zone = "fr-par-2"`, everywhere, bounds(3, 6), canary).Apply().ExpectWarning("is paused")
	w.expectLayout("1:PRO2-XXS:2 2:PRO2-XXS:1")
	w.ExpectEmptyPlan()

	w.web(everywhere, bounds(3, 6), canary).Apply().ExpectWarning("goes back")
	w.expectLayout("1:PRO2-XXS:3")
	w.ExpectEmptyPlan()
}

func TestTheManualStrategyRefusesNewZones(t *testing.T) {
	w := start(t)
	const manual = `rollout = { strategy = "manual" }`
	w.web(everywhere, bounds(3, 9), manual).Apply()
	w.web(threeZones, everywhere, bounds(3, 9), manual).TryApply().ExpectErrorAt("zones", `Use "rolling"`)
	w.expectLayout("1:PRO2-XXS:3")
}

func TestThePlanNamesAZoneThatLosesItsLastNode(t *testing.T) {
	w := start(t)
	w.web(everywhere, "size = 3").Apply()
	w.web(threeZones, everywhere, "size = 3").Apply()
	w.web(threeZones, everywhere, "size = 2").Plan().ExpectWarning("1 node will be removed", "no node in fr-par-3")
	w.web(`zones = ["fr-par-1", "fr-par-3"]`, everywhere, "size = 3").Plan().ExpectWarning("zones changes from", "no node in fr-par-2")
}

// shortages lists every way in which Kapsule might show that a type is sold out.
var shortages = []core.Shortage{core.ShortageRefuse, core.ShortageWarning, core.ShortageCreationError, core.ShortageEndless}

func inEveryShortage(t *testing.T, scenario func(*testing.T, workspace)) {
	t.Parallel()
	for _, shortage := range shortages {
		t.Run(string(shortage), func(t *testing.T) { scenario(t, start(t, core.Modes{PoolShortage: shortage})) })
	}
}

func TestAMoveToASoldOutZoneLosesNoNode(t *testing.T) {
	inEveryShortage(t, func(t *testing.T, w workspace) {
		const noSurge = `rollout = { max_surge = 0, max_unavailable = 1, ready_timeout = "2s" }`
		w.web(everywhere, bounds(2, 6), noSurge).Apply()
		old := w.only()
		w.Must(w.Catalog.SetStock("fr-par-2", "PRO2-XXS", 0))
		w.Must(w.Catalog.SetStock("fr-par-3", "PRO2-XXS", 0))
		w.holdLimits(2, 3)
		for _, zones := range []string{`zone = "fr-par-2"`, `zones = ["fr-par-2", "fr-par-3"]`, `zones = ["fr-par-1", "fr-par-2"]`} {
			w.web(zones, everywhere, bounds(2, 6), noSurge).applyUntilTimeout().ExpectError("fr-par-2")
			now, _ := w.Kapsule.Pool(old.ID)
			equal(t, "the old pool's size and bounds", fmt.Sprint(now.Size, now.Autoscaling, now.MinSize, now.MaxSize), "2 true 2 6")

			w.web(everywhere, bounds(2, 6), noSurge).Apply()
			w.expectLayout("1:PRO2-XXS:2")
		}
		w.ExpectEmptyPlan()
	})
}

func TestAZoneMoveThatTheQuotaCannotHoldGetsAdviceThatWorks(t *testing.T) {
	w := start(t)
	w.web(everywhere, "size = 4").Apply()
	w.SetQuota(core.QuotaServerType("PRO2-XXS"), 5)
	const moved = `zone = "fr-par-2"`
	w.web(moved, everywhere, "size = 4", "rollout = { max_surge = 2 }").Plan().
		ExpectWarning("is too low", "runs 6 of them at once", "rollout.max_surge = 1")

	result := w.web(moved, everywhere, "size = 4", "rollout = { max_surge = 1 }").Apply()
	equal(t, "a warning of the quota", result.Has("warning", "is too low"), false)
	w.expectLayout("2:PRO2-XXS:4")
}

func TestRecreateStillReplacesAPoolThatChangesZone(t *testing.T) {
	w := start(t)
	const recreate = `rollout = { strategy = "recreate" }`
	w.web(everywhere, "size = 2", recreate).Apply()
	w.web(`zone = "fr-par-2"`, everywhere, "size = 2", recreate).Apply().ExpectChange(web, "replace").ExpectWarning("outage")
	w.expectLayout("2:PRO2-XXS:2")
}

func TestDriftInAnyZoneIsPutRight(t *testing.T) {
	w := start(t)
	w.web(threeZones, everywhere, bounds(0, 6), "size = 3", `labels = { a = "b" }`).Apply()
	for _, drift := range []func(){
		func() {
			w.Must(w.Kapsule.EditPool(w.poolIn("fr-par-3").ID, func(p *kapsule.Pool) { p.Labels = map[string]string{"kubepool-name": "web"} }))
		},
		func() {
			w.Must(w.Kapsule.EditPool(w.poolIn("fr-par-2").ID, func(p *kapsule.Pool) { p.MaxSize = 1 }))
			w.Must(w.Kapsule.EditPool(w.poolIn("fr-par-3").ID, func(p *kapsule.Pool) { p.MaxSize = 3 }))
		},
		func() { w.Must(w.Kapsule.DeletePool(w.poolIn("fr-par-1").ID)) },
	} {
		drift()
		w.Settle()
		w.Apply().ExpectChange(web, "update")
		equal(t, "pools", len(w.Kapsule.Pools()), 3)
		for _, pool := range w.Kapsule.Pools() {
			equal(t, "label and ceiling in "+pool.Zone, fmt.Sprint(pool.Labels["a"], pool.MaxSize), "b2")
		}
		w.ExpectEmptyPlan()
	}
}

func TestAnImportFindsEveryZone(t *testing.T) {
	w := start(t)
	w.web(threeZones, everywhere, bounds(3, 9)).Apply()
	w.ResetLog()
	for _, id := range []string{"fr-par/" + w.poolIn("fr-par-2").ID, clusterID + "/web"} {
		w.Run("state", "rm", web).ExpectSuccess()
		w.Run("import", web, id).ExpectSuccess()
		w.ExpectEmptyPlan()
	}
	w.ExpectNoWrites()
	w.destroyAll()
}

func TestAQueryListsTheZonesAsOneResource(t *testing.T) {
	acctest.Needs(t, "1.14", "")
	w := start(t)
	w.web(threeZones, everywhere, bounds(4, 11)).Apply()
	w.Run("state", "rm", web).ExpectSuccess()
	w.ResetLog()
	w.Config("").Write("pools.tfquery.hcl", fmt.Sprintf("list \"kubepool_kapsule_pool\" \"all\" {\nprovider = kubepool\nconfig { cluster_id = %q }\n}", clusterID))
	w.Run("query", "-generate-config-out=generated.tf").ExpectSuccess()
	equal(t, "changes", w.Apply().Changes, map[string]string{"kubepool_kapsule_pool.all_0": "import"})
	equal(t, "max_size", w.State("kubepool_kapsule_pool.all_0").Int("max_size"), 11)
	w.ExpectEmptyPlan()
	w.ExpectNoWrites()
}

func TestAMoveOfOneZonesPoolFindsTheOthers(t *testing.T) {
	acctest.Needs(t, "1.8", "1.10")
	w := start(t)
	w.web(threeZones, everywhere, bounds(3, 9)).Apply()
	theirs := w.poolIn("fr-par-2")
	w.OfficialState("scaleway_k8s_pool.web", fmt.Sprintf(`{"id": %q, "cluster_id": %q, "name": %q, "node_type": "pro2_xxs"}`, "fr-par/"+theirs.ID, clusterID, theirs.Name))
	w.ResetLog()
	w.Config(movedBlock + pool("web", threeZones, everywhere, bounds(3, 9))).Apply()
	w.ExpectNoWrites()
	equal(t, "pools", w.State(web).Int("pools.#"), 3)
	w.destroyAll()
}

func TestZonesAndFallbacksThatCannotWorkFailThePlan(t *testing.T) {
	w := start(t)
	const group = `"33333333-3333-4333-8333-333333333333"`
	for _, bad := range []struct{ arguments, at, fix string }{
		{threeZones + "\nzone = \"fr-par-1\"", "zones", "Remove zone"},
		{`zones = ["fr-par-1", "nl-ams-1"]`, "zones", "nl-ams"},
		{`zones = []`, "zones", "at least 1"},
		{threeZones + "\n" + bounds(1, 2), "max_size", "at least 3"},
		{threeZones + "\nplacement_group_id = " + group, "placement_group_id", "one resource for each zone"},
		{threeZones + "\nsecurity_group_id = " + group, "security_group_id", "one resource for each zone"},
		{`fallback_node_types = ["pro2_xxs"]`, "fallback_node_types", "Remove it"},
		{`fallback_node_types = ["PRO2-SS"]`, "fallback_node_types", "nearest names"},
		{"fallback_node_types = [\"PRO2-L\"]\nmonthly_budget = 100", "monthly_budget", "over the budget"},
	} {
		w.web(everywhere, bad.arguments).TryPlan().ExpectErrorAt(bad.at, bad.fix)
	}
}
