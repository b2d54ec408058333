package kapsule

import (
	"slices"
	"strconv"
	"strings"

	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Spec is a configured pool.
type Spec struct {
	// Zones are in alphabetical order. ZonesChanged is set if they are not those of the last apply.
	Zones        []scw.Zone
	ZonesChanged bool
	Machine
	// Fallbacks are the types to try, in order, where NodeType cannot be had.
	Fallbacks []string
	UserData  map[string]string
	// contentInputs is set with write-only user data. It is what Inputs would be if the content counted.
	contentInputs string
	Settings
	// Version is empty when the pool may have any.
	Version string
	// UndoesUpgrade is set if an unfinished upgrade is to return to the pools that still have Minor.
	UndoesUpgrade bool
	Size          scaling.Size
	scaling.Intent
	// Wait is whether a create or a resize waits for its nodes.
	Wait bool
}

// WithUserDataVersion lets a version stand for write-only user data, whose content may differ from run to run.
// Nodes with equal content stay too, so that moving it to the write-only argument replaces nothing.
func (s Spec) WithUserDataVersion(version int) Spec {
	s.contentInputs, s.Inputs = s.Inputs, ownership.Digest(nil, s.Policy.Triggers, map[string]string{"version": strconv.Itoa(version)})
	return s
}

// Accepts reports whether nodes of a machine may stay.
func (s Spec) Accepts(m Machine) bool {
	return slices.Contains(s.Zones, m.Zone) && s.acceptsInAnyZone(m)
}

// acceptsInAnyZone takes a fallback type only where it stands in for the configured one, so that a new node_type is always tried.
func (s Spec) acceptsInAnyZone(m Machine) bool {
	want := s.Machine
	if scaleway.SameType(m.FallbackFor, s.NodeType) && containsType(s.Fallbacks, m.NodeType) {
		want.NodeType = m.NodeType
	}
	if m.Inputs == s.contentInputs && len(s.UserData) > 0 {
		want.Inputs = m.Inputs
	}
	return m.Satisfies(want) && (!s.UndoesUpgrade || m.Minor == s.Minor)
}

func containsType(types []string, wanted string) bool {
	return slices.ContainsFunc(types, func(name string) bool { return scaleway.SameType(name, wanted) })
}

// current tells the pools that stay from the outdated ones, when asked about each in order. Of several alike in a zone, the first stays.
func (s Spec) current() func(Machine) bool {
	taken := map[scw.Zone][]string{}
	return func(m Machine) bool {
		if !s.Accepts(m) || containsType(taken[m.Zone], m.NodeType) {
			return false
		}
		taken[m.Zone] = append(taken[m.Zone], m.NodeType)
		return true
	}
}

func (s Spec) goal() scaling.Goal {
	goal := scaling.Goal{Size: s.Size, Intent: s.Intent, Spread: scaling.Spread{Changed: s.ZonesChanged}, HealsItself: true}
	for _, zone := range s.Zones {
		goal.Spread.Zones = append(goal.Spread.Zones, string(zone))
	}
	return goal
}

// generation returns the mark of the pools that the spec makes: "<digest of the machine>-<digest of the zones>", or nothing in one zone.
func (s Spec) generation() string {
	if len(s.Zones) == 1 {
		return ""
	}
	return ownership.Digest(map[string]string{"machine": s.spelled()}) + "-" + zonesDigest(s.Zones)
}

func zonesDigest(zones []scw.Zone) string {
	names := make([]string, len(zones))
	for i, zone := range zones {
		names[i] = string(zone)
	}
	return ownership.Digest(map[string]string{"zones": "[" + strings.Join(names, " ") + "]"})
}

// spelled is the text from which generations and the names of successors are made, so it is a stored format.
// A new field may only be added where it is set.
func (m Machine) spelled() string {
	fields := []string{
		string(m.Zone), m.Name, m.NodeType, m.ContainerRuntime, m.PlacementGroupID, strconv.FormatBool(m.PublicIPDisabled),
		m.RootVolumeType, strconv.FormatInt(m.RootVolumeGB, 10), m.PrivateNetworkID, m.Inputs, m.Minor, m.FallbackFor, m.Generation,
	}
	return "{" + strings.Join(fields, " ") + "}"
}

// madeFor reports whether a pool was made while these zones were configured.
func (m Machine) madeFor(zones []scw.Zone) bool {
	if len(zones) == 1 {
		return m.Generation == ""
	}
	return strings.HasSuffix(m.Generation, zonesDigest(zones))
}
