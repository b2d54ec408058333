package exoscale

import (
	"context"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	v3 "github.com/exoscale/egoscale/v3"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/replay"
)

// sdkValues returns the values of one of the SDK's enumerations. They are
// read from its source, so that an upgrade of the SDK brings its new ones here.
func sdkValues(t *testing.T, typeName string) []string {
	t.Helper()
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/exoscale/egoscale/v3").Output()
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schemas.go"))
	if err != nil {
		t.Fatal(err)
	}
	var values []string
	for _, match := range regexp.MustCompile(` `+typeName+` = "([^"]+)"`).FindAllSubmatch(source, -1) {
		values = append(values, string(match[1]))
	}
	if len(values) == 0 {
		t.Fatalf("the SDK has no values of %s", typeName)
	}
	return values
}

func recorded[T any](t *testing.T, path string) (answer T) {
	t.Helper()
	for _, exchange := range replay.Load(t, "exoscale/catalogue.jsonl") {
		if exchange.Path == path && json.Unmarshal(exchange.Response, &answer) == nil {
			return answer
		}
	}
	t.Fatalf("the recording has no usable answer for %s", path)
	return answer
}

func expectZoneAccepted(t *testing.T, zone string) {
	t.Helper()
	const id = "aaaaaaaa-0000-4000-8000-000000000001"
	if err := CheckZone(zone); err != nil {
		t.Errorf("%s: %v", zone, err)
	}
	if ref, err := ParseImportID(id+"/"+id+"@"+zone, true); ref.Zone != zone {
		t.Errorf("an import ID in %s: %v", zone, err)
	}
	if settings, err := resolve(t, Settings{Key: "EXOa", Secret: "s", Zone: zone}, nil, ""); settings.Zone != zone {
		t.Errorf("a provider in %s: %v", zone, err)
	}
}

// expectTypesAccepted checks each type, in each of its zones, against a catalog of those types.
func expectTypesAccepted(t *testing.T, listed []v3.InstanceType) {
	t.Helper()
	var types []Type
	for i := range listed {
		types = append(types, typeFrom(&listed[i]))
	}
	if len(types) == 0 {
		t.Fatal("there are no types to check")
	}
	c := &Client{types: cloudapi.NewShared(func(context.Context, string) ([]Type, error) { return types, nil })}
	for _, each := range types {
		for _, zone := range each.Zones {
			problems := c.CheckMachine(t.Context(), zone, Machine{Type: TypeName(strings.ToUpper(each.Name()))}, Machine{})
			if len(problems) > 0 {
				t.Errorf("%s in %s: %v", each.Name(), zone, problems)
			}
		}
	}
}

func TestEveryRecordedZoneAndTypeIsAccepted(t *testing.T) {
	zones := recorded[v3.ListZonesResponse](t, "/v2/zone").Zones
	if len(zones) == 0 {
		t.Fatal("the recording has no zones")
	}
	for _, zone := range zones {
		expectZoneAccepted(t, string(zone.Name))
	}
	expectTypesAccepted(t, recorded[v3.ListInstanceTypesResponse](t, "/v2/instance-type").InstanceTypes)
}

func TestEveryZoneAndTypeOfTheSDKIsAccepted(t *testing.T) {
	for _, zone := range sdkValues(t, "ZoneName") {
		expectZoneAccepted(t, zone)
		if got, want := (Settings{}).URL(zone), string(v3.ZoneEndpoints[v3.ZoneName(zone)]); got != want {
			t.Errorf("%s is at %s, want %s", zone, got, want)
		}
	}
	var types []v3.InstanceType
	sizes := sdkValues(t, "InstanceTypeSize")
	for _, family := range sdkValues(t, "InstanceTypeFamily") {
		for _, size := range sizes {
			types = append(types, v3.InstanceType{
				Family: v3.InstanceTypeFamily(family), Size: v3.InstanceTypeSize(size), Zones: []v3.ZoneName{DefaultZone},
			})
		}
	}
	expectTypesAccepted(t, types)
	for _, effect := range sdkValues(t, "SKSNodepoolTaintEffect") {
		if err := CheckTaint(strings.Repeat("a", 255) + ":" + effect); err != nil {
			t.Error(err)
		}
	}
}

// A state that the SDK gains fails these tests until someone decides what it means.
func TestEveryStateOfTheSDKHasAMeaning(t *testing.T) {
	instanceStates := map[string]scaling.State{
		"running": scaling.Ready, "migrating": scaling.Ready, "error": scaling.Failed,
		"destroying": scaling.Leaving, "destroyed": scaling.Leaving, "expunging": scaling.Leaving,
		"starting": scaling.Pending, "stopping": scaling.Pending, "stopped": scaling.Pending,
		"rebooting": scaling.Pending, "resetting": scaling.Pending, "a-future-state": scaling.Pending,
	}
	for _, state := range append(sdkValues(t, "InstanceState"), "a-future-state") {
		want, decided := instanceStates[state]
		if got := (Instance{State: state}).state(); got != want || !decided {
			t.Errorf("an instance in the state %s counts as %v", state, got)
		}
	}
	type meaning struct{ busy, deleting bool }
	idle, busy, deleting := meaning{}, meaning{busy: true}, meaning{busy: true, deleting: true}
	poolStates := map[string]meaning{
		"running": idle, "error": idle, "degraded": idle, "suspended": idle, "destroying": deleting, "deleting": deleting,
		"creating": busy, "scaling": busy, "scaling-up": busy, "scaling-down": busy, "updating": busy, "renewing-token": busy,
	}
	for _, state := range append(sdkValues(t, "InstancePoolState"), sdkValues(t, "SKSNodepoolState")...) {
		pool := &Pool{State: state, document: poolDocument{State: state}}
		want, decided := poolStates[state]
		if got := (meaning{pool.busy(), pool.Deleting()}); got != want || !decided {
			t.Errorf("a pool in the state %s counts as %+v", state, got)
		}
	}
}

func TestEveryRecordedOperationStateIsUnderstood(t *testing.T) {
	for _, exchange := range replay.Load(t, "exoscale/operations.jsonl") {
		var op v3.Operation
		if err := json.Unmarshal(exchange.Response, &op); err != nil {
			t.Fatal(err)
		}
		understood := op.State == v3.OperationStatePending || op.State == v3.OperationStateSuccess
		if CheckID(string(op.ID)) != nil || !understood {
			t.Errorf("line %d: operation %s in the state %s", exchange.Line, op.ID, op.State)
		}
	}
}

// This only parses URLs, and sends nothing.
func FuzzAZoneNeverLeadsOutOfExoscale(f *testing.F) {
	for _, zone := range []string{"ch-dk-2", "x.example/", "x.example#", "x.example?", "a@x.example:1/", `x.example\`, "ch-dk-2\n", ""} {
		f.Add(zone)
	}
	f.Fuzz(func(t *testing.T, zone string) {
		parsed, err := url.Parse(Settings{}.URL(zone))
		if err == nil && !strings.HasSuffix(parsed.Host, ".exoscale.com") {
			t.Errorf("%q leads to %s", zone, parsed.Host)
		}
		if CheckZone(zone) == nil && (err != nil || strings.Count(parsed.Host, ".") != 2) {
			t.Errorf("%q is accepted, but is not one part of a host name", zone)
		}
	})
}
