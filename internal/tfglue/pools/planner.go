package pools

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/drain"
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
	// allowsOutage is set if allow_outage names the pool.
	allowsOutage bool
	origin       origin
	// state is nil for a create.
	plan, state *Model
	applied     lastApplied
	// edited is set if the configuration has changed since the last apply.
	edited   bool
	problems []problem.Problem

	// count is the count that the apply will work from, and growth is how far it will move it.
	count, growth int
	// held is the count to keep when no argument gives one.
	held     *int
	replaces bool
	// undecided is set if an argument that would replace the resource is not known yet.
	undecided bool
	// decision is what the apply will do about outdated members. It is empty for a create and for a replacement.
	decision    scaling.Decision
	refreshedAt time.Time
	// progress is nil unless a rollout is unfinished.
	progress *scaling.Progress
	history  history
	// newMachine holds the arguments of the machine that differ from the state's.
	newMachine arguments
	// edits says how they differ, in sentences.
	edits []string
	// effects and notes are the kind's parts of the one warning that explains the plan.
	effects, notes []string
	// pods is what the plan has seen of the pods.
	pods drain.Outlook
	// replacedBy names the arguments that make Terraform replace the resource.
	replacedBy []string
	// byCloud is what the cloud replaces by itself.
	byCloud memberMoves
	// repriced is set if the price was looked up and not taken from state.
	repriced bool
	// cost is what the budget is held to, once costed is set. It is nil for a pool that has no price.
	cost    *scaling.Cost
	costed  bool
	dearest Dearest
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
	p.resp.Diagnostics.Append(diags.Problems(naming(p.what, problems...)...)...)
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
func (p *Planner) Rolls() bool { return !p.replaces && p.decision.Rolls() }

// Rolled returns the members that are sure to be replaced.
func (p *Planner) Rolled() scaling.Comparison {
	if !p.Rolls() || p.decision.Outlook.Replace == 0 {
		return scaling.Comparison{}
	}
	return p.decision.Comparison
}

// Outlook returns what the apply will do about the outdated members.
func (p *Planner) Outlook() scaling.Outlook { return p.decision.Outlook }

// PeakOfType returns the most members of the configured type that the rollout runs at once, given how many have it now.
func (p *Planner) PeakOfType(now int) int {
	return max(now+p.decision.Outlook.MoreMachines, min(p.count+p.growth, now+p.decision.Outlook.Replace))
}

// WithFewerMachines completes "or ..." for a rollout that a quota cannot hold.
func (p *Planner) WithFewerMachines() string {
	switch {
	case p.decision.Outlook.KeepsOld:
		return `set rollout.strategy = "rolling"`
	case p.decision.Outlook.ChangesZones:
		return "set rollout.max_surge = 1"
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

// Replace plans Terraform's own replacement because of an attribute that has changed. One that is unknown is taken to stay as it is.
func (p *Planner) Replace(attribute string, unknown bool) {
	if unknown {
		p.undecided = true
		p.Report(UnknownMayReplace(attribute, "pool"))
		return
	}
	p.replaces = true
	if attribute != "revision" {
		p.replacedBy = append(p.replacedBy, attribute)
	}
	// Terraform ignores a path whose value stays the same, and revision never does.
	p.plan.Revision = types.Int64Unknown()
	p.resp.RequiresReplace.Append(path.Root(attribute), path.Root("revision"))
}

// UnknownMayReplace warns of an argument of the class Replace that is not known yet.
func UnknownMayReplace(attribute, noun string) problem.Problem {
	return problem.Warnf(attribute, attribute+" is not known until the apply",
		"If it stays the same, so does the %s. If it changes, the apply stops at this resource, and the next plan shows the replacement.", noun)
}

// ChangedSinceThePlan refuses a replacement in a process that has not refreshed the resource. That is most often
// the plan that Terraform makes during an apply, which may not turn an update into a replacement.
func ChangedSinceThePlan(attribute, noun string) problem.Problem {
	return problem.Errorf(attribute, "A new "+attribute+" needs a new plan",
		"The %s has to be replaced for it, and was left as it is. Either the value was not known in the plan, or the plan had -refresh=false. "+
			"Plan and apply again, with a refresh.", noun)
}

// RefreshedAt returns when the refresh ran.
func (p *Planner) RefreshedAt() time.Time { return p.refreshedAt }

// ReplaceEmptyPool plans a new pool for one that has no member to roll. Any that it gains before the apply are replaced.
func (p *Planner) ReplaceEmptyPool() {
	p.decision.Intent.Cause = scaling.Machine
	p.revise(false)
}

// revise plans the next revision, for a plan that replaces members or, when unknown, may.
func (p *Planner) revise(unknown bool) {
	p.plan.Revision = types.Int64Value(p.state.Revision.ValueInt64() + 1)
	if unknown {
		p.plan.Revision = types.Int64Unknown()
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

// CheckGroupRoom warns if the pool may have more members than its placement group holds. The group may be unset.
func (p *Planner) CheckGroupRoom(ctx context.Context, group types.String, holds int) {
	const attribute = "placement_group_id"
	if group.ValueString() == "" && !group.IsUnknown() {
		return
	}
	ceiling, ceilingAt := p.Ceiling(ctx)
	peak := p.count + max(p.growth, 0) + p.decision.Outlook.Extra
	switch {
	case ceiling > holds:
		p.Report(problem.Warnf(attribute, "The placement group cannot hold the pool",
			"A placement group holds %d servers, and %s is %d. Lower it, or remove %s.", holds, ceilingAt, ceiling, attribute))
	case p.Rolls() && peak > holds:
		p.Report(problem.Warnf(attribute, "The placement group cannot hold the rollout",
			"A placement group holds %d servers, and the rollout runs up to %d. To roll with no extra server, %s.", holds, peak, p.WithFewerMachines()))
	}
}

// WithoutKubernetes is for a kind that drains through Kubernetes, when neither the resource nor the provider gives access.
func (p *Planner) WithoutKubernetes() {
	cloudOnly := p.plan.RolloutFlag("cloud_only")
	if p.plan.DrainOnDestroy.ValueBool() && !cloudOnly.ValueBool() && !p.allowsOutage && (p.state == nil || !p.state.DrainOnDestroy.ValueBool()) {
		p.Report(problem.Warnf("drain_on_destroy", "A destroy will not be able to drain",
			"It will stop with an error unless `kubernetes` is set here or on the provider by then."))
	}
}
