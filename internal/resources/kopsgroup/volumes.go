package kopsgroup

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
)

// planDestroy refuses a destroy that would take an imported etcd volume along.
func (r *groupResource) planDestroy(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	var state *model
	if resp.Diagnostics.Append(req.State.Get(ctx, &state)...); r.Clients == nil || state == nil || !state.DeleteAttachedVolumes.ValueBool() {
		return
	}
	if account := r.ScalewayIfKnown(&resp.Diagnostics); account != nil {
		ref := state.ref(state.layout(ctx, req.Private), account.Defaults)
		resp.Diagnostics.Append(diags.Problems(account.Kops.Exposures.GroupDeletesVolumes(ref.Key(), true)...)...)
	}
}

// guardImportedVolumes takes the configuration's model, or the state's when this plan destroys the group.
func (p *planning) guardImportedVolumes(m *model) {
	if p.scaleway == nil {
		return
	}
	exposures, key := p.scaleway.Kops.Exposures, kops.GroupKey{Cluster: p.cluster, Name: m.Name.ValueString()}
	if p.state == nil {
		p.Report(exposures.GroupCreated(key)...)
	}
	if m.DeleteAttachedVolumes.ValueBool() {
		p.Report(exposures.GroupDeletesVolumes(key, m == p.state)...)
	}
}
