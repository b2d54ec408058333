package clients

import (
	"context"
	"slices"

	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// PriceLookup reads one node's price. It is nil while what sets the price is unknown.
type PriceLookup func(context.Context) (*scaling.Price, error)

// Provisional marks the price as one that the apply may correct.
func (lookup PriceLookup) Provisional() PriceLookup {
	if lookup == nil {
		return nil
	}
	return func(ctx context.Context) (*scaling.Price, error) {
		price, err := lookup(ctx)
		if price != nil {
			price.Provisional = true
		}
		return price, err
	}
}

// PrefetchScalewayPrices starts the shared read behind ScalewayPrice, so that a refresh can make its own reads meanwhile.
func (c *Clients) PrefetchScalewayPrices(ctx context.Context, zone scw.Zone, nodeType string) {
	if account, _ := c.Scaleway(); account != nil && zone != "" && !c.SkipCatalogChecks {
		go func() { _, _ = account.Catalog.Offer(ctx, zone, nodeType) }() // ScalewayPrice reports any failure
	}
}

// ScalewayPrice is catalog.Catalog.Price. It returns nil when catalogs are skipped.
func (c *Clients) ScalewayPrice(ctx context.Context, machines []catalog.Machine) (*scaling.Price, []problem.Problem, error) {
	account, err := c.Scaleway()
	if c.SkipCatalogChecks {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	return account.Catalog.Price(ctx, machines)
}

// ScalewayPriceLookup puts off reading a price until a plan needs it. A zone or a type that is unknown is empty.
func (c *Clients) ScalewayPriceLookup(machines ...catalog.Machine) PriceLookup {
	account, _ := c.Scaleway()
	isUnknown := func(m catalog.Machine) bool { return m.Zone == "" || m.NodeType == "" }
	if (account == nil || len(machines) == 0 || slices.ContainsFunc(machines, isUnknown)) && !c.SkipCatalogChecks {
		return nil
	}
	return func(ctx context.Context) (*scaling.Price, error) {
		price, _, err := c.ScalewayPrice(ctx, machines)
		return price, err
	}
}
