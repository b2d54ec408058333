package pools

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/timeout"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
)

// update is one call of Update.
type update[P Pool[Live, S], Live any, S Snapshot] struct {
	*Resource[P, Live, S]
	Change[P, S]
	req     resource.UpdateRequest
	resp    *resource.UpdateResponse
	history history
}

// Update implements resource.Resource.
func (r *Resource[P, Live, S]) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	problems := &resp.Diagnostics
	config := req.Config
	r.kind.withUndone(ctx, req.Private, &config, &req.Plan)
	u := &update[P, Live, S]{Resource: r, req: req, resp: resp, Change: Change[P, S]{
		Operation: lifecycle.Update,
		Config:    r.get(ctx, config, problems), Plan: r.get(ctx, req.Plan, problems), Prior: r.load(ctx, req.State, req.Private, problems),
	}}
	u.planned, _ = load[scaling.Intent](ctx, req.Private, intentKey)
	problems.Append(SetIdentity(ctx, resp.Identity, u.Prior.Model.Identity(u.Prior.Snapshot))...)
	problems.Append(takeBlockers(ctx, resp.Private)...)
	driver := r.driver(ctx, u.Change, u.summary(), problems)
	if problems.HasError() {
		return
	}
	job := driver.Job()
	leave, err := r.Lifecycle.TakeTurn(ctx, job)
	if err != nil {
		problems.Append(diags.Error("The rollout did not start", err)...)
		return
	}
	if job.Queues() && !r.Lifecycle.TimeLimit.AllowsBatch() {
		u.putOff(ctx, job)
		leave(nil)
		return
	}
	leave(u.run(ctx, driver))
}

func (u *update[P, Live, S]) summary() string {
	return "The update of the " + u.kind.Noun + " did not finish"
}

func (u *update[P, Live, S]) run(ctx context.Context, driver lifecycle.Driver[Live]) error {
	problems, private, job := &u.resp.Diagnostics, u.resp.Private, driver.Job()
	u.history, _ = load[history](ctx, private, historyKey)
	if u.Prior.Snapshot.Totals().Progress == nil || job.Goal.LeavesSoak {
		restored := slices.Concat(u.kind.machineNames(), u.kind.FollowMachine)
		u.history.beginUpdate(beforePutOff(ctx, u.req.State, private), u.Prior.Model.Base().Price(), restored)
	}
	u.history.noteChanges(u.req.Config, u.kind.machineNames())
	memory, _ := load[rollout.Memory](ctx, private, memoryKey)
	live, err := u.apply(ctx, driver, &memory)
	problems.Append(save(ctx, private, memoryKey, memory)...)
	if err == nil {
		u.succeed(ctx, job, live)
	} else {
		u.fail(ctx, job, live, err)
	}
	problems.Append(save(ctx, private, historyKey, u.history)...)
	return err
}

// apply has a timeout of its own, so that a rollback can follow a rollout that ran out of time.
func (u *update[P, Live, S]) apply(ctx context.Context, driver lifecycle.Driver[Live], memory *rollout.Memory) (*Live, error) {
	timed, cancel := timeout.Start(ctx, u.Plan.Base().Timeouts, timeout.Update, UpdateTimeout)
	defer cancel()
	live, err := lifecycle.Apply(timed, u.Lifecycle, driver, lifecycle.Update, memory)
	u.resp.Diagnostics.Append(u.afterMoves(driver)...)
	return live, err
}

func (u *update[P, Live, S]) succeed(ctx context.Context, job lifecycle.Job, live *Live) {
	problems, resp := &u.resp.Diagnostics, u.resp
	snapshot := u.applied(ctx, u.Plan, live, u.Prior.Model.Base().Revision.ValueInt64())
	counts := snapshot.Totals()
	u.history = u.kind.afterSuccess(u.history, u.req.Config, job.Goal.Intent, counts)
	problems.Append(warnIfRefilled(job, counts)...)
	problems.Append(warnIfOnHold(job, counts.Progress)...)
	problems.Append(u.save(ctx, u.Plan, snapshot, &resp.State, resp.Identity, resp.Private)...)
	problems.Append(forget(ctx, resp.Private, appliedKey, putOffKey)...)
	if !counts.Progress.Unfinished() {
		problems.Append(forget(ctx, resp.Private, memoryKey)...)
	}
}

func warnIfOnHold(job lifecycle.Job, progress *scaling.Progress) (warnings diag.Diagnostics) {
	_, message := progress.Report(time.Now())
	switch {
	case progress.In(scaling.Paused):
		warnings.AddWarning("The rollout of "+job.What+" is paused", message)
	case progress.In(scaling.Soaking):
		warnings.AddWarning("The rollout of "+job.What+" is soaking", soakNotice(job.Goal.Policy, progress))
	case progress.In(scaling.Deferred):
		warnings.AddWarning("The rollout of "+job.What+" ran out of time", message)
	}
	return warnings
}

// fail saves the prior state with what is true now, so that the next plan shows the rest.
func (u *update[P, Live, S]) fail(ctx context.Context, job lifecycle.Job, live *Live, failure error) {
	if live != nil {
		u.saveRefreshed(ctx, u.Prior.Model, live, u.Prior.Model.Base().Price())
	}
	policy := job.Goal.Policy
	began := live != nil && u.Prior.Snapshot.Totals().Progress.Unfinished() && u.Plan.Base().RevisedFrom(u.Prior.Model.Base())
	_, held := errors.AsType[rollout.Held](failure)
	interrupted := held || ctx.Err() != nil || ownership.IsOvertaken(failure)
	outcome := ""
	if policy.OnFailure == scaling.RollBack && began && !interrupted && job.Goal.Cause != scaling.Age {
		outcome = u.rollBack(ctx, job)
	}
	u.resp.Diagnostics.Append(diags.ErrorWith(u.summary(), failure, outcome)...)
}

func (u *update[P, Live, S]) saveRefreshed(ctx context.Context, state P, live *Live, price *scaling.Price) {
	u.Prior = &Stored[P, S]{Model: state, Snapshot: u.refresh(state, live, price)}
	u.resp.Diagnostics.Append(u.save(ctx, state, u.Prior.Snapshot, &u.resp.State, u.resp.Identity, u.resp.Private)...)
}

// rollBack applies the earlier configuration again, and returns a paragraph on how that went.
func (u *update[P, Live, S]) rollBack(ctx context.Context, job lifecycle.Job) string {
	const byHand = "To go back, restore the earlier configuration and apply."
	tflog.Info(ctx, job.What+": rolling back (on_failure)")
	var problems diag.Diagnostics
	earlier := u.earlierState(ctx, &problems)
	change := Change[P, S]{Operation: lifecycle.Update, Config: u.get(ctx, earlier, &problems), Plan: u.get(ctx, earlier, &problems), Prior: u.Prior}
	change.rollsBack = true
	change.Plan.Base().Revision = types.Int64Unknown()
	driver := u.driver(ctx, change, u.summary(), &problems)
	if problems.HasError() {
		return fmt.Sprintf("Nothing was rolled back: %v. %s", lifecycle.ErrNoWayBack, byHand)
	}
	live, err := u.apply(ctx, driver, nil)
	if errors.Is(err, lifecycle.ErrNoWayBack) {
		return fmt.Sprintf("Nothing was rolled back: %v. %s", err, byHand)
	}
	if live != nil {
		u.saveRefreshed(ctx, u.get(ctx, earlier, &problems), live, u.history.Price)
	}
	if err != nil {
		return fmt.Sprintf("The rollback failed too: %v\n\n%s", err, byHand)
	}
	u.history.endRollout()
	return "The rollout was then rolled back (rollout.on_failure), and all members have the old machine again. " +
		"The configuration still names the new one, so the next apply tries again."
}

// earlierState is the state before this apply, with the machine from before the rollout. The configuration says how to get there.
func (u *update[P, Live, S]) earlierState(ctx context.Context, problems *diag.Diagnostics) tfsdk.State {
	state := beforePutOff(ctx, u.req.State, u.req.Private)
	raw, err := argumentsOf(u.req.Config.Raw, "rollout", "kubernetes", "timeouts").over(state.Raw)
	if err == nil {
		state.Raw, err = u.history.Before.over(raw)
	}
	if u.history.Before == nil {
		err = lifecycle.ErrNoWayBack
	}
	problems.Append(diags.Error(u.summary(), err)...)
	return state
}

// putOff ends an update without touching the pool. Terraform demands the planned state, so the next refresh takes that back.
func (u *update[P, Live, S]) putOff(ctx context.Context, job lifecycle.Job) {
	problems, state := &u.resp.Diagnostics, beforePutOff(ctx, u.req.State, u.req.Private)
	names := slices.Collect(maps.Keys(state.Schema.GetAttributes()))
	planned, prior := argumentsOf(u.req.Plan.Raw, names...), argumentsOf(state.Raw, names...)
	taken := prior.changedFrom(planned)
	delete(taken, "kubernetes")
	problems.Append(save(ctx, u.resp.Private, putOffKey, taken.encode())...)

	maps.DeleteFunc(prior, func(name string, _ tftypes.Value) bool { return planned[name].IsKnown() })
	filled, err := prior.over(u.req.Plan.Raw)
	u.resp.State.Raw = filled
	problems.Append(diags.Error(u.summary(), err)...)
	problems.AddWarning("The rollout of "+job.What+" did not start",
		"Too little of max_rollout_time was left, so nothing about it was changed. Apply again to go on.")
}

// beforePutOff returns a state as it was before an update that was put off, if there was one.
func beforePutOff(ctx context.Context, state tfsdk.State, private Private) tfsdk.State {
	if stored, found := load[storedArguments](ctx, private, putOffKey); found {
		// Failing that, the refresh still finds most of the differences.
		state.Raw, _ = stored.over(state.Raw)
	}
	return state
}
