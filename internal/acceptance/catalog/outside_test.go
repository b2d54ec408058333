package catalog_test

import (
	"net/http"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

const onePod = `workloads = [{ requests = {} }]`

func TestAnUnreadableProductCatalogOnlyWarns(t *testing.T) {
	t.Parallel()
	for serverTypePrice, want := range map[string]string{"zero": "null", "listed": "0.020196"} {
		t.Run(serverTypePrice, func(t *testing.T) {
			t.Parallel()
			modes := core.Modes{}
			if err := modes.Set("server_type_price", serverTypePrice); err != nil {
				t.Fatal(err)
			}
			w := withPools(t, modes)
			w.AddFault(core.Fault{Path: "/product-catalog/*", Status: http.StatusNotFound})
			w.Config(sources(nodeTypes, map[string][]string{"kept": {`prefer = "DEV1-M"`}}) +
				sources("kubepool_kapsule_pools", map[string][]string{"all": {cluster}}) +
				sources(scaleUpPlan, map[string][]string{"both": {cluster, onePod, `node_types = ["DEV1-M"]`, `expander = "priority"`, `priorities = { 1 = ["DEV1"] }`}}))
			result := w.Apply()
			acctest.Equal(t, "data sources that warn", result.Count("warning", "Prices could not be read", "fr-par-1", "404"), 3)
			expect(t, w, nodeTypes, map[string]any{"kept.best.hourly_price": want})
			expect(t, w, "kubepool_kapsule_pools", map[string]any{"all.pools.0.specs.hourly_price": want})
			expect(t, w, scaleUpPlan, map[string]any{"both.choice.node_hourly": want})
		})
	}
}

func TestAllowEmptyTurnsNoMatchIntoAWarning(t *testing.T) {
	t.Parallel()
	w := acctest.New(t)
	w.Config(sources(nodeTypes, map[string][]string{"none": {"min_cpu = 1000", "allow_empty = true"}}))
	w.Apply().ExpectWarning("No node type matches", "min_cpu = 1000 rules out")
	expect(t, w, nodeTypes, map[string]any{"none.types": "[]", "none.best": "null"})
}

func TestScaleUpSkipsATypeThatIsNoLongerSold(t *testing.T) {
	t.Parallel()
	w := withPools(t, core.Modes{})
	w.Must(w.Catalog.Withdraw("fr-par-1", "DEV1-L"))
	w.Config(sources(scaleUpPlan, map[string][]string{
		"several":  {onePod, `node_types = ["DEV1-L", "DEV1-XL"]`},
		"alone":    {onePod, `node_types = ["DEV1-L"]`},
		"unlisted": {onePod, `node_types = ["DEV1-XXL"]`, cluster},
	}))
	result := w.Apply().ExpectWarning(`"DEV1-XXL"`, "left out").ExpectWarning("choice is null")
	acctest.Equal(t, "warnings of the withdrawn type", result.Count("warning", `"DEV1-L"`, "left out"), 2)
	expect(t, w, scaleUpPlan, map[string]any{
		"several.options.#": 1, "several.choice.name": "DEV1-XL", "alone.options": "[]", "alone.choice": "null", "unlisted.choice.name": "web",
	})

	w.Config(sources(scaleUpPlan, map[string][]string{"mistyped": {onePod, `node_types = ["DEV1-L", "DEV1-XXL"]`}}))
	w.TryPlan().ExpectErrorAt("node_types", `does not sell "DEV1-XXL"`)
}

func TestADestroyWithoutRefreshSkipsDataSourcesAsTheirErrorsSay(t *testing.T) {
	t.Parallel()
	w := acctest.New(t)
	w.Config(sources(nodeTypes, map[string][]string{"small": {"kapsule_only = true"}}) + `
		resource "kubepool_kapsule_pool" "web" {
			` + cluster + `
			name      = "web"
			node_type = data.kubepool_node_types.small.best.name
		}`).Apply()
	w.AddFault(core.Fault{Path: "*/products/servers", Status: http.StatusForbidden})
	w.TryDestroy().ExpectError("Cannot list the node types", "terraform destroy -refresh=false")
	w.TryApply("-destroy", "-refresh=false").ExpectSuccess()
	w.ExpectEmptyCloud()
}
