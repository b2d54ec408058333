package catalog

import (
	"fmt"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

// product is a server type or a Part as the public product catalog shows it.
type product struct {
	SKU             string `json:"sku"`
	ServiceCategory string `json:"service_category"`
	ProductCategory string `json:"product_category"`
	Name            string `json:"product"`
	Variant         string `json:"variant"`
	Description     string `json:"description"`
	Locality        struct {
		Zone string `json:"zone"`
	} `json:"locality"`
	Price struct {
		Retail money `json:"retail_price"`
	} `json:"price"`
	Properties struct {
		Hardware hardware `json:"hardware,omitzero"`
		Instance offer    `json:"instance,omitzero"`
	} `json:"properties"`
	Unit        unitOfMeasure `json:"unit_of_measure"`
	Status      string        `json:"status"`
	EndOfLifeAt time.Time     `json:"end_of_life_at,omitzero"`
	Badges      []string      `json:"badges"`
}

type money struct {
	Currency string `json:"currency_code"`
	Units    int64  `json:"units"`
	Nanos    int64  `json:"nanos"`
}

func euros(price decimal.Decimal) money {
	return money{"EUR", price.IntPart(), price.Sub(price.Truncate(0)).Shift(9).IntPart()}
}

type offer struct {
	Range        string   `json:"range"`
	ID           string   `json:"offer_id"`
	Replacements []string `json:"recommended_replacement_offer_ids"`
}

type unitOfMeasure struct {
	Unit string `json:"unit"`
	Size int    `json:"size"`
}

func (t Type) product(zone string) product {
	price, unit := t.retailPrice()
	variant := t.Name + " - " + zone
	p := product{
		SKU: t.sku(zone), ServiceCategory: "Compute", ProductCategory: "Instance", Name: t.Name, Variant: variant,
		Description: fmt.Sprintf("%s (%s€ per %s)", variant, price, unit),
		Unit:        unitOfMeasure{unit, 1}, Status: t.productStatus(), EndOfLifeAt: t.endOfLife, Badges: []string{},
	}
	p.Locality.Zone = zone
	p.Price.Retail = euros(price)
	p.Properties.Hardware = t.hardware()
	p.Properties.Instance = offer{t.productRange(), t.Name, wire.Strings(t.replacements)}
	return p
}

// retailPrice is rounded to a billionth of a euro. GPU types are billed by the minute, except for the oldest.
func (t Type) retailPrice() (price decimal.Decimal, unit string) {
	hourly := decimal.RequireFromString(t.HourlyPrice.String())
	if t.GPUs > 0 && t.family() != "RENDER" {
		return hourly.DivRound(decimal.NewFromInt(60), 9), "minute"
	}
	return hourly.Round(9), "hour"
}

// sku uses a short name for the two oldest zones, as the real catalog does.
func (t Type) sku(zone string) string {
	switch zone {
	case "fr-par-1":
		zone = "par1"
	case "nl-ams-1":
		zone = "ams1"
	}
	return "/compute/" + strings.ReplaceAll(strings.ToLower(t.Name), "-", "_") + "/run_" + zone
}

// productStatus guesses end_of_sale for a type at its end of service. The recorded
// request asked only for the earlier statuses, and its answer has no such type.
func (t Type) productStatus() string {
	switch {
	case t.withdrawn:
		return "retired"
	case t.EndOfService:
		return "end_of_sale"
	default:
		return "general_availability"
	}
}

// family is the first part of the name, such as POP2.
func (t Type) family() string {
	family, _, _ := strings.Cut(t.Name, "-")
	return family
}

func (t Type) productRange() string {
	if t.GPUs > 0 {
		return "GPU"
	}
	switch t.family() {
	case "DEV1", "PLAY2", "STARDUST1":
		return "Development"
	case "COMPUTE3", "MEMORY3":
		return "Specialized"
	}
	if strings.HasPrefix(t.Name, "POP2-H") {
		return "Specialized"
	}
	return "General Purpose"
}
