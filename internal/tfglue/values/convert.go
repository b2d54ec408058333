package values

import (
	"maps"
	"math/big"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// Convert gives the value of a dynamic attribute a type, by Terraform's own rules for strings, bools, lists, maps and objects.
// Unlike Terraform, it reports a key that an object does not have. What has a fault becomes null. at names the value in messages.
func Convert(value tftypes.Value, to tftypes.Type, at string) (tftypes.Value, []problem.Problem) {
	var c conversion
	return c.convert(value, to, at), c.faults
}

type conversion struct{ faults []problem.Problem }

func (c *conversion) convert(value tftypes.Value, to tftypes.Type, at string) tftypes.Value {
	if value.Type() == nil || value.IsNull() {
		return tftypes.NewValue(to, nil)
	}
	if !value.IsKnown() {
		return tftypes.NewValue(to, tftypes.UnknownValue)
	}
	var (
		elements []tftypes.Value
		entries  map[string]tftypes.Value
	)
	switch to := to.(type) {
	case tftypes.Object:
		if value.As(&entries) != nil {
			return c.refuse(to, at, "an object, like { key = value }")
		}
		return c.object(entries, to, at)
	case tftypes.Map:
		if value.As(&entries) != nil {
			return c.refuse(to, at, "a map, like { key = value }")
		}
		converted := map[string]tftypes.Value{}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			converted[key] = c.convert(entries[key], to.ElementType, at+"."+key)
		}
		return tftypes.NewValue(to, converted)
	case tftypes.List:
		if value.As(&elements) != nil {
			return c.refuse(to, at, `a list, like ["a", "b"]`)
		}
		converted := make([]tftypes.Value, len(elements))
		for i, element := range elements {
			converted[i] = c.convert(element, to.ElementType, at)
		}
		return tftypes.NewValue(to, converted)
	}
	return c.primitive(value, to, at)
}

func (c *conversion) object(entries map[string]tftypes.Value, to tftypes.Object, at string) tftypes.Value {
	known := slices.Sorted(maps.Keys(to.AttributeTypes))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if !slices.Contains(known, key) {
			c.faults = append(c.faults, problem.Errorf(at, "Unknown key in "+at, "There is no setting %.60q. Did you mean %q?", key, catalog.Nearest(key, known)[0]))
		}
	}
	converted := map[string]tftypes.Value{}
	for _, key := range known {
		converted[key] = c.convert(entries[key], to.AttributeTypes[key], at+"."+key)
	}
	return tftypes.NewValue(to, converted)
}

func (c *conversion) primitive(value tftypes.Value, to tftypes.Type, at string) tftypes.Value {
	var (
		text   string
		number big.Float
		flag   bool
	)
	isPrimitive := true
	switch {
	case value.As(&text) == nil:
	case value.As(&number) == nil:
		text = number.Text('f', -1)
	case value.As(&flag) == nil:
		text = strconv.FormatBool(flag)
	default:
		isPrimitive = false
	}
	switch {
	case to.Is(tftypes.Bool) && (text == "true" || text == "false"):
		return tftypes.NewValue(to, text == "true")
	case to.Is(tftypes.Bool):
		return c.refuse(to, at, "true or false")
	case !isPrimitive:
		return c.refuse(to, at, "a string")
	}
	return tftypes.NewValue(to, text)
}

func (c *conversion) refuse(to tftypes.Type, at, wanted string) tftypes.Value {
	c.faults = append(c.faults, problem.Errorf(at, "Invalid "+at, "It must be %s.", wanted))
	return tftypes.NewValue(to, nil)
}
