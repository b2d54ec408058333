package kapsule_test

import (
	"fmt"
	"testing"
)

const fallbacks = `fallback_node_types = ["PRO2-XS", "PRO2-M"]
rollout = { ready_timeout = "2s" }`

func TestASoldOutZoneEndsOnTheFallback(t *testing.T) {
	inEveryShortage(t, func(t *testing.T, w workspace) {
		w.Must(w.Catalog.SetStock("fr-par-2", "PRO2-XXS", 0))
		w.Must(w.Catalog.SetStock("fr-par-2", "PRO2-XS", 0))
		w.web(threeZones, everywhere, bounds(3, 9), fallbacks).Apply().ExpectWarning("falls back from PRO2-XS to PRO2-M in fr-par-2")
		w.expectLayout("1:PRO2-XXS:1 2:PRO2-M:1 3:PRO2-XXS:1")
		w.ExpectEmptyPlan().ExpectWarning("uses the fallback type PRO2-M in fr-par-2")
		equal(t, "the type in pools", w.State(web).Get("pools.1.node_type"), "PRO2-M")

		w.Must(w.Catalog.SetStock("fr-par-2", "PRO2-XXS", -1))
		w.Must(w.Catalog.SetStock("fr-par-3", "PRO2-XXS", 0))
		w.holdLimits(3, 4)
		w.web(threeZones, everywhere, bounds(3, 9), fallbacks, `user_data = { a = "b" }`).Apply()
		w.expectLayout("1:PRO2-XXS:1 2:PRO2-XXS:1 3:PRO2-XS:1")
		w.ExpectEmptyPlan()
	})
}

func TestGrowthFallsBackAndKeepsTheNodesThatAreThere(t *testing.T) {
	inEveryShortage(t, func(t *testing.T, w workspace) {
		w.web(everywhere, bounds(2, 8), fallbacks).Apply()
		w.Must(w.Catalog.SetStock("fr-par-1", "PRO2-XXS", 0))
		w.web(everywhere, bounds(4, 8), fallbacks).Apply()
		w.expectLayout("1:PRO2-XS:2 1:PRO2-XXS:2")
		pools := w.Kapsule.Pools()
		equal(t, "bounds", fmt.Sprint(pools[0].MinSize, pools[0].MaxSize, pools[1].MinSize, pools[1].MaxSize), "2 2 2 6")
		w.Must(w.Kapsule.Autoscale(pools[1].ID, 3))
		w.ExpectEmptyPlan()

		w.web(everywhere, "size = 2", fallbacks).Apply()
		w.expectLayout("1:PRO2-XXS:2")
		w.ExpectEmptyPlan().ExpectNoWarnings()
	})
}

func TestWhenEveryTypeIsSoldOutNoAttemptIsLeftBehind(t *testing.T) {
	inEveryShortage(t, func(_ *testing.T, w workspace) {
		w.web(everywhere, bounds(2, 4), fallbacks).Apply()
		for _, nodeType := range []string{"PRO2-S", "PRO2-XS", "PRO2-M"} {
			w.Must(w.Catalog.SetStock("fr-par-1", nodeType, 0))
		}
		w.web(alsoEverywhere, bounds(2, 4), fallbacks).TryApply().ExpectError("No node type", "PRO2-S", "PRO2-XS", "PRO2-M")
		w.expectLayout("1:PRO2-XXS:2")
		// An attempt that took long has published its status, which this apply clears.
		nodes := w.Kapsule.Nodes("")
		w.web(everywhere, bounds(2, 4), fallbacks).Apply()
		equal(w.t, "nodes", w.Kapsule.Nodes(""), nodes)
		w.ExpectEmptyPlan()
	})
}

func TestTakingAFallbackOffTheListReplacesItsNodes(t *testing.T) {
	w := start(t)
	w.Must(w.Catalog.SetStock("fr-par-1", "PRO2-XXS", 0))
	w.web(everywhere, "size = 2", fallbacks).Apply()
	w.Must(w.Catalog.SetStock("fr-par-1", "PRO2-XXS", -1))
	w.web(everywhere, "size = 2").Apply().ExpectWarning("2 nodes will be replaced")
	equal(t, "cost.node_hourly", w.State(web).Get("cost.node_hourly"), "0.0561")
	w.expectLayout("1:PRO2-XXS:2")
	w.ExpectEmptyPlan()
}

func TestANewZoneIsPricedBesideOneThatIsOnAFallback(t *testing.T) {
	w := start(t)
	w.Must(w.Catalog.SetStock("fr-par-1", "PRO2-XXS", 0))
	w.web(everywhere, "size = 2", fallbacks).Apply()
	w.web(`zones = ["fr-par-1", "fr-par-2"]`, everywhere, "size = 2", fallbacks).Apply()
	w.expectLayout("1:PRO2-XS:1 2:PRO2-XXS:1")
	equal(t, "cost.max_monthly", w.State(web).Get("cost.max_monthly"), "133.955") // 0.1122 and 0.0561 an hour, and 0.0076 for each root volume and address
}

func TestThePlanWarnsOfAFallbackThatPodsMayNotRunOn(t *testing.T) {
	w := start(t)
	w.web(alsoEverywhere, `fallback_node_types = ["PRO2-XS", "BASIC2-A8C-32G"]`).Plan().
		ExpectWarning("PRO2-XS is smaller", "4 CPUs instead of 8").ExpectWarning("has another architecture", "arm64")
}
