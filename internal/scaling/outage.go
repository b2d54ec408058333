package scaling

import "slices"

// Outages is the provider's allow_outage: names of pools, groups or kops clusters.
type Outages []string

// AnyOutage stands for all names.
const AnyOutage = "*"

// Allow reports whether a pool that goes by any of the names may take workloads down.
func (o Outages) Allow(names ...string) bool {
	return slices.ContainsFunc(o, func(allowed string) bool { return allowed == AnyOutage || slices.Contains(names, allowed) })
}
