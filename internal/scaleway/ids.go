package scaleway

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/scaleway/scaleway-sdk-go/scw"
)

// Regions and zones are checked for shape only, so that new ones need no release. The shapes are the SDK's.
var (
	uuidPattern   = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)
	regionPattern = regexp.MustCompile(`^[a-z]{2}-[a-z]{3,7}$`)
	zonePattern   = regexp.MustCompile(`^[a-z]{2}-[a-z]{3,7}-[0-9]{1,2}$`)
)

// ID is an object's UUID with the region or zone that was written before it, if any.
type ID struct {
	Locality string
	UUID     string
}

// ParseID reads "uuid", "region/uuid" or "zone/uuid".
func ParseID(text string) (ID, error) {
	locality, uuid, located := strings.Cut(text, "/")
	if !located {
		locality, uuid = "", text
	}
	if !IsUUID(uuid) || located && !regionPattern.MatchString(locality) && !zonePattern.MatchString(locality) {
		return ID{}, fmt.Errorf("%q is not an ID; write a UUID, alone or after its region or zone, like fr-par/11111111-1111-4111-8111-111111111111", text)
	}
	return ID{Locality: locality, UUID: strings.ToLower(uuid)}, nil
}

func (id ID) String() string {
	if id.Locality == "" {
		return id.UUID
	}
	return id.Locality + "/" + id.UUID
}

// Region is the region that the ID names, itself or through its zone; else empty.
func (id ID) Region() scw.Region { return RegionOf(scw.Zone(id.Locality)) }

// Zone is the zone that the ID names; else empty.
func (id ID) Zone() scw.Zone {
	if zonePattern.MatchString(id.Locality) {
		return scw.Zone(id.Locality)
	}
	return ""
}

// UUID gives the bare form of a valid ID, and "" for anything else.
func UUID(text string) string {
	id, _ := ParseID(text)
	return id.UUID
}

// SameID reports whether two spellings name one object.
func SameID(a, b string) bool {
	first, errFirst := ParseID(a)
	second, errSecond := ParseID(b)
	if errFirst != nil || errSecond != nil {
		return a == b
	}
	return first.UUID == second.UUID && (first.Locality == "" || second.Locality == "" || first.Region() == second.Region())
}

// IsUUID reports a bare UUID.
func IsUUID(text string) bool { return uuidPattern.MatchString(text) }

// CheckRegion explains a malformed region.
func CheckRegion(text string) error {
	if !regionPattern.MatchString(text) {
		return fmt.Errorf("%q is not a region; write one like fr-par, nl-ams or pl-waw", text)
	}
	return nil
}

// CheckZone explains a malformed zone.
func CheckZone(text string) error {
	if !zonePattern.MatchString(text) {
		return fmt.Errorf("%q is not a zone; write one like fr-par-1 or nl-ams-2", text)
	}
	return nil
}

// RegionOf gives a zone's region.
func RegionOf(zone scw.Zone) scw.Region {
	if zonePattern.MatchString(string(zone)) {
		return scw.Region(zone[:strings.LastIndex(string(zone), "-")])
	}
	return scw.Region(zone)
}

// InstanceType spells a node type as the Instance API does: DEV1-M.
func InstanceType(name string) string {
	return strings.ToUpper(strings.ReplaceAll(name, "_", "-"))
}

// SameType reports whether two spellings name one node type.
func SameType(a, b string) bool { return InstanceType(a) == InstanceType(b) }
