package kubenodes

import (
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// Warn adds a warning to the result of the operation, once.
func (c *Cluster) Warn(warning problem.Problem) {
	warning.Warning = true
	if !slices.Contains(c.warnings, warning) {
		c.warnings = append(c.warnings, warning)
	}
}

// Warnings returns what the operation has to tell. The Cluster may be nil.
func (c *Cluster) Warnings() []problem.Problem {
	if c == nil {
		return nil
	}
	return c.warnings
}

// WarnOfCloudDrain says that the cloud drains by itself because access was denied. Under cloud_only it says nothing.
func (c *Cluster) WarnOfCloudDrain() {
	if !c.CloudDrains || c.cloudOnly {
		return
	}
	c.Warn(problem.Warnf("", "The pods of "+c.What+" are not checked",
		"There is no access to Kubernetes: %s. Kapsule drains the nodes by itself, and removes one whose drain lasts longer than "+
			"rollout.drain_timeout. Nothing checks that pods fit on the new nodes, or become ready there.\n\n"+
			"Set `kubernetes` on the pool to give access, or rollout.cloud_only = true to accept this.", c.denied))
}
