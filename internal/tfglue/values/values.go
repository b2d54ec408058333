// Package values converts between Terraform values and plain Go. Null, empty
// and absent mean the same on the way in; the state's spelling is kept on the way out.
package values

import (
	"context"
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/shopspring/decimal"
)

// Known reports whether the values hold nothing unknown, at any depth.
func Known(ctx context.Context, values ...attr.Value) bool {
	for _, value := range values {
		if raw, err := value.ToTerraformValue(ctx); err != nil || !raw.IsFullyKnown() {
			return false
		}
	}
	return true
}

// Int gives nil for null and unknown.
func Int(value types.Int64) *int {
	if value.IsNull() || value.IsUnknown() {
		return nil
	}
	return new(int(value.ValueInt64()))
}

// Duration gives fallback for an unset, unknown or invalid value.
func Duration(value types.String, fallback time.Duration) time.Duration {
	if d, err := time.ParseDuration(value.ValueString()); err == nil {
		return d
	}
	return fallback
}

// Strings gives a set's known, non-empty elements, sorted.
func Strings(set types.Set) []string {
	var out []string
	for _, element := range set.Elements() {
		if text, ok := element.(types.String); ok && text.ValueString() != "" {
			out = append(out, text.ValueString())
		}
	}
	slices.Sort(out)
	return out
}

// StringMap gives a map's entries that are not null. An unknown value reads as empty.
func StringMap(m types.Map) map[string]string {
	out := map[string]string{}
	for key, element := range m.Elements() {
		if text, ok := element.(types.String); ok && !text.IsNull() {
			out[key] = text.ValueString()
		}
	}
	return out
}

// Field gives an attribute of an object; the zero value, which is null, if the object is null or unknown.
func Field[T attr.Value](object types.Object, name string) T {
	value, _ := object.Attributes()[name].(T)
	return value
}

// String gives null for "".
func String(text string) types.String {
	if text == "" {
		return types.StringNull()
	}
	return types.StringValue(text)
}

// Positive gives null for 0.
func Positive(n int64) types.Int64 {
	if n <= 0 {
		return types.Int64Null()
	}
	return types.Int64Value(n)
}

// Time gives RFC 3339, or null for the zero time.
func Time(t time.Time) types.String {
	if t.IsZero() {
		return types.StringNull()
	}
	return types.StringValue(t.UTC().Format(time.RFC3339Nano))
}

// List gives a list of strings that is never null.
func List(items []string) types.List { return types.ListValueMust(types.StringType, elements(items)) }

// ListStrings gives the known strings of a list, in order.
func ListStrings(list types.List) []string {
	var texts []string
	for _, element := range list.Elements() {
		if text, ok := element.(types.String); ok && !text.IsNull() && !text.IsUnknown() {
			texts = append(texts, text.ValueString())
		}
	}
	return texts
}

func elements(items []string) []attr.Value {
	out := make([]attr.Value, len(items))
	for i, item := range items {
		out[i] = types.StringValue(item)
	}
	return out
}

// Number keeps a decimal exact, at the precision that Terraform itself parses numbers with.
func Number(d decimal.Decimal) types.Number {
	const terraformPrecision = 512
	number, _, _ := big.ParseFloat(d.String(), 10, terraformPrecision, big.ToNearestEven)
	return types.NumberValue(number)
}

// Decimal gives nil for null, unknown and infinity.
func Decimal(number types.Number) *decimal.Decimal {
	if number.IsNull() || number.IsUnknown() {
		return nil
	}
	d, err := decimal.NewFromString(number.ValueBigFloat().Text('f', -1))
	if err != nil {
		return nil
	}
	return &d
}

// Exact is the `same` of strings that have one spelling.
func Exact(a, b string) bool { return a == b }

// KeepString gives prior while it spells the live value.
func KeepString(prior types.String, live string, same func(a, b string) bool) types.String {
	if !prior.IsUnknown() && same(prior.ValueString(), live) {
		return prior
	}
	return String(live)
}

// KeepComputed is KeepString for an argument that the cloud fills in. One
// that was configured as "" means "any", and Terraform demands that it stay so.
func KeepComputed(prior types.String, live string, same func(a, b string) bool) types.String {
	if prior.Equal(types.StringValue("")) {
		return prior
	}
	return KeepString(prior, live, same)
}

// KeepSet gives prior while it holds the live items.
func KeepSet(prior types.Set, live []string) types.Set {
	live = slices.Compact(slices.Sorted(slices.Values(live)))
	switch {
	case !prior.IsNull() && !prior.IsUnknown() && slices.Equal(Strings(prior), live):
		return prior
	case len(live) == 0:
		return types.SetNull(types.StringType)
	}
	return types.SetValueMust(types.StringType, elements(live))
}

// KeepMap gives prior while it holds the live entries.
func KeepMap(prior types.Map, live map[string]string) types.Map {
	switch {
	case !prior.IsNull() && !prior.IsUnknown() && maps.Equal(StringMap(prior), live):
		return prior
	case len(live) == 0:
		return types.MapNull(types.StringType)
	}
	entries := make(map[string]attr.Value, len(live))
	for key, value := range live {
		entries[key] = types.StringValue(value)
	}
	return types.MapValueMust(types.StringType, entries)
}

// Fill sets a value that the plan left unknown, and leaves a planned one alone.
func Fill[T attr.Value](planned *T, actual T) {
	if (*planned).IsUnknown() {
		*planned = actual
	}
}

// IfUnset plans a value for an optional, computed argument that the configuration leaves out.
func IfUnset[T attr.Value](configured T, planned *T, value T) {
	if !configured.IsNull() {
		return
	}
	*planned = value
	// A state's "" came from an earlier configuration, and says nothing of the cloud.
	if text, ok := any(planned).(*types.String); ok && text.Equal(types.StringValue("")) {
		*text = types.StringUnknown()
	}
}
