package catalog_test

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestNodeTypesAreThoseThatEveryZoneSells(t *testing.T) {
	t.Parallel()
	w := acctest.New(t)
	w.Must(w.Catalog.SetPrice("fr-par-2", "PRO2-XXS", "1"))
	w.Config(`data "kubepool_node_types" "one" { zone = "fr-par-1" }
data "kubepool_node_types" "all" { zones = ["fr-par-1", "fr-par-2", "fr-par-3"] }
output "in_one" { value = contains(data.kubepool_node_types.one.types[*].name, "L4-1-24G") }
output "in_all" { value = contains(data.kubepool_node_types.all.types[*].name, "L4-1-24G") }
output "price"  { value = one([for t in data.kubepool_node_types.all.types : t.hourly_price if t.name == "PRO2-XXS"]) }`).Apply()
	acctest.Equal(t, "a type of fr-par-1 is listed for that zone", w.Output("in_one"), "true")
	acctest.Equal(t, "it is listed for all three", w.Output("in_all"), "false")
	acctest.Equal(t, "the highest price", w.Output("price"), "1")
}

func TestPodsThatNoZoneHoldsAloneAreSpreadOverThree(t *testing.T) {
	t.Parallel()
	w := acctest.New(t)
	for _, zone := range []string{"fr-par-1", "fr-par-2", "fr-par-3"} {
		_, err := w.Kapsule.AddPool(kapsule.PoolSpec{Name: zone, Zone: zone, NodeType: "PRO2-XXS", Autoscaling: true, MaxSize: 4})
		w.Must(err)
	}
	// A PRO2-XXS takes one of these pods.
	w.Config(sources(scaleUpPlan, map[string][]string{"twelve": {cluster, `workloads = [{ replicas = 12, requests = { cpu = 1 } }]`}})).Apply().ExpectNoWarnings()
	expect(t, w, scaleUpPlan, map[string]any{
		"twelve.choice.fits": false, "twelve.spread.fits": true, "twelve.spread.nodes": 12, "twelve.spread.pools.#": 3,
	})
	w.Config(sources(scaleUpPlan, map[string][]string{"more": {cluster, `workloads = [{ replicas = 14, requests = { cpu = 1 } }]`}})).Apply().ExpectWarning("2 would still have none")
	expect(t, w, scaleUpPlan, map[string]any{"more.spread.fits": false, "more.spread.pods_left_over": 2})
}
