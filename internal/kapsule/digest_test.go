package kapsule

import (
	"testing"

	"github.com/scaleway/scaleway-sdk-go/scw"
)

// Pools in the cloud bear these values, so they must not change.
func TestStoredDigestsKeepTheirValues(t *testing.T) {
	zones := []scw.Zone{scw.ZoneFrPar1, scw.ZoneFrPar2}
	plain := Machine{Name: "web", NodeType: "DEV1-M"}
	full := Machine{
		Zone: scw.ZoneFrPar2, Name: "web", NodeType: "PRO2-S", ContainerRuntime: "containerd", PlacementGroupID: "group", PublicIPDisabled: true,
		RootVolumeType: "sbs_5k", RootVolumeGB: 40, PrivateNetworkID: "network", Inputs: "inputs", Minor: "1.34", FallbackFor: "PRO2-XS", Generation: "a-b",
	}
	for name, c := range map[string]struct{ got, want string }{
		"zones":                             {zonesDigest(zones), "f9de832b210416d2"},
		"the generation of a plain machine": {Spec{Zones: zones, Machine: plain}.generation(), "fec686b1658e16a7-f9de832b210416d2"},
		"the generation of a full one":      {Spec{Zones: zones, Machine: full}.generation(), "51296b668f5aba20-f9de832b210416d2"},
		"a name with no predecessor":        {successorName(plain, ""), "web-b9eef1601a"},
		"a successor's name":                {successorName(full, "predecessor"), "web-69015749f0"},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %q, want %q", name, c.got, c.want)
		}
	}
}
