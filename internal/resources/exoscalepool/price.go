package exoscalepool

import (
	"cmp"
	"context"
	"fmt"

	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

func (m *common) currency() string { return cmp.Or(m.Currency.ValueString(), exoscale.DefaultCurrency) }

func (c cloud) prices(ctx context.Context, currency string) (exoscale.Prices, error) {
	if c.SkipCatalogChecks {
		return nil, nil
	}
	return c.client.Prices(ctx, currency)
}

// priceOf still returns the price that hourly_price gives when the list cannot be read.
func (c cloud) priceOf(ctx context.Context, m *common, machine exoscale.Machine) (*scaling.Price, error) {
	prices, err := c.prices(ctx, m.currency())
	price := prices.OfMember(machine, m.currency(), values.Decimal(m.HourlyPrice))
	if price != nil {
		price.Provisional = err != nil
	}
	return price, err
}

func (c cloud) Price(ctx context.Context, m model, pool *exoscale.Pool) (*scaling.Price, []problem.Problem, error) {
	machine := pool.Machine
	if !m.shared().showsMachineOf(pool) {
		machine = m.spec().Machine
	}
	price, err := c.priceOf(ctx, m.shared(), machine)
	return price, nil, err
}

func (p *planning) Price(ctx context.Context) (lookup clients.PriceLookup, changed bool) {
	plan := p.plan.shared()
	if values.Known(ctx, plan.InstanceType, plan.HourlyPrice, plan.Currency) && (p.client != nil || p.SkipCatalogChecks) {
		machine := exoscale.Machine{Type: p.spec.Machine.Type, DiskGiB: cmp.Or(plan.DiskSize.ValueInt64(), exoscale.DefaultDiskGiB)}
		lookup = func(ctx context.Context) (*scaling.Price, error) { return p.priceOf(ctx, plan, machine) }
	}
	if p.config.shared().DiskSize.IsUnknown() {
		lookup = lookup.Provisional()
	}
	if p.state == nil {
		return lookup, true
	}
	state := p.state.shared()
	return lookup, !plan.InstanceType.Equal(state.InstanceType) || !plan.DiskSize.Equal(state.DiskSize) ||
		!plan.HourlyPrice.Equal(state.HourlyPrice) || !plan.Currency.Equal(state.Currency)
}

// checkOverride finds a new type that keeps the old one's hourly_price. After a failed rollout or a change outside, members still have the type.
func (p *planning) checkOverride(ctx context.Context) {
	config, state, newType := p.config.shared(), p.state.shared(), p.spec.Machine.Type
	isInUse := p.snapshot.MembersOf(func(build exoscale.Build) bool { return build.Type == newType }) > 0
	if !p.changesType() || isInUse || config.HourlyPrice.IsNull() || !config.HourlyPrice.Equal(state.HourlyPrice) {
		return
	}
	advice := "Set hourly_price to that of " + newType + "."
	if p.client != nil {
		if prices, _ := p.prices(ctx, config.currency()); prices.OfType(newType) != nil { // this is only advice
			advice = fmt.Sprintf("Remove hourly_price to use the list price of %s, which is %s, or set it to what you pay.", newType, prices.OfType(newType))
		}
	}
	stale := problem.Errorf("hourly_price", "The type changes and hourly_price does not",
		"cost and monthly_budget would still use the price of %s. %s", state.InstanceType.ValueString(), advice)
	stale.Warning = config.MonthlyBudget.IsNull()
	p.Report(stale)
}
