package pools

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// describeEdits returns a sentence for each changed argument. It quotes only plain values that are not sensitive.
func describeEdits(changed arguments, state tfsdk.State) []string {
	var sentences []string
	names := slices.Sorted(maps.Keys(changed))
	before := argumentsOf(state.Raw, names...)
	for _, name := range names {
		attribute, isTopLevel := state.Schema.GetAttributes()[name]
		quotable := isTopLevel && !attribute.IsSensitive()
		from, to := plainText(before[name]), plainText(changed[name])
		switch {
		case withoutCarriageReturns(before[name]).Equal(withoutCarriageReturns(changed[name])):
			sentences = append(sentences, name+" differs only in its line endings (CRLF and LF). If that is not meant, check how Git and your editor write the file.")
		case changed[name].IsNull() && isTopLevel && attribute.IsComputed():
			sentences = append(sentences, name+" no longer applies.") // the configuration may never have set it
		case changed[name].IsNull():
			sentences = append(sentences, name+" is no longer set.")
		case quotable && before[name].IsNull() && to != "":
			sentences = append(sentences, fmt.Sprintf("%s is set to %s.", name, to))
		case quotable && from != "" && to != "":
			sentences = append(sentences, fmt.Sprintf("%s changes from %s to %s.", name, from, to))
		default:
			sentences = append(sentences, name+" changes.")
		}
	}
	return sentences
}

// plainText returns "" for anything but a short string, a number, or a short list of those.
func plainText(value tftypes.Value) string {
	const longest = 64
	var text string
	var number big.Float
	if !value.IsNull() && value.As(&number) == nil {
		return number.Text('f', -1)
	}
	var elements []tftypes.Value
	if value.As(&elements) == nil && len(elements) > 0 {
		texts := make([]string, len(elements))
		for i, element := range elements {
			texts[i] = plainText(element)
		}
		if list := strings.Join(texts, ", "); len(list) <= longest && !slices.Contains(texts, "") {
			return "[" + list + "]"
		}
	}
	if value.As(&text) != nil || len(text) > longest || text == "" {
		return ""
	}
	return strconv.Quote(text)
}

func withoutCarriageReturns(value tftypes.Value) tftypes.Value {
	result, _ := tftypes.Transform(value, func(_ *tftypes.AttributePath, part tftypes.Value) (tftypes.Value, error) {
		var text string
		if !part.IsNull() && part.As(&text) == nil {
			part = tftypes.NewValue(tftypes.String, strings.ReplaceAll(text, "\r\n", "\n"))
		}
		return part, nil
	})
	return result
}
