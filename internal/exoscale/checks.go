package exoscale

import (
	"context"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// CheckNodepoolChoices finds values that SKS would refuse if they were sent. A value that
// the pool already has is never sent, so it passes. before is empty for a new pool.
func CheckNodepoolChoices(before Snapshot, spec Spec) []problem.Problem {
	var problems []problem.Problem
	lower := strings.ToLower(spec.Prefix)
	if spec.Prefix != lower && spec.Prefix != before.Prefix {
		problems = append(problems, problem.Errorf("instance_prefix", "Invalid instance_prefix",
			"SKS takes only lower-case prefixes; write %q.", lower))
	}
	machine := spec.Machine
	partitioned := before.Machine.MIGProfile != "" && familyOf(before.Machine.Type) == familyOf(machine.Type)
	if machine.MIGProfile != "" && machine.Type != "" && migKey(machine.Type) == "" && !partitioned {
		problems = append(problems, problem.Errorf("nvidia_mig_profile", "This type cannot be partitioned",
			"The provider can partition only the families gpua30, gpurtx6000pro and gpub300. Remove the profile or change instance_type."))
	}
	return problems
}

// CheckMachine asks the catalog whether new members can be made from a machine. An empty Type or Template is not checked.
// What is the same in kept only warns, so that a pool of a withdrawn type can still be changed in other ways.
func (c *Client) CheckMachine(ctx context.Context, zone string, machine, kept Machine) []problem.Problem {
	var problems []problem.Problem
	report := func(err error, isKept bool) {
		for _, found := range problem.From("Cannot check the plan", err) {
			found.Warning = isKept
			problems = append(problems, found)
		}
	}
	if machine.Type != "" {
		report(c.checkType(ctx, zone, machine.Type), machine.Type == kept.Type)
	}
	if machine.Template != "" {
		isKept := machine.Template == kept.Template && machine.DiskGiB == kept.DiskGiB
		report(c.checkTemplate(ctx, zone, machine.Template, machine.DiskGiB), isKept)
	}
	return problems
}
