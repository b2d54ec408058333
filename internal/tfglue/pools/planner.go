package pools

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// Planner plans the attributes of Model, and collects what a plan has to say.
type Planner struct {
	resp *resource.ModifyPlanResponse
	// what names the pool, like `pool "web"`, and member is like "node".
	what, member string
	needsMember  bool
	// connected is false while the provider's settings are unknown.
	connected bool
	origin    origin
	// state is nil for a create.
	plan, state *Model
	applied     lastApplied
	// edited is set if the configuration has changed since the last apply.
	edited   bool
	problems []problem.Problem

	// count is the count that the apply will work from, and growth is how far it will move it.
	count, growth int
	// held is the count to keep when no argument gives one.
	held            *int
	machines        Machines
	rolls, replaces bool
	// progress is nil unless a rollout is unfinished, and outlook is what the apply will do about outdated members.
	progress *scaling.Progress
	outlook  scaling.Outlook
	history  history
	// newMachine holds the arguments of the machine that differ from the state's.
	newMachine arguments
	// byCloud is what the cloud replaces by itself.
	byCloud moves
	// repriced is set if the price was looked up and not taken from state.
	repriced bool
	// successor is what a create has planned. After a destroy, it is what was planned before.
	successor clients.Successor
}

// Report adds problems to the plan. An error that the configuration did not cause stops the apply instead of the plan.
func (p *Planner) Report(problems ...problem.Problem) { p.problems = append(p.problems, problems...) }

func (p *Planner) errors() []problem.Problem {
	return pick.Where(p.problems, func(found problem.Problem) bool { return !found.Warning })
}

// Refuse fails the plan whatever the cause. It is for what the apply could not stop in time.
func (p *Planner) Refuse(problems ...problem.Problem) {
	p.resp.Diagnostics.Append(diags.Problems(problems...)...)
}

// Checked reports the outcome of a check against the cloud. The check is put off while the provider's settings are unknown.
func (p *Planner) Checked(problems []problem.Problem, err error) {
	p.Report(problems...)
	if !errors.Is(err, clients.ErrUnknown) {
		p.Report(problem.From("Cannot check the plan", err)...)
	}
}

// Count returns the count that the apply will work from.
func (p *Planner) Count() int { return p.count }

// Growth returns how many members the plan adds to an existing pool. It is negative for a shrink.
func (p *Planner) Growth() int { return p.growth }

// Rolls reports whether the apply may replace members.
func (p *Planner) Rolls() bool { return p.rolls }

// Rolled returns the members that are sure to be replaced.
func (p *Planner) Rolled() scaling.Comparison {
	if !p.rolls || p.outlook.Replace == 0 {
		return scaling.Comparison{}
	}
	return p.machines.Comparison
}

// Outlook returns what the apply will do about the outdated members.
func (p *Planner) Outlook() scaling.Outlook { return p.outlook }

// PeakOfType returns the most members of the configured type that the rollout runs at once, given how many have it now.
func (p *Planner) PeakOfType(now int) int {
	return max(now+p.outlook.MoreMachines, min(p.count+p.growth, now+p.outlook.Replace))
}

// WithFewerMachines completes "or ..." for a rollout that a quota cannot hold.
func (p *Planner) WithFewerMachines() string {
	if p.outlook.KeepsOld {
		return `set rollout.strategy = "rolling"`
	}
	return "set rollout.max_surge = 0 and rollout.max_unavailable = 1"
}

// Replaces reports whether Terraform will destroy the pool and create it again.
func (p *Planner) Replaces() bool { return p.replaces }

// HoldAt makes a count act as `size` while that is unset.
func (p *Planner) HoldAt(count types.Int64) { p.held = values.Int(count) }

func (p *Planner) size() scaling.Size {
	size := p.plan.SizeRule()
	if size.Size == nil {
		size.Size = p.held
	}
	return size
}

// Replace plans Terraform's own replacement because of an attribute that has changed or is unknown.
func (p *Planner) Replace(attribute string, unknown bool) {
	p.replaces = true
	// Terraform ignores a path whose value stays the same, and revision never does.
	p.plan.Revision = types.Int64Unknown()
	p.resp.RequiresReplace.Append(path.Root(attribute), path.Root("revision"))
	if unknown {
		p.Report(UnknownReplaces(attribute, "pool"))
	}
}

// UnknownReplaces warns of a replacement that is planned only because an argument is not known yet.
func UnknownReplaces(attribute, noun string) problem.Problem {
	return problem.Warnf(attribute, "An unknown value replaces the "+noun,
		"%s is not known until the apply, so Terraform plans to destroy the whole %s and create it again. "+
			"If the value will not change, make it known first, for example with -target.", attribute, noun)
}

// Revise plans the next revision, for a plan that replaces members or, when unknown, may.
func (p *Planner) Revise(unknown bool) {
	p.plan.Revision = types.Int64Value(p.state.Revision.ValueInt64() + 1)
	if unknown {
		p.plan.Revision = types.Int64Unknown()
	}
}

// planRollout plans what the strategy does about outdated members.
func (p *Planner) planRollout(ctx context.Context, machines Machines) {
	// Whether a rollout stays on hold decides the revision, so that has to wait for these too.
	mayStayOnHold := p.progress.Rests() && machines.Outdated > 0
	holdKnown := p.plan.RolloutKnown(ctx, "pause_at", "soak_time") && p.plan.SizeKnown(ctx)
	machines.Unknown = machines.Unknown || mayStayOnHold && !holdKnown
	if machines.Unknown {
		machines.Comparison = scaling.Comparison{Count: machines.Count}
	} else {
		p.outlook = machines.Outlook(p.size(), machines.Policy)
		machines.Count = p.outlook.Count
	}
	p.machines, p.count = machines, machines.Count
	outdated, all := problem.Count(machines.Outdated, p.member), problem.Count(p.count, p.member)
	switch {
	case p.replaces || p.outlook.Rests:
	case machines.Unread && !machines.Unknown && machines.Policy.Strategy != scaling.Manual:
		p.rolls = true
		p.Revise(true)
		p.Report(problem.Warnf("rollout", fmt.Sprintf("Up to %s of %s may be replaced", all, p.what),
			"This plan turns on upgrade or max_member_age, and its refresh has not read the versions or ages of the %ss. "+
				"The apply reads them, and replaces the ones that are too old. Later plans give the exact number.", p.member))
	case machines.Outdated == 0 && !machines.Unknown:
		if machines.Unrecorded != "" {
			p.Report(problem.Warnf("", "The "+p.member+"s are taken to be up to date",
				"This pool was not made here, so its %s were never recorded. This apply records the configured ones and replaces nothing. "+
					"To replace the %ss, change rollout.triggers afterwards.", machines.Unrecorded, p.member))
		}
	case p.plan.RolloutText("strategy").IsUnknown():
		p.Refuse(problem.Errorf("rollout.strategy", "The strategy must be known", "The machine changes, and the strategy decides "+
			"between an update and a replacement. Set it from a value that is known when planning."))
	case machines.Policy.Strategy == scaling.Manual:
		if machines.Outdated > 0 {
			p.Report(problem.Warnf("rollout.strategy", "Outdated: "+outdated,
				`With strategy = "manual" they stay as they are, and only new members get the configured machine.`))
		}
	case machines.Policy.Strategy == scaling.Recreate:
		p.Replace("revision", false)
		p.Report(problem.Warnf("rollout.strategy", "The pool will be destroyed and created again",
			`The machine changes, or is not known yet, and strategy is "recreate": all %s go at once. Use "rolling" to avoid the outage.`, all))
	case machines.Unknown:
		p.rolls = true
		p.Revise(true)
		p.Report(problem.Warnf("", "Up to "+all+" may be replaced",
			"An argument of the machine is not known until the apply. If it turns out to have changed, the apply rolls the pool."))
	default:
		p.rolls = true
		p.Revise(false)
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
			p.Report(problem.Warnf("", "Up to "+problem.Count(p.count, p.member)+" may be removed",
				"The size or the bounds are not known until the apply. If they turn out to be below the count, the apply shrinks the pool."))
		}
	case p.applied.Adopted && size.Autoscaling && size.Min == nil && p.count == 0:
		keepEmpty := "write min_size = 0"
		if p.needsMember {
			keepEmpty = "set autoscaling = false and size = 0, since cluster-autoscaler cannot grow an empty pool of this kind"
		}
		p.Refuse(problem.Errorf("autoscaling", "Adopting this empty pool would add a machine",
			"The pool has no %ss, and min_size defaults to 1. To keep it empty, %s. To add one, write min_size = 1.", p.member, keepEmpty))
	default:
		p.growth = size.Target(p.count) - p.count
		p.Report(size.Explain(p.state.SizeRule(), p.count, p.member)...)
		p.warnOfRefill(min(size.Target(p.count), p.count))
	}
}

// warnOfRefill is for an autoscaled pool that has shrunk since its rollout stopped.
func (p *Planner) warnOfRefill(count int) {
	members := int(p.state.CurrentSize.ValueInt64())
	if p.plan.Autoscaling.ValueBool() && members < count && !p.progress.Rests() {
		p.Report(problem.Warnf("", problem.Count(count-members, p.member)+" will be added",
			"The unfinished rollout began with %d, and the pool has %d now. The apply makes up the difference, "+
				"and the autoscaler can remove what is not needed afterwards.", p.count, members))
	}
}

// Ceiling returns the most members that the plan allows and the attribute that sets it, when the plan creates or raises it; else 0.
func (p *Planner) Ceiling(ctx context.Context) (ceiling int, attribute string) {
	size := p.size()
	_, ceiling = size.Range(p.count)
	if !p.plan.SizeKnown(ctx) {
		return 0, ""
	}
	if p.state != nil && !p.replaces {
		if _, before := p.state.SizeRule().Range(p.count); ceiling <= max(before, p.applied.Ceiling) {
			return 0, ""
		}
	}
	switch {
	case size.Autoscaling:
		return ceiling, "max_size"
	case size.Size == nil:
		return ceiling, "min_size"
	}
	return ceiling, "size"
}

// WithoutKubernetes is for a kind that drains through Kubernetes, when neither the
// resource nor the provider gives access. what names the pool, like `pool "web"`.
func (p *Planner) WithoutKubernetes(what string) {
	cloudOnly := values.Field[types.Bool](p.plan.Rollout, "cloud_only")
	switch {
	case cloudOnly.ValueBool() || cloudOnly.IsUnknown() || p.plan.Rollout.IsUnknown():
	case p.Rolled().Running > 0 && p.count+p.growth > 0:
		p.Report(kubenodes.NoAccess(what))
	case p.growth < 0:
		p.Report(problem.Warnf("kubernetes", problem.Count(-p.growth, p.member)+" will go with no drain",
			"Their pods are killed, whatever their disruption budgets say. Set `kubernetes` here or on the provider to drain them, "+
				"or rollout.cloud_only = true to accept this."))
	}
	if p.plan.DrainOnDestroy.ValueBool() && !cloudOnly.ValueBool() && (p.state == nil || !p.state.DrainOnDestroy.ValueBool()) {
		p.Report(problem.Warnf("drain_on_destroy", "A destroy will not be able to drain",
			"It will stop with an error unless `kubernetes` is set here or on the provider by then."))
	}
}
