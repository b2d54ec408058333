package pools

import (
	"context"
	"fmt"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// planRollout decides what the apply does about outdated members, and says so.
func (p *Planner) planRollout(ctx context.Context, machines scaling.Machines, served bool) {
	// Whether a rollout stays on hold decides the revision, so that has to wait for these too.
	mayStayOnHold := p.progress.Rests() && machines.Outdated > 0
	holdKnown := p.plan.RolloutKnown(ctx, "pause_at", "soak_time") && p.plan.SizeKnown(ctx)
	machines.Unknown = machines.Unknown || (mayStayOnHold && !holdKnown)
	p.decision = scaling.Decide(machines, p.size(), p.refreshedAt, served)
	p.count = p.decision.Count
	verdict, all := p.decision.Verdict, problem.Count(p.count, p.member)
	switch {
	case p.replaces || verdict == scaling.StayAtRest:
	case verdict == scaling.RollIfOld:
		p.revise(true)
		p.Effect("up to "+all+" may be replaced", "This plan turns on rollout.upgrade or rollout.max_member_age, and has not read the "+
			p.member+"s' versions or ages yet. The apply reads them, and replaces the ones that are too old. Later plans give the exact number.")
	case verdict == scaling.EndSoak:
		p.revise(false)
	case verdict == scaling.UpToDate:
		if machines.Unrecorded != "" {
			p.Report(problem.Warnf("", "The "+p.member+"s are taken to be up to date",
				"This pool was not made here, so its %s were never recorded. This apply records the configured ones and replaces nothing. "+
					"To replace the %ss, change rollout.triggers afterwards.", machines.Unrecorded, p.member))
		}
	case p.plan.RolloutText("strategy").IsUnknown():
		p.Refuse(problem.Errorf("rollout.strategy", "The strategy must be known", "The machine changes, and the strategy decides "+
			"between an update and a replacement. Set it from a value that is known when planning."))
	case verdict == scaling.StayOutdated:
		if p.decision.Outdated > 0 {
			p.Effect(problem.Count(p.decision.Outdated-p.decision.Outlook.Dropped, p.member)+" will stay outdated",
				`With strategy = "manual" they stay as they are, and only new members get the configured machine.`)
		}
	case verdict == scaling.RecreatePool:
		p.Replace("revision", false)
		p.Note(`The machine changes, or is not known yet, and rollout.strategy is "recreate". Use "rolling" to avoid the outage.`)
	case verdict == scaling.RollIfChanged:
		p.revise(true)
		p.Effect("up to "+all+" may be replaced",
			"An argument of the machine is not known until the apply. If it turns out to have changed, the apply rolls the pool.")
	default:
		p.revise(false)
		if values.Known(ctx, p.plan.RolloutText("max_surge"), p.plan.RolloutText("max_unavailable")) {
			p.Report(machines.Policy.CheckRoom(min(p.count, p.size().Target(p.count)))...)
		}
	}
}

// planResize says what the plan does to the count.
func (p *Planner) planResize(ctx context.Context) {
	size := p.size()
	switch {
	case !p.plan.SizeKnown(ctx):
		if p.count > 0 {
			p.Effect("up to "+problem.Count(p.count, p.member)+" may be removed",
				"The size or the bounds are not known until the apply. If they turn out to be below the count, the apply shrinks the pool.")
		}
	case p.applied.Adopted && size.Autoscaling && size.Min == nil && p.count == 0:
		keepEmpty := "write min_size = 0"
		if p.needsMember {
			keepEmpty = "set autoscaling = false and size = 0, since cluster-autoscaler cannot grow an empty pool of this kind"
		}
		p.Refuse(problem.Errorf("autoscaling", "Adopting this empty pool would add a machine",
			"The pool has no %ss, and min_size defaults to 1. To keep it empty, %s. To add one, write min_size = 1.", p.member, keepEmpty))
	default:
		p.growth = p.decision.Target(size) - p.count
		if !p.applied.Adopted {
			p.Report(size.WarnIfIgnored(p.state.SizeRule())...)
		}
		p.warnOfRefill(min(size.Target(p.count), p.count))
	}
}

// warnOfRefill is for an autoscaled pool that has shrunk since its rollout stopped.
func (p *Planner) warnOfRefill(count int) {
	members := int(p.state.CurrentSize.ValueInt64())
	if p.plan.Autoscaling.ValueBool() && members < count && !p.progress.Rests() {
		p.Effect(problem.Count(count-members, p.member)+" will be added", fmt.Sprintf("The unfinished rollout began with %d, and the pool has %d now. "+
			"The apply makes up the difference, and the autoscaler can remove what is not needed afterwards.", p.count, members))
	}
}
