package kopsglue

import (
	"context"

	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/timeout"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

// Planning is one call of a Single's ModifyPlan.
type Planning struct {
	// Cluster is where the resource is or will be. What is not known yet is empty.
	Cluster kops.Cluster
	// Service is nil while the provider's settings are unknown.
	Service           *kops.Service
	SkipCatalogChecks bool
	// GrownFromGB is that of Home.
	GrownFromGB int64

	noun string
	resp *resource.ModifyPlanResponse
}

// Report adds problems to the plan.
func (p *Planning) Report(problems ...problem.Problem) {
	p.resp.Diagnostics.Append(diags.Problems(problems...)...)
}

// Checked reports the outcome of a check.
func (p *Planning) Checked(err error) {
	p.resp.Diagnostics.Append(diags.Error("Cannot check the plan", err)...)
}

// CheckedLive is Checked for a check that reads the cloud on behalf of an existing resource.
// It only warns, because `terraform destroy` also runs a plan. The apply must repeat the check.
func (p *Planning) CheckedLive(err error) {
	for _, found := range problem.From("Cannot check the plan", err) {
		found.Warning = true
		found.Detail += "\n\nAn apply checks this again, and stops if it still holds. It does not prevent a destroy."
		p.Report(found)
	}
}

// Replace plans a replacement because of an attribute that has changed or is unknown.
func (p *Planning) Replace(attribute string, unknown bool) {
	p.resp.RequiresReplace.Append(path.Root(attribute))
	if unknown {
		p.Report(pools.UnknownReplaces(attribute, p.noun))
	}
}

// Replaces reports whether Replace was called.
func (p *Planning) Replaces() bool { return len(p.resp.RequiresReplace) > 0 }

// Guarded is a Model that can refuse to be destroyed. Refusing in the plan stops a destroy before it takes the servers.
type Guarded interface {
	RefuseDestroy() []problem.Problem
}

// ModifyPlan implements resource.ResourceWithModifyPlan.
func (r *Single[M, P]) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	var state *M
	if resp.Diagnostics.Append(req.State.Get(ctx, &state)...); resp.Diagnostics.HasError() || r.Clients == nil {
		return
	}
	p := &Planning{SkipCatalogChecks: r.SkipCatalogChecks, noun: r.Noun, resp: resp}
	if !req.Plan.Raw.IsNull() {
		r.plan(ctx, p, req, state)
	}
	if guarded, ok := any(state).(Guarded); ok && state != nil && (req.Plan.Raw.IsNull() || p.Replaces()) {
		p.Report(guarded.RefuseDestroy()...)
	}
}

func (r *Single[M, P]) plan(ctx context.Context, p *Planning, req resource.ModifyPlanRequest, state P) {
	config, plan := P(new(M)), P(new(M))
	p.resp.Diagnostics.Append(req.Config.Get(ctx, config)...)
	p.resp.Diagnostics.Append(req.Plan.Get(ctx, plan)...)
	account := r.ScalewayIfKnown(&p.resp.Diagnostics)
	if p.resp.Diagnostics.HasError() {
		return
	}
	if account != nil {
		p.Service = account.Kops
	}
	place := plan.Location()
	if state == nil {
		var err error
		p.Cluster, err = place.PlanCreate(config.Location(), account)
		p.Checked(err)
	} else {
		at, _ := home(ctx, state, req.Private, account) // the refresh has reported a missing project
		p.Cluster, plan.Base().ID = at.Cluster, state.Base().ID
		p.GrownFromGB = at.GrownFromGB
		place.PlanUpdate(config.Location(), state.Location(), at.Cluster, p.Replace)
	}
	plan.SetLocation(place)
	timed, cancel := timeout.Start(ctx, plan.Base().Timeouts, timeout.Read, pools.ReadTimeout)
	defer cancel()
	plan.Plan(timed, p, config, state)
	p.resp.Diagnostics.Append(p.resp.Plan.Set(ctx, plan)...)
}
