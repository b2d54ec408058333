package catalog_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

const nodeTypes = "kubepool_node_types"

func typeNames(w *acctest.Workspace, name string) []string {
	var types []struct{ Name string }
	w.Must(json.Unmarshal([]byte(w.State("data."+nodeTypes+"."+name).Get("types")), &types))
	var names []string
	for _, t := range types {
		names = append(names, t.Name)
	}
	return names
}

func TestNodeTypeFiltersShareOneCatalogRead(t *testing.T) {
	t.Parallel()
	w := acctest.New(t)
	w.Config(sources(nodeTypes, map[string][]string{
		"all":      {`arch = ""`, `prefer = ""`, `min_cpu = null`},
		"kapsule":  {`kapsule_only = true`},
		"cpu":      {`min_cpu = 3.5`, `arch = "amd64"`},
		"memory":   {`min_memory_gib = "8"`, `arch = "x86_64"`},
		"gpu":      {`min_gpu = 1`, `max_hourly_price = 0.7875`},
		"arm":      {`arch = "arm64"`},
		"price":    {`max_hourly_price = 0.020196`},
		"stock":    {`in_stock = true`},
		"prefer":   {`min_cpu = 2`, `prefer = "pro2_xxs"`},
		"outgrown": {`min_cpu = 4`, `arch = "x86_64"`, `prefer = "PRO2-XXS"`},
		"other":    {`zone = "fr-par-3"`, `prefer = "PRO2-XXS"`},
	}))
	result := w.Apply().ExpectWarning(`"PRO2-XXS" does not pass the filters`, "best is DEV1-L")
	acctest.Equal(t, "warnings", len(result.Diagnostics), 1)
	expect(t, w, nodeTypes, map[string]any{
		"all.zone": "fr-par-1", "all.best.name": "STARDUST1-S", "all.best.stock": "shortage", "all.best.kapsule": false,
		"kapsule.best.name": "DEV1-M", "kapsule.best.local_storage": 40_000_000_000,
		"cpu.best.name": "DEV1-L", "memory.best.name": "DEV1-L", "arm.best.name": "BASIC2-A2C-4G", "stock.best.name": "DEV1-S",
		"gpu.types.#": 1, "gpu.best.name": "L4-1-24G", "gpu.best.gpu_name": "L4", "gpu.best.gpu_memory": 24 << 30,
		"prefer.types.0.name": "DEV1-S", "outgrown.best.name": "DEV1-L", "other.best.hourly_price": "0.08415",
		"prefer.best": `{"arch":"x86_64","block_storage":true,"cpu":2,"currency":"EUR","end_of_service":false,"file_storage":false,"gpu":0,"gpu_memory":null,` +
			`"gpu_name":null,"hourly_price":0.0561,"kapsule":true,"local_storage":0,"memory":8589934592,"memory_gib":8,"monthly_price":40.953,"name":"PRO2-XXS","recommended_replacements":[],"stock":"available"}`,
	})
	acctest.Equal(t, "types up to a price", typeNames(w, "price"), []string{"STARDUST1-S", "DEV1-S", "PLAY2-PICO", "DEV1-M"})
	for _, name := range typeNames(w, "kapsule") {
		if slices.Contains([]string{"DEV1-S", "PLAY2-PICO", "STARDUST1-S", "START1-M"}, name) {
			t.Errorf("%s is offered for Kapsule", name)
		}
	}
	acctest.Equal(t, "pages of types", requests(w, "*/fr-par-1/products/servers"), 2)
	acctest.Equal(t, "pages of stock", requests(w, "*/fr-par-1/products/servers/availability"), 2)
	w.ExpectNoWrites()
}

func TestEachTypeIsSeenOnceInAListThatChanges(t *testing.T) {
	t.Parallel()
	w := acctest.New(t)
	w.SetPageCap(50)
	// A type of the first page goes once that page is served, which shifts one from the second page onto it.
	var once sync.Once
	w.After(func(core.Call) { once.Do(func() { _ = w.Catalog.Withdraw("fr-par-1", "BASIC2-A12C-24G") }) })
	w.Config(sources(nodeTypes, map[string][]string{"all": nil})).Apply()

	var want []string
	unlock := w.Lock()
	sold := w.Catalog.Types("fr-par-1")
	unlock()
	for _, nodeType := range sold {
		if !nodeType.EndOfService {
			want = append(want, nodeType.Name)
		}
	}
	acctest.Equal(t, "types still sold", len(sold), 135)
	acctest.Equal(t, "types", slices.Sorted(slices.Values(typeNames(w, "all"))), want)
}

func TestAPreferredTypeIsKeptAfterAPriceChangeAndTiesGoByName(t *testing.T) {
	t.Parallel()
	w := acctest.New(t)
	w.Must(w.Catalog.SetPrice("fr-par-1", "PRO2-XXS", "0.0001"))
	w.Must(w.Catalog.SetPrice("fr-par-1", "GP1-XS", "0.0001"))
	w.Must(w.Catalog.Withdraw("fr-par-1", "DEV1-L"))
	w.AddFault(core.Fault{Path: "*/availability", Status: http.StatusForbidden})
	w.Config(sources(nodeTypes, map[string][]string{
		"kept": {`kapsule_only = true`, `prefer = "DEV1-M"`}, "moved": {`kapsule_only = true`}, "gone": {`prefer = "DEV1-L"`},
	}))
	w.Apply().ExpectWarning(`"DEV1-L" is not sold in fr-par-1`).ExpectWarning("Stock is left out")
	expect(t, w, nodeTypes, map[string]any{"kept.best.name": "DEV1-M", "kept.best.stock": "null", "moved.best.name": "GP1-XS", "moved.types.1.name": "PRO2-XXS"})
}

func TestNoMatchNamesTheFilter(t *testing.T) {
	t.Parallel()
	w := acctest.New(t)
	w.AddFault(core.Fault{Path: "*/nl-ams-1/*", Status: http.StatusForbidden})
	w.AddFault(core.Fault{Path: "*/nl-ams-2/*/availability", Status: http.StatusForbidden})
	w.Config(sources(nodeTypes, map[string][]string{
		"cpu":      {`min_cpu = 1000`},
		"memory":   {`min_memory_gib = 100000`},
		"gpu":      {`arch = "arm64"`, `min_gpu = 1`},
		"price":    {`kapsule_only = true`, `max_hourly_price = 0.02`},
		"stock":    {`max_hourly_price = 0.001`, `in_stock = true`},
		"denied":   {`zone = "nl-ams-1"`},
		"no_stock": {`zone = "nl-ams-2"`, `in_stock = true`},
	})).TryPlan().
		ExpectError("list the node types of nl-ams-1", "403").
		ExpectError("read the stock of nl-ams-2", "403").
		ExpectErrorAt("min_cpu = 1000", "No node type matches", "The most on offer is").
		ExpectErrorAt("min_memory_gib", "min_memory_gib = 100000 rules out").
		ExpectErrorAt("min_gpu", `left by arch = "arm64"`).
		ExpectErrorAt("max_hourly_price = 0.02", "The cheapest is DEV1-M, at 0.020196 EUR").
		ExpectErrorAt("in_stock", "The cheapest is STARDUST1-S")
}

func TestBestIsTheCheapestWhenServerTypesHaveNoPrices(t *testing.T) {
	t.Parallel()
	w := acctest.New(t)
	w.Must(w.Catalog.SetUnpriced("fr-par-1", "BASIC3-X12C-24G", true))
	w.Config(sources("kubepool_node_types", map[string][]string{"small": {"min_cpu = 2", "min_memory_gib = 4", `arch = "x86_64"`}})).Apply()
	expect(t, w, "kubepool_node_types", map[string]any{"small.best.name": "DEV1-M", "small.best.hourly_price": "0.020196"})
}
