package scaleway

import (
	"testing"

	"github.com/scaleway/scaleway-sdk-go/scw"
)

func TestAnIDMustBeInTheResourcesPlace(t *testing.T) {
	const uuid = "11111111-1111-4111-8111-111111111111"
	for _, c := range []struct {
		id               string
		zone             scw.Zone
		inZone, inRegion bool
	}{
		{uuid, "fr-par-1", true, true},
		{"fr-par/" + uuid, "fr-par-1", true, true},
		{"fr-par-1/" + uuid, "fr-par-1", true, true},
		{"fr-par-2/" + uuid, "fr-par-1", false, true},
		{"nl-ams/" + uuid, "fr-par-1", false, false},
		{"nl-ams-1/" + uuid, "fr-par-1", false, false},
		{"nl-ams-1/" + uuid, "", true, true},
		{"ubuntu_noble", "fr-par-1", true, true},
		{"", "fr-par-1", true, true},
	} {
		if got := CheckInZone("id", c.id, c.zone); (got == nil) != c.inZone {
			t.Errorf("CheckInZone(%q, %q) = %v", c.id, c.zone, got)
		}
		if got := CheckInRegion("id", c.id, c.zone); (got == nil) != c.inRegion {
			t.Errorf("CheckInRegion(%q, %q) = %v", c.id, c.zone, got)
		}
	}
}
