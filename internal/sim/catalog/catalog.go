// Package catalog simulates the Instance API's server types and stock, and the public product catalog that prices them.
package catalog

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// Catalog is the server types of every zone.
type Catalog struct {
	cloud *core.Cloud
	zones map[string][]Type
	parts []partProduct
}

// New adds the catalog's routes to the cloud.
func New(cloud *core.Cloud) *Catalog {
	c := &Catalog{cloud: cloud, zones: map[string][]Type{}, parts: partProducts()}
	c.route()
	return c
}

func (c *Catalog) zone(zone string) []Type {
	if c.zones[zone] == nil && slices.Contains(core.Zones(), zone) {
		c.zones[zone] = startingTypes(zone)
	}
	return c.zones[zone]
}

func (c *Catalog) find(zone, name string) *Type {
	name = strings.ReplaceAll(strings.ToUpper(name), "_", "-")
	types := c.zone(zone)
	if i := slices.IndexFunc(types, func(t Type) bool { return t.Name == name }); i >= 0 {
		return &types[i]
	}
	return nil
}

// Lookup finds a type that the zone sells, in any spelling. It is for products, and needs the lock.
func (c *Catalog) Lookup(zone, name string) (Type, bool) {
	if t := c.find(zone, name); t != nil && !t.withdrawn {
		return *t, true
	}
	return Type{}, false
}

// Hardware is Lookup for a machine that already runs, whose type may have been withdrawn since. It needs the lock.
func (c *Catalog) Hardware(zone, name string) Type {
	if t := c.find(zone, name); t != nil {
		return *t
	}
	return Type{}
}

// Types lists what the zone sells, by name. It is for products, and needs the lock.
func (c *Catalog) Types(zone string) []Type {
	return slices.DeleteFunc(slices.Clone(c.zone(zone)), func(t Type) bool { return t.withdrawn })
}

// Stock is how many more machines of a type can start, or math.MaxInt. It is for products, and needs the lock.
func (c *Catalog) Stock(zone, name string) int {
	if t := c.find(zone, name); t != nil && t.limited {
		return t.stock
	}
	return math.MaxInt
}

// Take uses up one machine, and reports whether there was one. It is for products, and needs the lock.
func (c *Catalog) Take(zone, name string) bool {
	t := c.find(zone, name)
	if t == nil || !t.limited {
		return true
	}
	if t.stock == 0 {
		return false
	}
	t.stock--
	return true
}

// Change edits a type. Nil fields are left alone.
type Change struct {
	HourlyPrice  *json.Number  `json:"hourly_price"`
	Withdrawn    *bool         `json:"withdrawn"`
	EndOfService *bool         `json:"end_of_service"`
	Availability *Availability `json:"availability"`
	Stock        *int          `json:"stock"`
	// Replacements are the types that the product catalog recommends in its place. They need not be on sale.
	Replacements *[]string `json:"replacements"`
	// Unpriced leaves the type out of the product catalog.
	Unpriced *bool `json:"unpriced"`
}

// Update applies a change to one type of one zone.
func (c *Catalog) Update(zone, name string, change Change) error {
	defer c.cloud.Lock()()
	t := c.find(zone, name)
	if t == nil {
		return fmt.Errorf("zone %q has no type %q", zone, name)
	}
	if change.HourlyPrice != nil {
		price, err := decimal.NewFromString(change.HourlyPrice.String())
		if err != nil {
			return fmt.Errorf("hourly price: %w", err)
		}
		t.HourlyPrice, t.MonthlyPrice = json.Number(price.String()), json.Number(price.Mul(decimal.NewFromInt(730)).String())
	}
	if change.Withdrawn != nil {
		t.withdrawn = *change.Withdrawn
	}
	if change.EndOfService != nil {
		t.EndOfService = *change.EndOfService
	}
	if change.Availability != nil {
		t.Availability = *change.Availability
	}
	if change.Stock != nil {
		t.stock, t.limited = *change.Stock, *change.Stock >= 0
	}
	if change.Replacements != nil {
		t.replacements = slices.Clone(*change.Replacements)
	}
	if change.Unpriced != nil {
		t.unpriced = *change.Unpriced
	}
	return nil
}

// SetPrice moves a type's hourly price, given as a decimal such as "0.0561".
func (c *Catalog) SetPrice(zone, name, hourly string) error {
	return c.Update(zone, name, Change{HourlyPrice: new(json.Number(hourly))})
}

// Withdraw stops selling a type in the zone, and the product catalog shows it as retired. Machines of that type keep running.
func (c *Catalog) Withdraw(zone, name string) error {
	return c.Update(zone, name, Change{Withdrawn: new(true)})
}

// SetEndOfService flags a type that is still listed.
func (c *Catalog) SetEndOfService(zone, name string, ended bool) error {
	return c.Update(zone, name, Change{EndOfService: &ended})
}

// SetAvailability changes the advertised level only. SetStock makes machines fail.
func (c *Catalog) SetAvailability(zone, name string, level Availability) error {
	return c.Update(zone, name, Change{Availability: &level})
}

// SetStock lets only n more machines of the type start; negative lifts the
// limit. At zero the type is sold out and advertised as in shortage.
func (c *Catalog) SetStock(zone, name string, n int) error {
	return c.Update(zone, name, Change{Stock: &n})
}

// SetReplacements sets the types that the product catalog recommends in place of this one.
func (c *Catalog) SetReplacements(zone, name string, replacements ...string) error {
	return c.Update(zone, name, Change{Replacements: &replacements})
}

// SetUnpriced leaves a type out of the product catalog, or puts it back. The type stays on sale.
func (c *Catalog) SetUnpriced(zone, name string, unpriced bool) error {
	return c.Update(zone, name, Change{Unpriced: &unpriced})
}
