package pools

import (
	"math/big"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Release 0.2 made its digests from tftypes.Value.String, which gave these texts.
func TestValuesAreSpelledAsInStoredDigests(t *testing.T) {
	text := func(value any) tftypes.Value { return tftypes.NewValue(tftypes.String, value) }
	number := func(value any) tftypes.Value { return tftypes.NewValue(tftypes.Number, value) }
	var (
		list      = tftypes.List{ElementType: tftypes.String}
		set       = tftypes.Set{ElementType: tftypes.String}
		texts     = tftypes.Map{ElementType: tftypes.String}
		object    = tftypes.Object{AttributeTypes: map[string]tftypes.Type{"size": tftypes.Number, "on": tftypes.Bool}}
		twoTexts  = []tftypes.Value{text("b"), text("a")}
		anObject  = tftypes.NewValue(object, map[string]tftypes.Value{"size": number(1), "on": tftypes.NewValue(tftypes.Bool, nil)})
		ofObjects = []tftypes.Value{anObject}
	)
	const (
		objectType = `tftypes.Object["on":tftypes.Bool, "size":tftypes.Number]`
		objectText = objectType + `<"on":tftypes.Bool<null>, "size":tftypes.Number<"1">>`
	)
	for _, c := range []struct {
		value tftypes.Value
		want  string
	}{
		{text("DEV1-M"), `tftypes.String<"DEV1-M">`},
		{text(""), `tftypes.String<"">`},
		{text("say \"é\"\n"), "tftypes.String<\"say \"é\"\n\">"},
		{text(nil), `tftypes.String<null>`},
		{text(tftypes.UnknownValue), `tftypes.String<unknown>`},
		{number(40), `tftypes.Number<"40">`},
		{number(big.NewFloat(0.0561)), `tftypes.Number<"0.0561">`},
		{number(12345678901), `tftypes.Number<"1.23456789e+10">`},
		{tftypes.NewValue(tftypes.Bool, true), `tftypes.Bool<"true">`},
		{tftypes.NewValue(tftypes.Bool, false), `tftypes.Bool<"false">`},
		{tftypes.NewValue(list, twoTexts), `tftypes.List[tftypes.String]<tftypes.String<"b">, tftypes.String<"a">>`},
		{tftypes.NewValue(list, []tftypes.Value{}), `tftypes.List[tftypes.String]<>`},
		{tftypes.NewValue(set, twoTexts), `tftypes.Set[tftypes.String]<tftypes.String<"b">, tftypes.String<"a">>`},
		{tftypes.NewValue(set, nil), `tftypes.Set[tftypes.String]<null>`},
		{
			tftypes.NewValue(texts, map[string]tftypes.Value{"y": text("1"), "x": text(nil)}),
			`tftypes.Map[tftypes.String]<"x":tftypes.String<null>, "y":tftypes.String<"1">>`,
		},
		{tftypes.NewValue(texts, map[string]tftypes.Value{}), `tftypes.Map[tftypes.String]<>`},
		{anObject, objectText},
		{tftypes.NewValue(object, nil), objectType + "<null>"},
		{tftypes.NewValue(tftypes.List{ElementType: object}, ofObjects), "tftypes.List[" + objectType + "]<" + objectText + ">"},
		{tftypes.NewValue(tftypes.Set{ElementType: object}, ofObjects), "tftypes.Set[" + objectType + "]<" + objectText + ">"},
	} {
		if got := spell(c.value); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}
