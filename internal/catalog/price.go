package catalog

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/scaleway/scaleway-sdk-go/scw"
	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// PartPrices are those of what is billed beside a machine, for an hour.
type PartPrices struct {
	// Volumes is for one GB, by volume type.
	Volumes map[string]decimal.Decimal
	// Address is nil if it has no price.
	Address *decimal.Decimal
}

const standardVolume = "sbs_5k"

var blockSKU = regexp.MustCompile(`^/storage/block/volume-low-latency-(\d+k)$`)

// secondsOfUnit says how long a part is billed for at its price. A unit that names no time is by the hour.
var secondsOfUnit = map[string]int64{
	"gigabyte": secondsIn["hour"], "gigabyte_hour": secondsIn["hour"], "gigabyte_day": secondsIn["day"], "gigabyte_month": secondsIn["month"],
	"ip": secondsIn["hour"],
}

func partPricesIn(products []wireProduct, zone scw.Zone) PartPrices {
	parts := PartPrices{Volumes: map[string]decimal.Decimal{}}
	for _, product := range products {
		seconds, sku := secondsOfUnit[product.Per.Unit], strings.TrimSuffix(product.SKU, "/"+zone.String())
		if seconds == 0 {
			continue
		}
		switch price, block := product.priceOver(seconds), blockSKU.FindStringSubmatch(sku); {
		case price == nil:
		case block != nil:
			parts.Volumes["sbs_"+block[1]] = *price
		case sku == "/instance/volume/l_ssd":
			parts.Volumes[localVolume] = *price
		case sku == "/network/ipam/ipv4":
			parts.Address = price
		}
	}
	return parts
}

// Price returns what a pool pays for a node that may be any of the machines: the dearest in each zone.
// It is nil if a type has no price. There is a warning for each type that is at the end of service.
func (c *Catalog) Price(ctx context.Context, machines []Machine) (price *scaling.Price, warnings []problem.Problem, _ error) {
	zones, complete := map[string]decimal.Decimal{}, true
	for _, m := range machines {
		offer, err := c.Offer(ctx, m.Zone, m.NodeType)
		if err != nil {
			return nil, nil, err
		}
		warnings = append(warnings, offer.Warnings(m.Zone, m.NodeType)...)
		if offer.HourlyPrice == nil {
			complete = false
			continue
		}
		node := c.withParts(ctx, m, *offer.HourlyPrice)
		zones[string(m.Zone)] = decimal.Max(zones[string(m.Zone)], node.Node())
		price = new(node.AtLeast(*cmp.Or(price, &node)))
	}
	if !complete {
		return nil, slices.Compact(warnings), nil
	}
	if len(zones) > 1 {
		price.Zones = zones
	}
	return price, slices.Compact(warnings), nil
}

func (c *Catalog) withParts(ctx context.Context, m Machine, hourly decimal.Decimal) scaling.Price {
	offers, _ := c.offers.Get(ctx, m.Zone) // the machine's price may have come from elsewhere, and the parts then have none
	price := scaling.Price{Currency: Currency, Hourly: hourly, PublicIP: &decimal.Zero}
	if m.PublicIP {
		price.PublicIP = offers.Address
	}
	kind, gb := c.rootOf(ctx, m)
	price.Provisional = gb == 0
	if perGB, listed := offers.Volumes[kind]; listed && gb > 0 {
		price.RootVolume = new(perGB.Mul(decimal.NewFromInt(gb)))
	}
	return price
}

// rootOf fills in the defaults of a machine's root volume. Its size is 0 if those depend on a type that cannot be read.
func (c *Catalog) rootOf(ctx context.Context, m Machine) (kind string, gb int64) {
	if !m.hasDefaultRoot() && (m.RootVolumeSizeGB > 0 || m.RootVolumeType != localVolume) {
		return m.RootVolumeType, cmp.Or(m.RootVolumeSizeGB, m.DefaultBlockGB)
	}
	switch t, _ := c.Lookup(ctx, m.Zone, m.NodeType); {
	case t == nil:
		return standardVolume, m.RootVolumeSizeGB
	case m.hasLocalRoot(*t):
		return localVolume, cmp.Or(m.RootVolumeSizeGB, t.MaxLocalStorage/GB)
	}
	return standardVolume, cmp.Or(m.RootVolumeSizeGB, m.DefaultBlockGB)
}
