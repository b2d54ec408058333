package scaleway

import (
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// CheckInZone explains the ID of a zonal object that is written with another zone or region. zone is empty while unknown.
func CheckInZone(attribute, text string, zone scw.Zone) []problem.Problem {
	if id, _ := ParseID(text); zone != "" && id.Zone() != "" && id.Zone() != zone {
		return wrongPlace(attribute, id, "zone", string(zone))
	}
	return CheckInRegion(attribute, text, zone)
}

// CheckInRegion is CheckInZone for a regional object, whose ID may name any zone of the region.
func CheckInRegion(attribute, text string, zone scw.Zone) []problem.Problem {
	if id, _ := ParseID(text); zone != "" && id.Region() != "" && id.Region() != RegionOf(zone) {
		return wrongPlace(attribute, id, "region", string(RegionOf(zone)))
	}
	return nil
}

func wrongPlace(attribute string, id ID, kind, place string) []problem.Problem {
	return []problem.Problem{problem.Errorf(attribute, "Wrong place for "+attribute,
		"%s is in %s, and this resource is in %s. Name an object of that %s, or set zone.", id.UUID, id.Locality, place, kind)}
}
