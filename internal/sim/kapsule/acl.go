package kapsule

import (
	"net/netip"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// openRule is the one rule that a cluster starts with.
var openRule = aclRule{ID: "22222222-2222-4222-8222-222222222222", IP: "0.0.0.0/0", Description: "Automatically generated"}

type aclRule struct {
	ID          string `json:"id"`
	IP          string `json:"ip"`
	Description string `json:"description"`
}

// SetAllowedRanges replaces a cluster's ACL with one rule for each CIDR range. The rules are listed, but keep nobody out.
func (k *Kapsule) SetAllowedRanges(clusterID string, ranges ...string) error {
	return k.controlCluster(clusterID, func(c *cluster) error {
		rules := []aclRule{}
		for _, allowed := range ranges {
			if _, err := netip.ParsePrefix(allowed); err != nil {
				return err
			}
			rules = append(rules, aclRule{ID: k.world.NewID(), IP: allowed})
		}
		c.acl = rules
		return nil
	})
}

func listACLRules(r *core.Request, c *cluster) (any, error) {
	rules := c.acl
	if rules == nil {
		rules = []aclRule{openRule}
	}
	part, err := core.Page(r, rules)
	return map[string]any{"rules": list(part), "total_count": len(rules)}, err
}
