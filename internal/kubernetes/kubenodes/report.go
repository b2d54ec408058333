package kubenodes

import (
	"fmt"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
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

// Override is the last sentence of a refusal that allow_outage lifts. name is the pool's.
func Override(name string) string {
	return fmt.Sprintf("To accept the outage, add %q to allow_outage on the provider, or to KUBEPOOL_ALLOW_OUTAGE.", name)
}

// Refuse returns an outage as an error that names the override. If the outage is allowed, it warns and returns nil.
func (c *Cluster) Refuse(outage problem.Problem) error {
	if c.AllowsOutage {
		outage.Detail += "\n\nThis outage is allowed, so the apply goes on."
		c.Warn(outage)
		return nil
	}
	outage.Detail += "\n\n" + Override(c.Names[0])
	return outage
}

// IsCloudOnly reports whether the operation does without Kubernetes on purpose.
func (c *Cluster) IsCloudOnly() bool { return c.cloudOnly }

// NoAccess is the outage of a change that takes pods off Nodes while Available reports false.
func (c *Cluster) NoAccess(goal scaling.Goal) problem.Problem {
	why, effect := "`kubernetes` is not set", "Their pods would be killed, whatever their disruption budgets say."
	if c.denied != "" {
		why = string(c.denied)
	}
	if c.CloudDrains {
		effect = "Kapsule would drain the nodes by itself, and force out one that takes too long. Nothing would check that pods have room, or become ready again."
	}
	where, when := "on the pool or on the provider", ""
	switch {
	case c.ForAction:
		where = "on the provider"
	case goal.Cause == scaling.Removal:
		when = ", and apply that before you delete the pool"
	}
	return problem.Errorf("", "The pods of "+c.What+" cannot be checked without Kubernetes",
		"There is no access to Kubernetes: %s. %s\n\nGive access with `kubernetes` %s. If there are no pods to protect, set %s = true%s.",
		why, effect, where, c.cloudOnlySetting(), when)
}
