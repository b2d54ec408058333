package pools

import (
	"context"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// checkControls finds settings of `rollout` that cannot work together.
func (m *Model) checkControls(ctx context.Context) []problem.Problem {
	if !m.RolloutKnown(ctx, "strategy") {
		return nil
	}
	policy := m.Policy(scaling.DefaultPolicy())
	isSet := func(name string) bool { return m.RolloutText(name).ValueString() != "" }
	var problems []problem.Problem
	refuse := func(wrong bool, name, summary, detail string) {
		if wrong {
			problems = append(problems, problem.Errorf("rollout."+name, summary, "%s", detail))
		}
	}

	if strategy := policy.Strategy; strategy == scaling.Recreate || strategy == scaling.Manual {
		noRollout := `With strategy = "` + string(strategy) + `" there is no rollout `
		const fix = `, or use the strategy "rolling" or "blue_green".`
		refuse(isSet("pause_at"), "pause_at", "There is nothing to pause", noRollout+"to pause. Remove pause_at"+fix)
		refuse(policy.OnFailure == scaling.RollBack, "on_failure", "There is nothing to roll back", noRollout+"to undo. Remove on_failure"+fix)
	}
	if policy.Strategy == scaling.Recreate {
		const outage = `With strategy = "recreate", that would destroy the whole pool and create it again. Use "rolling", or remove `
		refuse(policy.Upgrade, "upgrade", "An upgrade would be an outage", outage+"upgrade.")
		refuse(policy.MaxMemberAge > 0, "max_member_age", "One old member would cause an outage", outage+"max_member_age.")
	}
	if policy.Strategy != scaling.BlueGreen {
		refuse(isSet("soak_time"), "soak_time", "Only a blue-green rollout soaks",
			`Other rollouts remove each old member after its drain. Set strategy = "blue_green", or remove soak_time.`)
		return problems
	}
	refuse(m.RolloutFlag("cloud_only").ValueBool(), "cloud_only", "A blue-green rollout needs Kubernetes",
		`It drains the old members without removing them. Remove cloud_only, or use strategy = "rolling".`)
	refuse(policy.MaxSurge.Value == 0, "max_surge", "A blue-green rollout could not move",
		"It drains max_surge members at a time. Set max_surge to at least 1, or remove it.")
	refuse(policy.MaxUnavailable.Value > 0, "max_unavailable", "A blue-green rollout has no unavailable members",
		"It makes all the new members before it drains any. Remove max_unavailable, and use max_surge for the size of a batch.")
	return problems
}

// checkUpgrade refuses rollout.upgrade on a kind that has no managed cluster.
func (r *Resource[P, Live, S]) checkUpgrade(config *Model) []problem.Problem {
	if r.kind.Upgrades || !config.Policy(scaling.Policy{}).Upgrade {
		return nil
	}
	return []problem.Problem{problem.Errorf("rollout.upgrade", "This kind of pool has no Kubernetes version",
		"upgrade is for Kapsule and SKS. Here the version comes from the image and the user data, "+
			"and changing those already replaces the members. Remove upgrade.")}
}
