package exoscale

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// DefaultCurrency is used where none is configured.
const DefaultCurrency = "EUR"

// pricesPatience is short, because the list is on another host than the API, which a runner may be unable to reach.
const pricesPatience = 10 * time.Second

// Prices is one currency's part of Exoscale's public price list. All its entries are for an hour.
type Prices map[string]string

// priceList holds the outcome of the run's one read, so that a failure is waited for only once.
type priceList struct {
	byCurrency map[string]Prices
	failure    error
}

func (s Settings) pricesURL() string {
	const path = "/api/pricing/opencompute"
	if s.Endpoint != "" {
		return strings.TrimSuffix(s.URL(""), "/v2") + path
	}
	return "https://portal.exoscale.com" + path
}

// readPrices sends no credentials.
func (c *Client) readPrices(ctx context.Context, _ struct{}) (list priceList, _ error) {
	limited, cancel := context.WithTimeout(ctx, pricesPatience)
	defer cancel()
	request, err := http.NewRequestWithContext(limited, http.MethodGet, c.settings.pricesURL(), http.NoBody)
	if err != nil {
		return list, err
	}
	response, err := c.http.Do(request)
	if err == nil {
		defer response.Body.Close()
		if json.NewDecoder(response.Body).Decode(&list.byCurrency) != nil || len(list.byCurrency) == 0 {
			err = cloudapi.BadAnswer("it holds no prices")
		}
	}
	list.failure = cloudapi.Wrap("read Exoscale's price list", err)
	return list, ctx.Err()
}

// Prices is empty for a currency that the list lacks.
func (c *Client) Prices(ctx context.Context, currency string) (Prices, error) {
	list, err := c.prices.Get(ctx, struct{}{})
	if err == nil {
		err = list.failure
	}
	return list.byCurrency[strings.ToLower(currency)], err
}

func (p Prices) of(key string) *decimal.Decimal {
	price, _ := decimal.NewFromString(p[key]) // what is no number reads as zero, which is no price
	return catalog.UsablePrice(price)
}

// OfType returns nil for a type that the list lacks. It spells some GPU families with an underscore, as in gpu_a5000.
func (p Prices) OfType(name string) *decimal.Decimal {
	key := "running_" + strings.NewReplacer(".", "_", "-", "_").Replace(strings.TrimPrefix(TypeName(name), "standard."))
	if price := p.of(key); price != nil {
		return price
	}
	return p.of(strings.Replace(key, "_gpu", "_gpu_", 1))
}

// OfMember returns nil if the machine has no price. override may be nil, and otherwise takes the place of the type's price.
func (p Prices) OfMember(machine Machine, currency string, override *decimal.Decimal) *scaling.Price {
	hourly := override
	if hourly == nil {
		hourly = p.OfType(machine.Type)
	}
	if hourly == nil {
		return nil
	}
	price := &scaling.Price{Currency: currency, Hourly: *hourly, PublicIP: &decimal.Zero} // an instance's price includes its address
	perGiB := p.of("volume")
	if familyOf(machine.Type) == "storage" {
		perGiB = p.of("volume_data")
	}
	if perGiB != nil {
		price.RootVolume = new(perGiB.Mul(decimal.NewFromInt(machine.DiskGiB)))
	}
	return price
}

var currencyPattern = regexp.MustCompile(`^[A-Z]{3}$`)

// CheckCurrency explains a text that is no currency code.
func CheckCurrency(text string) error {
	if !currencyPattern.MatchString(text) {
		return fmt.Errorf("%q is not a currency; write three capitals, like CHF, EUR or USD", text)
	}
	return nil
}
