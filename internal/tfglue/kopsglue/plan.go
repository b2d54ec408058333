package kopsglue

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/command"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/timeout"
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

	kind Kind
	// replacedBy is the first attribute that replaces the resource.
	replacedBy string
	resp       *resource.ModifyPlanResponse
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

// Replace plans a replacement because of an attribute that has changed. One that is unknown is taken to stay as it is, unless the kind is disposable.
func (p *Planning) Replace(attribute string, unknown bool) {
	if unknown && !p.kind.Disposable {
		p.Report(pools.UnknownMayReplace(attribute, p.kind.Noun))
		return
	}
	p.replacedBy = cmp.Or(p.replacedBy, attribute)
	p.resp.RequiresReplace.Append(path.Root(attribute))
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
	p := &Planning{SkipCatalogChecks: r.SkipCatalogChecks, kind: r.Kind, resp: resp}
	if !req.Plan.Raw.IsNull() {
		r.plan(ctx, p, req, state)
	}
	if state == nil || (!req.Plan.Raw.IsNull() && !p.Replaces()) {
		return
	}
	if guarded, ok := any(state).(Guarded); ok {
		p.Report(guarded.RefuseDestroy()...)
	}
	running := r.Signature.Running(ctx, req.Private)
	switch {
	case !p.Replaces():
		resp.Diagnostics.Append(running.Pass(ctx, resp.Private)...)
	case running != command.Apply && !r.Disposable:
		p.Report(pools.ChangedSinceThePlan(p.replacedBy, r.Noun))
	}
	if running != command.Destroy {
		r.warnOfOutage(ctx, p, state, req.Private)
	}
}

func (r *Single[M, P]) warnOfOutage(ctx context.Context, p *Planning, state P, private pools.Private) {
	env, err := r.env(ctx, state, private)
	if err != nil || r.Outage == nil {
		return // the apply reports any error
	}
	ctx, cancel := timeout.Start(ctx, state.Base().Timeouts, timeout.Read, pools.ReadTimeout)
	defer cancel()
	warning, err := r.checkOutage(ctx, env, state, cloudapi.Cached)
	p.Report(warning...)
	p.CheckedLive(err)
}

// checkOutage refuses a deletion that would be an outage. If that is allowed, it returns a warning instead.
func (r *Single[M, P]) checkOutage(ctx context.Context, env Env, state P, freshness cloudapi.Freshness) ([]problem.Problem, error) {
	outage, err := r.Outage(state, ctx, env, freshness)
	switch {
	case outage == nil:
		return nil, err
	case r.Lifecycle.Outages.Allow(env.Cluster.Name):
		return []problem.Problem{problem.Warnf("", outage.Summary, "%s\n\nThis outage is allowed, so the apply goes on.", outage.Detail)}, nil
	}
	return nil, problem.Errorf("", outage.Summary, "%s\n\n%s", outage.Detail, kubenodes.Override(env.Cluster.Name))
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
