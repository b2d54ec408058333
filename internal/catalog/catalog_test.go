package catalog_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

const zone = "fr-par-1"

func start(t *testing.T) (*sim.Sim, *catalog.Catalog) {
	t.Helper()
	return startWith(t, core.Modes{})
}

func startWith(t *testing.T, modes core.Modes) (*sim.Sim, *catalog.Catalog) {
	t.Helper()
	cloud := sim.New(sim.Options{Modes: modes})
	server := httptest.NewServer(cloud)
	t.Cleanup(server.Close)
	client, err := scaleway.NewClient(scaleway.Settings{SecretKey: sim.SecretKey, APIURL: server.URL}, cloudapi.Options{})
	must(t, err)
	return cloud, catalog.New(client)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func names(types []catalog.Type) []string {
	var all []string
	for _, t := range types {
		all = append(all, t.Name)
	}
	return all
}

func TestPricesAreExactAndShareOneRead(t *testing.T) {
	cloud, c := start(t)
	var wg sync.WaitGroup
	for name, want := range map[string]string{
		"PRO2-XXS": "0.0561", "pro2_xxs": "0.0561", "dev1-m": "0.020196", "BASIC3-X16C-32G": "0.355247",
		"L4-1-24G": "0.7875", "external": "", "NOPE": "", "": "",
	} {
		wg.Go(func() {
			offer, err := c.Offer(t.Context(), zone, name)
			if price := offer.HourlyPrice; err != nil || (price == nil) != (want == "") || price != nil && price.String() != want {
				t.Errorf("price of %q = %v, %v; want %q", name, price, err, want)
			}
		})
	}
	wg.Wait()
	if got := len(cloud.Log()); got != 3 {
		t.Errorf("%d requests, want the prices, 2 pages of types for the names that those lack, and no stock", got)
	}
	if offer, err := c.Offer(t.Context(), "fr-par-3", "PRO2-XXS"); err != nil || offer.HourlyPrice.String() != "0.08415" {
		t.Errorf("price in fr-par-3 = %v, %v", offer, err)
	}
}

func TestTypesSurviveAListThatShiftsBetweenPages(t *testing.T) {
	cloud, c := start(t)
	cloud.SetPageCap(50)
	var once sync.Once
	cloud.After(func(core.Call) {
		once.Do(func() { must(t, cloud.Catalog.Withdraw(zone, "BASIC2-A12C-24G")) })
	})
	listing, err := c.List(t.Context(), zone)
	must(t, err)
	types := listing.Types
	if distinct := slices.Compact(slices.Sorted(slices.Values(names(types)))); len(types) != 135 || len(distinct) != 135 {
		t.Errorf("%d types, %d distinct; want 135", len(types), len(distinct))
	}
}

func TestUnusableAnswers(t *testing.T) {
	for _, body := range []string{`{}`, `{"servers":{"A":null}}`, `{"servers":{"A":{"ncpus":1,"ram":1,"hourly_price":"free"}}}`} {
		cloud, c := start(t)
		cloud.AddFault(core.Fault{Path: "/instance/*", Body: &body})
		if price, err := c.Offer(t.Context(), zone, "A"); err == nil || !strings.Contains(err.Error(), "list the node types of fr-par-1: unusable answer") {
			t.Errorf("%s gave %v, %v", body, price, err)
		}
	}
	for _, price := range []string{"0", "null", "-1", "1e999999999"} {
		cloud, c := start(t)
		cloud.AddFault(core.Fault{Body: new(`{"servers":{"A":{"ncpus":1,"ram":1,"hourly_price":` + price + `}}}`), Header: map[string]string{"X-Total-Count": "1"}})
		if got, err := c.Lookup(t.Context(), zone, "A"); err != nil || got == nil || got.HourlyPrice != nil {
			t.Errorf("a price of %s was not read as no price: %v", price, err)
		}
	}
}

func TestCheck(t *testing.T) {
	_, c := start(t)
	pool := func(nodeType, volume string, size int64) catalog.Machine {
		return catalog.Machine{Zone: zone, NodeType: nodeType, RootVolumeType: volume, RootVolumeSizeGB: size, Kapsule: true}
	}
	server := func(nodeType, volume string, size int64) catalog.Machine {
		return catalog.Machine{Zone: zone, NodeType: nodeType, RootVolumeType: volume, RootVolumeSizeGB: size}
	}
	for _, test := range []struct {
		machine         catalog.Machine
		attribute, says string
		warning         bool
	}{
		{machine: pool("pro2_xxs", "", 0)},
		{machine: pool("external", "", 0)},
		{machine: pool("DEV1-M", "", 40)},
		{machine: pool("DEV1-M", "sbs_5k", 10_000)},
		{machine: pool("PRO2-XXS", "", 20)},
		{machine: server("DEV1-S", "", 100)},
		{machine: server("DEV1-S", "l_ssd", 10)},
		{machine: pool("PRO2-XXXS", "", 0), attribute: "node_type", says: "nearest names are PRO2-XXS, PRO2-XS"},
		{machine: server("DEV1-SS", "", 0), attribute: "node_type", says: "nearest names are DEV1-S,"},
		{machine: pool("DEV1-SS", "", 0), attribute: "node_type", says: "nearest names are DEV1-L, DEV1-M, DEV1-XL"},
		{machine: server("external", "", 0), attribute: "node_type", says: "does not sell"},
		{machine: pool("dev1_s", "", 0), attribute: "node_type", says: "too little memory"},
		{machine: pool("PLAY2-PICO", "", 0), attribute: "node_type", says: "too little memory"},
		{machine: pool("STARDUST1-S", "", 0), attribute: "node_type", says: "too little memory"},
		{machine: pool("START1-XS", "", 0), attribute: "node_type", says: "too little memory"},
		{machine: pool("PRO2-XXS", "l_ssd", 0), attribute: "root_volume_type", says: "no local disk"},
		{machine: server("PRO2-XXS", "b_ssd", 0), attribute: "root_volume_type", says: "no longer creates b_ssd"},
		{machine: pool("DEV1-M", "", 41), attribute: "root_volume_size_in_gb", says: `20 to 40 GB, not 41. Choose a size in that range, or set root_volume_type = "sbs_5k"`},
		{machine: pool("PRO2-XXS", "", 19), attribute: "root_volume_size_in_gb", says: "20 to 10000 GB"},
		{machine: pool("PRO2-XXS", "sbs_15k", 10_001), attribute: "root_volume_size_in_gb", says: "20 to 10000 GB"},
		{machine: server("DEV1-S", "l_ssd", 21), attribute: "root_volume_size_in_gb", says: "1 to 20 GB"},
		{machine: pool("PRO2-L", "", 0), attribute: "node_type", says: "shortage", warning: true},
		{machine: pool("BASIC2-A12C-24G", "", 0), attribute: "node_type", says: "scarce", warning: true},
		{machine: pool("START1-M", "", 0), attribute: "node_type", says: "retiring", warning: true},
	} {
		got, err := c.Check(t.Context(), test.machine)
		must(t, err)
		if test.attribute == "" && len(got) == 0 {
			continue
		}
		if len(got) != 1 || got[0].Attribute != test.attribute || got[0].Warning != test.warning || !strings.Contains(got[0].Detail, test.says) {
			t.Errorf("%+v gave %v, want %q at %q", test.machine, got, test.says, test.attribute)
		}
	}
}

func TestCheckNeedsTheTypesButNotTheStock(t *testing.T) {
	machine := catalog.Machine{Zone: zone, NodeType: "DEV1-M"}
	cloud, c := start(t)
	everything := cloud.AddFault(core.Fault{Status: http.StatusForbidden})
	if _, err := c.Check(t.Context(), machine); err == nil {
		t.Error("a failed read of the types passed")
	}
	everything.Remove()
	cloud.AddFault(core.Fault{Path: "*/availability", Status: http.StatusForbidden})
	if got, err := c.Check(t.Context(), machine); err != nil || len(got) != 1 || !got[0].Warning {
		t.Errorf("a failed read of the stock gave %v, %v; want one warning", got, err)
	}
}

func TestFilterNamesWhatEmptiedTheList(t *testing.T) {
	price := func(text string) *decimal.Decimal { return new(decimal.RequireFromString(text)) }
	types := []catalog.Type{
		{Name: "OLD", Arch: "x86_64", CPU: 64, Memory: 64 * catalog.GiB, Offer: catalog.Offer{HourlyPrice: price("0.001"), EndOfService: true}},
		{Name: "DEV1-S", Arch: "x86_64", CPU: 2, Memory: 2 * catalog.GiB, Offer: catalog.Offer{HourlyPrice: price("0.01")}},
		{Name: "ARM", Arch: "arm64", CPU: 4, Memory: 8 * catalog.GiB, Offer: catalog.Offer{HourlyPrice: price("0.0561")}},
		{Name: "GPU", Arch: "x86_64", CPU: 8, Memory: 48 * catalog.GiB, GPU: 1, Offer: catalog.Offer{HourlyPrice: price("0.75")}},
		{Name: "UNPRICED", Arch: "x86_64", CPU: 2, Memory: 4 * catalog.GiB},
	}
	stock := map[string]catalog.Stock{"DEV1-S": catalog.Available, "ARM": catalog.Scarce, "GPU": catalog.Shortage}
	for _, test := range []struct {
		filter          catalog.Filter
		want            []string
		attribute, says string
	}{
		{want: []string{"DEV1-S", "ARM", "GPU", "UNPRICED"}},
		{filter: catalog.Filter{MinCPU: 4}, want: []string{"ARM", "GPU"}},
		{filter: catalog.Filter{MinMemoryGiB: 8.5}, want: []string{"GPU"}},
		{filter: catalog.Filter{Arch: "amd64", KapsuleOnly: true}, want: []string{"GPU", "UNPRICED"}},
		{filter: catalog.Filter{MaxHourlyPrice: price("0.0561")}, want: []string{"DEV1-S", "ARM"}},
		{filter: catalog.Filter{InStock: true}, want: []string{"DEV1-S", "ARM"}},
		{filter: catalog.Filter{MinCPU: 9}, attribute: "min_cpu", says: "min_cpu = 9 rules out the 4 types of fr-par-1. The most on offer is 8 cores."},
		{filter: catalog.Filter{Arch: "arm"}, attribute: "arch", says: "On offer: arm64, x86_64."},
		{filter: catalog.Filter{Arch: "arm64", MinGPU: 1}, attribute: "min_gpu", says: `the 1 type of fr-par-1 left by arch = "arm64"`},
		{filter: catalog.Filter{MinGPU: 1, MaxHourlyPrice: price("0.5")}, attribute: "max_hourly_price", says: "The cheapest is GPU, at 0.75 EUR"},
		{filter: catalog.Filter{MinGPU: 1, InStock: true}, attribute: "in_stock", says: "left by min_gpu = 1"},
	} {
		got, err := test.filter.Apply(zone, types, stock)
		found, _ := errors.AsType[problem.Problem](err)
		if !slices.Equal(names(got), test.want) || found.Attribute != test.attribute || !strings.Contains(found.Detail, test.says) {
			t.Errorf("%+v gave %v, %v", test.filter, names(got), err)
		}
	}
}

func TestNearest(t *testing.T) {
	candidates := []string{"standard.small", "standard.medium", "cpu.mega", "standard.micro", "standard.medium", "gpu.small"}
	if diff := cmp.Diff([]string{"standard.medium", "standard.micro", "standard.small"}, catalog.Nearest("Standard.Meduim", candidates)); diff != "" {
		t.Error(diff)
	}
	if got := catalog.Nearest("PRO2-SX", []string{"PRO2-S", "PRO2-XXS", "PRO2-L", "PRO2-XS"}); got[0] != "PRO2-XS" {
		t.Errorf("two swapped letters gave %v", got)
	}
	if got := catalog.Nearest("x", nil); len(got) != 0 {
		t.Errorf("no candidates gave %v", got)
	}
}

func TestTheServerTypesPriceIsTheFallback(t *testing.T) {
	for name, spoil := range map[string]func(*sim.Sim){
		"the catalog omits the type": func(cloud *sim.Sim) { must(t, cloud.Catalog.SetUnpriced(zone, "PRO2-XXS", true)) },
		"the catalog is down": func(cloud *sim.Sim) {
			cloud.AddFault(core.Fault{Path: "/product-catalog/*", Status: http.StatusNotFound})
		},
	} {
		cloud, c := startWith(t, core.Modes{ServerTypePrice: core.PriceListed})
		spoil(cloud)
		if offer, err := c.Offer(t.Context(), zone, "pro2_xxs"); err != nil || offer.HourlyPrice.String() != "0.0561" {
			t.Errorf("%s: the offer is %v, %v", name, offer, err)
		}
		if listing, err := c.List(t.Context(), zone); err != nil || listing.Types[0].Name != "STARDUST1-S" {
			t.Errorf("%s: the cheapest of %d types is not first: %v", name, len(listing.Types), err)
		}
	}
}

func TestTypesComeWithAWarningWhenNoPriceCanBeRead(t *testing.T) {
	cloud, c := start(t)
	cloud.AddFault(core.Fault{Path: "/product-catalog/*", Status: http.StatusNotFound})
	listing, err := c.List(t.Context(), zone)
	must(t, err)
	if len(listing.Warnings) != 1 || !strings.Contains(listing.Warnings[0].Detail, "read the prices of fr-par-1") {
		t.Errorf("the warnings are %v", listing.Warnings)
	}
	if listing.Find("DEV1-M") == nil || listing.Price("DEV1-M") != nil {
		t.Error("want DEV1-M to be listed, with no price")
	}
}

func TestPricesAreConvertedToAnHour(t *testing.T) {
	for price, want := range map[string]string{
		`"EUR", "units": 2, "nanos": 500000000}}, "unit_of_measure": {"unit": "hour", "size": 1}`:  "2.5",
		`"EUR", "units": 0, "nanos": 13125000}}, "unit_of_measure": {"unit": "minute", "size": 1}`: "0.7875",
		`"EUR", "units": 1, "nanos": 0}}, "unit_of_measure": {"unit": "minute", "size": 30}`:       "2",
		`"EUR", "units": 73, "nanos": 0}}, "unit_of_measure": {"unit": "month", "size": 1}`:        "0.1",
		`"EUR", "units": 0, "nanos": 0}}, "unit_of_measure": {"unit": "hour", "size": 1}`:          "<nil>",
		`"USD", "units": 1, "nanos": 0}}, "unit_of_measure": {"unit": "hour", "size": 1}`:          "<nil>",
		`"EUR", "units": 1, "nanos": 0}}, "unit_of_measure": {"unit": "gigabyte_hour", "size": 1}`: "<nil>",
	} {
		cloud, c := start(t)
		cloud.AddFault(core.Fault{Path: "/product-catalog/*", Body: new(`{"total_count": 1, "products": [{"sku": "/a",
			"properties": {"instance": {"offer_id": "DEV1-M"}}, "price": {"retail_price": {"currency_code": ` + price + `}]}`)})
		if offer, err := c.Offer(t.Context(), zone, "DEV1-M"); err != nil || fmt.Sprint(offer.HourlyPrice) != want {
			t.Errorf("%s gave %v, %v; want %s", price, offer.HourlyPrice, err, want)
		}
	}
}

func TestAMissingPriceNeverDecidesTheBestType(t *testing.T) {
	priced := catalog.Offer{HourlyPrice: new(decimal.NewFromInt(1))}
	retiring := catalog.Offer{HourlyPrice: priced.HourlyPrice, EndOfService: true}
	for _, c := range []struct {
		types        []catalog.Type
		prefer, want string
	}{
		{types: []catalog.Type{{Name: "B", Offer: priced}, {Name: "A"}}, want: "B"},
		{types: []catalog.Type{{Name: "A"}, {Name: "B"}}, want: ""},
		{types: []catalog.Type{{Name: "A"}, {Name: "B"}}, prefer: "b", want: "B"},
		{types: []catalog.Type{{Name: "A"}}, want: "A"},
		{types: []catalog.Type{{Name: "OLD", Offer: retiring}, {Name: "NEW", Offer: priced}}, want: "NEW"},
	} {
		best, ok := catalog.Best(c.types, c.prefer)
		if ok != (c.want != "") || ok && best.Name != c.want {
			t.Errorf("the best of %v is %s, %t; want %q", names(c.types), best.Name, ok, c.want)
		}
	}
}
