package catalog

import (
	"fmt"
	"slices"

	"github.com/shopspring/decimal"
)

// Part is something that Scaleway bills beside a machine.
type Part string

// The parts. A volume is priced by the gigabyte and the hour, and an address by the hour.
const (
	LocalVolume    Part = "l_ssd"
	StandardVolume Part = "sbs_5k"
	FastVolume     Part = "sbs_15k"
	Address        Part = "ipv4"
)

type partProduct struct {
	part Part
	// sku lacks the zone at its end.
	sku, name, unit, hourly string
	// productType is empty for a product that no value of the filter product_types selects.
	productType string
}

// partProducts have the names, units and prices that clients of the public catalog reported in late 2026.
func partProducts() []partProduct {
	return []partProduct{
		{LocalVolume, "/instance/volume/l_ssd/", "Local SSD", "gigabyte", "0.000049", "instance_local_ssd_storage"},
		{StandardVolume, "/storage/block/volume-low-latency-5k/", "Volume Low Latency 5K", "gigabyte", "0.00013", "block_storage"},
		{FastVolume, "/storage/block/volume-low-latency-15k/", "Volume Low Latency 15K", "gigabyte", "0.000177", "block_storage"},
		{Address, "/network/ipam/ipv4/", "Zonal Flexible IPv4", "ip", "0.005", ""},
	}
}

func (p partProduct) product(zone string) product {
	variant := p.name + " - " + zone
	listed := product{
		SKU: p.sku + zone, Name: p.name, Variant: variant, Description: fmt.Sprintf("%s (%s€ per %s)", variant, p.hourly, p.unit),
		Unit: unitOfMeasure{p.unit, 1}, Status: "general_availability", Badges: []string{},
	}
	listed.Locality.Zone, listed.Price.Retail = zone, euros(decimal.RequireFromString(p.hourly))
	return listed
}

// SetPartPrice moves a part's price in every zone. An empty price leaves the part out of the product catalog.
func (c *Catalog) SetPartPrice(part Part, hourly string) error {
	defer c.cloud.Lock()()
	i := slices.IndexFunc(c.parts, func(p partProduct) bool { return p.part == part })
	if i < 0 {
		return fmt.Errorf("there is no part %q", part)
	}
	if _, err := decimal.NewFromString(hourly); err != nil && hourly != "" {
		return fmt.Errorf("hourly price: %w", err)
	}
	c.parts[i].hourly = hourly
	return nil
}
