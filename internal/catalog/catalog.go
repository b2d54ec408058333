// Package catalog knows Scaleway's node types: what a zone sells, at what
// price, and whether a machine can be built from one.
package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/scaleway/scaleway-sdk-go/scw"
	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// Currency is that of every Scaleway price.
const Currency = "EUR"

// Catalog reads each zone's types, prices and stock at most once.
type Catalog struct {
	client *scaleway.Client
	types  *cloudapi.Shared[scw.Zone, []Type]
	offers *cloudapi.Shared[scw.Zone, offers]
	stock  *cloudapi.Shared[scw.Zone, map[string]Stock]
}

// New makes no request.
func New(client *scaleway.Client) *Catalog {
	c := &Catalog{client: client}
	c.types = cloudapi.NewShared(c.readTypes)
	c.offers = cloudapi.NewShared(c.readOffers)
	c.stock = cloudapi.NewShared(c.readStock)
	return c
}

// Listing is what a zone sells.
type Listing struct {
	// Types are cheapest first and then by name, with those that have no price last.
	Types []Type
	// Warnings has an entry if the product catalog could not be read.
	Warnings []problem.Problem

	zone   scw.Zone
	offers offers
}

// List reads a zone's types and their prices. Only a failed read of the types is an error.
// If the key may not read them, the listing that comes with that error still has the prices.
func (c *Catalog) List(ctx context.Context, zone scw.Zone) (Listing, error) {
	shared, err := c.types.Get(ctx, zone)
	if err != nil && !cloudapi.IsForbidden(err) {
		return Listing{}, err
	}
	offers, offersErr := c.offers.Get(ctx, zone)
	listing := Listing{Types: slices.Clone(shared), zone: zone, offers: offers}
	if offersErr != nil {
		listing.Warnings = []problem.Problem{problem.Warnf("", "Prices could not be read",
			"Could not %v. A price is null unless another of Scaleway's APIs gives one.", offersErr)}
	}
	for i, t := range listing.Types {
		listing.Types[i].Offer = offers.types[scaleway.InstanceType(t.Name)].or(t.Offer)
	}
	slices.SortFunc(listing.Types, cheapestFirst)
	return listing, err
}

func cheapestFirst(a, b Type) int {
	return cmp.Or(comparePrices(a.HourlyPrice, b.HourlyPrice), cmp.Compare(a.Name, b.Name))
}

// Find returns a type in any spelling, or nil for one that is not listed.
func (l Listing) Find(name string) *Type {
	if i := slices.IndexFunc(l.Types, func(t Type) bool { return t.Is(name) }); i >= 0 {
		return new(l.Types[i])
	}
	return nil
}

// Price returns the hourly price of a type, which need not be on sale any more, or nil.
func (l Listing) Price(name string) *decimal.Decimal {
	if t := l.Find(name); t != nil {
		return t.HourlyPrice
	}
	return l.offers.types[scaleway.InstanceType(name)].HourlyPrice
}

// Parts returns the prices of what is billed beside a machine.
func (l Listing) Parts() PartPrices { return l.offers.PartPrices }

// Withdrawn reports a type that the zone no longer sells, but that the product catalog still knows.
func (l Listing) Withdrawn(name string) bool {
	_, known := l.offers.types[scaleway.InstanceType(name)]
	return known && l.Find(name) == nil
}

// Stock gives the zone's stock levels by Type.Name. The API leaves some types out.
func (c *Catalog) Stock(ctx context.Context, zone scw.Zone) (map[string]Stock, error) {
	return c.stock.Get(ctx, zone)
}

// Lookup finds a type in any spelling. It gives nil for one that is not listed.
func (c *Catalog) Lookup(ctx context.Context, zone scw.Zone, name string) (*Type, error) {
	if IsExternal(name) {
		return nil, nil
	}
	listing, err := c.List(ctx, zone)
	return listing.Find(name), err
}

// Offer returns the price and the standing of a type, in any spelling. It reads the product catalog, which needs
// no permission, and the zone's types only if that has no price.
func (c *Catalog) Offer(ctx context.Context, zone scw.Zone, name string) (Offer, error) {
	if IsExternal(name) {
		return Offer{}, nil
	}
	offers, offersErr := c.offers.Get(ctx, zone)
	offer := offers.types[scaleway.InstanceType(name)]
	if offer.HourlyPrice != nil {
		return offer, nil
	}
	types, err := c.types.Get(ctx, zone)
	if err != nil && !cloudapi.IsForbidden(err) {
		return offer, cmp.Or(offersErr, err)
	}
	if i := slices.IndexFunc(types, func(t Type) bool { return t.Is(name) }); i >= 0 {
		offer = offers.types[scaleway.InstanceType(types[i].Name)].or(types[i].Offer)
	}
	if offer.HourlyPrice == nil {
		return offer, offersErr
	}
	return offer, nil
}

// wireType is decoded here because the SDK turns prices into float32.
type wireType struct {
	AltNames []string `json:"alt_names"`
	Arch     string   `json:"arch"`
	CPU      int64    `json:"ncpus"`
	RAM      int64    `json:"ram"`
	GPU      int64    `json:"gpu"`
	GPUInfo  struct {
		Name   string `json:"gpu_name"`
		Memory int64  `json:"gpu_memory"`
	} `json:"gpu_info"`
	Volumes struct {
		Min int64 `json:"min_size"`
		Max int64 `json:"max_size"`
	} `json:"volumes_constraint"`
	Capabilities struct {
		BlockStorage *bool `json:"block_storage"`
		FileSystems  *int  `json:"max_file_systems"`
	} `json:"capabilities"`
	HourlyPrice  decimal.Decimal `json:"hourly_price"`
	EndOfService bool            `json:"end_of_service"`
}

func (c *Catalog) readTypes(ctx context.Context, zone scw.Zone) ([]Type, error) {
	operation := "list the node types of " + zone.String()
	entries, err := readProducts[wireType](ctx, c.client, operation, zone, "servers")
	if err != nil {
		return nil, err
	}
	types := make([]Type, 0, len(entries))
	for _, entry := range entries {
		w := entry.value
		if w.CPU <= 0 || w.RAM <= 0 {
			return nil, cloudapi.Wrap(operation, cloudapi.BadAnswer("type %q has no CPU or no memory", entry.name))
		}
		types = append(types, Type{
			Name: entry.name, altNames: w.AltNames, Arch: w.Arch, CPU: w.CPU, Memory: w.RAM,
			GPU: w.GPU, GPUName: w.GPUInfo.Name, GPUMemory: w.GPUInfo.Memory,
			MinLocalStorage: w.Volumes.Min, MaxLocalStorage: w.Volumes.Max,
			BlockStorage: w.Capabilities.BlockStorage == nil || *w.Capabilities.BlockStorage,
			FileStorage:  w.Capabilities.FileSystems == nil || *w.Capabilities.FileSystems > 0,
			Offer:        Offer{HourlyPrice: UsablePrice(w.HourlyPrice), EndOfService: w.EndOfService},
		})
	}
	return types, nil
}

// UsablePrice gives nil for what an API sends in place of a price. No machine
// is free, and arithmetic on an absurd exponent would exhaust memory.
func UsablePrice(price decimal.Decimal) *decimal.Decimal {
	if !price.IsPositive() || price.Exponent() < -30 || price.Exponent() > 30 {
		return nil
	}
	return &price
}

func comparePrices(a, b *decimal.Decimal) int {
	switch {
	case a != nil && b != nil:
		return a.Cmp(*b)
	case a != nil:
		return -1
	case b != nil:
		return 1
	}
	return 0
}

func (c *Catalog) readStock(ctx context.Context, zone scw.Zone) (map[string]Stock, error) {
	type wireStock struct {
		Availability Stock `json:"availability"`
	}
	entries, err := readProducts[wireStock](ctx, c.client, "read the stock of "+zone.String(), zone, "servers/availability")
	if err != nil {
		return nil, err
	}
	stock := make(map[string]Stock, len(entries))
	for _, entry := range entries {
		stock[entry.name] = entry.value.Availability
	}
	return stock, nil
}

type product[T any] struct {
	name  string
	value T
}

type productsPage[T any] struct {
	Servers map[string]T `json:"servers"`
	total   int
}

// UnsafeSetTotalCount is how the SDK hands over the X-Total-Count header.
func (p *productsPage[T]) UnsafeSetTotalCount(total int) { p.total = total }

// readProducts reads a route whose pages are maps by type name.
func readProducts[T any](ctx context.Context, client *scaleway.Client, operation string, zone scw.Zone, route string) ([]product[T], error) {
	if err := scaleway.CheckZone(zone.String()); err != nil {
		return nil, cloudapi.Wrap(operation, err)
	}
	name := func(p product[T]) string { return p.name }
	products, err := cloudapi.List(ctx, name, func(ctx context.Context, number int32) (cloudapi.Page[product[T]], error) {
		var answer productsPage[T]
		err := client.Send(ctx, operation, &scw.ScalewayRequest{
			Method: http.MethodGet,
			Path:   fmt.Sprintf("/instance/v1/zones/%s/products/%s", zone, route),
			Query:  url.Values{"page": {strconv.Itoa(int(number))}, "per_page": {strconv.Itoa(cloudapi.PageSize)}},
		}, &answer)
		if err != nil || answer.Servers == nil {
			return cloudapi.Page[product[T]]{}, err
		}
		page := cloudapi.Page[product[T]]{Items: []product[T]{}, Total: answer.total}
		for _, name := range slices.Sorted(maps.Keys(answer.Servers)) {
			page.Items = append(page.Items, product[T]{name, answer.Servers[name]})
		}
		return page, nil
	})
	return products, cloudapi.Wrap(operation, err)
}
