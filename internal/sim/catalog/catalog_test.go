package catalog_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/replay"
)

// listing keeps each field as it was printed, so that 0.0561 cannot pass for 0.056099998.
type listing struct {
	Servers map[string]map[string]json.RawMessage `json:"servers"`
}

func readAll(t *testing.T, s *sim.Sim, path string) (all listing, pages int) {
	t.Helper()
	for total := 1; len(all.Servers) < total && pages < 10; pages++ {
		r := httptest.NewRequestWithContext(t.Context(), "GET", fmt.Sprint(path, "?page=", pages+1), nil)
		r.Header.Set("X-Auth-Token", sim.SecretKey)
		w := httptest.NewRecorder()
		s.ServeHTTP(w, r)
		var err error
		total, err = strconv.Atoi(w.Header().Get("X-Total-Count"))
		if err := errors.Join(err, json.Unmarshal(w.Body.Bytes(), &all)); err != nil {
			t.Fatal(err)
		}
	}
	return all, pages
}

func TestRecordings(t *testing.T) {
	s := sim.New(sim.Options{Frozen: true, Modes: core.Modes{ServerTypePrice: core.PriceListed}})
	for name, wantPages := range map[string]int{"server-types-fr-par-1": 3, "server-types-fr-par-3": 1, "server-availability-fr-par-1": 3} {
		e := replay.Load(t, "scaleway/catalog/"+name+".jsonl")[0]
		var want listing
		if err := json.Unmarshal(e.Response, &want); err != nil {
			t.Fatal(err)
		}
		got, pages := readAll(t, s, e.Path)
		if diff := cmp.Diff(want, got); diff != "" || pages != wantPages {
			t.Errorf("%s came in %d pages:\n%s", name, pages, diff)
		}
	}
	for _, name := range []string{"volume-types-fr-par-1", "api-metadata"} {
		replay.Run(t, s, replay.Load(t, "scaleway/catalog/"+name+".jsonl"), replay.Options{})
	}
}

func TestControlsChangeOneZone(t *testing.T) {
	s := sim.New(sim.Options{Modes: core.Modes{ServerTypePrice: core.PriceListed}})
	const zone = "nl-ams-1"
	if err := errors.Join(
		s.Catalog.SetPrice(zone, "pro2_xxs", "0.1"), s.Catalog.Withdraw(zone, "DEV1-M"), s.Catalog.SetEndOfService(zone, "DEV1-L", true),
		s.Catalog.SetStock(zone, "PRO2-XXS", 0), s.Catalog.SetAvailability(zone, "DEV1-L", catalog.Scarce),
	); err != nil {
		t.Fatal(err)
	}
	describe := func(zone string) string {
		types, _ := readAll(t, s, "/instance/v1/zones/"+zone+"/products/servers")
		stock, _ := readAll(t, s, "/instance/v1/zones/"+zone+"/products/servers/availability")
		return fmt.Sprintf("%d %s %s %s %s %s", len(types.Servers), types.Servers["PRO2-XXS"]["hourly_price"], types.Servers["PRO2-XXS"]["monthly_price"],
			types.Servers["DEV1-L"]["end_of_service"], stock.Servers["PRO2-XXS"]["availability"], stock.Servers["DEV1-L"]["availability"])
	}
	if got, want := describe(zone), `130 0.1 73 true "shortage" "scarce"`; got != want {
		t.Errorf("changed zone: %s, want %s", got, want)
	}
	if got := describe("fr-par-1"); !strings.HasPrefix(got, "136 0.0561 40.953 false") {
		t.Errorf("other zone: %s", got)
	}
	if s.Catalog.Withdraw(zone, "NOPE") == nil {
		t.Error("withdrew a type that does not exist")
	}
}
