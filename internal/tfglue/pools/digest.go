package pools

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
)

// Private state holds digests of arguments, so the text that they are made from is a stored format.

func (a arguments) digest() string {
	texts := map[string]string{}
	for name, value := range a {
		if !value.IsNull() {
			texts[name] = spell(value)
		}
	}
	return ownership.Digest(texts)
}

func digest(value tftypes.Value) string {
	return ownership.Digest(map[string]string{"value": spell(value)})
}

// spell writes a value as its type, and then its content between angle brackets.
func spell(value tftypes.Value) string {
	var (
		text     string
		number   big.Float
		flag     bool
		elements []tftypes.Value
		entries  map[string]tftypes.Value
		parts    []string
	)
	switch {
	case value.IsNull():
		parts = []string{"null"}
	case !value.IsKnown():
		parts = []string{"unknown"}
	case value.As(&text) == nil:
		parts = []string{`"` + text + `"`}
	case value.As(&number) == nil:
		parts = []string{`"` + number.Text('g', 10) + `"`}
	case value.As(&flag) == nil:
		parts = []string{fmt.Sprintf(`"%t"`, flag)}
	case value.As(&elements) == nil:
		for _, element := range elements {
			parts = append(parts, spell(element))
		}
	case value.As(&entries) == nil:
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			parts = append(parts, `"`+key+`":`+spell(entries[key]))
		}
	}
	return spellType(value.Type()) + "<" + strings.Join(parts, ", ") + ">"
}

func spellType(of tftypes.Type) string {
	switch of := of.(type) {
	case tftypes.List:
		return "tftypes.List[" + spellType(of.ElementType) + "]"
	case tftypes.Set:
		return "tftypes.Set[" + spellType(of.ElementType) + "]"
	case tftypes.Map:
		return "tftypes.Map[" + spellType(of.ElementType) + "]"
	case tftypes.Object:
		var attributes []string
		for _, name := range slices.Sorted(maps.Keys(of.AttributeTypes)) {
			attributes = append(attributes, `"`+name+`":`+spellType(of.AttributeTypes[name]))
		}
		return "tftypes.Object[" + strings.Join(attributes, ", ") + "]"
	}
	switch {
	case of.Is(tftypes.Number):
		return "tftypes.Number"
	case of.Is(tftypes.Bool):
		return "tftypes.Bool"
	}
	return "tftypes.String"
}
