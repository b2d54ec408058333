// Package costs_test checks that `cost` and monthly_budget cover all that a pool bills.
package costs_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

type config = poolkind.Config

var (
	scalewayKinds = []*poolkind.Kind{poolkind.Kapsule, poolkind.Kops}
	exoscaleKinds = []*poolkind.Kind{poolkind.SKS, poolkind.InstancePool}
)

type pool struct {
	*acctest.Workspace
	t       *testing.T
	kind    *poolkind.Kind
	address string
}

func onKinds(t *testing.T, kinds []*poolkind.Kind, scenario func(*testing.T, pool)) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			scenario(t, pool{acctest.New(t), t, kind, kind.Address(poolkind.DefaultName)})
		})
	}
}

func (p pool) configure(c config) pool {
	p.Config(p.kind.Write(c))
	return p
}

// expectCost also requires that a refresh finds the same.
func (p pool) expectCost(want map[string]string) {
	p.t.Helper()
	applied := p.State(p.address)
	for name, value := range want {
		acctest.Equal(p.t, name, applied.Get("cost."+name), value)
	}
	p.Apply("-refresh-only")
	acctest.Equal(p.t, "cost after a refresh", p.State(p.address).Get("cost"), applied.Get("cost"))
}

func TestRootVolumesCountTowardsTheBudget(t *testing.T) {
	onKinds(t, scalewayKinds, func(_ *testing.T, p pool) {
		c := config{Size: poolkind.Autoscaled(1, 10), Budget: "420", Extra: "root_volume_type = \"sbs_15k\"\nroot_volume_size_in_gb = 10000"}
		p.configure(c).TryApply().ExpectErrorAt("monthly_budget", "13367.03 EUR", "root volume")
		p.ExpectNoWrites()

		c.Budget = "14000"
		p.configure(c).Apply().ExpectNoWarnings()
		p.expectCost(map[string]string{
			"node_hourly": "0.0561", "root_volume_hourly": "1.77", "public_ip_hourly": "0.005", "unpriced": "[]", "max_monthly": "13367.03",
		})
	})
}

func TestALargerRootVolumeIsHeldToTheBudget(t *testing.T) {
	onKinds(t, poolkind.All, func(_ *testing.T, p pool) {
		c := config{Size: poolkind.Fixed(1), Budget: "60"}
		p.configure(c).Apply()
		c.Extra = "root_volume_size_in_gb = 5000"
		if p.kind == poolkind.SKS || p.kind == poolkind.InstancePool {
			c.Extra = "disk_size = 5000"
		}
		p.configure(c).TryPlan().ExpectErrorAt("monthly_budget", "over the budget")
	})
}

func TestTheDefaultRootVolumeIsPricedInThePlan(t *testing.T) {
	for name, c := range map[string]struct {
		kind          *poolkind.Kind
		arguments     string
		root, address string
	}{
		"Kapsule's block volume": {poolkind.Kapsule, `node_type = "PRO2-XXS"`, "0.0026", "0.005"},
		"Kapsule's local disk":   {poolkind.Kapsule, "node_type = \"DEV1-M\"\npublic_ip_disabled = true", "0.00196", "0"},
		"kops's block volume":    {poolkind.Kops, "node_type = \"DEV1-M\"\npublic_ip = \"flexible\"", "0.0065", "0.005"},
		"kops's local disk":      {poolkind.Kops, "node_type = \"DEV1-M\"\nroot_volume_type = \"l_ssd\"\npublic_ip = \"none\"", "0.00196", "0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := pool{acctest.New(t), t, c.kind, c.kind.Address(poolkind.DefaultName)}
			p.Config(strings.Replace(c.kind.Write(config{Size: poolkind.Fixed(1)}), `node_type = "PRO2-XXS"`, c.arguments, 1)).Plan()
			acctest.Equal(t, "planned", p.Planned(p.address).Get("cost.root_volume_hourly"), c.root)
			p.ApplyPlan()
			p.expectCost(map[string]string{"root_volume_hourly": c.root, "public_ip_hourly": c.address})
		})
	}
}

func TestAPartWithNoPriceIsListed(t *testing.T) {
	onKinds(t, scalewayKinds, func(_ *testing.T, p pool) {
		p.Must(p.Catalog.SetPartPrice(catalog.Address, ""))
		p.configure(config{Size: poolkind.Fixed(1), Budget: "100", Extra: "root_volume_size_in_gb = 100"}).Apply()
		p.expectCost(map[string]string{"public_ip_hourly": "null", "unpriced": `["public_ip"]`, "max_monthly": "50.443"})
	})
}

func TestADearerPartOnlyWarns(t *testing.T) {
	onKinds(t, poolkind.All, func(_ *testing.T, p pool) {
		c := config{Size: poolkind.Fixed(1), Budget: "60"}
		p.configure(c).Apply()
		p.Must(p.Catalog.SetPartPrice(catalog.StandardVolume, "0.01"))
		p.Exoscale.SetPrices(map[string]string{"volume": "0.01"})
		p.ExpectEmptyPlan().ExpectWarning("over its budget")
		c.Extra = `labels = { team = "a" }`
		p.configure(c).Apply().ExpectWarning("over its budget")
	})
}

func TestAFallbackIsPricedByTheApply(t *testing.T) {
	onKinds(t, []*poolkind.Kind{poolkind.Kapsule}, func(_ *testing.T, p pool) {
		p.Must(p.Catalog.SetStock(p.kind.Zone, p.kind.Type(poolkind.Small), 0))
		p.configure(config{Size: poolkind.Fixed(3), Extra: `fallback_node_types = ["PRO2-XS"]`}).Apply().ExpectWarning("falls back")
		p.expectCost(map[string]string{"node_hourly": "0.1122", "max_monthly": "262.362"})
	})
}

func TestExoscalePoolsArePricedFromThePriceListLifecycle(t *testing.T) {
	onKinds(t, exoscaleKinds, func(t *testing.T, p pool) {
		c := config{Machine: poolkind.Medium, Size: poolkind.Fixed(3), Extra: "monthly_budget = 120\ncurrency = \"CHF\""}
		p.configure(c).Apply().ExpectNoWarnings()
		p.expectCost(map[string]string{
			"currency": "CHF", "node_hourly": "0.04666", "root_volume_hourly": "0.007", "public_ip_hourly": "0", "max_monthly": "117.5154",
		})
		p.ResetLog()
		p.configure(c.On(poolkind.Large)).TryApply().ExpectErrorAt("monthly_budget", "over the budget")
		p.ExpectNoWrites()
		acctest.Equal(t, "reads of the price list", len(p.Log().Matching(http.MethodGet, exoscale.PricesPath)), 1)
	})
}

func TestANewTypeWithTheOldHourlyPriceIsRefused(t *testing.T) {
	onKinds(t, exoscaleKinds, func(t *testing.T, p pool) {
		c := config{Size: poolkind.Fixed(2), Extra: "monthly_budget = 120\nhourly_price = 0.05"}
		p.configure(c).Apply()
		p.expectCost(map[string]string{"node_hourly": "0.05", "root_volume_hourly": "0.007"})
		p.configure(c.On(poolkind.Large)).TryPlan().ExpectErrorAt("hourly_price", "standard.large", "0.09333")

		// Going back after a failure changes the type in state, and not the price.
		dearer := config{Machine: poolkind.Medium, Size: c.Size, Extra: "monthly_budget = 120\nhourly_price = 0.06"}
		p.kind.Cloud(p.Workspace).SetBoot(poolkind.Medium, poolkind.Fails, 0)
		p.configure(dearer).TryApply().ExpectError("failed")
		p.configure(c).Apply()
		acctest.Equal(t, "small members", len(p.kind.Cloud(p.Workspace).Members().Of(poolkind.Small)), 2)
	})
}

func TestAPriceListThatCannotBeRead(t *testing.T) {
	onKinds(t, exoscaleKinds, func(t *testing.T, p pool) {
		breakList := func() {
			p.AddFault(core.Fault{Path: exoscale.PricesPath, Status: http.StatusOK, Body: new("<html>"), ContentType: "text/html"})
		}
		c := config{Size: poolkind.Fixed(1), Extra: "monthly_budget = 100"}
		p.configure(c).Apply()
		before := p.State(p.address).Get("cost")
		breakList()
		p.Apply().ExpectChange(p.address, "").ExpectWarning("Prices were not refreshed")
		acctest.Equal(t, "cost", p.State(p.address).Get("cost"), before)
		p.configure(c.On(poolkind.Medium)).TryPlan().ExpectErrorAt("monthly_budget", "cannot be checked")

		c.Extra += "\nhourly_price = 0.05"
		p.configure(c.On(poolkind.Medium)).Apply()
		acctest.Equal(t, "the override", p.State(p.address).Get("cost.node_hourly"), "0.05")
	})
}

func TestExoscaleTypesHavePrices(t *testing.T) {
	t.Parallel()
	w := acctest.New(t)
	w.Config(`data "kubepool_exoscale_instance_types" "all" { currency = "USD" }
		output "prices" { value = { for type in data.kubepool_exoscale_instance_types.all.types : replace(type.name, ".", "/") => type.hourly_price } }`).Apply()
	for name, want := range map[string]string{
		"standard/extra-large": "0.18667", "cpu/huge": "0.46666", "gpua30/small": "1.22645833", "gpua30/large": "null", "cpu/colossus": "null",
	} {
		acctest.Equal(t, name, w.Output("prices."+name), want)
	}
}
