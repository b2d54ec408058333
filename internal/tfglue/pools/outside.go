package pools

import (
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
)

// `terraform destroy` also runs an ordinary plan, so a plan may fail only because of the configuration.
// Any other error is shown as a warning and kept as a blocker, which stops the apply before its first write.

// lastApplied is what the state said before refreshes took in changes made outside Terraform.
// It lets a plan tell an edit of the configuration from the undoing of such a change.
type lastApplied struct {
	// Ceiling is the most members that the configuration allowed.
	Ceiling int `json:"ceiling"`
	// Adopted is set on a pool that was imported or moved, and has not been updated since.
	Adopted bool `json:"adopted"`
	// Drifted holds a digest of the applied value of each argument that a refresh has changed.
	Drifted map[string]string `json:"drifted,omitempty"`
}

// recallApplied returns the record that an earlier refresh began, or else begins one from the state.
func recallApplied(ctx context.Context, private Private, state *Model) lastApplied {
	if applied, ok := load[lastApplied](ctx, private, appliedKey); ok {
		return applied
	}
	_, ceiling := state.SizeRule().Range(0)
	return lastApplied{Ceiling: ceiling, Adopted: state.Imported()}
}

func (a *lastApplied) noteDrift(before, after tfsdk.State) {
	for name, value := range changedArguments(before.Raw, after) {
		if a.Drifted == nil {
			a.Drifted = map[string]string{}
		}
		if a.Drifted[name] == "" {
			a.Drifted[name] = digest(value)
		}
	}
}

// edited reports whether a plan asks for something that is neither in the state nor what was last applied.
func (a *lastApplied) edited(plan tfsdk.Plan, state tfsdk.State) bool {
	for name, value := range changedArguments(plan.Raw, state) {
		// Credentials change by themselves, and an unknown value is judged when Terraform plans again during the apply.
		if name != "kubernetes" && value.IsFullyKnown() && digest(value) != a.Drifted[name] {
			return true
		}
	}
	return false
}

// changedArguments returns the arguments of an object that differ in the state.
func changedArguments(object tftypes.Value, state tfsdk.State) map[string]tftypes.Value {
	var ours, theirs map[string]tftypes.Value
	if object.As(&ours) != nil || state.Raw.As(&theirs) != nil {
		return nil
	}
	ours, theirs = maps.Clone(ours), maps.Clone(theirs)
	ours["rollout"], theirs["rollout"] = typedRollout(ours["rollout"]), typedRollout(theirs["rollout"])
	changed := map[string]tftypes.Value{}
	for name, attribute := range state.Schema.GetAttributes() {
		if (attribute.IsRequired() || attribute.IsOptional()) && !ours[name].Equal(theirs[name]) {
			changed[name] = ours[name]
		}
	}
	return changed
}

// excuse says why the errors of a plan are only warnings. It is empty if they fail the plan.
func (p *Planner) excuse() string {
	const stops = " An apply stops here, before it changes anything. A destroy is not affected."
	switch {
	case p.origin == existing && !p.edited:
		return "The configuration has not changed, so this is only a warning." + stops
	case p.origin == tainted:
		return "The pool is tainted and may only be in the plan to be destroyed, so this is only a warning." + stops
	case p.origin == vanished:
		// The apply plans again with no refresh, and fails then.
		return "The pool was deleted outside Terraform, and an apply will stop here instead of creating it again."
	case p.origin == afterDestroy:
		return "The old pool is gone, so the apply goes on: stopping would leave nothing in its place."
	}
	return ""
}

// publish hands what the plan has found to Terraform.
func (p *Planner) publish(ctx context.Context) {
	var blockers []problem.Problem
	excuse := p.excuse()
	for _, found := range naming(p.what, p.problems...) {
		if !found.Warning && excuse != "" {
			blockers = append(blockers, found)
			found.Warning, found.Detail = true, found.Detail+"\n\n"+excuse
		}
		if !found.Warning && p.origin == firstCreate {
			found.Detail += diags.DestroyHint // the pool may have been deleted outside Terraform, and dropped from state since
		}
		p.resp.Diagnostics.Append(diags.Problems(found)...)
	}
	p.resp.Diagnostics.Append(forget(ctx, p.resp.Private, blockersKey)...)
	if len(blockers) > 0 {
		p.resp.Diagnostics.Append(save(ctx, p.resp.Private, blockersKey, blockers)...)
	}
}

// takeBlockers returns the plan's blockers as errors. It keeps all that a plan has passed on out of the state.
func takeBlockers(ctx context.Context, private Private) diag.Diagnostics {
	blockers, _ := load[[]problem.Problem](ctx, private, blockersKey)
	return append(forget(ctx, private, blockersKey, replacesKey, successorKey, intentKey), diags.Problems(blockers...)...)
}
