package pools

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
)

// layoutKey holds what a refresh saw and the plan needs, such as the machine of
// each member. Every refresh writes it anew, so losing it loses nothing.
const layoutKey = "layout"

// Private is a resource's private state.
type Private interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

// SaveLayout stores a kind's layout.
func SaveLayout[T any](ctx context.Context, private Private, layout T) diag.Diagnostics {
	raw, err := json.Marshal(layout)
	if err != nil {
		return diags.Error("Cannot save private state", err)
	}
	return private.SetKey(ctx, layoutKey, raw)
}

// Crashed reports a state that has been refreshed before and has no layout, which is what a provider that died in an update leaves.
func (m *Model) Crashed(ctx context.Context, private Private) bool {
	raw, _ := private.GetKey(ctx, layoutKey)
	return raw == nil && !m.Revision.IsNull()
}

// LoadLayout gives false when there is none, as after a crash with -refresh=false.
func LoadLayout[T any](ctx context.Context, private Private) (layout T, ok bool) {
	raw, _ := private.GetKey(ctx, layoutKey)
	ok = json.Unmarshal(raw, &layout) == nil
	return layout, ok
}
