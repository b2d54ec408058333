package kapsule

import (
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

type clusterType struct {
	Name            string  `json:"name"`
	Region          string  `json:"region"`
	Availability    string  `json:"availability"`
	MaxNodes        int     `json:"max_nodes"`
	CommitmentDelay string  `json:"commitment_delay"`
	SLA             float64 `json:"sla"`
	Resiliency      string  `json:"resiliency"`
	Memory          uint64  `json:"memory"`
	Dedicated       bool    `json:"dedicated"`
	AuditLogs       bool    `json:"audit_logs_supported"`
	MaxEtcdSize     uint64  `json:"max_etcd_size"`
}

type clusterTypeList struct {
	Types []clusterType `json:"cluster_types"`
	Total int           `json:"total_count"`
}

// clusterTypes lists each family from its smallest type. The two smallest
// multicloud types were never recorded, and copy Kapsule's.
func clusterTypes() []clusterType {
	var types []clusterType
	for _, family := range []string{"kapsule", "multicloud"} {
		dedicated := func(suffix string, memory uint64, nodes int) clusterType {
			return clusterType{
				Name: family + suffix, Availability: "available", MaxNodes: nodes, CommitmentDelay: "2592000s", SLA: 99.5,
				Resiliency: "high_availability", Memory: memory, Dedicated: true, AuditLogs: true, MaxEtcdSize: 200e6,
			}
		}
		types = append(types,
			clusterType{Name: family, Availability: "available", MaxNodes: 150, CommitmentDelay: "0s", Resiliency: "standard", Memory: 4e9, MaxEtcdSize: 55e6},
			dedicated("-dedicated-4", 4e9, 250), dedicated("-dedicated-8", 8e9, 500), dedicated("-dedicated-16", 16e9, 500))
	}
	return types
}

func (t clusterType) multicloud() bool { return strings.HasPrefix(t.Name, "multicloud") }

func listClusterTypes(r *core.Request) (any, error) {
	all := clusterTypes()
	types, err := core.Page(r, all)
	return clusterTypeList{types, len(all)}, err
}

// availableTypes offers the cluster's own type and the larger ones of its family.
func availableTypes(_ *core.Request, c *cluster) (any, error) {
	all := clusterTypes()
	types := slices.DeleteFunc(all[slices.Index(all, c.kind):], func(t clusterType) bool { return t.multicloud() != c.kind.multicloud() })
	return clusterTypeList{types, len(types)}, nil
}
