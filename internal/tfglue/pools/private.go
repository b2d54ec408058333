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
	return save(ctx, private, layoutKey, layout)
}

func save[T any](ctx context.Context, private Private, key string, value T) diag.Diagnostics {
	raw, err := json.Marshal(value)
	if err != nil {
		return diags.Error("Cannot save private state", err)
	}
	return private.SetKey(ctx, key, raw)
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

// appliedKey holds a lastApplied. The first refresh after an apply writes it, and the plan of the next update clears it.
const appliedKey = "applied"

// lastApplied is what the state said before a refresh took in changes made outside Terraform.
// It lets a plan tell an edit of the configuration from the undoing of such a change.
type lastApplied struct {
	// Ceiling is the most members that the configuration allowed.
	Ceiling int `json:"ceiling"`
	// Adopted is set on a pool that was imported or moved, and has not been updated since.
	Adopted bool `json:"adopted"`
}

// RememberApplied must be called by Read, before it changes the model.
func (m *Model) RememberApplied(ctx context.Context, private Private) diag.Diagnostics {
	if raw, _ := private.GetKey(ctx, appliedKey); raw != nil {
		return nil
	}
	_, ceiling := m.SizeRule().Range(0)
	return save(ctx, private, appliedKey, lastApplied{Ceiling: ceiling, Adopted: m.Revision.IsNull()})
}

// takeApplied returns what RememberApplied has stored, and clears it from the private state that an update would leave.
func takeApplied(ctx context.Context, private Private) (lastApplied, diag.Diagnostics) {
	var applied lastApplied
	raw, problems := private.GetKey(ctx, appliedKey)
	if json.Unmarshal(raw, &applied) == nil {
		problems.Append(private.SetKey(ctx, appliedKey, nil)...)
	}
	return applied, problems
}
