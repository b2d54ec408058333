package pools

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
)

// schemaVersion is that of every kind's state.
const schemaVersion = 1

// UpgradeState implements resource.ResourceWithUpgradeState.
// In version 0, drain_on_destroy was false unless it was set. Now false allows an outage, which nobody had chosen.
// And `rollout` was a nested attribute, whose value becomes that of the dynamic one.
func (r *Resource[P, Live, S]) UpgradeState(context.Context) map[int64]resource.StateUpgrader {
	prior := r.kind.Schema()
	prior.Attributes["rollout"] = RolloutKeys()
	return map[int64]resource.StateUpgrader{0: {
		PriorSchema: &prior,
		StateUpgrader: func(ctx context.Context, req resource.UpgradeStateRequest, resp *resource.UpgradeStateResponse) {
			var drains types.Bool
			at := path.Root("drain_on_destroy")
			var attributes map[string]tftypes.Value
			resp.Diagnostics.Append(diags.Error("Cannot read the state", req.State.Raw.As(&attributes))...)
			if attributes["rollout"].IsNull() {
				attributes["rollout"] = tftypes.NewValue(tftypes.DynamicPseudoType, nil)
			}
			resp.State.Raw = tftypes.NewValue(resp.State.Schema.Type().TerraformType(ctx), attributes)
			resp.Diagnostics.Append(req.State.GetAttribute(ctx, at, &drains)...)
			if !drains.ValueBool() {
				resp.Diagnostics.Append(resp.State.SetAttribute(ctx, at, types.BoolNull())...)
			}
		},
	}}
}
