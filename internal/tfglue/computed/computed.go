// Package computed is what the results of data sources are made of: attributes,
// and values that are null where the source does not tell.
package computed

import (
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// Attributes are those of a nested object.
type Attributes = map[string]schema.Attribute

// String is a computed string.
func String(description string) schema.Attribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: description}
}

// Int is a computed whole number.
func Int(description string) schema.Attribute {
	return schema.Int64Attribute{Computed: true, MarkdownDescription: description}
}

// Number is a computed exact decimal.
func Number(description string) schema.Attribute {
	return schema.NumberAttribute{Computed: true, MarkdownDescription: description}
}

// Bool is a computed bool.
func Bool(description string) schema.Attribute {
	return schema.BoolAttribute{Computed: true, MarkdownDescription: description}
}

// Strings is a computed list of strings.
func Strings(description string) schema.Attribute {
	return schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
}

// StringMap is a computed map of strings.
func StringMap(description string) schema.Attribute {
	return schema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
}

// Object is a computed nested object.
func Object(description string, attributes Attributes) schema.Attribute {
	return schema.SingleNestedAttribute{Computed: true, MarkdownDescription: description, Attributes: attributes}
}

// Objects is a computed list of nested objects.
func Objects(description string, attributes Attributes) schema.Attribute {
	return schema.ListNestedAttribute{Computed: true, MarkdownDescription: description, NestedObject: schema.NestedAttributeObject{Attributes: attributes}}
}

// Decimal gives null for nil.
func Decimal(d *decimal.Decimal) types.Number {
	if d == nil {
		return types.NumberNull()
	}
	return values.Number(*d)
}

// Currency gives null where there is no price.
func Currency(price *decimal.Decimal, currency string) types.String {
	if price == nil {
		return types.StringNull()
	}
	return types.StringValue(currency)
}
