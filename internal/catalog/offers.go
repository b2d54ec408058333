package catalog

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/scaleway/scaleway-sdk-go/scw"
	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Offer is the commercial side of a node type in one zone.
type Offer struct {
	// HourlyPrice is in Currency, or nil when Scaleway gives none.
	HourlyPrice  *decimal.Decimal
	EndOfService bool
	// Replacements are the types that Scaleway recommends in place of this one.
	Replacements []string
}

// or completes an offer of the product catalog with what the Instance API says of the type.
func (o Offer) or(fallback Offer) Offer {
	o.HourlyPrice = cmp.Or(o.HourlyPrice, fallback.HourlyPrice)
	o.EndOfService = o.EndOfService || fallback.EndOfService
	return o
}

// Warnings returns a warning if the type is at the end of service.
func (o Offer) Warnings(zone scw.Zone, name string) []problem.Problem {
	if !o.EndOfService {
		return nil
	}
	advice := "Move to another type; the kubepool_node_types data source lists the current ones."
	if len(o.Replacements) > 0 {
		advice = "Scaleway recommends moving to " + strings.Join(o.Replacements, " or ") + "."
	}
	name = scaleway.InstanceType(name)
	return []problem.Problem{problem.Warnf("node_type", "Node type "+name+" is at end of service",
		"Scaleway is retiring %s in %s, so new nodes may be refused. %s", name, zone, advice)}
}

// offers holds a zone's entries of the public product catalog.
type offers struct {
	// types is by Type.Name.
	types map[string]Offer
	PartPrices
}

// wireProduct is an entry of the product catalog. Only a few of its fields matter, so the SDK's package is not linked for it.
type wireProduct struct {
	SKU    string `json:"sku"`
	Status string `json:"status"`
	Price  struct {
		Retail struct {
			Currency string `json:"currency_code"`
			Units    int64  `json:"units"`
			Nanos    int64  `json:"nanos"`
		} `json:"retail_price"`
	} `json:"price"`
	Per struct {
		Unit string `json:"unit"`
		Size int64  `json:"size"`
	} `json:"unit_of_measure"`
	Properties struct {
		Instance struct {
			OfferID      string   `json:"offer_id"`
			Replacements []string `json:"recommended_replacement_offer_ids"`
		} `json:"instance"`
	} `json:"properties"`
}

var secondsIn = map[string]int64{
	"second": 1, "minute": 60, "hour": 3600, "day": 24 * 3600, "month": scaling.HoursPerMonth * 3600,
}

// hourlyPrice converts the price to one hour: GPU types are priced by the minute.
// It returns nil for another currency, and for a unit that is not a length of time.
func (p wireProduct) hourlyPrice() *decimal.Decimal {
	seconds := secondsIn[p.Per.Unit]
	if seconds == 0 {
		return nil
	}
	return p.priceOver(seconds)
}

// priceOver converts a price for one unit over so many seconds to one hour.
func (p wireProduct) priceOver(seconds int64) *decimal.Decimal {
	retail := p.Price.Retail
	if retail.Currency != Currency {
		return nil
	}
	amount := decimal.NewFromInt(retail.Units).Add(decimal.New(retail.Nanos, -9))
	return UsablePrice(amount.Mul(decimal.NewFromInt(secondsIn["hour"])).DivRound(decimal.NewFromInt(seconds*max(p.Per.Size, 1)), 9))
}

// retiringStatuses are the stages of a product's life that Scaleway's own CLI treats as end of service.
var retiringStatuses = []string{"end_of_growth", "end_of_deployment", "end_of_support", "end_of_sale", "end_of_life", "retired"}

func (c *Catalog) readOffers(ctx context.Context, zone scw.Zone) (offers, error) {
	operation := "read the prices of " + zone.String()
	pager := productPager{client: c.client, operation: operation, zone: zone, pageSize: wholeZonePageSize}
	products, err := cloudapi.List(ctx, func(p wireProduct) string { return p.SKU }, pager.read)
	if err != nil {
		return offers{}, cloudapi.Wrap(operation, err)
	}
	found := offers{types: map[string]Offer{}, PartPrices: partPricesIn(products, zone)}
	for _, product := range products {
		instance := product.Properties.Instance
		name := scaleway.InstanceType(instance.OfferID)
		if name == "" {
			continue
		}
		offer := Offer{HourlyPrice: product.hourlyPrice(), EndOfService: slices.Contains(retiringStatuses, product.Status)}
		for _, replacement := range instance.Replacements {
			offer.Replacements = append(offer.Replacements, scaleway.InstanceType(replacement))
		}
		// Should a type be sold in several ways, a budget has to hold for the dearest.
		earlier := found.types[name].HourlyPrice
		if earlier == nil || offer.HourlyPrice != nil && offer.HourlyPrice.GreaterThan(*earlier) {
			found.types[name] = offer
		}
	}
	return found, nil
}

// wholeZonePageSize fits all of a zone's products into one request.
const wholeZonePageSize = 500

// productPager reads pages of the product catalog, whose largest page size is not documented.
// It asks for a large page, and uses smaller ones if the API refuses that or cuts it short.
type productPager struct {
	client    *scaleway.Client
	operation string
	zone      scw.Zone
	pageSize  int
}

func (p *productPager) read(ctx context.Context, number int32) (cloudapi.Page[wireProduct], error) {
	var answer struct {
		Products []wireProduct `json:"products"`
		Total    int           `json:"total_count"`
	}
	err := p.client.Send(ctx, p.operation, &scw.ScalewayRequest{
		Method: http.MethodGet,
		Path:   "/product-catalog/v2alpha1/public-catalog/products",
		Query: url.Values{
			// No value of product_types selects addresses, so the whole zone is read.
			"zone": {p.zone.String()},
			"page": {strconv.Itoa(int(number))}, "page_size": {strconv.Itoa(p.pageSize)},
		},
	}, &answer)
	if cloudapi.HasStatus(err, http.StatusBadRequest) && p.pageSize > cloudapi.PageSize {
		p.pageSize = cloudapi.PageSize
		return p.read(ctx, number)
	}
	if served := len(answer.Products); number == 1 && served > 0 && served < answer.Total {
		p.pageSize = served
	}
	return cloudapi.Page[wireProduct]{Items: answer.Products, Total: answer.Total}, err
}
