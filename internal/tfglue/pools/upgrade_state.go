package pools

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// schemaVersion is that of every kind's state.
const schemaVersion = 1

// UpgradeState implements resource.ResourceWithUpgradeState.
// In version 0, drain_on_destroy was false unless it was set. Now false allows an outage, which nobody had chosen.
func (r *Resource[P, Live, S]) UpgradeState(context.Context) map[int64]resource.StateUpgrader {
	return map[int64]resource.StateUpgrader{0: {
		PriorSchema: new(r.kind.Schema()),
		StateUpgrader: func(ctx context.Context, req resource.UpgradeStateRequest, resp *resource.UpgradeStateResponse) {
			var drains types.Bool
			at := path.Root("drain_on_destroy")
			resp.State.Raw = req.State.Raw
			resp.Diagnostics.Append(req.State.GetAttribute(ctx, at, &drains)...)
			if !drains.ValueBool() {
				resp.Diagnostics.Append(resp.State.SetAttribute(ctx, at, types.BoolNull())...)
			}
		},
	}}
}
