package kapsule_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

const (
	xxs       = `node_type = "PRO2-XXS"`
	priceList = "/product-catalog/*"
)

func TestCostIsExactAndKnownInThePlan(t *testing.T) {
	w := start(t)
	w.Config(pool("web", xxs, bounds(2, 10)) + pool("b") + pool("c", large)).Plan()
	const cost = `{"currency":"EUR","max_monthly":465.01,"min_monthly":93.002,"node_hourly":0.0561,"public_ip_hourly":0.005,"root_volume_hourly":0.0026,"unpriced":[]}`
	equal(t, "planned cost", w.Planned(web).Get("cost"), cost)
	equal(t, "pages of types read for three pools", len(w.Log().Matching("GET", "*/products/servers")), 2)
	equal(t, "pages of prices", len(w.Log().Matching("GET", priceList)), 1)
	w.ApplyPlan()
	equal(t, "cost", w.State(web).Get("cost"), cost)

	w.Config(pool("web", xxs, bounds(2, 10)) + pool("b", "size = 2") + pool("d", xxs, bounds(2, 10))).Plan()
	equal(t, "planned cost beside pools that stay, change and go", w.Planned("kubepool_kapsule_pool.d").Get("cost"), cost)
}

func TestAPriceRiseOverTheBudgetOnlyWarnsUntilThePoolGrows(t *testing.T) {
	w := start(t)
	w.web(xxs, bounds(1, 10), "monthly_budget = 465.01").Apply()
	w.Must(w.Catalog.SetPrice("fr-par-1", "PRO2-XXS", "0.07"))
	w.web(xxs, bounds(1, 10), "monthly_budget = 465.01").ExpectEmptyPlan().ExpectWarning("over its budget", "566.48")
	w.web(xxs, bounds(1, 9), "monthly_budget = 465.01").Apply().ExpectWarning("over its budget")
	w.web(xxs, bounds(1, 10), "monthly_budget = 465.01").TryPlan().ExpectErrorAt("monthly_budget", "over the budget")
}

func TestPriceMoveBetweenPlanAndApplyNeverLeavesAPoolDestroyed(t *testing.T) {
	const budget = "monthly_budget = 100"
	for name, c := range map[string]struct {
		arguments, flags []string
		taint            bool
	}{
		"update":           {arguments: []string{"size = 2"}},
		"new zone":         {arguments: []string{`zone = "fr-par-2"`, `rollout = { strategy = "recreate" }`}},
		"recreate":         {arguments: []string{`name = "api"`, `rollout = { strategy = "recreate" }`}},
		"requested":        {flags: []string{"-replace=" + web}},
		"tainted, renamed": {arguments: []string{`name = "api"`}, taint: true},
		"tainted":          {taint: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			w.web(xxs, budget).Apply()
			if c.taint {
				w.Run("taint", web).ExpectSuccess()
			}
			w.web(append(c.arguments, xxs, budget)...).Plan(c.flags...)
			equal(t, "planned price", w.Planned(web).Get("cost.node_hourly"), "0.0561")
			w.Must(w.Catalog.SetPrice("fr-par-1", "PRO2-XXS", "9"))
			w.Must(w.Catalog.SetPrice("fr-par-2", "PRO2-XXS", "9"))
			w.ApplyPlan()
			equal(t, "status", w.only().Status, "ready")
		})
	}
}

func TestReplacementSurvivesACatalogOutageAfterTheDestroy(t *testing.T) {
	w := start(t)
	w.web().Apply()
	w.Plan("-replace=" + web)
	w.AddFault(core.Fault{Path: "*/products/*", Status: http.StatusInternalServerError})
	w.AddFault(core.Fault{Path: priceList, Status: http.StatusInternalServerError})
	w.ApplyPlan()
	w.expectSettled(1)
}

func TestWithdrawnOrMistypedTypeStopsOnlyNewMachines(t *testing.T) {
	w := start(t)
	w.web(xxs).Apply()
	w.ResetLog()
	w.web(`node_type = "PRO2-XXXS"`).TryApply().ExpectErrorAt("node_type", "fr-par-1", "PRO2-XXS")
	w.Must(w.Catalog.Withdraw("fr-par-1", "PRO2-XXS"))
	w.web(xxs).TryApply("-replace="+web).ExpectErrorAt("node_type", "fr-par-1")
	w.ExpectNoWrites()

	w.web(xxs, `tags = ["a"]`).Apply().ExpectWarning("end of service")
	w.Must(w.Catalog.SetUnpriced("fr-par-1", "PRO2-XXS", true))
	w.Apply().ExpectNoWarnings()
	equal(t, "cost", w.State(web).Get("cost"), "null")
	w.destroyAll()
}

func TestStockAndEndOfServiceWarn(t *testing.T) {
	w := start(t)
	w.Must(w.Catalog.SetAvailability("fr-par-1", "DEV1-M", catalog.Shortage))
	w.Must(w.Catalog.SetEndOfService("fr-par-1", "GP1-XS", true))
	w.Config(pool("a")+pool("b", large)).Plan().ExpectWarning("DEV1-M", "stock").ExpectWarning("GP1-XS", "end of service")
}

func TestFailedCatalogReadIsAnErrorUnlessSkipped(t *testing.T) {
	w := start(t)
	w.AddFault(core.Fault{Path: "*/products/*", Status: http.StatusInternalServerError})
	w.web().TryPlan().ExpectError("skip_catalog_checks")
	w.Provider("skip_catalog_checks = true")
	w.ResetLog()
	w.Apply()
	equal(t, "cost", w.State(web).Get("cost"), "null")
	equal(t, "catalog reads", len(w.Log().Matching("", "*/products*")), 0)
}

func TestReadmeExampleIsPricedWhateverTheServerTypesSay(t *testing.T) {
	example := regexp.MustCompile("(?s)```terraform\n(.*?)```").FindStringSubmatch(acctest.ReadFile(t, "../../..", "README.md"))[1]
	example = strings.Replace(example, "scaleway_k8s_cluster.main.id", strconv.Quote(clusterID), 1)
	for name, modes := range map[string]core.Modes{
		"zero":   {},
		"null":   {ServerTypePrice: core.PriceNull, CatalogPageSize: core.PageSizeRefuse},
		"listed": {ServerTypePrice: core.PriceListed, CatalogPageSize: core.PageSizeCap},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, modes)
			w.Config(example + pool("gpu", `node_type = "L4-1-24G"`, bounds(0, 1), "monthly_budget = 600")).Apply()
			equal(t, "price", w.State("kubepool_kapsule_pool.workers").Get("cost.node_hourly"), "0.1122")
			equal(t, "price of a type that is sold by the minute", w.State("kubepool_kapsule_pool.gpu").Get("cost.node_hourly"), "0.7875")
			equal(t, "ready nodes", w.ready(), 3)
		})
	}
}

func TestCatalogOutageStopsOnlyAPurchaseUnderABudget(t *testing.T) {
	w := start(t)
	w.web(xxs, "monthly_budget = 100").Apply()
	w.AddFault(core.Fault{Path: priceList, Status: http.StatusNotFound})
	w.ExpectEmptyPlan().ExpectWarning("Prices were not refreshed")
	w.web(large, "monthly_budget = 100").TryPlan().ExpectErrorAt("monthly_budget", "cannot be checked", "terraform destroy -refresh=false")
	w.web(large).Apply().ExpectWarning("The cost is not known")
	equal(t, "cost", w.State(web).Get("cost"), "null")
	w.destroyAll()
}

func TestKeyWithoutInstancePermissionsManagesAPool(t *testing.T) {
	w := start(t)
	w.AddFault(core.Fault{Path: "/instance/*", Status: http.StatusForbidden})
	w.Config(pool("web", xxs, "monthly_budget = 100")+fmt.Sprintf(`data "kubepool_kapsule_pools" "all" {
  cluster_id = %s.cluster_id
}`, web)).Apply().ExpectWarning("Node type not checked", "InstancesReadOnly")
	equal(t, "price", w.State(web).Get("cost.node_hourly"), "0.0561")
	w.ExpectEmptyPlan().ExpectNoWarnings()
	w.destroyAll()
}
