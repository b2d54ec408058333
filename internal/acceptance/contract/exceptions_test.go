package contract_test

import (
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

// trait is something that every kind of pool has, unless it is listed in exceptions.
type trait int

const (
	prefersTheProvidersAccess trait = iota
	listsMembers
	autoscalesFromZero
	growsFromATemplate
	hasBoundsInTheCloud
	hasMinAvailable
	tellsFailedFromStopped
	isInOneZone
)

// exceptions is the only place where a kind may be excused from a scenario, or from a part of one.
var exceptions = []struct {
	trait trait
	kinds []*poolkind.Kind
	why   string
}{
	{
		prefersTheProvidersAccess, []*poolkind.Kind{poolkind.Kapsule, poolkind.ThreeZones},
		"Kapsule takes the provider's access only if that leads to its own cluster, so it cannot be given the wrong one that way.",
	},
	{
		listsMembers, []*poolkind.Kind{poolkind.Kapsule, poolkind.ThreeZones},
		"Listing a Kapsule pool's nodes costs a request for each pool, so a data source does it and the resource does not.",
	},
	{
		autoscalesFromZero, []*poolkind.Kind{poolkind.SKS, poolkind.InstancePool},
		"Exoscale's autoscaler cannot see an empty pool, so an autoscaled one needs a floor of at least 1.",
	},
	{
		growsFromATemplate, []*poolkind.Kind{poolkind.Kops},
		"A kops group is only a set of tagged servers, so whatever adds a server also chooses its machine.",
	},
	{
		hasBoundsInTheCloud, []*poolkind.Kind{poolkind.Kops, poolkind.SKS, poolkind.InstancePool},
		"Only Kapsule stores bounds and runs an autoscaler within them. The other kinds publish theirs in state.",
	},
	{
		hasMinAvailable, []*poolkind.Kind{poolkind.Kapsule, poolkind.ThreeZones, poolkind.Kops, poolkind.SKS},
		"Only an Exoscale instance pool has a min_available setting.",
	},
	{
		tellsFailedFromStopped, []*poolkind.Kind{poolkind.Kops},
		"A server that failed to boot looks like one that a person stopped, so it is started again and never dropped.",
	},
	{
		isInOneZone, []*poolkind.Kind{poolkind.ThreeZones},
		"A pool in several zones needs a ceiling of one node for each, and its rollout surges and changes the machine in one zone at a time.",
	},
}

// exceptionTo returns the reason why a kind lacks a trait, or "" if it has it.
func exceptionTo(needed trait, kind *poolkind.Kind) string {
	for _, exception := range exceptions {
		if exception.trait == needed && slices.Contains(exception.kinds, kind) {
			return exception.why
		}
	}
	return ""
}

func (p *pool) has(needed trait) bool { return exceptionTo(needed, p.kind) == "" }
