package pools

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/computed"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// Price returns the price in `cost`, or nil. The model may be nil.
func (m *Model) Price() *scaling.Price {
	if m == nil {
		return nil
	}
	if cost := m.cost(); cost != nil {
		return &cost.Price
	}
	return nil
}

func (m *Model) cost() *scaling.Cost {
	hourly := values.Decimal(values.Field[types.Number](m.Cost, "node_hourly"))
	low := values.Decimal(values.Field[types.Number](m.Cost, "min_monthly"))
	high := values.Decimal(values.Field[types.Number](m.Cost, "max_monthly"))
	if hourly == nil || low == nil || high == nil {
		return nil
	}
	price := scaling.Price{
		Currency: values.Field[types.String](m.Cost, "currency").ValueString(), Hourly: *hourly, Zones: m.zonePrices,
		RootVolume: values.Decimal(values.Field[types.Number](m.Cost, "root_volume_hourly")),
		PublicIP:   values.Decimal(values.Field[types.Number](m.Cost, "public_ip_hourly")),
	}
	return &scaling.Cost{Price: price, MinMonthly: *low, MaxMonthly: *high}
}

func (m *Model) setCost(price *scaling.Price, count int) {
	m.Cost, m.zonePrices = costValue(scaling.CostOf(price, m.SizeRule(), count)), pick.Value(price).Zones
}

var costTypes = map[string]attr.Type{
	"currency": types.StringType, "node_hourly": types.NumberType, "root_volume_hourly": types.NumberType, "public_ip_hourly": types.NumberType,
	"unpriced": types.ListType{ElemType: types.StringType}, "min_monthly": types.NumberType, "max_monthly": types.NumberType,
}

func costAttribute() schema.Attribute {
	amount := func(description string) schema.Attribute {
		return schema.NumberAttribute{Computed: true, MarkdownDescription: description}
	}
	return schema.SingleNestedAttribute{
		Computed: true,
		MarkdownDescription: "List price of the machines, their root volumes and their public addresses, at 730 hours a month. " +
			"Each part is that of the pool's dearest zone. Null when the machine has no price.",
		Attributes: map[string]schema.Attribute{
			"currency":           Computed("Currency of the amounts."),
			"node_hourly":        amount("One machine alone, for one hour."),
			"root_volume_hourly": amount("Its root volume, for one hour."),
			"public_ip_hourly":   amount("Its public IPv4 address, for one hour. It is 0 if there is none, or if the machine's price includes it."),
			"unpriced": schema.ListAttribute{
				Computed: true, ElementType: types.StringType,
				MarkdownDescription: "The parts that have no price, and that the totals leave out: `root_volume` or `public_ip`.",
			},
			"min_monthly": amount("A month of all the parts at the floor, or at the fixed size."),
			"max_monthly": amount("A month of all the parts at the ceiling, or at the fixed size."),
		},
	}
}

func costValue(cost *scaling.Cost) types.Object {
	if cost == nil {
		return types.ObjectNull(costTypes)
	}
	return types.ObjectValueMust(costTypes, map[string]attr.Value{
		"currency": types.StringValue(cost.Currency), "node_hourly": values.Number(cost.Hourly), "unpriced": values.List(cost.Unpriced()),
		"root_volume_hourly": computed.Decimal(cost.RootVolume), "public_ip_hourly": computed.Decimal(cost.PublicIP),
		"min_monthly": values.Number(cost.MinMonthly), "max_monthly": values.Number(cost.MaxMonthly),
	})
}

// refreshPrice returns today's price for a pool that exists. A refresh must not fail for want of a price, so it then keeps the last one.
func refreshPrice[P Pool[Live, S], Live any, S Snapshot](
	ctx context.Context, cloud Cloud[P, Live, S], model P, live *Live,
) (*scaling.Price, []problem.Problem) {
	price, warnings, err := cloud.Price(ctx, model, live)
	if err != nil {
		stale := problem.Warnf("", "Prices were not refreshed", "Could not %v. cost keeps the last price that was read.", err)
		return cmp.Or(model.Base().Price(), price), []problem.Problem{stale}
	}
	return price, warnings
}
