package catalog

import (
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

type productList struct {
	Products []product `json:"products"`
	Total    int       `json:"total_count"`
}

// listProducts serves the Instance products and the parts. The real catalog has those of other services too.
func (c *Catalog) listProducts(r *core.Request) (any, error) {
	zones, err := productZones(r)
	if err != nil {
		return nil, err
	}
	f := wire.Filter{Request: r}
	var products []product
	for _, zone := range zones {
		for _, t := range c.zone(zone) {
			if !t.unpriced && f.Any("product_types", "instance") && f.Any("api_ids", t.Name) && f.Any("status", t.productStatus()) {
				products = append(products, t.product(zone))
			}
		}
		for _, p := range c.parts {
			if p.hourly != "" && f.Any("product_types", p.productType) && !r.Query.Has("api_ids") && f.Any("status", "general_availability") {
				products = append(products, p.product(zone))
			}
		}
	}
	page, err := core.CatalogPage(r, products)
	return productList{page, len(products)}, err
}

// productZones lists the zones that the request's locality filter selects.
func productZones(r *core.Request) ([]string, error) {
	given := wire.Where([]string{"global", "region", "zone", "datacenter"}, r.Query.Has)
	if len(given) == 0 {
		return core.Zones(), nil
	}
	if len(given) > 1 {
		return nil, core.Invalid(given[1], "cannot be combined with %s", given[0])
	}
	filter, value := given[0], r.Query.Get(given[0])
	switch {
	case filter == "zone" && slices.Contains(core.Zones(), value):
		return []string{value}, nil
	case filter == "region" && len(core.ZonesOf(value)) > 0:
		return core.ZonesOf(value), nil
	case filter == "zone", filter == "region":
		return nil, core.Invalid(filter, "unknown %s %s", filter, value)
	case filter == "global" && value == "false":
		return core.Zones(), nil
	default:
		// Each of these products belongs to a zone, so none is global or tied to a datacenter.
		return nil, nil
	}
}
