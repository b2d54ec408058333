package pools

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/command"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/status"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/timeout"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// origin says why Terraform asks for a plan. All but the first look alike: they have no prior state.
type origin int

const (
	existing origin = iota
	firstCreate
	// replacement is the second plan of a replacement that the first one asked for, and has checked.
	replacement
	// forced is the second plan of a replacement that the user asked for, as with -replace.
	forced
	// tainted is the create of a pool that the state and the cloud still have.
	tainted
	// vanished is the create of a pool that was deleted outside Terraform.
	vanished
	// afterDestroy is the plan made during an apply, once the old resource has gone.
	afterDestroy
)

// ModifyPlan implements resource.ResourceWithModifyPlan.
func (r *Resource[P, Live, S]) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if r.Clients == nil {
		return
	}
	if req.Plan.Raw.IsNull() {
		r.planDestroy(ctx, req, resp)
		return
	}
	if !req.State.Raw.IsNull() {
		r.kind.withUndone(ctx, req.Private, &req.Config, &req.Plan)
	}
	cloud, connected := r.connectIfKnown(&resp.Diagnostics)
	change := r.creation(ctx, req, resp)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := timeout.Start(ctx, change.Plan.Base().Timeouts, timeout.Read, ReadTimeout)
	defer cancel()

	p := &Planner{resp: resp, plan: change.Plan.Base(), member: r.kind.Member, needsMember: r.kind.NeedsMember, connected: connected}
	p.what, p.allowsOutage = r.describe(change.Config.Key()), r.Lifecycle.Outages.Allow(r.kind.outageNames(change.Config.Key())...)
	r.Names.Note(r.kind.outageNames(change.Config.Key())...)
	p.plan.UnfinishedWork = values.List(nil)
	if req.State.Raw.IsNull() {
		r.planCreate(ctx, p, cloud, change)
	} else {
		r.planUpdate(ctx, p, cloud, change, req)
		leaveRolloutOpen(ctx, req, resp)
	}
}

// creation reads the request as that of a create.
func (r *Resource[P, Live, S]) creation(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) Change[P, S] {
	return Change[P, S]{Operation: lifecycle.Create, Config: r.get(ctx, req.Config, &resp.Diagnostics), Plan: r.get(ctx, req.Plan, &resp.Diagnostics)}
}

func (r *Resource[P, Live, S]) planCreate(ctx context.Context, p *Planner, cloud Cloud[P, Live, S], change Change[P, S]) {
	p.successor.Key, p.count = change.Config.Key(), p.plan.SizeRule().Initial()
	askedFor, existed := load[bool](ctx, p.resp.Private, replacesKey)
	inState, found := r.Ledger.Refreshed(p.successor.Key)
	earlier, destroyed := r.Ledger.Successor(p.successor.Key)
	switch {
	case existed && askedFor:
		p.origin = replacement
	case existed:
		p.origin = forced
	case destroyed:
		p.origin, p.successor = afterDestroy, earlier
	case found:
		p.origin = tainted
	case inState:
		p.origin = vanished
	default:
		p.origin = firstCreate
	}
	steps := cloud.Plan(p, change)
	steps.Locate(ctx)
	p.planCost(ctx, steps)
	p.planChange(ctx)
	p.resp.Diagnostics.Append(p.resp.Plan.Set(ctx, change.Plan)...)
	p.resp.Diagnostics.Append(save(ctx, p.resp.Private, successorKey, p.successor)...)
	if !existed && !destroyed {
		r.Names.NoteGrowth(p.successor.Key)
		p.resp.Diagnostics.Append(diags.Problems(r.takeName(p.successor.Key, p.resp.Plan.Raw, false)...)...)
	}
	if p.origin != replacement {
		steps.Check(ctx)
		p.checkBudget(ctx)
		if p.origin == tainted && !r.Ledger.Excuse(p.successor.Key, p.errors()) {
			p.origin = firstCreate
		}
		p.publish(ctx)
	}
}

func (r *Resource[P, Live, S]) planUpdate(
	ctx context.Context, p *Planner, cloud Cloud[P, Live, S], change Change[P, S], req resource.ModifyPlanRequest,
) {
	problems := &p.resp.Diagnostics
	change.Operation, change.Prior = lifecycle.Update, r.load(ctx, req.State, req.Private, problems)
	plan, state := p.plan, change.Prior.Model.Base()
	if state.Imported() {
		// `moved` leaves a bare state, in which every member would look outdated.
		problems.AddError("The pool has not been read yet", "A pool that was just moved must be refreshed before it can be planned. "+
			"Plan without -refresh=false, and with the provider's arguments known.")
		return
	}
	plan.CurrentSize, plan.OwnerID, plan.Revision, plan.Cost = state.CurrentSize, state.OwnerID, state.Revision, state.Cost
	plan.RolloutStatus, plan.Change = state.RolloutStatus, state.Change
	counts := change.Prior.Snapshot.Totals()
	p.state, p.count, p.progress = state, counts.Count, counts.Progress
	p.history, _ = load[history](ctx, req.Private, historyKey)
	p.refreshedAt = change.Prior.RefreshedAt
	p.applied, _ = load[lastApplied](ctx, req.Private, appliedKey)

	steps := cloud.Plan(p, change)
	steps.Locate(ctx)
	if len(p.replacedBy) > 0 && r.Signature.Running(ctx, req.Private) != command.Apply {
		p.Refuse(ChangedSinceThePlan(p.replacedBy[0], r.kind.Noun))
		return
	}
	if !p.replaces {
		served := p.history.Served.Has(r.kind.configuredMachine(req.Config), len(p.history.Changed) > 0)
		p.planRollout(ctx, steps.Compare(ctx), served)
	}
	if p.replaces {
		// Terraform drops the warnings of the second plan, which also cannot see the old pool's cost. So the new pool is checked here.
		steps = cloud.Plan(p, r.creation(ctx, req, p.resp))
		p.count, p.held = plan.SizeRule().Initial(), nil
		steps.Locate(ctx)
	} else {
		p.planResize(ctx)
	}
	steps.Check(ctx)
	p.planCost(ctx, steps)

	problems.Append(p.resp.Plan.Set(ctx, change.Plan)...)
	r.noteNames(ctx, p, change, req.State)
	names := r.kind.machineNames()
	p.newMachine = argumentsOf(p.resp.Plan.Raw, names...).changedFrom(argumentsOf(req.State.Raw, names...))
	p.edits = describeEdits(p.newMachine, req.State)
	endsHold := p.progress.Rests() && !p.decision.Outlook.Rests
	if !p.replaces && (p.growth != 0 || endsHold || !p.resp.Plan.Raw.Equal(req.State.Raw)) {
		p.markUnknown(ctx)
		steps.MarkUnknown()
		problems.Append(p.resp.Plan.Set(ctx, change.Plan)...)
		problems.Append(save(ctx, p.resp.Private, intentKey, p.decision.Intent)...)
	}
	p.edited = p.applied.edited(p.resp.Plan, req.State)
	p.checkBudget(ctx)
	change.planned = p.decision.Intent
	r.previewPods(ctx, p, cloud, change, req.State)
	p.explain(ctx)
	p.publish(ctx)
	problems.Append(save(ctx, p.resp.Private, replacesKey, p.replaces)...)
}

// noteNames tells the plans of the other pools what this update does to its name and to the room for pods.
func (r *Resource[P, Live, S]) noteNames(ctx context.Context, p *Planner, change Change[P, S], state tfsdk.State) {
	key := change.Config.Key()
	if ceiling, _ := p.Ceiling(ctx); !p.replaces && (p.growth > 0 || ceiling > 0) {
		r.Names.NoteGrowth(key)
	}
	if key != change.Prior.Model.Key() && !p.undecided && key.Name != "" {
		clashes := slices.Concat(r.giveUpName(change.Prior, state.Raw, !p.replaces), r.takeName(key, p.resp.Plan.Raw, !p.replaces))
		p.resp.Diagnostics.Append(diags.Problems(clashes...)...)
	}
}

// markUnknown plans the computed attributes of Model that an update may change.
func (p *Planner) markUnknown(ctx context.Context) {
	p.plan.CurrentSize = types.Int64Unknown() // the autoscaler may move it before the apply
	if p.Rolls() || p.progress != nil || p.state.RolloutStatus.IsNull() {
		p.plan.RolloutStatus = types.ObjectUnknown(status.Types())
	}
	p.planChange(ctx)
}
