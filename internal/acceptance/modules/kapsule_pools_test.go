package modules_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

const (
	web    = `module.pools.kubepool_kapsule_pool.this["web"]`
	choice = `module.pools.terraform_data.node_type["web"]`
)

func cloudTypes(w *acctest.Workspace) map[string]string {
	types := map[string]string{}
	for _, pool := range w.Kapsule.Pools() {
		types[pool.Labels["kubepool-name"]] = pool.NodeType
	}
	return types
}

func TestKapsulePoolsLifecycleKeepsItsTypeUntilAsked(t *testing.T) {
	t.Parallel()
	w, example := fromReadme(t, "kapsule-pools")
	w.Apply().ExpectNoWarnings()
	equal(t, "types", cloudTypes(w), map[string]string{"system": "dev1_m", "web": "gp1_xs"})

	w.Must(w.Catalog.SetPrice("fr-par-1", "PRO2-XS", "0.01"))
	w.ExpectEmptyPlan()
	w.Config(edited(t, example, "min_cpu = 4", `min_cpu = 3, prefer = "GP1-XS"`)).Plan().ExpectChange(choice, "replace").ExpectChange(web, "")

	w.Config(example).Apply("-replace="+choice).ExpectChange(web, "update").ExpectWarning("1 node will be replaced")
	equal(t, "types", cloudTypes(w), map[string]string{"system": "dev1_m", "web": "pro2_xs"})

	w.Must(w.Catalog.SetEndOfService("fr-par-1", "PRO2-XS", true))
	w.Must(w.Catalog.SetReplacements("fr-par-1", "PRO2-XS", "BASIC3-X4C-16G"))
	w.ExpectEmptyPlan().ExpectWarning("PRO2-XS is at end of service", "recommends moving to BASIC3-X4C-16G")

	w.Must(w.Catalog.Withdraw("fr-par-1", "PRO2-XS"))
	w.ExpectEmptyPlan().ExpectWarning("no price for the type of: web.")
	w.Config(edited(t, example, "max_size = 5", "max_size = 6")).TryPlan().ExpectError("no price for the type of: web.")
	w.Config(edited(t, example, "max_size = 5", "max_size = 5, hourly_price = 0.01")).Apply().ExpectChange(web, "")

	w.Must(w.Catalog.SetPrice("fr-par-1", "DEV1-M", "1"))
	w.ExpectEmptyPlan().ExpectWarning("1534.40 EUR a month (system 1470.16, web 64.24)", "monthly_budget is 500")
	w.Destroy()
	w.ExpectEmptyCloud()
}

func TestKapsulePoolsBudgetStopsEveryPurchase(t *testing.T) {
	t.Parallel()
	w, example := fromReadme(t, "kapsule-pools")
	w.Config(edited(t, example, "max_size = 5", "max_size = 8")).TryPlan().ExpectError("monthly_budget is 500")
	w.Config(example).Apply()
	w.ResetLog()

	w.Config(edited(t, example, "max_size = 5", `max_size = 8, zone = "fr-par-2"`)).TryPlan().ExpectError("monthly_budget is 500")

	late := edited(t, example, "max_size = 5", "max_size = terraform_data.late.output") + `resource "terraform_data" "late" { input = 8 }`
	w.Config(late).Plan()
	w.TryApplyPlan().ExpectError("monthly_budget is 500")
	w.ExpectNoWrites()
}

func TestKapsulePoolsNamesTheBadEntry(t *testing.T) {
	t.Parallel()
	w, example := fromReadme(t, "kapsule-pools")
	bad := strings.Join([]string{
		`both = { node_type = "DEV1-M", requirements = {}, size = 1 }`, `unsized = { node_type = "DEV1-M" }`,
		`floored = { node_type = "DEV1-M", size = 1, min_size = 1 }`, `paid = { node_type = "DEV1-M", size = 1, hourly_price = -1 }`,
	}, "\n")
	w.Config(edited(t, example, "pools = {", "pools = {\n"+bad, `"fr-par-1"`, `"fr-par"`, "500", "-1")).TryPlan().
		ExpectError("requirements on: both.").ExpectError("autoscaled one, on: unsized.").ExpectError("in place of size, on: floored.").
		ExpectError("hourly_price cannot be negative").ExpectError("Write a zone").ExpectError("budget cannot be negative")
}

func TestKapsulePoolsRefusesAKeyThatItWouldDrop(t *testing.T) {
	t.Parallel()
	w, example := fromReadme(t, "kapsule-pools")
	w.Config(edited(t, example, "size = 2", `size = 2, autoheal = false`)).TryPlan().ExpectError("system.autoheal")
	w.Config(edited(t, example, "size = 2", `size = 2, rollout = { pause_after = 1 }`)).TryPlan().ExpectError("pause_after", "pause_at")
}

func TestKapsulePoolsOutlivesTheLastTypeThatMeetsItsRequirements(t *testing.T) {
	t.Parallel()
	w, example := fromReadme(t, "kapsule-pools")
	w.Apply()
	unlock := w.Lock()
	sold := w.Catalog.Types("fr-par-1")
	unlock()
	for _, nodeType := range sold {
		w.Must(w.Catalog.SetEndOfService("fr-par-1", nodeType.Name, nodeType.Name != "DEV1-M"))
	}
	w.ExpectEmptyPlan().ExpectWarning("No node type matches", "min_cpu = 4")

	w.Must(w.Catalog.Withdraw("fr-par-1", "GP1-XS"))
	w.Config(edited(t, example, "min_cpu = 4", "min_cpu = 5")).TryPlan().ExpectError(`No type can be chosen for pool "web"`)
	w.Config(example).Destroy()
	w.ExpectEmptyCloud()
}

func TestKapsulePoolsOutlivesTheProductCatalog(t *testing.T) {
	t.Parallel()
	w, example := fromReadme(t, "kapsule-pools")
	w.Config(example + `output "left" { value = [module.pools.budget_left] }`).Apply()
	fault := w.AddFault(core.Fault{Path: "/product-catalog/*", Status: http.StatusNotFound})
	w.Apply().ExpectChange(web, "").ExpectChange(choice, "").ExpectWarning("Prices could not be read")
	equal(t, "budget_left", w.Output("left.0"), "null")

	fault.Remove()
	w.AddFault(core.Fault{Path: "/product-catalog/*", Status: http.StatusForbidden})
	w.TryPlan("-replace=" + choice).ExpectError(`No type can be chosen for pool "web"`)
	w.Destroy()
	w.ExpectEmptyCloud()
}
