package kapsulepool

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

var poolType = types.ObjectType{AttrTypes: map[string]attr.Type{
	"zone": types.StringType, "id": types.StringType, "name": types.StringType, "node_type": types.StringType,
}}

// zones returns what `zones` or `zone` says, in alphabetical order. It is empty if neither is set and known.
func (m *model) zones() []scw.Zone {
	if zone := m.Zone.ValueString(); zone != "" {
		return []scw.Zone{scw.Zone(zone)}
	}
	return scaleway.Zones(values.Strings(m.Zones))
}

// zonesOr is zones for a pool that may leave them to a default.
func (m *model) zonesOr(fallback scw.Zone) []scw.Zone {
	if zones := m.zones(); len(zones) > 0 {
		return zones
	}
	return []scw.Zone{fallback}
}

// fallbacks returns the entries of fallback_node_types. A list that is not known yet counts as one unknown entry.
func (m *model) fallbacks() []types.String {
	if m.Fallbacks.IsUnknown() {
		return []types.String{types.StringUnknown()}
	}
	var all []types.String
	for _, element := range m.Fallbacks.Elements() {
		text, _ := element.(types.String)
		all = append(all, text)
	}
	return all
}

// nodeTypes returns the first choice and then the fallbacks.
func (m *model) nodeTypes() []types.String {
	return append([]types.String{m.NodeType}, m.fallbacks()...)
}

func (m *model) fallbackNames() (names []string) {
	for _, fallback := range m.fallbacks() {
		if fallback.ValueString() != "" {
			names = append(names, fallback.ValueString())
		}
	}
	return names
}

// poolIDs returns the UUIDs in `pools`.
func (m *model) poolIDs() (ids []string) {
	for _, element := range m.Pools.Elements() {
		pool, _ := element.(types.Object)
		ids = append(ids, scaleway.UUID(values.Field[types.String](pool, "id").ValueString()))
	}
	return ids
}

func poolsValue(standing kapsule.Owned) types.List {
	var elements []attr.Value
	for _, pool := range standing {
		elements = append(elements, types.ObjectValueMust(poolType.AttrTypes, map[string]attr.Value{
			"zone": types.StringValue(string(pool.Zone)), "id": idOf(pool),
			"name": types.StringValue(pool.PoolName), "node_type": types.StringValue(scaleway.InstanceType(pool.NodeType)),
		}))
	}
	return types.ListValueMust(poolType, elements)
}

func idOf(pool *kapsule.Pool) types.String {
	return types.StringValue(scaleway.ID{Locality: string(pool.Cluster.Region), UUID: pool.ID}.String())
}

// refreshZones keeps the zones in state, which say where the pools should be. Only an import takes them from the cloud.
func (m *model) refreshZones(owned kapsule.Owned) {
	if zones := owned.Standing().Zones(); m.Imported() && len(zones) > 1 {
		var names []string
		for _, zone := range zones {
			names = append(names, string(zone))
		}
		m.Zones = values.KeepSet(m.Zones, names)
	}
	if m.Zones.IsNull() {
		m.Zone = values.KeepComputed(m.Zone, string(owned[0].Zone), values.Exact)
	}
}

// refreshNodeType does not take a fallback type for drift.
func (m *model) refreshNodeType(owned kapsule.Owned) {
	if !scaleway.SameType(m.NodeType.ValueString(), owned[0].NodeType) {
		m.NodeType = values.KeepString(m.NodeType, owned[0].FirstChoice(), scaleway.SameType)
	}
	var inUse []string
	for _, pool := range owned.Standing() {
		if name := scaleway.InstanceType(pool.NodeType); pool.FallbackFor != "" && !slices.Contains(inUse, name) {
			inUse = append(inUse, name)
		}
	}
	if m.Imported() && len(inUse) > 0 {
		m.Fallbacks = values.List(inUse)
	}
}

// workInZones lists what the totals in state cannot show.
func (m *model) workInZones(owned kapsule.Owned) (work []string) {
	zones := m.zones()
	if len(zones) < 2 || owned.Rolling() {
		return nil
	}
	for _, zone := range zones {
		if !slices.Contains(owned.Zones(), zone) {
			work = append(work, fmt.Sprintf("create the pool in %s", zone))
		}
	}
	if _, even := owned.Scale(m.SizeRule(), zones); !even {
		work = append(work, "give each zone its share of min_size and max_size")
	}
	return work
}

// checkZones finds what cannot work in the configured zones.
func (m *model) checkZones(ctx context.Context) (problems []problem.Problem) {
	refuse := func(wrong bool, attribute, summary, format string, args ...any) {
		if wrong {
			problems = append(problems, problem.Errorf(attribute, summary, format, args...))
		}
	}
	refuse(!m.Zones.IsNull() && !m.Zones.IsUnknown() && !m.Zone.IsNull() && !m.Zone.IsUnknown(), "zones", "Both zone and zones are set", "They are two ways to say the same. Remove zone.")
	count := len(values.Strings(m.Zones))
	if count < 2 || !values.Known(ctx, m.Zones) {
		return problems
	}
	ceiling := m.SizeRule().Max
	refuse(m.Autoscaling.ValueBool() && ceiling != nil && *ceiling < count, "max_size", "max_size is below the number of zones",
		"max_size is split over the %d zones, so some could never have a node. Set it to at least %[1]d, or list fewer zones.", count)
	for attribute, id := range map[string]types.String{"placement_group_id": m.PlacementGroupID, "security_group_id": m.SecurityGroupID} {
		refuse(id.ValueString() != "", attribute, "A pool in several zones cannot have a "+attribute,
			"That group exists in one zone only. Remove %s, or write one resource for each zone.", attribute)
	}
	refuse(catalog.IsExternal(m.NodeType.ValueString()), "zones", "An external pool has no zones to spread over", "Scaleway does not run its nodes. Use zone.")
	return problems
}

func (m *model) checkFallbacks() []problem.Problem {
	earlier := []string{m.NodeType.ValueString()}
	for _, name := range m.fallbackNames() {
		switch {
		case catalog.IsExternal(name) || catalog.IsExternal(earlier[0]):
			return []problem.Problem{problem.Errorf("fallback_node_types", "An external pool has no fallback",
				"Scaleway does not supply the nodes of the type external. Use only its own types, or remove fallback_node_types.")}
		case slices.ContainsFunc(earlier, func(other string) bool { return scaleway.SameType(name, other) }):
			return []problem.Problem{problem.Errorf("fallback_node_types", "Repeated node type",
				"%q is already node_type or an earlier fallback. Remove it from the list.", name)}
		}
		earlier = append(earlier, name)
	}
	return nil
}
