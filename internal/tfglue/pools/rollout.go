package pools

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// Terraform drops the keys of a nested attribute that the schema lacks, so a slip would turn a safety setting
// off without a word. `rollout` is therefore a dynamic attribute, which this file converts and validates.

// HiddenHeader takes the place of a header's value in a plan and in state, since no part of a dynamic attribute can be sensitive.
const HiddenHeader = "(hidden by kubepool)"

func rolloutAttribute() schema.Attribute {
	keys := RolloutKeys()
	return schema.DynamicAttribute{
		Optional: true, Validators: []validator.Dynamic{rolloutRules{}}, PlanModifiers: []planmodifier.Dynamic{rolloutRules{}},
		MarkdownDescription: keys.MarkdownDescription + " It is an object with any of these keys:" + describeKeys(keys.Attributes, "\n  "),
	}
}

func describeKeys(keys map[string]schema.Attribute, indent string) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		fmt.Fprintf(&text, "%s- `%s` (%s) %s", indent, name, typeName(keys[name].GetType()), keys[name].GetMarkdownDescription())
		if nested, isNested := keys[name].(schema.MapNestedAttribute); isNested {
			text.WriteString(describeKeys(nested.NestedObject.Attributes, indent+"  "))
		}
	}
	return text.String()
}

func typeName(of attr.Type) string {
	switch of := of.(type) {
	case types.ListType:
		return "List of " + typeName(of.ElemType)
	case types.MapType:
		return "Map of " + typeName(of.ElemType)
	case types.ObjectType:
		return "Object"
	}
	if of.Equal(types.BoolType) {
		return "Boolean"
	}
	return "String"
}

// These conversions take no time and make no request, so they need no context of the caller's.

func typedRollout(written tftypes.Value) tftypes.Value {
	typed, _ := values.Convert(written, RolloutKeys().GetType().TerraformType(context.Background()), "rollout") // ValidateDynamic reports the faults
	return typed
}

func rawOf(value attr.Value) tftypes.Value {
	raw, _ := value.ToTerraformValue(context.Background()) // a value that Terraform has sent always has one
	return raw
}

// rollout returns the argument with all its keys, each of its own type.
func (m *Model) rollout() types.Object {
	if m.typedRollout == nil {
		value, _ := RolloutKeys().GetType().ValueFromTerraform(context.Background(), typedRollout(rawOf(m.Rollout))) // it has that type
		m.typedRollout = new(value.(types.Object))
	}
	return *m.typedRollout
}

// withoutHeaders hides the values of the checks' headers.
func withoutHeaders(rollout tftypes.Value) tftypes.Value {
	hidden, _ := tftypes.Transform(rollout, func(at *tftypes.AttributePath, value tftypes.Value) (tftypes.Value, error) {
		const depthOfAValue = 4 // checks.<name>.headers.<header>
		if len(at.Steps()) == depthOfAValue && !value.IsNull() && value.Type().Is(tftypes.String) {
			return tftypes.NewValue(tftypes.String, HiddenHeader), nil
		}
		return value, nil
	})
	return hidden
}

type rolloutRules struct{}

func (rolloutRules) Description(context.Context) string { return "Only the documented keys are taken." }

func (r rolloutRules) MarkdownDescription(ctx context.Context) string { return r.Description(ctx) }

// PlanModifyDynamic plans no change when the configuration only spells the state's value another way.
// Otherwise it keeps the configuration's own type, since the plan during the apply must have the same one.
func (rolloutRules) PlanModifyDynamic(ctx context.Context, req planmodifier.DynamicRequest, resp *planmodifier.DynamicResponse) {
	written := rawOf(req.ConfigValue)
	switch meant, hidden := meaningOf(written), withoutHeaders(written); {
	case written.IsNull():
	case meant.IsFullyKnown() && meant.Equal(meaningOf(rawOf(req.StateValue))):
		resp.PlanValue = req.StateValue
	case !hidden.Equal(written):
		value, _ := types.DynamicType.ValueFromTerraform(ctx, hidden) // any value is dynamic
		resp.PlanValue = value.(types.Dynamic)
	}
}

func meaningOf(rollout tftypes.Value) tftypes.Value { return withoutHeaders(typedRollout(rollout)) }

type deviationKey struct{}

// NoteDeviation returns a context for a plan, and a flag that is set if that plan makes the whole of `rollout` unknown.
func NoteDeviation(ctx context.Context) (context.Context, *bool) {
	deviates := new(bool)
	return context.WithValue(ctx, deviationKey{}, deviates), deviates
}

// leaveRolloutOpen is for a value that may turn out to spell the state's another way. The plan during the apply then has the state's type.
func leaveRolloutOpen(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	var configured, stored types.Dynamic
	at := path.Root("rollout")
	resp.Diagnostics.Append(slices.Concat(req.Config.GetAttribute(ctx, at, &configured), req.State.GetAttribute(ctx, at, &stored))...)
	deviates, isWatched := ctx.Value(deviationKey{}).(*bool)
	written := rawOf(configured)
	if isWatched && !stored.IsNull() && !meaningOf(written).IsFullyKnown() && !written.Type().Equal(rawOf(stored).Type()) {
		*deviates = true
		resp.Diagnostics.Append(resp.Plan.SetAttribute(ctx, at, types.DynamicUnknown())...)
	}
}

func (rolloutRules) ValidateDynamic(ctx context.Context, req validator.DynamicRequest, resp *validator.DynamicResponse) {
	_, faults := values.Convert(rawOf(req.ConfigValue), RolloutKeys().GetType().TerraformType(ctx), "rollout")
	if len(faults) > 0 {
		resp.Diagnostics.Append(diags.Problems(faults[0])...)
		return
	}
	validateKeys(ctx, RolloutKeys().Attributes, (&Model{Rollout: req.ConfigValue}).rollout(), req.Path, resp)
}

func validateKeys(ctx context.Context, keys map[string]schema.Attribute, object types.Object, at path.Path, resp *validator.DynamicResponse) {
	for _, name := range slices.Sorted(maps.Keys(object.Attributes())) {
		switch key := keys[name].(type) {
		case schema.StringAttribute:
			for _, rule := range key.Validators {
				var found validator.StringResponse
				rule.ValidateString(ctx, validator.StringRequest{Path: at.AtName(name), ConfigValue: values.Field[types.String](object, name)}, &found)
				resp.Diagnostics.Append(found.Diagnostics...)
			}
		case schema.ListAttribute:
			for _, rule := range key.Validators {
				var found validator.ListResponse
				rule.ValidateList(ctx, validator.ListRequest{Path: at.AtName(name), ConfigValue: values.Field[types.List](object, name)}, &found)
				resp.Diagnostics.Append(found.Diagnostics...)
			}
		case schema.MapNestedAttribute:
			for entry, element := range values.Field[types.Map](object, name).Elements() {
				validateKeys(ctx, key.NestedObject.Attributes, element.(types.Object), at.AtName(name).AtName(entry), resp)
			}
		}
	}
}
