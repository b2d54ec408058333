package core

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// Zones lists Scaleway's zones.
func Zones() []string {
	return []string{
		"fr-par-1", "fr-par-2", "fr-par-3", "nl-ams-1", "nl-ams-2", "nl-ams-3",
		"pl-waw-1", "pl-waw-2", "pl-waw-3", "it-mil-1", "it-mil-2", "it-mil-3",
	}
}

// ZonesOf lists the zones of a region.
func ZonesOf(region string) []string {
	return slices.DeleteFunc(Zones(), func(zone string) bool { return RegionOf(zone) != region })
}

// RegionOf turns fr-par-1 into fr-par.
func RegionOf(zone string) string { return zone[:max(0, strings.LastIndex(zone, "-"))] }

// IsUUID reports whether s is a UUID in its usual form.
func IsUUID(s string) bool { return len(s) == 36 && uuid.Validate(s) == nil }

// NewID returns a UUID drawn from the seed.
func (w *World) NewID() string {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:8], w.Rand.Uint64())
	binary.BigEndian.PutUint64(id[8:], w.Rand.Uint64())
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return id.String()
}

// NewPublicIP returns the next address of 198.18.0.0/15, a range kept for
// testing, so that a simulated address is never a real host's.
func (w *World) NewPublicIP() string {
	w.publicIPs++
	var address [4]byte
	binary.BigEndian.PutUint32(address[:], 198<<24|18<<16|w.publicIPs%(1<<17))
	return netip.AddrFrom4(address).String()
}
