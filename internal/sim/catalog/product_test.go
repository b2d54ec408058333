package catalog_test

import (
	"encoding/json"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"
	products "github.com/scaleway/scaleway-sdk-go/api/product_catalog/v2alpha1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/replay"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/scwtest"
)

const productsPath = "/product-catalog/v2alpha1/public-catalog/products"

func listProducts(c scwtest.Client, zone scw.Zone, names ...string) []*products.PublicCatalogProduct {
	c.T.Helper()
	request := &products.PublicCatalogAPIListPublicCatalogProductsRequest{Zone: &zone, APIIDs: names}
	list, err := products.NewPublicCatalogAPI(c.SDK()).ListPublicCatalogProducts(request, scw.WithAllPages())
	c.NoError(err)
	return list.Products
}

func TestProductRecording(t *testing.T) {
	c := scwtest.New(t)
	e := replay.Load(t, "scaleway/catalog/product-catalog-instance-fr-par-1.jsonl")[0]
	// These two prices differ from the server types', which were recorded seven weeks later.
	c.NoError(c.Catalog.SetPrice("fr-par-1", "STANDARD2-A32C-128G", "1.0078"))
	c.NoError(c.Catalog.SetPrice("fr-par-1", "DEV1-XL", "0.065075999"))
	var recorded, simulated products.ListPublicCatalogProductsResponse
	c.NoError(json.Unmarshal(e.Response, &recorded))
	c.NoError(json.Unmarshal([]byte(c.Get(e.Path+"&page_size=200").Text), &simulated))
	// The recording's status filter leaves out the types at their end of service, and 29 sizes came later.
	c.Equal(simulated.TotalCount-recorded.TotalCount, "29")

	leftOut := cmp.Options{
		cmpopts.IgnoreFields(products.PublicCatalogProduct{}, "EnvironmentalImpactEstimation"),
		cmpopts.IgnoreFields(products.PublicCatalogProductPropertiesHardwareCPU{}, "Description", "Type"),
		cmpopts.IgnoreFields(products.PublicCatalogProductPropertiesHardwareRAM{}, "Description", "EccType"),
		cmpopts.IgnoreFields(products.PublicCatalogProductPropertiesHardwareStorage{}, "Description"),
		cmpopts.IgnoreFields(products.PublicCatalogProductPropertiesHardwareNetwork{}, "Description"),
	}
	for _, want := range recorded.Products {
		i := slices.IndexFunc(simulated.Products, func(p *products.PublicCatalogProduct) bool { return p.Sku == want.Sku })
		if i < 0 {
			t.Fatalf("the catalog lacks %s", want.Sku)
		}
		if diff := cmp.Diff(want, simulated.Products[i], leftOut); diff != "" {
			t.Errorf("%s:\n%s", want.Sku, diff)
		}
	}
}

func TestServerTypePriceModes(t *testing.T) {
	for mode, want := range map[string]string{"zero": "[0,0]", "null": "[null,null]", "listed": "[0.0561,40.953]"} {
		c := scwtest.New(t, "server_type_price="+mode)
		list, err := instance.NewAPI(c.SDK()).ListServersTypes(&instance.ListServersTypesRequest{}, scw.WithAllPages())
		c.NoError(err)
		machine := list.Servers["PRO2-XXS"]
		prices, err := json.Marshal([]*float32{machine.HourlyPrice, machine.MonthlyPrice}) //nolint:staticcheck // The mode is about them.
		c.NoError(err)
		c.Equal(string(prices), want)
		c.Equal(listProducts(c, scw.ZoneFrPar1, "PRO2-XXS")[0].Price.RetailPrice.Nanos, "56100000")
	}
}

func TestProductsNeedNoKey(t *testing.T) {
	c, w := scwtest.New(t), httptest.NewRecorder()
	c.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), "GET", productsPath, nil))
	c.Equal(w.Code, "200")
}

func TestProductFilters(t *testing.T) {
	c := scwtest.New(t)
	for query, zones := range map[string]string{
		"api_ids=L4-1-24G":                                  "[fr-par-1 fr-par-2 pl-waw-2]",
		"api_ids=L4-1-24G&region=fr-par":                    "[fr-par-1 fr-par-2]",
		"api_ids=H100-1-80G&api_ids=RENDER-S&zone=fr-par-2": "[fr-par-2 fr-par-2]",
		"api_ids=DEV1-M&region=it-mil":                      "[it-mil-1 it-mil-2 it-mil-3]",
		"status=retired":                                    "[fr-par-1]",
		"product_types=load_balancer":                       "[]",
		"global=true":                                       "[]",
	} {
		c.Get(productsPath+"?"+query).Is("products.*.locality.zone", zones)
	}
	for _, query := range []string{"zone=fr-par-9", "region=fr", "zone=fr-par-1&region=fr-par", "page=0"} {
		c.Call(400, "GET", productsPath+"?"+query, "")
	}
}

func TestCatalogPageSizeModes(t *testing.T) {
	const large = productsPath + "?zone=fr-par-1&product_types=instance&page_size=1000"
	for mode, want := range map[string]string{"catalog_page_size=any": "137", "catalog_page_size=cap": "100", "small_pages=on": "7"} {
		c := scwtest.New(t, mode)
		c.Equal(strings.Count(c.Get(large).Is("total_count", "137").Text, `"sku"`), want)
		c.Equal(len(listProducts(c, scw.ZoneFrPar1)), "141") // with the volumes and the address
	}
	c := scwtest.New(t, "catalog_page_size=refuse")
	c.Call(400, "GET", large, "").Is("type", "invalid_arguments")
	c.Get(productsPath + "?page_size=100")
}

func TestControlsShowInProducts(t *testing.T) {
	c := scwtest.New(t)
	const control = "/_sim/catalog/fr-par-2/H100-1-80G"
	read := func() scwtest.Answer { return c.Get(productsPath + "?zone=fr-par-2&api_ids=H100-1-80G") }
	c.Call(204, "PATCH", control, `{"hourly_price":90,"replacements":["L40S-1-48G"],"end_of_service":true}`)
	read().Is("products.0.price.retail_price", "map[currency_code:EUR nanos:500000000 units:1]").
		Is("products.0.unit_of_measure.unit", "minute").
		Is("products.0.properties.instance.recommended_replacement_offer_ids", "[L40S-1-48G]").
		Is("products.0.status", "end_of_sale")
	c.Call(204, "PATCH", control, `{"withdrawn":true}`)
	read().Is("products.0.status", "retired")
	c.Call(204, "PATCH", control, `{"unpriced":true}`)
	read().Is("total_count", "0")
}

func TestARetiredProductHasASuccessorAndNoHardware(t *testing.T) {
	c := scwtest.New(t)
	retired := listProducts(c, scw.ZoneFrPar1, "ENT1-S")[0]
	c.Equal(retired.Properties.Instance.RecommendedReplacementOfferIDs, "[POP2-8C-32G]")
	c.Equal(retired.Properties.Hardware == nil, "true")
}

func TestEveryZoneOfTheSDKHasTypesAndImages(t *testing.T) {
	c := scwtest.New(t)
	for _, zone := range scw.AllZones {
		c.Equal(len(listProducts(c, zone, "POP2-2C-8G")), "1")
		c.Get("/instance/v1/zones/" + zone.String() + "/products/servers")
		c.Get("/marketplace/v2/local-images?image_label=ubuntu_resolute&zone="+zone.String()).Is("total_count", "3")
	}
	c.Get("/lb/v1/zones/it-mil-2/lbs")
}

func TestAKeyThatCannotReadServerTypesStillSeesProducts(t *testing.T) {
	c := scwtest.New(t, "read_server_types=refuse")
	c.Call(403, "GET", scwtest.Instance+"/products/servers", "").Is("type", "permissions_denied")
	c.Call(403, "GET", scwtest.Instance+"/products/servers/availability", "")
	c.Equal(len(listProducts(c, scw.ZoneFrPar1, "DEV1-M")), "1")
}
