package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// ListInAll is List for the types that every one of the zones sells. Each has the highest of its prices, or none if it lacks one anywhere.
func (c *Catalog) ListInAll(ctx context.Context, zones []scw.Zone) (Listing, error) {
	common, err := c.List(ctx, zones[0])
	if err != nil {
		return Listing{}, err
	}
	for _, zone := range zones[1:] {
		listing, err := c.List(ctx, zone)
		if err != nil {
			return Listing{}, err
		}
		common.Warnings = append(common.Warnings, listing.Warnings...)
		common.Types = pick.Where(common.Types, func(t Type) bool { return listing.Find(t.Name) != nil })
		for i := range common.Types {
			t, there := &common.Types[i], listing.Find(common.Types[i].Name)
			t.EndOfService = t.EndOfService || there.EndOfService
			if comparePrices(there.HourlyPrice, t.HourlyPrice) > 0 {
				t.HourlyPrice = there.HourlyPrice
			}
		}
	}
	slices.SortFunc(common.Types, cheapestFirst)
	return common, nil
}

// StockInAll is Stock with the lowest level that any of the zones has.
func (c *Catalog) StockInAll(ctx context.Context, zones []scw.Zone) (map[string]Stock, error) {
	lowestFirst := []Stock{Shortage, "", Scarce, Available}
	var lowest map[string]Stock
	for _, zone := range zones {
		stock, err := c.Stock(ctx, zone)
		if err != nil {
			return nil, err
		}
		if lowest == nil {
			lowest = maps.Clone(stock)
		}
		for name, level := range lowest {
			if slices.Index(lowestFirst, stock[name]) < slices.Index(lowestFirst, level) {
				lowest[name] = stock[name]
			}
		}
	}
	return lowest, nil
}
