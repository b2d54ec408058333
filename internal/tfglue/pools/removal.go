package pools

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/drain"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/command"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/timeout"
)

// allowsOutage reports drain_on_destroy = false, or a name in allow_outage.
func (r *Resource[P, Live, S]) allowsOutage(state P) bool {
	return state.Base().DrainOnDestroy.Equal(types.BoolValue(false)) || r.Lifecycle.Outages.Allow(r.kind.outageNames(state.Key())...)
}

func deletion[P any, S Snapshot](prior *Stored[P, S], running command.Command) Change[P, S] {
	return Change[P, S]{Operation: lifecycle.Delete, Config: prior.Model, Plan: prior.Model, Prior: prior, command: running}
}

// Delete implements resource.Resource.
func (r *Resource[P, Live, S]) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	problems, summary := &resp.Diagnostics, "Cannot delete the "+r.kind.Noun
	prior := r.load(ctx, req.State, req.Private, problems)
	running, forgotten := command.Take(ctx, resp.Private)
	problems.Append(forgotten...)
	change := deletion(prior, running)
	successor, replaced := load[clients.Successor](ctx, req.Private, successorKey)
	change.Replaced, change.mustDrain = replaced, prior.Model.Base().DrainOnDestroy.ValueBool()
	problems.Append(takeBlockers(ctx, resp.Private)...)
	driver := r.driver(ctx, change, summary, problems)
	if problems.HasError() {
		return
	}
	if replaced {
		r.Ledger.NoteReplaced(successor)
	}
	if cluster := driver.Job().Kubernetes; cluster != nil {
		cluster.AllowsOutage, cluster.IsReplaced = r.allowsOutage(prior.Model), replaced
	}

	ctx, cancel := timeout.Start(ctx, prior.Model.Base().Timeouts, timeout.Delete, DeleteTimeout)
	defer cancel()
	problems.Append(diags.ErrorWith(summary, lifecycle.Destroy(ctx, r.Lifecycle, driver), running.Advice())...)
	problems.Append(r.afterMoves(driver)...)
}

func (r *Resource[P, Live, S]) planDestroy(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	problems := &resp.Diagnostics
	problems.Append(forget(ctx, resp.Private, blockersKey, successorKey)...)
	if req.State.Raw.IsNull() {
		return
	}
	prior, running := r.load(ctx, req.State, req.Private, problems), r.Signature.Running(ctx, req.Private)
	problems.Append(running.Pass(ctx, resp.Private)...)
	problems.Append(diags.Problems(r.Ledger.NoteRemoval(prior.Model.Key())...)...)
	if r.kind.CheckDestroy != nil {
		problems.Append(diags.Problems(r.kind.CheckDestroy(r.Clients, *prior)...)...)
	}
	if running == command.Destroy {
		return
	}
	problems.Append(diags.Problems(r.giveUpName(prior, req.State.Raw, false)...)...)
	cloud, connected := r.connectIfKnown(problems)
	members := prior.Snapshot.Totals().Members
	if !connected || problems.HasError() || members == 0 {
		return
	}
	ctx, cancel := timeout.Start(ctx, prior.Model.Base().Timeouts, timeout.Read, ReadTimeout)
	defer cancel()
	what, outlook := r.describe(prior.Model.Key()), r.previewRemoval(ctx, cloud, prior, false)
	explanation := problem.Warnf("", fmt.Sprintf("%s will be deleted, with its %s", capitalized(what), problem.Count(members, r.kind.Member)),
		"%s", paragraphs(howPodsLeave(prior.Model.Base(), outlook), running.Advice()))
	problems.Append(diags.Problems(naming(what, append([]problem.Problem{explanation}, outlook.Warnings...)...)...)...)
}

// previewRemoval says what the deletion of a pool by an apply will do to its pods.
func (r *Resource[P, Live, S]) previewRemoval(ctx context.Context, cloud Cloud[P, Live, S], prior *Stored[P, S], replaced bool) drain.Outlook {
	change := deletion(prior, command.Apply)
	change.Warn = func(problem.Problem) {}
	driver, err := cloud.Driver(ctx, change)
	if err != nil || driver.Job().Kubernetes == nil || prior.Snapshot.Totals().Members == 0 {
		return drain.Outlook{} // the apply reports any error
	}
	job := driver.Job()
	job.Kubernetes.AllowsOutage, job.Kubernetes.IsReplaced = r.allowsOutage(prior.Model), replaced
	return drain.Preview(ctx, job.Kubernetes, &r.Readings, drain.Plan{
		Goal:    scaling.Goal{Intent: job.Goal.Intent, Size: scaling.Fixed(0), HealsItself: true},
		Removed: prior.Snapshot.Totals().Members, Members: driver.Members, Growing: r.growingBeside(ctx, prior.Model.Key()),
	})
}

func (r *Resource[P, Live, S]) growingBeside(ctx context.Context, key Key) func() []string {
	return func() (growing []string) {
		for _, name := range r.Names.Growing(ctx, key) {
			growing = append(growing, r.describe(Key{Name: name}))
		}
		return growing
	}
}

func howPodsLeave(state *Model, outlook drain.Outlook) string {
	switch {
	case state.Policy(scaling.Policy{}).CloudOnly:
		return "Its pods are not checked, because rollout.cloud_only is set."
	case outlook.Checks == drain.Unseen:
		return "This plan has not checked its pods."
	}
	return sentences("Its pods first move to the Nodes that stay, workload by workload.", outlook.Moves)
}

// giveUpName and takeName refuse a plan in which a name passes from one resource to another. renames is set if the pool stays.
func (r *Resource[P, Live, S]) giveUpName(prior *Stored[P, S], state tftypes.Value, renames bool) []problem.Problem {
	matters := prior.Snapshot.Totals().Members > 0 && !r.allowsOutage(prior.Model)
	return r.Names.Change(clients.NameChange{Key: prior.Model.Key(), Zone: r.zoneOfName(state), Harmless: !renames && !matters})
}

func (r *Resource[P, Live, S]) takeName(key Key, plan tftypes.Value, renames bool) []problem.Problem {
	return r.Names.Change(clients.NameChange{Key: key, Zone: r.zoneOfName(plan), Takes: true, Harmless: !renames})
}

func (r *Resource[P, Live, S]) zoneOfName(object tftypes.Value) (zone string) {
	if r.kind.ZonalNames {
		_ = argumentsOf(object, "zone")["zone"].As(&zone) // one that is not known yet stays empty
	}
	return zone
}
