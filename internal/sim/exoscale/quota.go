package exoscale

import (
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

type quota struct {
	Resource string `json:"resource"`
	Limit    int    `json:"limit"`
	Usage    int    `json:"usage"`
}

func (e *Exoscale) quotaNames() []string {
	names := []string{QuotaInstances, "cpu", "memory", "storage"}
	for _, t := range e.types {
		if t.GPUs > 0 && !slices.Contains(names, t.Family) {
			names = append(names, t.Family)
		}
	}
	return names
}

func (e *Exoscale) quota(name string) quota {
	limit, limited := e.world.Quotas()[name]
	if !limited {
		limit = -1
	}
	return quota{name, limit, e.usage(name)}
}

func (e *Exoscale) listQuotas(*core.Request) (any, error) {
	var all []quota
	for _, name := range e.quotaNames() {
		all = append(all, e.quota(name))
	}
	return map[string][]quota{"quotas": all}, nil
}

func (e *Exoscale) getQuota(r *core.Request) (any, error) {
	if !slices.Contains(e.quotaNames(), r.ID()) {
		return nil, notFound("quota", r.ID())
	}
	return e.quota(r.ID()), nil
}

// demand is what one instance takes of a quota. The units of the memory and storage quotas are unknown, so they count nothing.
func (t InstanceType) demand(quota string) int {
	switch quota {
	case QuotaInstances:
		return 1
	case "cpu":
		return t.CPUs
	case t.Family:
		return t.GPUs
	}
	return 0
}

func (e *Exoscale) usage(quota string) int {
	used := 0
	for _, i := range e.instances.All() {
		used += i.kind.demand(quota)
	}
	return used
}

// shortage names the quota that has no room for n more instances, if there is one.
func (e *Exoscale) shortage(t *InstanceType, n int) string {
	for _, name := range []string{QuotaInstances, "cpu", t.Family} {
		if e.world.Headroom(name) < n*t.demand(name) {
			return "quota exceeded for resource " + name
		}
	}
	return ""
}
