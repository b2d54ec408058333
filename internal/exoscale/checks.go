package exoscale

import (
	"context"
	"errors"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// CheckNodepoolChoices finds values that SKS would refuse if they were sent. A value that
// the pool already has is never sent, so it passes. before is empty for a new pool.
func CheckNodepoolChoices(before Layout, spec Spec) []problem.Problem {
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
func (c *Client) CheckMachine(ctx context.Context, zone string, machine Machine) (problems []problem.Problem, failure error) {
	var findings []error
	if machine.Type != "" {
		findings = append(findings, c.checkType(ctx, zone, machine.Type))
	}
	if machine.Template != "" {
		findings = append(findings, c.checkTemplate(ctx, zone, machine.Template, machine.DiskGiB))
	}
	for _, finding := range findings {
		found, isProblem := errors.AsType[problem.Problem](finding)
		if isProblem {
			problems = append(problems, found)
		} else {
			failure = errors.Join(failure, finding)
		}
	}
	return problems, failure
}

// checkBeforeWriting repeats, as errors, the checks that the plan of an existing pool may only have warned about.
func (r *reconciler) checkBeforeWriting(ctx context.Context, pool *Pool) error {
	layout := pool.Layout()
	count := layout.CountFor(r.spec)
	count = min(count, r.spec.Size.Target(count))

	var problems []problem.Problem
	if pool.IsNodepool() {
		problems = CheckNodepoolChoices(layout, r.spec)
	}
	if r.replaces(pool) && r.spec.Policy.Strategy == scaling.Rolling {
		problems = append(problems, r.spec.Policy.CheckRoom(count)...)
	}
	var failure error
	if !r.spec.SkipCatalogChecks {
		var found []problem.Problem
		found, failure = r.CheckMachine(ctx, pool.Zone, r.machineAtStake(pool, count))
		problems = append(problems, found...)
	}
	var all []error
	for _, p := range problems {
		all = append(all, p)
	}
	return errors.Join(append(all, failure)...)
}

// machineAtStake returns the parts of the machine that must be in the catalog for this apply to be safe: those that it
// changes, and all of them if it would remove members before their successors exist. Other updates do not need the catalog.
func (r *reconciler) machineAtStake(pool *Pool, count int) Machine {
	from, to := transition(pool.Machine, r.spec.Machine)
	_, unavailable := r.spec.Policy.Limits(count)
	removesFirst := r.replaces(pool) && count > 0 && (unavailable > 0 || r.spec.Policy.Strategy == scaling.Recreate)

	atStake := Machine{DiskGiB: to.DiskGiB}
	if removesFirst || to.Type != from.Type {
		atStake.Type = to.Type
	}
	if removesFirst || to.Template != from.Template || to.DiskGiB != from.DiskGiB {
		atStake.Template = r.spec.Machine.Template
	}
	return atStake
}
