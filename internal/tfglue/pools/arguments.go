package pools

import (
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

const triggersName = "rollout.triggers"

// arguments holds some attributes of a configuration, a plan or a state, by name. The only nested one is rollout.triggers.
type arguments map[string]tftypes.Value

// argumentsOf picks attributes from an object. `rollout` comes with all its keys, and with its headers hidden.
func argumentsOf(object tftypes.Value, names ...string) arguments {
	var top, rollout map[string]tftypes.Value
	_ = object.As(&top) // an object that is null or unknown has no attributes
	if written, found := top["rollout"]; found {
		top = maps.Clone(top)
		top["rollout"] = withoutHeaders(typedRollout(written))
	}
	picked := arguments{}
	for _, name := range names {
		if value, found := top[name]; found {
			picked[name] = value
		}
	}
	if slices.Contains(names, triggersName) {
		picked[triggersName] = tftypes.NewValue(tftypes.Map{ElementType: tftypes.String}, nil)
		if top["rollout"].As(&rollout) == nil && len(rollout) > 0 {
			picked[triggersName] = rollout["triggers"]
		}
	}
	return picked
}

// changedFrom returns the known values that differ from the earlier ones.
func (a arguments) changedFrom(earlier arguments) arguments {
	changed := maps.Clone(a)
	maps.DeleteFunc(changed, func(name string, value tftypes.Value) bool {
		return !value.IsFullyKnown() || value.Equal(earlier[name])
	})
	return changed
}

// over returns an object with these attributes in place of its own.
func (a arguments) over(object tftypes.Value) (tftypes.Value, error) {
	var top, rollout map[string]tftypes.Value
	if err := object.As(&top); err != nil || len(top) == 0 {
		return object, err
	}
	top = maps.Clone(top)
	for name, value := range a {
		if _, found := top[name]; found {
			top[name] = value
		}
	}
	typed := typedRollout(top["rollout"])
	if triggers, found := a[triggersName]; found && typed.As(&rollout) == nil && len(rollout) > 0 {
		rollout["triggers"] = triggers
		top["rollout"] = tftypes.NewValue(typed.Type(), rollout)
	}
	if err := tftypes.ValidateValue(object.Type(), top); err != nil {
		return object, err
	}
	return tftypes.NewValue(object.Type(), top), nil
}

// storedArguments are arguments in private state, each in Terraform's own MessagePack encoding.
type storedArguments map[string][]byte

func (a arguments) encode() storedArguments {
	stored := storedArguments{}
	for name, value := range a {
		if encoded, err := tfprotov6.NewDynamicValue(value.Type(), value); err == nil {
			stored[name] = encoded.MsgPack
		}
	}
	return stored
}

// over is arguments.over. It fails if the schema no longer has the types that were stored.
func (s storedArguments) over(object tftypes.Value) (tftypes.Value, error) {
	decoded := argumentsOf(object, slices.Collect(maps.Keys(s))...)
	for name, present := range decoded {
		value, err := tfprotov6.DynamicValue{MsgPack: s[name]}.Unmarshal(present.Type())
		if err != nil {
			return object, err
		}
		decoded[name] = value
	}
	return decoded.over(object)
}
